//! Moving the user's branch forward, without losing anything that is uncommitted.

use fs_err as fs;
use planproof_git::RefEdit;
use planproof_model::Oid;
use planproof_model::text::some_of;

use crate::error::LOCK_HINT;
use crate::history::branch_ref;
use crate::trees::write_whole;
use crate::{Error, Project, Result};

pub struct Target<'a> {
    project: &'a Project,
    pub name: &'a str,
    pub head: Oid,
    is_checked_out: bool,
}

impl<'a> Target<'a> {
    pub fn find(project: &'a Project, name: &'a str) -> Result<Self> {
        let repo = &project.repo;
        let missing = || Error::input("usage", format!("there is no branch {name}")).hint("name another with --onto");
        let branch = repo.branch(name)?.ok_or_else(missing)?;
        let is_checked_out = repo.current_branch()?.as_deref() == Some(name);
        if let Some(elsewhere) = branch.checkout.filter(|_| !is_checked_out) {
            return Err(Error::input("usage", format!("{name} is checked out in {}", elsewhere.display()))
                .hint("give the command there"));
        }
        if let Some(operation) = repo.operation_in_progress() {
            return Err(Error::environment("checkout-busy", format!("the checkout is in the middle of a {operation}"))
                .hint(format!("finish it, or give it up with `git {operation} --abort`")));
        }
        if let Some(lock) = repo.branch_lock(name).or(repo.index_lock().filter(|_| is_checked_out)) {
            return Err(Error::environment("git-lock", format!("git is locked by {}", lock.display())).hint(LOCK_HINT));
        }
        Ok(Self { project, name, head: branch.commit, is_checked_out })
    }

    /// Moves the branch to `to`. Uncommitted edits to the plan stay uncommitted, with `progress` applied to them.
    pub fn advance(&self, to: &Oid, plan: &str, progress: &dyn Fn(&[u8]) -> Vec<u8>) -> Result<()> {
        let repo = &self.project.repo;
        // Checks may have run for a long time since this was found.
        let now = Self::find(self.project, self.name)?;
        if now.head != self.head {
            return Err(Error::environment("branch-moved", format!("{} moved in the meantime", self.name))
                .hint("give the command again"));
        }
        if !now.is_checked_out {
            return Ok(repo.edit_refs(
                &[RefEdit::Swap { name: &branch_ref(self.name), from: Some(&self.head), to }],
                "land or roll back",
            )?);
        }
        let changed: Vec<_> = repo.changes(&self.head, to)?.into_iter().map(|entry| entry.change.path).collect();
        let at_stake: Vec<_> = repo.uncommitted()?.into_iter().filter(|path| changed.contains(path)).collect();
        let in_the_way: Vec<_> =
            at_stake.iter().filter(|path| *path != plan).map(|path| self.project.shown(path)).collect();
        if !in_the_way.is_empty() {
            return Err(in_way(&format!("uncommitted changes to {} are in the way", some_of(&in_the_way))));
        }
        if at_stake.is_empty() || !repo.top.join(plan).is_file() {
            return self.fast_forward(to);
        }
        self.advance_around_plan(to, plan, progress)
    }

    fn advance_around_plan(&self, to: &Oid, plan: &str, progress: &dyn Fn(&[u8]) -> Vec<u8>) -> Result<()> {
        let repo = &self.project.repo;
        let status = repo.file_status(plan)?;
        let is_staged = status.is_some_and(|s| s.is_staged);
        if is_staged && status.is_some_and(|s| s.is_unstaged) {
            return Err(in_way("the plan has staged changes, and others on top of them"));
        }
        let file = repo.top.join(plan);
        let mine = fs::read(&file)?;
        // Should we be killed in the next instant, this copy is the user's text.
        write_whole(&self.project.state().join("plan-before-landing.md"), &mine)?;
        let moved = repo.restore(to, plan).map_err(Error::from).and_then(|()| self.fast_forward(to));
        if moved.is_err() {
            fs::write(&file, &mine)?;
            if is_staged {
                repo.stage(plan)?;
            } else {
                repo.unstage(plan)?;
            }
            return moved;
        }
        let wanted = progress(&mine);
        let without_returns = |bytes: &[u8]| bytes.iter().copied().filter(|byte| *byte != b'\r').collect::<Vec<_>>();
        if without_returns(&fs::read(&file)?) != without_returns(&wanted) {
            fs::write(&file, wanted)?;
        }
        Ok(())
    }

    fn fast_forward(&self, to: &Oid) -> Result<()> {
        self.project.repo.fast_forward(to).map_err(|error| match error.to_string() {
            message if message.contains("would be overwritten") => in_way(&message),
            _ => error.into(),
        })
    }
}

fn in_way(cause: &str) -> Error {
    Error::input("uncommitted", format!("{cause}; nothing was changed"))
        .hint("commit, stash or move them, then give the command again")
}
