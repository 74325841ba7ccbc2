//! A ticket's plan travels with its run's branch. Git refuses to bring that branch into a checkout that has its own copy.

use std::path::Path;

use planproof_backlog::tickets::{item_of_plan, resolve_plan_argument, with_status};
use planproof_markdown::SIZE_LIMIT;
use planproof_model::backlog::State;
use planproof_model::run::{Run, RunStatus};
use planproof_plan::{PlanFile, plan_file};
use planproof_project::{History, Project, Result, records};

/// Leaves the plan as HEAD has it, if the run's branch holds every word of the checkout's copy.
pub fn send_off(project: &Project, run: &Run) -> Result<()> {
    let (path, file) = (&run.metadata.plan, project.repo.top.join(&run.metadata.plan));
    let is_on_branch = run.metadata.commits_plan
        && run.status() == RunStatus::Completed
        && PlanFile::load(project, &file).is_ok_and(|plan| plan.text == run.config.text);
    // What is staged would be a second version, which no branch holds.
    let has_two_versions = || {
        project.repo.file_status(path).map(|status| status.is_some_and(|status| status.is_staged && status.is_unstaged))
    };
    if !is_on_branch || item_of_plan(project, path)?.is_none() || has_two_versions()? {
        return Ok(());
    }
    let (_turn, head) = (records::lock(project)?, project.head()?.commit);
    if project.repo.read(&head, path, SIZE_LIMIT)?.is_some() {
        return Ok(project.repo.restore(&head, path)?);
    }
    project.repo.unstage(path)?;
    Ok(fs_err::remove_file(file)?)
}

/// Undoes that while the pull request is open, so that the plan can be revised.
pub fn bring_back(project: &Project, given: &Path) -> Result<()> {
    let file = project.cwd.join(resolve_plan_argument(project, given));
    let path = plan_file::key(project, &file);
    let is_offered = item_of_plan(project, &path)?.is_some_and(|item| item.stage() == State::PrCreated);
    let Some(History { run, .. }) = History::of_plan(project, &path)?.filter(|_| is_offered) else { return Ok(()) };
    let in_commit = |commit| project.repo.read(commit, &path, SIZE_LIMIT);
    if std::fs::read(&file).ok() != in_commit(&run.metadata.base.commit)? {
        return Ok(());
    }
    records::write(project, &project.dir.from_repo(&path), &with_status(&run.config.text, "planned", &[]))
}
