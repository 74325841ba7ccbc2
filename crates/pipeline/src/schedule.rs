//! Generates and installs the cron, systemd or launchd entries that run cycles.

mod cron;
mod launchd;
mod systemd;

use std::path::{Path, PathBuf};

use fs_err as fs;
use jiff::ToSpan;
use jiff::civil::Time;
use planproof_exec::{Cmd, find_program};
use planproof_project::{Code, Error, Project, Result, digest, home};
use serde::Serialize;

use crate::cycle::Stage;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    Cron,
    Systemd,
    Launchd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cadence {
    Hourly,
    Daily,
    /// On Mondays.
    Weekly,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub format: Format,
    pub every: Cadence,
    pub at: Time,
    /// Cadences for individual stages. If there are any, each of the three stages gets its own entry.
    pub stages: Vec<(Stage, Cadence)>,
    pub in_turn: bool,
    pub yes: bool,
    /// The value for `cycle --daily-budget`.
    pub daily_budget: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Schedule {
    pub format: Format,
    pub files: Vec<File>,
    /// Where the cycles' output goes.
    pub log: PathBuf,
    /// The name prefix that identifies this project's entries.
    #[serde(skip)]
    name: String,
}

#[derive(Debug, Serialize)]
pub struct File {
    /// `None` for crontab lines.
    pub path: Option<PathBuf>,
    pub text: String,
}

/// One command, and when it is run.
struct Entry<'a> {
    name: String,
    words: Vec<String>,
    cadence: Cadence,
    at: Time,
    folder: &'a str,
    log: &'a str,
    variables: &'a [(&'a str, String)],
}

impl Schedule {
    pub fn new(project: &Project, request: &Request) -> Result<Self> {
        let program = std::env::current_exe()?;
        let log = project.home.path().join("cycles.log");
        // A scheduler starts with almost no environment. API keys are left out, since they must not be stored here.
        let variables: Vec<_> =
            ["PATH", "PLANPROOF_HOME"].into_iter().filter_map(|name| Some((name, std::env::var(name).ok()?))).collect();
        variables.iter().try_for_each(|(_, value)| checked_path(Path::new(value)).map(drop))?;
        let program = checked_path(&program)?;
        let folder = checked_path(&project.root)?;
        let log_path = checked_path(&log)?;
        let mut common_flags = Vec::new();
        if request.yes {
            common_flags.push("--yes".to_owned());
        }
        if let Some(budget) = &request.daily_budget {
            let amount = budget.trim().strip_prefix('$').map_or(budget.clone(), |number| format!("{number}usd"));
            common_flags.push(format!("--daily-budget={amount}"));
        }
        let name = format!("planproof-{}", &digest([folder.as_bytes()])[..8]);
        let entry = |part: &str, flags: &[&str], cadence, at| Entry {
            name: format!("{name}-{part}"),
            words: [program, "cycle"]
                .iter()
                .chain(flags)
                .map(|word| (*word).to_owned())
                .chain(common_flags.iter().cloned())
                .collect(),
            cadence,
            at,
            folder,
            log: log_path,
            variables: &variables,
        };
        // Stages start 15 minutes apart, so that each sees the results of the previous one.
        let of_stage = |stage: Stage| {
            let cadence =
                request.stages.iter().find(|(own, _)| *own == stage).map_or(request.every, |(_, cadence)| *cadence);
            entry(
                stage.name(),
                &["--stage", stage.name()],
                cadence,
                request.at.wrapping_add((15 * stage as i64).minutes()),
            )
        };
        let entries = if request.stages.is_empty() {
            vec![entry("cycle", if request.in_turn { &["--in-turn"] } else { &[] }, request.every, request.at)]
        } else {
            Stage::ALL.map(of_stage).into()
        };
        let files = match request.format {
            Format::Cron => vec![File { path: None, text: entries.iter().map(cron::line).collect() }],
            Format::Systemd => in_folder(&systemd::folder()?, entries.iter().flat_map(systemd::units)),
            Format::Launchd => in_folder(&launchd::folder()?, entries.iter().map(launchd::agent)),
        };
        Ok(Self { format: request.format, files, log, name })
    }

    /// Installs these entries, replacing the project's earlier entries in the same format.
    pub fn install(&self) -> Result<()> {
        fs::create_dir_all(self.log.parent().unwrap_or(&self.log))?;
        self.replace(&self.files)
    }

    pub fn remove(&self) -> Result<()> {
        self.replace(&[])
    }

    fn replace(&self, files: &[File]) -> Result<()> {
        let (folder, set_enabled): (_, fn(&Path, bool) -> Result<()>) = match self.format {
            Format::Cron => return cron::replace(&self.name, files.first().map_or("", |file| &file.text)),
            Format::Systemd => (systemd::folder()?, systemd::set_enabled),
            Format::Launchd => (launchd::folder()?, launchd::set_enabled),
        };
        let is_ours =
            |file: &PathBuf| file.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&self.name));
        for old in home::children(&folder).into_iter().filter(is_ours) {
            // This fails if the entry was never enabled.
            let _ = set_enabled(&old, false);
            fs::remove_file(old)?;
        }
        let placed = || files.iter().filter_map(|file| Some((file.path.as_ref()?, &file.text)));
        fs::create_dir_all(folder)?;
        placed().try_for_each(|(path, text)| fs::write(path, text))?;
        placed().try_for_each(|(path, _)| set_enabled(path, true))
    }
}

fn in_folder(folder: &Path, files: impl Iterator<Item = (String, String)>) -> Vec<File> {
    files.map(|(name, text)| File { path: Some(folder.join(name)), text }).collect()
}

/// Returns the path as text, or an error if it has characters that a scheduler's files cannot hold.
fn checked_path(path: &Path) -> Result<&str> {
    path.to_str().filter(|text| !text.contains(|c: char| c.is_control() || c == '\\')).ok_or_else(|| {
        Error::input(Code::Usage, format!("the path {} cannot be used in a scheduler entry", path.display()))
            .hint("use a path without backslashes, control characters or invalid UTF-8")
    })
}

fn user_home() -> Result<PathBuf> {
    std::env::home_dir().ok_or_else(|| Error::environment(Code::NoHome, "there is no home folder").hint("set HOME"))
}

/// Runs one of the scheduler's programs, and returns its standard output.
fn call(program: &str, args: &[&str], input: &str) -> Result<String> {
    checked_stdout(program, output(program, args, input)?)
}

fn output(program: &str, args: &[&str], input: &str) -> Result<planproof_exec::Output> {
    let found = find_program(program, Path::new("/")).ok_or_else(|| scheduler_error(program, "is not installed"))?;
    Ok(Cmd::new(found).args(args).env("LC_ALL", "C").output(input.as_bytes(), 8 << 20)?)
}

fn checked_stdout(program: &str, output: planproof_exec::Output) -> Result<String> {
    if !output.status.success() {
        return Err(scheduler_error(program, &format!("failed: {}", output.stderr)));
    }
    String::from_utf8(output.stdout).map_err(|_| scheduler_error(program, "printed something that is not UTF-8"))
}

fn scheduler_error(program: &str, why: &str) -> Error {
    Error::environment(Code::Scheduler, format!("{program} {}", why.trim()))
        .hint("choose another --format, or leave out --install and put the entries in place yourself")
}
