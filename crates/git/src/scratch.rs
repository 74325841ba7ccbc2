//! The throwaway git folder inside a tree. It borrows the user's objects, and nothing in it is ever obeyed.

use std::fmt::Write;
use std::path::Path;

use fs_err as fs;
use planproof_model::Oid;
use planproof_model::text::is_among;

use crate::{Repo, Result};

/// The settings of `core` that are about files, and not about where the repository is.
const CORE: [&str; 6] = ["autocrlf", "eol", "filemode", "symlinks", "ignorecase", "whitespace"];
/// Sections that reach other repositories, hold credentials, or describe the user's own git folder.
const WITHHELD: &str = "branch commit credential extensions gc gpg http imap include includeif index lfs maintenance remote \
                        safe sendemail submodule tag url";

/// What the scratch repository shows.
#[derive(Clone, Copy, Debug)]
pub struct Scratch<'a> {
    pub branch: &'a str,
    pub head: &'a Oid,
    /// The user's branches and tags: hooks compare with them, and builds derive version numbers from them.
    pub refs: &'a [(String, Oid)],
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
        let is_other = |(name, _): &&(String, Oid)| name.strip_prefix("refs/heads/") != Some(self.branch);
        for (name, id) in self.refs.iter().filter(is_other) {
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
    let quoted = |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"));
    for (key, value) in &repo.config {
        let Some((path, name)) = key.rsplit_once('.') else { continue };
        let (section, subsection) =
            path.split_once('.').map_or((path, String::new()), |(a, b)| (a, format!(" {}", quoted(b))));
        let is_withheld = is_among(WITHHELD, section) || (section == "core" && !CORE.contains(&name));
        if !is_withheld {
            let _ = writeln!(config, "[{section}{subsection}]\n{name} = {}", quoted(value));
        }
    }
    config
}
