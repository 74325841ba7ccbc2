//! The user's branch, and moving it forward without losing anything that is uncommitted.

use std::collections::HashSet;

use planproof_git::RefEdit;
use planproof_model::CommitId;
use planproof_model::paths::on_disk;
use planproof_model::run::Run;
use planproof_model::text::some_of;
use planproof_project::error::LOCK_HINT;
use planproof_project::history::branch_ref;
use planproof_project::{Code, Error, Project, Result, crash};

use super::transaction::{Direction, Transaction};

pub struct Target<'a> {
    project: &'a Project,
    pub name: &'a str,
    pub head: CommitId,
    is_checked_out: bool,
}

impl<'a> Target<'a> {
    pub fn find(project: &'a Project, name: &'a str) -> Result<Self> {
        let repo = &project.repo;
        let missing =
            || Error::input(Code::Usage, format!("there is no branch {name}")).hint("name another with --onto");
        let branch = repo.branch(name)?.ok_or_else(missing)?;
        let is_checked_out = repo.current_branch()?.as_deref() == Some(name);
        if let Some(operation) = repo.operation_in_progress() {
            return Err(Error::environment(
                Code::CheckoutBusy,
                format!("the checkout is in the middle of a {operation}"),
            )
            .hint(format!("finish it, or give it up with `git {operation} --abort`")));
        }
        if let Some(elsewhere) = branch.checkout.filter(|_| !is_checked_out) {
            return Err(Error::input(Code::Usage, format!("{name} is checked out in {}", elsewhere.display()))
                .hint("give the command there"));
        }
        if let Some(lock) = repo.branch_lock(name).or(repo.index_lock().filter(|_| is_checked_out)) {
            return Err(
                Error::environment(Code::GitLock, format!("git is locked by {}", lock.display())).hint(LOCK_HINT)
            );
        }
        Ok(Self { project, name, head: branch.commit, is_checked_out })
    }

    /// Moves the branch to `to`. Uncommitted edits to the plan stay uncommitted, and gain or lose the run's marks.
    pub fn advance(&self, to: &CommitId, run: &Run, direction: Direction) -> Result<()> {
        let (project, repo, plan) = (self.project, &self.project.repo, &run.metadata.plan);
        // Checks may have run for a long time since this was found.
        let now = Self::find(project, self.name)?;
        if now.head != self.head {
            return Err(Error::environment(Code::BranchMoved, format!("{} moved in the meantime", self.name))
                .hint("give the command again"));
        }
        let mut transaction = Transaction {
            run: run.metadata.id.clone(),
            direction,
            branch: self.name.to_owned(),
            from: self.head.clone(),
            to: to.clone(),
            edited_plan: None,
        };
        if !now.is_checked_out {
            transaction.save(project)?;
            repo.edit_refs(
                &[RefEdit::Swap { name: &branch_ref(self.name), from: Some(&self.head), to }],
                "land or roll back",
            )?;
            crash::point();
            return Ok(());
        }

        let entries = repo.changes(&self.head, to)?;
        let changed: Vec<_> = entries.iter().map(|entry| entry.change.path.clone()).collect();
        let at_stake = colliding(repo.uncommitted()?, &changed);
        let in_the_way: Vec<_> = at_stake.iter().filter(|path| *path != plan).map(|path| project.shown(path)).collect();
        if !in_the_way.is_empty() {
            return Err(in_way(&format!("uncommitted changes to {} are in the way", some_of(&in_the_way))));
        }
        if !at_stake.is_empty() && repo.top.join(plan).is_file() {
            let status = repo.file_status(plan)?;
            if status.is_some_and(|status| status.is_staged && status.is_unstaged) {
                return Err(in_way("the plan has staged changes, and others on top of them"));
            }
            transaction.keep_plan(project, plan, status.is_some_and(|status| status.is_staged))?;
        }
        // A disk that ignores case has the new name of a renamed file already.
        let known: HashSet<_> =
            entries.iter().filter(|entry| entry.old.is_some()).map(|entry| entry.change.path.to_lowercase()).collect();
        let is_ignored_file = |path: &&String| {
            *path != plan && !known.contains(&path.to_lowercase()) && repo.top.join(on_disk(path)).is_file()
        };
        let ignored: Vec<_> = changed.iter().filter(is_ignored_file).map(|path| project.shown(path)).collect();
        if !ignored.is_empty() {
            let cause = format!("the run adds {}, and an ignored file of yours is in the way", some_of(&ignored));
            return Err(in_way(&cause).hint("move yours away, then give the command again"));
        }
        transaction.merge(project).map_err(|error| {
            if error.git_failure() == Some(planproof_git::Failure::WouldOverwrite) {
                in_way(&error.message)
            } else {
                error
            }
        })
    }
}

/// The uncommitted paths that are changed, that lie in a folder where a file comes, or that stand where a folder comes.
fn colliding(mut uncommitted: Vec<String>, changed: &[String]) -> Vec<String> {
    fn folders(path: &str) -> impl Iterator<Item = &str> {
        path.match_indices('/').map(|(at, _)| &path[..at])
    }
    let files: HashSet<_> = changed.iter().map(String::as_str).collect();
    let needed: HashSet<_> = changed.iter().flat_map(|path| folders(path)).collect();
    uncommitted.retain(|path| {
        // An untracked repository is listed as a folder.
        let path = path.trim_end_matches('/');
        files.contains(path) || needed.contains(path) || folders(path).any(|folder| files.contains(folder))
    });
    uncommitted.dedup();
    uncommitted
}

fn in_way(cause: &str) -> Error {
    Error::input(Code::Uncommitted, format!("{cause}; nothing was changed"))
        .hint("commit, stash or move them, then give the command again")
}
