//! Branches and other refs. A branch moves only by compare-and-swap.

use std::path::PathBuf;

use planproof_model::{CommitId, ObjectId, Snapshot, TreeId};

use crate::{Error, Repo, Result};

#[derive(Clone, Debug)]
pub struct Branch {
    pub commit: CommitId,
    /// The work tree that has the branch checked out, or that is rebasing or bisecting it.
    pub checkout: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ref<Id = CommitId> {
    /// The full name, such as `refs/heads/main`.
    pub name: String,
    pub target: Id,
}

/// A change to a ref, given by its full name.
#[derive(Clone, Copy, Debug)]
pub enum RefEdit<'a> {
    Set {
        name: &'a str,
        to: &'a CommitId,
    },
    /// Fails unless the ref points to `from`. If `from` is `None`, the ref must not exist.
    Swap {
        name: &'a str,
        from: Option<&'a CommitId>,
        to: &'a CommitId,
    },
    /// Fails unless the ref points to `from`.
    Delete {
        name: &'a str,
        from: &'a CommitId,
    },
}

impl Repo {
    /// Returns the commit and tree that a revision names, or `None` if it names no commit.
    pub fn resolve(&self, revision: &str) -> Result<Option<Snapshot>> {
        let query = format!("{revision}^{{commit}}\n{revision}^{{tree}}\n");
        let answer = self.git("cat-file").args(["--batch-check=%(objectname)"]).input(query.as_bytes()).text()?;
        // For a name that it cannot resolve, git prints "NAME missing".
        let mut ids = answer.lines().filter(|line| !line.contains(' '));
        Ok(ids
            .next()
            .zip(ids.next())
            .map(|(commit, tree)| Snapshot { commit: CommitId::new(commit), tree: TreeId::new(tree) }))
    }

    /// Returns the name of the checked-out branch, or `None` if HEAD is detached.
    pub fn current_branch(&self) -> Result<Option<String>> {
        let name = self.git("symbolic-ref").args(["-q", "HEAD"]).optional_text()?;
        Ok(name.and_then(|name| name.strip_prefix("refs/heads/").map(str::to_owned)))
    }

    pub fn branch(&self, name: &str) -> Result<Option<Branch>> {
        let full = format!("refs/heads/{name}");
        let lines =
            self.git("for-each-ref").args(["--format=%(refname) %(objectname) %(worktreepath)", &full]).text()?;
        Ok(lines.lines().find_map(|line| {
            let (commit, checkout) = line.strip_prefix(&full)?.strip_prefix(' ')?.split_once(' ')?;
            let checkout =
                if checkout.is_empty() { self.work_tree_rebasing_or_bisecting(name) } else { Some(checkout.into()) };
            Some(Branch { commit: CommitId::new(commit), checkout })
        }))
    }

    /// Returns whether the branch points to `commit` and no work tree's HEAD does, so it cannot be checked out.
    ///
    /// This is cheaper than [`Self::branch`], but `false` does not prove that the branch is checked out.
    pub fn is_unused_branch_at(&self, branch: &str, commit: &CommitId) -> Result<bool> {
        let target = |name: &str| Ok::<_, Error>(self.object(name, usize::MAX)?.map(|found| found.id));
        let linked = std::fs::read_dir(self.common_dir.join("worktrees")).into_iter().flatten().flatten();
        let heads = linked.map(|entry| format!("worktrees/{}/HEAD", entry.file_name().display()));
        for head in heads.chain(["main-worktree/HEAD".to_owned()]) {
            if target(&head)?.is_none_or(|at| at.as_str() == commit.as_str()) {
                return Ok(false);
            }
        }
        let is_at_commit = target(&format!("refs/heads/{branch}"))?.is_some_and(|at| at.as_str() == commit.as_str());
        Ok(is_at_commit && self.work_tree_rebasing_or_bisecting(branch).is_none())
    }

    /// Returns the refs under `prefix`, which must all point to commits.
    pub fn refs(&self, prefix: &str) -> Result<Vec<Ref>> {
        self.refs_under(&[prefix], CommitId::new)
    }

    /// Returns the names of the local branches that have this commit in their history.
    pub fn branches_containing(&self, commit: &CommitId) -> Result<Vec<String>> {
        let names = self
            .git("for-each-ref")
            .args(["--format=%(refname:lstrip=2)", "--contains", commit.as_str(), "refs/heads/"])
            .text()?;
        Ok(names.lines().map(str::to_owned).collect())
    }

