//! The throwaway `.git` folder inside a [`Tree`].
//!
//! It borrows the user's objects. Agents can write to it, so planproof never uses its configuration or hooks.

use std::fmt::Write;
use std::os::unix::fs::MetadataExt;

use fs_err as fs;
use planproof_model::text::is_in_word_list;
use planproof_model::{CommitId, ObjectId};

use crate::folder::Node::{File, Folder};
use crate::{Ref, Repo, Result, Tree};

/// The `core` settings that are copied. They affect files, and not where the repository is.
const COPIED_CORE_SETTINGS: [&str; 7] =
    ["autocrlf", "eol", "filemode", "symlinks", "ignorecase", "precomposeunicode", "whitespace"];
/// The sections that are not copied. They reach other repositories, hold credentials, or describe the user's `.git`.
const WITHHELD_SECTIONS: &str = "branch commit credential extensions gc gpg hook http imap include includeif index lfs \
                                 maintenance remote safe sendemail submodule tag url";

/// The refs of a scratch repository.
#[derive(Clone, Copy, Debug)]
pub struct Scratch<'a> {
    pub branch: &'a str,
    pub head: &'a CommitId,
    /// The user's branches and tags: hooks compare with them, and builds derive version numbers from them.
    pub refs: &'a [Ref<ObjectId>],
}

impl Tree {
    /// Resets the tree's `.git` folder, with the checked-out files staged.
    ///
    /// This writes the layout of gitrepository-layout(5) directly, which saves four git commands per step of a run.
    pub fn reset_scratch_repo(&self, scratch: Scratch<'_>) -> Result<()> {
        let folder = self.root.join(".git");
        let index = self.state.join("index");
        let user_git_dir = &self.repo.common_dir;
        let only = |name, node| Folder(vec![(name, node)]);
        let alternates = user_git_dir.join("objects").into_os_string().into_encoded_bytes();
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
        if user_git_dir.join("shallow").exists() {
            layout.push(("shallow", File(fs::read(user_git_dir.join("shallow"))?)));
        }
        let index_metadata = fs::metadata(index)?;
        Folder(layout).sync_to(&folder, index_metadata.uid())?;
        let set_modified = |name, time| std::fs::File::open(folder.join(name))?.set_modified(time);
        // Builds that embed the commit id watch HEAD, which would otherwise look unchanged for a whole run.
        set_modified("HEAD", fs::metadata(folder.join("packed-refs"))?.modified()?)?;
        // Git trusts a file's cached timestamp only if the file is older than the index.
        Ok(set_modified("index", index_metadata.modified()?)?)
    }
}

impl Scratch<'_> {
    fn packed_refs(&self) -> String {
        // Git does not need the header, but SourceLink, which .NET builds use, fails without it.
        let mut refs = format!("# pack-refs with: \n{} refs/heads/{}\n", self.head, self.branch);
        let is_other = |other: &&Ref<ObjectId>| other.name.strip_prefix("refs/heads/") != Some(self.branch);
        for Ref { name, target } in self.refs.iter().filter(is_other) {
            let _ = writeln!(refs, "{target} {name}");
        }
        refs
    }
}

/// Returns the text of the scratch repository's `config`: the user's settings, without the withheld ones.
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
        let is_withheld =
            is_in_word_list(WITHHELD_SECTIONS, section) || (section == "core" && !COPIED_CORE_SETTINGS.contains(&name));
        if is_withheld {
            continue;
        }
        // Filters such as git-crypt keep their key in the git folder. Git LFS would write there, so it gets the scratch one.
        let is_filter = matches!((section, name), ("filter", "clean" | "smudge" | "process") | ("diff", "textconv"));
        let value = if is_filter && path != "filter.lfs" && path != "diff.lfs" && !value.is_empty() {
            format!("export GIT_DIR='{}'; {value}", repo.git_dir.to_string_lossy().replace('\'', "'\\''"))
        } else {
            value.clone()
        };
        let _ = writeln!(config, "[{section}{subsection}]\n{name} = {}", quoted(&value));
    }
    if let Some(url) = promisor_url(repo) {
        let _ = writeln!(config, "[remote \"promisor\"]\nurl = {}\npushurl = /dev/null\npromisor = true", quoted(url));
    }
    config
}

/// Returns where a partial clone fetches its missing objects from, unless the address holds a credential.
fn promisor_url(repo: &Repo) -> Option<&str> {
    let remotes = repo.config.iter().filter(|(_, value)| *value == "true");
    let remote = remotes.filter_map(|(key, _)| key.strip_prefix("remote.")?.strip_suffix(".promisor")).min()?;
    repo.config(&format!("remote.{remote}.url")).filter(|url| !(url.starts_with("http") && url.contains('@')))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_timestamp_of_head_changes_only_when_its_commit_does() {
        let (_user, repo, first) = Repo::sample(&[("a", "")]);
        let folder = tempfile::tempdir().unwrap();
        let second = repo.commit(&first.tree, &[], "Second", crate::Author::Planproof).unwrap();
        let tree = Tree::open(repo, folder.path().join("root"), folder.path().join("state")).unwrap();
        tree.check_out(&first.commit).unwrap();
        let is_touched_by = |head| {
            tree.reset_scratch_repo(Scratch { branch: "run", head, refs: &[] }).unwrap();
            let is_touched = tree.root.join(".git/HEAD").metadata().unwrap().mtime() > 0;
            for name in [".git/HEAD", ".git/packed-refs"] {
                std::fs::File::open(tree.root.join(name)).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
            }
            is_touched
        };
        assert_eq!([&first.commit, &first.commit, &second].map(is_touched_by), [true, false, true]);
    }
}
