//! The throwaway git folder inside a tree. It borrows the user's objects, and nothing in it is ever obeyed.

use std::fmt::Write;
use std::path::Path;

use fs_err as fs;
use planproof_model::Oid;

use crate::{Repo, Result};

/// Settings that an agent's own use of git needs. Remotes and credentials are left out on purpose.
const SETTINGS: [&str; 7] =
    ["user.name", "user.email", "core.autocrlf", "core.eol", "core.filemode", "core.symlinks", "core.ignorecase"];

/// What the scratch repository shows.
#[derive(Clone, Copy, Debug)]
pub struct Scratch<'a> {
    pub branch: &'a str,
    pub head: &'a Oid,
    /// The user's tags, from which builds derive version numbers.
    pub tags: &'a [(String, Oid)],
}

impl Scratch<'_> {
    /// Writes the layout of gitrepository-layout(5) directly, which spares four calls of git for each step of a run.
    pub(crate) fn write(&self, repo: &Repo, folder: &Path) -> Result<()> {
        for name in ["objects/info", "refs/heads", "info", "hooks"] {
            fs::create_dir_all(folder.join(name))?;
        }
        fs::write(folder.join("HEAD"), format!("ref: refs/heads/{}\n", self.branch))?;
        fs::write(
            folder.join("objects/info/alternates"),
            repo.common_dir.join("objects").as_os_str().as_encoded_bytes(),
        )?;
        let mut refs = format!("{} refs/heads/{}\n", self.head, self.branch);
        for (name, id) in self.tags {
            let _ = writeln!(refs, "{id} {name}");
        }
        fs::write(folder.join("packed-refs"), refs)?;
        fs::write(folder.join("config"), config(repo))?;
        let shallow = repo.common_dir.join("shallow");
        if shallow.exists() {
            fs::copy(shallow, folder.join("shallow"))?;
        }
        Ok(())
    }
}

fn config(repo: &Repo) -> String {
    let mut config =
        String::from("[commit]\ngpgsign = false\n[gc]\nauto = 0\n[core]\nbare = false\nfsmonitor = false\n");
    if repo.config("extensions.objectformat") == Some("sha256") {
        config.push_str("repositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n");
    }
    for key in SETTINGS {
        if let (Some((section, name)), Some(value)) = (key.split_once('.'), repo.config(key)) {
            let value = value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
            let _ = writeln!(config, "[{section}]\n{name} = \"{value}\"");
        }
    }
    config
}