    /// Returns the local branches, remote-tracking branches and tags.
    pub fn branches_and_tags(&self) -> Result<Vec<Ref<ObjectId>>> {
        self.refs_under(&["refs/heads/", "refs/remotes/", "refs/tags/"], ObjectId::new)
    }

    fn refs_under<Id>(&self, prefixes: &[&str], to_id: fn(String) -> Id) -> Result<Vec<Ref<Id>>> {
        let lines = self.git("for-each-ref").args(["--format=%(refname) %(objectname)"]).args(prefixes).text()?;
        Ok(lines
            .lines()
            .filter_map(|line| line.split_once(' '))
            .map(|(name, id)| Ref { name: name.to_owned(), target: to_id(id.to_owned()) })
            .collect())
    }

    /// Applies the edits atomically. `reason` goes into the reflog.
    pub fn edit_refs(&self, edits: &[RefEdit<'_>], reason: &str) -> Result<()> {
        let lines = edits.iter().map(|edit| match edit {
            RefEdit::Set { name, to } => format!("update {name} {to}\n"),
            RefEdit::Swap { name, from: Some(from), to } => format!("update {name} {to} {from}\n"),
            RefEdit::Swap { name, from: None, to } => format!("create {name} {to}\n"),
            RefEdit::Delete { name, from } => format!("delete {name} {from}\n"),
        });
        let script = lines.collect::<String>();
        self.git("update-ref").args(["-m", &format!("planproof: {reason}"), "--stdin"]).input(script.as_bytes()).run()
    }

    /// Returns a remote's push URL, or `None` if there is no such remote.
    pub fn push_url(&self, remote: &str) -> Option<String> {
        self.git("remote").args(["get-url", "--push", "--", remote]).text().ok()
    }

    /// Creates or fast-forwards each of these branches on the remote. The user's hooks run.
    pub fn push(&self, remote: &str, branches: &[(&CommitId, &str)]) -> Result<()> {
        let specs = branches.iter().map(|(commit, name)| format!("{commit}:refs/heads/{name}"));
        crate::command::Git::new(&self.top, &[], "push").args(["-q", "--", remote]).args(specs).run()
    }

    pub fn is_ancestor(&self, ancestor: &CommitId, of: &CommitId) -> Result<bool> {
        Ok(self.git("merge-base").args(["--is-ancestor", ancestor.as_str(), of.as_str()]).optional_text()?.is_some())
    }

    /// Returns the lock file that would prevent this branch from moving, if one exists.
    pub fn branch_lock(&self, name: &str) -> Option<PathBuf> {
        let locks = [format!("refs/heads/{name}.lock"), "reftable/tables.list.lock".to_owned()];
        locks.into_iter().map(|lock| self.common_dir.join(lock)).find(|lock| lock.exists())
    }

    /// Removes the lock files that a crash left in a folder of refs. Only the caller may write to that folder.
    pub fn unlock_refs(&self, folder: &str) -> Result<()> {
        for entry in std::fs::read_dir(self.common_dir.join(folder)).into_iter().flatten().flatten() {
            if entry.path().extension().is_some_and(|extension| extension == "lock") {
                fs_err::remove_file(entry.path())?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_branch_is_alone_only_while_no_work_tree_has_it_checked_out() {
        let (_folder, repo, head) = Repo::sample(&[("a", "")]);
        let linked = tempfile::tempdir().unwrap();
        let tip = repo.commit(&head.tree, &[&head.commit], "Tip", crate::Author::Planproof).unwrap();
        let linked = linked.path().to_str().unwrap();
        let steps: [(_, &[&str], _); 9] = [
            ("branch", &["other", tip.as_str()], false),
            ("branch", &["run", tip.as_str()], true),
            ("switch", &["run"], false),
            ("switch", &["main"], true),
            ("worktree", &["add", linked, "run"], false),
            ("-C", &[linked, "switch", "--detach", "main"], true),
            ("pack-refs", &["--all"], true),
            ("-C", &[linked, "switch", "run"], false),
            ("-C", &[linked, "reset", "--hard", "main"], false),
        ];
        for (command, args, is_alone) in steps {
            repo.git(command).args(args).run().unwrap();
            assert_eq!(repo.is_unused_branch_at("run", &tip).unwrap(), is_alone, "after {command} {args:?}");
        }
    }
}
