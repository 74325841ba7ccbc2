//! Removes and restores the checkout's copy of a ticket's plan.
//!
//! The plan is committed on the run's branch. Git refuses to merge that branch into a checkout that has its own
//! uncommitted copy.

use std::path::Path;

use planproof_backlog::tickets::{item_of_plan, resolve_plan_argument, with_status};
use planproof_markdown::SIZE_LIMIT;
use planproof_model::backlog::State;
use planproof_model::run::{Run, RunStatus};
use planproof_plan::{PlanFile, plan_file};
use planproof_project::{History, Project, Result, records};

/// Resets the plan file to HEAD's version, or deletes it if HEAD has none.
///
/// Does nothing unless the run's branch contains the full text of the checkout's copy.
pub(crate) fn remove_checkout_copy(project: &Project, run: &Run) -> Result<()> {
    let path = &run.metadata.plan;
    let file = project.repo.top.join(path);
    let is_on_branch = run.metadata.commits_plan
        && run.status() == RunStatus::Completed
        && PlanFile::load(project, &file).is_ok_and(|plan| plan.text == run.config.text);
    // A staged version that differs from the file is on no branch, and would be lost.
    let has_two_versions = || {
        project.repo.file_status(path).map(|status| status.is_some_and(|status| status.is_staged && status.is_unstaged))
    };
    if !is_on_branch || item_of_plan(project, path)?.is_none() || has_two_versions()? {
        return Ok(());
    }
    let _lock = records::lock(project)?;
    let head = project.head()?.commit;
    if project.repo.read(&head, path, SIZE_LIMIT)?.is_some() {
        return Ok(project.repo.restore(&head, path)?);
    }
    project.repo.unstage(path)?;
    Ok(fs_err::remove_file(file)?)
}

/// Restores the checkout's copy of the plan while its pull request is open, so that the plan can be revised.
pub fn restore_checkout_copy(project: &Project, given: &Path) -> Result<()> {
    let file = project.cwd.join(resolve_plan_argument(project, given));
    let path = plan_file::key(project, &file);
    let has_pull_request = item_of_plan(project, &path)?.is_some_and(|item| item.stage() == State::PrCreated);
    let Some(History { run, .. }) = History::of_plan(project, &path)? else { return Ok(()) };
    if !has_pull_request {
        return Ok(());
    }
    let in_commit = |commit| project.repo.read(commit, &path, SIZE_LIMIT);
    if std::fs::read(&file).ok() != in_commit(&run.metadata.base.commit)? {
        return Ok(());
    }
    records::write(project, &project.dir.from_repo(&path), &with_status(&run.config.text, "planned", &[]))
}
