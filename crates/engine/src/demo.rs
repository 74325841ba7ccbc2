//! A small repository with a plan and prepared replies, on which the real loop can run without an agent.

use std::path::{Path, PathBuf};

use fs_err as fs;
use planproof_git::{Repo, remove};

use crate::{Error, Result, home};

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

/// Makes the repository in `folder`, which must be empty; by default, afresh in planproof's home.
pub fn create(folder: Option<&Path>) -> Result<PathBuf> {
    let folder = match folder {
        Some(folder) if folder.is_file() || !home::children(folder).is_empty() => {
            return Err(
                Error::input("usage", format!("{} is not empty", folder.display())).hint("name a new folder, or none")
            );
        }
        Some(folder) => folder.to_owned(),
        None => {
            let own = home::root()?.join("demo");
            remove(&own)?;
            own
        }
    };
    for (path, text) in FILES {
        let file = folder.join(path);
        fs::create_dir_all(file.parent().unwrap_or(&folder))?;
        fs::write(file, text)?;
    }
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
