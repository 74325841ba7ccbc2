//! A small repository with a plan and scripted replies, on which a real run works without an agent.

use std::path::{Path, PathBuf};

use fs_err as fs;
use planproof_backlog::backlog::{self, Changes};
use planproof_git::{Repo, remove};
use planproof_model::backlog::Status;
use planproof_pipeline::{planning, triage};
use planproof_project::{Code, Error, Invocation, Result, home};

/// The path of the demo's plan in its repository.
pub const PLAN: &str = "docs/plans/greetings.md";

macro_rules! embedded {
    ($($path:literal),* $(,)?) => { [$(($path, include_str!(concat!("../demo/", $path)))),*] };
}

const FILES: [(&str, &str); 9] = embedded![
    "planproof.toml",
    "greet.sh",
    "tests/hello.sh",
    "docs/plans/greetings.md",
    "docs/plans/greetings.patches/1.patch",
    "docs/plans/greetings.patches/1.audit.json",
    "docs/plans/greetings.patches/2.patch",
    "docs/plans/greetings.patches/2.fix1.patch",
    "docs/plans/greetings.patches/2.audit.json",
];

/// The files that [`add_backlog`] writes. The first two contain loose ends for triage to find. The rest are the
/// scripted replies for planning and building the first ticket.
const BACKLOG_FILES: [(&str, &str); 6] = embedded![
    "USAGE.md",
    "KNOWN_ISSUES.md",
    "replies/researcher.md",
    "replies/planner.md",
    "docs/plans/PLAN-BACKLOG-001.patches/1.patch",
    "docs/plans/PLAN-BACKLOG-001.patches/1.audit.json",
];

/// Adds a backlog to the demo, and a plan that is waiting for approval.
pub fn add_backlog(invocation: &Invocation<'_>) -> Result<()> {
    let (loose_ends, replies) = BACKLOG_FILES.split_at(2);
    write(&invocation.project.root, loose_ends)?;
    for (title, status) in [("Say goodbye", Status::ReadyToPlan), ("Greet in other languages", Status::NeedsScoping)] {
        backlog::add(
            invocation.project,
            &Changes { title: Some(title.to_owned()), status: Some(status), ..Changes::default() },
        )?;
    }
    triage::triage(invocation, triage::Options::default())?;
    write(&invocation.project.root, replies)?;
    planning::plan(invocation, "BACKLOG-001", planning::Options::default()).map(drop)
}

fn write(folder: &Path, files: &[(&str, &str)]) -> Result<()> {
    for (path, text) in files {
        let file = folder.join(path);
        fs::create_dir_all(file.parent().unwrap_or(folder))?;
        fs::write(file, text)?;
    }
    Ok(())
}

/// Creates the demo repository and returns its path.
///
/// `folder` must be empty or not exist. By default, the `demo` folder in planproof's home is deleted and created again.
pub fn create(folder: Option<&Path>) -> Result<PathBuf> {
    let folder = match folder {
        Some(folder) if folder.is_file() || !home::children(folder).is_empty() => {
            return Err(Error::input(Code::Usage, format!("{} is not empty", folder.display()))
                .hint("name a new folder, or omit it"));
        }
        Some(folder) => folder.to_owned(),
        None => {
            let default_folder = home::root()?.join("demo");
            remove(&default_folder)?;
            default_folder
        }
    };
    write(&folder, &FILES)?;
    // The demo must run for someone who has no git identity yet, or whose hooks and key expect a real project.
    let settings = [
        ("user.name", "planproof demo"),
        ("user.email", "demo@localhost"),
        ("commit.gpgsign", "false"),
        ("core.hooksPath", ".git/hooks"),
        ("core.autocrlf", "false"),
    ];
    Ok(Repo::create(&folder, &settings, "Greet the world")?.top)
}
