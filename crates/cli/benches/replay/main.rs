//! Replays real commits as one-slice plans, with each project's own suite. It measures what the gates cost beyond the
//! checks, and how often they refuse honest work.
//!
//! `PLANPROOF` names the binary to measure. An untracked `planproof.toml` in a clone is the base of the configuration.

mod agent;
mod history;
mod measure;
mod project;
mod report;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, io};

use measure::Replay;
use project::Project;

const USAGE: &str = "usage: cargo bench --bench replay -- [--commits N] [--skip N] [--keep FOLDER] CLONE...";

struct Options {
    /// How many commits of each clone to replay.
    commits: usize,
    /// How many of the latest commits to leave out.
    skip: usize,
    /// Where to save each run's plan, result and log.
    keep: Option<PathBuf>,
    clones: Vec<PathBuf>,
}

impl Options {
    fn parse(mut words: impl Iterator<Item = String>) -> Option<Self> {
        let mut options = Self { commits: 25, skip: 0, keep: None, clones: Vec::new() };
        while let Some(word) = words.next() {
            match word.as_str() {
                "--commits" => options.commits = words.next()?.parse().ok()?,
                "--skip" => options.skip = words.next()?.parse().ok()?,
                "--keep" => options.keep = Some(words.next()?.into()),
                flag if flag.starts_with('-') => return None,
                clone => options.clones.push(clone.into()),
            }
        }
        Some(options)
    }
}

fn main() -> ExitCode {
    // Cargo adds `--bench` to the arguments.
    let words: Vec<String> = env::args().skip(1).filter(|word| word != "--bench").collect();
    let result = match words.as_slice() {
        // A plain `cargo bench` names no clone, and must not fail for that.
        [] => {
            println!("{USAGE}");
            Ok(ExitCode::SUCCESS)
        }
        [flag, commit] if flag == agent::FLAG => agent::answer(commit).map(|()| ExitCode::SUCCESS),
        _ => match Options::parse(words.into_iter()) {
            Some(options) if !options.clones.is_empty() => replay_all(&options),
            _ => Err(io::Error::other(USAGE)),
        },
    };
    result.unwrap_or_else(|error| {
        eprintln!("{error}");
        ExitCode::from(2)
    })
}

fn replay_all(options: &Options) -> io::Result<ExitCode> {
    let (mut all, mut problems) = (Vec::new(), Vec::new());
    for clone in &options.clones {
        let project = Project::copy(clone)?;
        let replays = replay_project(&project, options)?;
        report::print_summary(&project.name, &replays);
        problems.extend(report::slowness(&replays).map(|problem| format!("{}: {problem}", project.name)));
        all.extend(replays);
    }
    report::print_summary("total", &all);
    problems.extend(report::overruns(&all));
    problems.extend(report::false_refusals(&all));
    for problem in &problems {
        println!("FAILED {problem}");
    }
    Ok(if problems.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn replay_project(project: &Project, options: &Options) -> io::Result<Vec<Replay>> {
    let mut replays = Vec::new();
    for commit in history::latest(&project.repository, options.skip, options.commits)? {
        let run = project.replay(&commit)?;
        if let Some(folder) = &options.keep {
            run.save(&folder.join(&project.name).join(commit.short_id()))?;
        }
        let replay = Replay::of(&run);
        report::print_commit(&project.name, &commit, &replay);
        replays.push(replay);
    }
    Ok(replays)
}

fn command(program: impl AsRef<OsStr>, folder: &Path) -> Command {
    #[expect(clippy::disallowed_methods, reason = "it starts programs from outside")]
    let mut command = Command::new(program);
    command.current_dir(folder);
    command
}

/// Runs git and returns its stdout.
fn git(folder: &Path, args: &[&str]) -> io::Result<String> {
    let output = command("git", folder).arg("--literal-pathspecs").args(args).output()?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    Err(io::Error::other(format!("git {}: {}", args.join(" "), String::from_utf8_lossy(&output.stderr).trim())))
}
