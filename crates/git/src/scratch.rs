//! The throwaway git folder inside a tree. It borrows the user's objects, and nothing in it is ever obeyed.

use std::fmt::Write;
use std::os::unix::fs::MetadataExt;

use fs_err as fs;
use planproof_model::text::is_among;
use planproof_model::{CommitId, ObjectId};

use crate::folder::Node::{File, Folder};
use crate::{Ref, Repo, Result, Tree};

/// The settings of `core` that are about files, and not about where the repository is.
const CORE: [&str; 6] = ["autocrlf", "eol", "filemode", "symlinks", "ignorecase", "whitespace"];
/// Sections that reach other repositories, hold credentials, or describe the user's own git folder.
const WITHHELD: &str = "branch commit credential extensions gc gpg http imap include includeif index lfs maintenance remote \
                        safe sendemail submodule tag url";

/// What the scratch repository shows.
#[derive(Clone, Copy, Debug)]
pub struct Scratch<'a> {
    pub branch: &'a str,
    pub head: &'a CommitId,
    /// The user's branches and tags: hooks compare with them, and builds derive version numbers from them.
    pub refs: &'a [Ref<ObjectId>],
}

impl Tree {
    /// Makes the tree's own git folder as new, with the checked-out files staged.
    ///
    /// The layout of gitrepository-layout(5) is written directly, which spares four calls of git for each step of a run.
    pub fn renew_scratch(&self, scratch: Scratch<'_>) -> Result<()> {
        let (folder, index, theirs) = (self.root.join(".git"), self.state.join("index"), &self.repo.common_dir);
        let only = |name, node| Folder(vec![(name, node)]);
        let alternates = theirs.join("objects").into_os_string().into_encoded_bytes();
        let mut layout = vec![
            ("HEAD", File(format!("ref: refs/heads/{}\n", scratch.branch).into())),
            ("config", File(config(&self.repo).into())),
            ("hooks", Folder(Vec::new())),
            ("index", File(fs::read(&index)?)),
            ("info", only("exclude", File(std::fs::read(self.state.join("exclude")).unwrap_or_default()))),
            ("objects", only("info", only("alternates", File(alternates)))),
            ("packed-refs", File(scratch.packed_refs().into())),
            ("refs", only("heads", Folder(Vec::new()))),
        ];
        if theirs.join("shallow").exists() {
            layout.push(("shallow", File(fs::read(theirs.join("shallow"))?)));
        }
        let ours = fs::metadata(index)?;
        Folder(layout).impose(&folder, ours.uid())?;
        let date = |name, time| std::fs::File::open(folder.join(name))?.set_modified(time);
        // A build that stamps its commit watches HEAD, which would else look the same for a whole run.
        date("HEAD", fs::metadata(folder.join("packed-refs"))?.modified()?)?;
        // Git trusts the recorded times only of files that are older than the index.
        Ok(date("index", ours.modified()?)?)
    }
}

impl Scratch<'_> {
    fn packed_refs(&self) -> String {
        let mut refs = format!("{} refs/heads/{}\n", self.head, self.branch);
        let is_other = |other: &&Ref<ObjectId>| other.name.strip_prefix("refs/heads/") != Some(self.branch);
        for Ref { name, target } in self.refs.iter().filter(is_other) {
            let _ = writeln!(refs, "{target} {name}");
        }
        refs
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn head_looks_changed_to_a_build_tool_just_when_its_commit_is_another() {
        let ((_user, repo, first), folder) = (Repo::sample(&[("a", "")]), tempfile::tempdir().unwrap());
        let second = repo.commit(&first.tree, &[], "Second", crate::Author::Planproof).unwrap();
        let tree = Tree::open(repo, folder.path().join("root"), folder.path().join("state")).unwrap();
        tree.check_out(&first.commit).unwrap();
        let is_touched_by = |head| {
            tree.renew_scratch(Scratch { branch: "run", head, refs: &[] }).unwrap();
            let is_touched = tree.root.join(".git/HEAD").metadata().unwrap().mtime() > 0;
            for name in [".git/HEAD", ".git/packed-refs"] {
                std::fs::File::open(tree.root.join(name)).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
            }
            is_touched
        };
        assert_eq!([&first.commit, &first.commit, &second].map(is_touched_by), [true, false, true]);
    }
}
