//! Moves the user's branch forward without losing uncommitted changes.

use std::collections::HashSet;

use planproof_git::RefEdit;
use planproof_model::CommitId;
use planproof_model::paths::on_disk;
use planproof_model::run::Run;
use planproof_model::text::abbreviated_list;
use planproof_project::error::LOCK_HINT;
use planproof_project::history::branch_ref;
use planproof_project::{Code, Error, Project, Result, crash};

use super::transaction::{Direction, Transaction};

/// The branch that a landing or a rollback moves.
pub struct Target<'a> {
    project: &'a Project,
    pub name: &'a str,
    pub head: CommitId,
    is_checked_out: bool,
}

impl<'a> Target<'a> {
    /// Looks up the branch. Fails if it is missing, locked or checked out elsewhere, or if the checkout is busy.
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
            .hint(format!("finish it, or abort it with `git {operation} --abort`")));
        }
        if !is_checked_out && let Some(elsewhere) = branch.checkout {
            return Err(Error::input(Code::Usage, format!("{name} is checked out in {}", elsewhere.display()))
                .hint("run the command there"));
        }
        let branch_lock = repo.branch_lock(name);
        let index_lock = if is_checked_out { repo.index_lock() } else { None };
        if let Some(lock) = branch_lock.or(index_lock) {
            return Err(
                Error::environment(Code::GitLock, format!("git is locked by {}", lock.display())).hint(LOCK_HINT)
            );
        }
        Ok(Self { project, name, head: branch.commit, is_checked_out })
    }

    /// Moves the branch to `to`. Uncommitted edits to the plan stay uncommitted, and gain or lose the run's marks.
    pub fn advance(&self, to: &CommitId, run: &Run, direction: Direction) -> Result<()> {
        let project = self.project;
        let repo = &project.repo;
        let plan = &run.metadata.plan;
        // Look up the branch again, since checks may have run for a long time.
        let current = Self::find(project, self.name)?;
        if current.head != self.head {
            return Err(Error::environment(Code::BranchMoved, format!("{} moved in the meantime", self.name))
                .hint("run the command again"));
        }
        let mut transaction = Transaction {
            run: run.metadata.id.clone(),
            direction,
            branch: self.name.to_owned(),
            from: self.head.clone(),
            to: to.clone(),
            edited_plan: None,
        };
        if !current.is_checked_out {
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
        let colliding = colliding_paths(repo.uncommitted()?, &changed);
        let in_the_way: Vec<_> =
            colliding.iter().filter(|path| *path != plan).map(|path| project.shown(path)).collect();
        if !in_the_way.is_empty() {
            return Err(uncommitted_error(&format!(
                "uncommitted changes to {} are in the way",
                abbreviated_list(&in_the_way)
            )));
        }
        if !colliding.is_empty() && repo.top.join(plan).is_file() {
            let status = repo.file_status(plan)?;
            if status.is_some_and(|status| status.is_staged && status.is_unstaged) {
                return Err(uncommitted_error("the plan has staged changes, and others on top of them"));
            }
            transaction.record_edited_plan(project, plan, status.is_some_and(|status| status.is_staged))?;
        }
        // On a case-insensitive file system, a file that is renamed by case only already exists under its new name.
        let existing: HashSet<_> =
            entries.iter().filter(|entry| entry.old.is_some()).map(|entry| entry.change.path.to_lowercase()).collect();
        let is_ignored_file = |path: &&String| {
            *path != plan && !existing.contains(&path.to_lowercase()) && repo.top.join(on_disk(path)).is_file()
        };
        let ignored: Vec<_> = changed.iter().filter(is_ignored_file).map(|path| project.shown(path)).collect();
        if !ignored.is_empty() {
            let cause =
                format!("the run adds {}, and an ignored file of yours is in the way", abbreviated_list(&ignored));
            return Err(uncommitted_error(&cause).hint("move your file away, then run the command again"));
        }
        transaction.merge(project).map_err(|error| {
            if error.git_failure() == Some(planproof_git::Failure::WouldOverwrite) {
                uncommitted_error(&error.message)
            } else {
                error
            }
        })
    }
}

/// Returns the uncommitted paths that collide with a changed path: equal to it, inside it, or one of its parents.
fn colliding_paths(mut uncommitted: Vec<String>, changed: &[String]) -> Vec<String> {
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

fn uncommitted_error(cause: &str) -> Error {
    Error::input(Code::Uncommitted, format!("{cause}; nothing was changed"))
        .hint("commit, stash or move them, then run the command again")
}
