//! Generates and installs the cron, systemd or launchd entries that run cycles.

mod cron;
mod environment;
mod launchd;
mod systemd;

use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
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
    /// The script that sets the cycles' environment variables.
    pub environment: PathBuf,
    #[serde(skip)]
    environment_text: String,
    /// Why the entries would not run, if that is known.
    #[serde(skip)]
    obstacle: Option<Error>,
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
}

impl Schedule {
    pub fn new(project: &Project, request: &Request) -> Result<Self> {
        let program = program()?;
        let log = project.home.path().join("cycles.log");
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
        let environment_text = environment::script(project);
        // The name depends on the text, so that printing new entries does not change the installed ones.
        let prefix = script_prefix(&name, request.format);
        let environment =
            project.home.path().join(format!("{prefix}{}.sh", &digest([environment_text.as_bytes()])[..8]));
        let start = ["/bin/sh", checked_path(&environment)?, program, "cycle"];
        let entry = |part: &str, flags: &[&str], cadence, at| Entry {
            name: format!("{name}-{part}"),
            words: start
                .iter()
                .chain(flags)
                .map(|word| (*word).to_owned())
                .chain(common_flags.iter().cloned())
                .collect(),
            cadence,
            at,
            folder,
            log: log_path,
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
            Format::Cron => vec![File { path: None, text: entries.iter().map(cron::line).collect::<Result<_>>()? }],
            Format::Systemd => in_folder(&systemd::folder()?, entries.iter().flat_map(systemd::units)),
            Format::Launchd => in_folder(&launchd::folder()?, entries.iter().map(launchd::agent)),
        };
        project.home.make_private()?;
        let obstacle = obstacle(request.format, Path::new(program), &project.root);
        Ok(Self { format: request.format, files, log, environment, environment_text, obstacle, name })
    }

    /// Writes the script that the entries start with. Only the user may read it.
    pub fn write_environment(&self) -> Result<()> {
        fs::create_dir_all(self.environment.parent().unwrap_or(&self.environment))?;
        let mut options = std::fs::OpenOptions::new();
        let mut file = options.write(true).create(true).truncate(true).mode(0o600).open(&self.environment)?;
        Ok(file.write_all(self.environment_text.as_bytes())?)
    }

    /// Installs these entries, replacing the project's earlier entries in the same format.
    ///
    /// Returns a warning if they will run only while the user is logged in.
    pub fn install(&self) -> Result<Option<String>> {
        if let Some(obstacle) = &self.obstacle {
            return Err(obstacle.clone());
        }
        self.replace(&self.files, Some(&self.environment))?;
        Ok(if self.format == Format::Systemd { systemd::enable_linger().err() } else { None })
    }

    pub fn remove(&self) -> Result<()> {
        self.replace(&[], None)
    }

    /// Replaces the entries, and deletes the scripts of this format's earlier ones.
    fn replace(&self, files: &[File], script: Option<&PathBuf>) -> Result<()> {
        self.replace_entries(files)?;
        let prefix = script_prefix(&self.name, self.format);
        let is_outdated = |file: &PathBuf| {
            Some(file) != script && file.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&prefix))
        };
        let folder = self.environment.parent().unwrap_or(&self.environment);
        Ok(home::children(folder).into_iter().filter(is_outdated).try_for_each(fs::remove_file)?)
    }

    fn replace_entries(&self, files: &[File]) -> Result<()> {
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

/// Returns this program's path. A link to it on `PATH` is preferred, since that outlasts an upgrade by a package manager.
fn program() -> Result<PathBuf> {
    let own = std::env::current_exe()?.canonicalize()?;
    let link =
        find_program("planproof", Path::new("/")).filter(|link| link.canonicalize().is_ok_and(|real| real == own));
    Ok(link.unwrap_or(own))
}

/// Returns why scheduled cycles would fail when nobody is there.
fn obstacle(format: Format, program: &Path, project: &Path) -> Option<Error> {
    let home = std::env::home_dir()?.canonicalize().ok()?;
    let moved_caches = ["XDG_CACHE_HOME", "UV_CACHE_DIR", "npm_config_cache"].map(std::env::var_os);
    let caches = [".cache", "Library/Caches", ".npm"].map(|cache| home.join(cache));
    let mut caches = caches.into_iter().chain(moved_caches.into_iter().flatten().map(PathBuf::from));
    if caches.any(|cache| cache.is_absolute() && program.starts_with(cache)) {
        let message = format!("this planproof runs from a cache, which may be emptied: {}", program.display());
        let hint = "install it first, with `uv tool install planproof` or `npm install -g planproof`";
        return Some(Error::environment(Code::Scheduler, message).hint(hint));
    }
    let guarded =
        ["Documents", "Desktop", "Downloads"].into_iter().find(|name| project.starts_with(home.join(name)))?;
    if format != Format::Launchd && !cfg!(target_os = "macos") {
        return None;
    }
    let hint = "move the repository, or give /bin/sh Full Disk Access and install the printed entries yourself";
    Some(Error::environment(Code::Scheduler, format!("macOS does not let a scheduled job read ~/{guarded}")).hint(hint))
}

fn script_prefix(name: &str, format: Format) -> String {
    format!("{name}-{format:?}-").to_lowercase()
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
