//! Branches and other refs. A branch moves only by compare-and-swap.

use std::path::PathBuf;

use planproof_model::{CommitId, ObjectId, Snapshot, TreeId};

use crate::{Error, Repo, Result};

#[derive(Clone, Debug)]
pub struct Branch {
    pub commit: CommitId,
    /// The work tree that has it checked out, or that is rebasing or bisecting it.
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
    /// Fails unless the ref is at `from`, or with `None` does not exist.
    Swap {
        name: &'a str,
        from: Option<&'a CommitId>,
        to: &'a CommitId,
    },
    Delete {
        name: &'a str,
        from: &'a CommitId,
    },
}

impl Repo {
    pub fn resolve(&self, revision: &str) -> Result<Option<Snapshot>> {
        let asked = format!("{revision}^{{commit}}\n{revision}^{{tree}}\n");
        let answer = self.git("cat-file").args(["--batch-check=%(objectname)"]).input(asked.as_bytes()).text()?;
        // What cannot be resolved is answered as "NAME missing".
        let mut ids = answer.lines().filter(|line| !line.contains(' '));
        Ok(ids
            .next()
            .zip(ids.next())
            .map(|(commit, tree)| Snapshot { commit: CommitId::new(commit), tree: TreeId::new(tree) }))
    }

    pub fn current_branch(&self) -> Result<Option<String>> {
        let name = self.git("symbolic-ref").args(["-q", "HEAD"]).answer()?;
        Ok(name.and_then(|name| name.strip_prefix("refs/heads/").map(str::to_owned)))
    }

    pub fn branch(&self, name: &str) -> Result<Option<Branch>> {
        let full = format!("refs/heads/{name}");
        let lines =
            self.git("for-each-ref").args(["--format=%(refname) %(objectname) %(worktreepath)", &full]).text()?;
        Ok(lines.lines().find_map(|line| {
            let (commit, checkout) = line.strip_prefix(&full)?.strip_prefix(' ')?.split_once(' ')?;
            let checkout = if checkout.is_empty() { self.work_tree_returning_to(name) } else { Some(checkout.into()) };
            Some(Branch { commit: CommitId::new(commit), checkout })
        }))
    }

    /// Whether the branch is at `commit` and no work tree is, so that none has it checked out. Cheaper than `branch`.
    pub fn is_alone_at(&self, branch: &str, commit: &CommitId) -> Result<bool> {
        let target = |name: &str| Ok::<_, Error>(self.object(name, usize::MAX)?.map(|found| found.id));
        let linked = std::fs::read_dir(self.common_dir.join("worktrees")).into_iter().flatten().flatten();
        let heads = linked.map(|entry| format!("worktrees/{}/HEAD", entry.file_name().display()));
        for head in heads.chain(["main-worktree/HEAD".to_owned()]) {
            if target(&head)?.is_none_or(|at| at.as_str() == commit.as_str()) {
                return Ok(false);
            }
        }
        let is_at_commit = target(&format!("refs/heads/{branch}"))?.is_some_and(|at| at.as_str() == commit.as_str());
        Ok(is_at_commit && self.work_tree_returning_to(branch).is_none())
    }

    /// Returns the refs under `prefix`, which must all point to commits.
    pub fn refs(&self, prefix: &str) -> Result<Vec<Ref>> {
        self.refs_under(&[prefix], CommitId::new)
    }

    /// The names of the local branches that have this commit in their history.
    pub fn branches_holding(&self, commit: &CommitId) -> Result<Vec<String>> {
        let names = self
            .git("for-each-ref")
            .args(["--format=%(refname:lstrip=2)", "--contains", commit.as_str(), "refs/heads/"])
            .text()?;
        Ok(names.lines().map(str::to_owned).collect())
    }

    /// The branches and tags, which a clone would have too.
    pub fn shared_refs(&self) -> Result<Vec<Ref<ObjectId>>> {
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

    /// Makes all of the edits, or none.
    pub fn edit_refs(&self, edits: &[RefEdit<'_>], why: &str) -> Result<()> {
        let lines = edits.iter().map(|edit| match edit {
            RefEdit::Set { name, to } => format!("update {name} {to}\n"),
            RefEdit::Swap { name, from: Some(from), to } => format!("update {name} {to} {from}\n"),
            RefEdit::Swap { name, from: None, to } => format!("create {name} {to}\n"),
            RefEdit::Delete { name, from } => format!("delete {name} {from}\n"),
        });
        let script = lines.collect::<String>();
        self.git("update-ref").args(["-m", &format!("planproof: {why}"), "--stdin"]).input(script.as_bytes()).run()
    }

    /// Where a remote is pushed to, if there is such a remote.
    pub fn push_url(&self, remote: &str) -> Option<String> {
        self.git("remote").args(["get-url", "--push", "--", remote]).text().ok()
    }

    /// Moves each of the remote's branches forward to its commit, or makes it. The user's hooks run.
    pub fn push(&self, remote: &str, branches: &[(&CommitId, &str)]) -> Result<()> {
        let specs = branches.iter().map(|(commit, name)| format!("{commit}:refs/heads/{name}"));
        crate::command::Git::new(&self.top, &[], "push").args(["-q", "--", remote]).args(specs).run()
    }

    pub fn is_ancestor(&self, ancestor: &CommitId, of: &CommitId) -> Result<bool> {
        Ok(self.git("merge-base").args(["--is-ancestor", ancestor.as_str(), of.as_str()]).answer()?.is_some())
    }

    /// The lock file that would keep this branch from moving, if there is one.
    pub fn branch_lock(&self, name: &str) -> Option<PathBuf> {
        let locks = [format!("refs/heads/{name}.lock"), "reftable/tables.list.lock".to_owned()];
        locks.into_iter().map(|lock| self.common_dir.join(lock)).find(|lock| lock.exists())
    }

    /// Removes lock files in a folder of refs that only the caller writes, left there by a crash.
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
    fn a_branch_is_alone_only_while_no_work_tree_has_it() {
        let ((_folder, repo, head), linked) = (Repo::sample(&[("a", "")]), tempfile::tempdir().unwrap());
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
            assert_eq!(repo.is_alone_at("run", &tip).unwrap(), is_alone, "after {command} {args:?}");
        }
    }
}
