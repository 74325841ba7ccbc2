//! Checks that nobody else has locked, checked out or moved the run's branch.

use planproof_model::CommitId;
use planproof_model::run::{Run, Task};
use planproof_project::error::LOCK_HINT;
use planproof_project::{Code, Error, Project, Result};

/// Fails unless planproof may move the run's branch. Returns the branch's commit if it exists.
pub fn check(project: &Project, run: &Run) -> Result<Option<CommitId>> {
    let name = &run.metadata.branch;
    if let Some(lock) = project.repo.branch_lock(name) {
        return Err(Error::environment(Code::GitLock, format!("the branch {name} is locked by {}", lock.display()))
            .hint(LOCK_HINT));
    }
    if project.repo.is_unused_branch_at(name, &run.tip.commit)? {
        return Ok(Some(run.tip.commit.clone()));
    }
    let Some(branch) = project.repo.branch(name)? else { return Ok(None) };
    if let Some(checkout) = branch.checkout {
        return Err(Error::environment(
            Code::BranchInUse,
            format!("the run's branch, {name}, is checked out in {}", checkout.display()),
        )
        .hint("switch that checkout to another branch, or detach it: git switch --detach"));
    }
    if branch.commit == run.tip.commit {
        return Ok(Some(branch.commit));
    }
    // A crash may have happened after a slice was committed and before that was journalled.
    for action in run.actions() {
        if let Task::Commit { tree, .. } = &action.task
            && project.repo.resolve(branch.commit.as_str())?.is_some_and(|found| found.tree == *tree)
            && project.repo.parent(&branch.commit)?.as_ref() == Some(&run.tip.commit)
        {
            return Ok(Some(branch.commit));
        }
    }
    Err(Error::environment(
        Code::BranchMoved,
        format!("the run's branch, {name}, has been moved, and holds commits that were not proven"),
    )
    .hint(format!("keep them under another name (git branch -m {name} NAME), then run the same command again")))
}
