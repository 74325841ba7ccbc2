//! A small repository with a plan and prepared replies, on which the real loop can run without an agent.

use std::path::{Path, PathBuf};

use fs_err as fs;
use planproof_backlog::backlog::{self, Changes};
use planproof_git::{Repo, remove};
use planproof_model::backlog::Status;
use planproof_pipeline::{planning, triage};
use planproof_project::{Code, Error, Invocation, Result, home};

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

/// Two files with loose ends, and the replies for planning and building the first ticket.
const LATER_FILES: [(&str, &str); 6] = embedded![
    "USAGE.md",
    "KNOWN_ISSUES.md",
    "replies/researcher.md",
    "replies/planner.md",
    "docs/plans/PLAN-BACKLOG-001.patches/1.patch",
    "docs/plans/PLAN-BACKLOG-001.patches/1.audit.json",
];

/// Gives the demo a backlog, and a plan that waits for approval.
pub fn fill(invocation: &Invocation<'_>) -> Result<()> {
    let (loose_ends, replies) = LATER_FILES.split_at(2);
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

/// Makes the repository in `folder`, which must be empty; by default, afresh in planproof's home.
pub fn create(folder: Option<&Path>) -> Result<PathBuf> {
    let folder = match folder {
        Some(folder) if folder.is_file() || !home::children(folder).is_empty() => {
            return Err(Error::input(Code::Usage, format!("{} is not empty", folder.display()))
                .hint("name a new folder, or none"));
        }
        Some(folder) => folder.to_owned(),
        None => {
            let own = home::root()?.join("demo");
            remove(&own)?;
            own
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
