//! Having the system's own scheduler run cycles.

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
    /// With any, each stage is an entry of its own.
    pub stages: Vec<(Stage, Cadence)>,
    pub in_turn: bool,
    pub yes: bool,
    /// As `cycle --daily-budget` takes it.
    pub daily_budget: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Schedule {
    pub format: Format,
    pub files: Vec<File>,
    /// Where the cycles' output goes.
    pub log: PathBuf,
    /// Tells this project's entries from all others.
    #[serde(skip)]
    name: String,
}

#[derive(Debug, Serialize)]
pub struct File {
    /// Absent for lines of the crontab.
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
        let (program, log) = (std::env::current_exe()?, project.home.path().join("cycles.log"));
        // A scheduler starts with next to no environment. Keys are left out, since these files are no place for them.
        let variables: Vec<_> =
            ["PATH", "PLANPROOF_HOME"].into_iter().filter_map(|name| Some((name, std::env::var(name).ok()?))).collect();
        variables.iter().try_for_each(|(_, value)| plain(Path::new(value)).map(drop))?;
        let (program, folder, log_path) = (plain(&program)?, plain(&project.root)?, plain(&log)?);
        let name = format!("planproof-{}", &digest([folder.as_bytes()])[..8]);
        let entry = |part: &str, flags: &[&str], cadence, at| Entry {
            name: format!("{name}-{part}"),
            words: [program, "cycle"]
                .iter()
                .chain(flags)
                .chain(request.yes.then_some(&"--yes"))
                .map(|word| (*word).to_owned())
                .chain(request.daily_budget.iter().map(|budget| {
                    format!(
                        "--daily-budget={}",
                        budget.trim().strip_prefix('$').map_or(budget.clone(), |number| format!("{number}usd"))
                    )
                }))
                .collect(),
            cadence,
            at,
            folder,
            log: log_path,
            variables: &variables,
        };
        // A quarter of an hour apart, so that each finds what the one before has left.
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

    /// Puts these entries in place of the project's earlier ones in this format.
    pub fn install(&self) -> Result<()> {
        fs::create_dir_all(self.log.parent().unwrap_or(&self.log))?;
        self.replace(&self.files)
    }

    pub fn remove(&self) -> Result<()> {
        self.replace(&[])
    }

    fn replace(&self, files: &[File]) -> Result<()> {
        let (folder, switch): (_, fn(&Path, bool) -> Result<()>) = match self.format {
            Format::Cron => return cron::replace(&self.name, files.first().map_or("", |file| &file.text)),
            Format::Systemd => (systemd::folder()?, systemd::switch),
            Format::Launchd => (launchd::folder()?, launchd::switch),
        };
        let is_ours =
            |file: &PathBuf| file.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&self.name));
        for old in home::children(&folder).into_iter().filter(is_ours) {
            // It may never have been switched on.
            let _ = switch(&old, false);
            fs::remove_file(old)?;
        }
        let placed = || files.iter().filter_map(|file| Some((file.path.as_ref()?, &file.text)));
        fs::create_dir_all(folder)?;
        placed().try_for_each(|(path, text)| fs::write(path, text))?;
        placed().try_for_each(|(path, _)| switch(path, true))
    }
}

fn in_folder(folder: &Path, files: impl Iterator<Item = (String, String)>) -> Vec<File> {
    files.map(|(name, text)| File { path: Some(folder.join(name)), text }).collect()
}

fn plain(path: &Path) -> Result<&str> {
    path.to_str().filter(|text| !text.contains(|c: char| c.is_control() || c == '\\')).ok_or_else(|| {
        Error::input(Code::Usage, format!("no scheduler can be given {}", path.display()))
            .hint("use a path without backslashes, control characters or invalid UTF-8")
    })
}

fn user_home() -> Result<PathBuf> {
    std::env::home_dir().ok_or_else(|| Error::environment(Code::NoHome, "there is no home folder").hint("set HOME"))
}

/// Runs one of the scheduler's programs, and gives its output.
fn call(program: &str, args: &[&str], input: &str) -> Result<String> {
    text_of(program, output(program, args, input)?)
}

fn output(program: &str, args: &[&str], input: &str) -> Result<planproof_exec::Output> {
    let found = find_program(program, Path::new("/")).ok_or_else(|| failure(program, "is not installed"))?;
    Ok(Cmd::new(found).args(args).env("LC_ALL", "C").output(input.as_bytes(), 8 << 20)?)
}

fn text_of(program: &str, output: planproof_exec::Output) -> Result<String> {
    if !output.status.success() {
        return Err(failure(program, &format!("failed: {}", output.stderr)));
    }
    String::from_utf8(output.stdout).map_err(|_| failure(program, "printed something that is not UTF-8"))
}

fn failure(program: &str, why: &str) -> Error {
    Error::environment(Code::Scheduler, format!("{program} {}", why.trim()))
        .hint("choose another --format, or leave out --install and put the entries in place yourself")
}
