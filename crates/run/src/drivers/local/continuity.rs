//! Compares a run with the current checkout and plan file. `model` decides how the run continues.

use planproof_markdown::{SIZE_LIMIT, decode, read_plan};
use planproof_model::run::{CheckoutState, EditConflict, Run};
use planproof_model::{CriterionStatus, Plan, Snapshot};
use planproof_plan::PlanFile;
use planproof_project::{Code, Error, Invocation, Project, Result};

use super::require_same_project;

/// Collects the facts about the checkout that decide whether `run` is resumed or replaced.
pub fn checkout_state(project: &Project, run: &Run, head: &Snapshot) -> Result<CheckoutState> {
    let mut committed_plan = Plan::default();
    if head.commit != run.metadata.base.commit
        && let Some(path) = run.metadata.plan_in_repo()
        && let Some(file) = project.repo.read(&head.commit, path, SIZE_LIMIT)?
        && let Ok(reading) = decode(&file).and_then(|(text, _)| read_plan(&text))
    {
        committed_plan = reading.plan;
    }
    Ok(CheckoutState {
        head: head.clone(),
        branch: project.repo.current_branch()?,
        // Git may have pruned the commits of a run that has ended.
        contains_run: run.ending.is_none() && project.repo.is_ancestor(&run.tip.commit, &head.commit).unwrap_or(false),
        committed_plan,
    })
}

/// Fails if an edit to the plan contradicts a slice that has passed. Warns of edits that the run cannot act on.
pub fn check_edits(invocation: &Invocation<'_>, run: &Run, plan: &PlanFile, head: &Snapshot) -> Result<()> {
    let restart = format!("`planproof run {} --restart` begins a new run from HEAD", plan.argument());
    require_same_project(invocation.project, run)
        .map_err(|error| error.hint(format!("resume it from there; {restart}")))?;
    if plan.is_stored {
        return Ok(());
    }
    match run.edit_conflict(&plan.plan) {
        Some(EditConflict::Regrouped { passed }) => {
            let message = format!("slice {} has passed, so it cannot be joined or split now", passed.id);
            return Err(Error::input(Code::Usage, message)
                .hint(format!("join only slices that are still to be built; or {restart}")));
        }
        Some(EditConflict::Changed { passed, edited }) => {
            let message = format!(
                "{}:{}: slice {} passed as \"{}\", and now asks for something else",
                plan.shown, edited.line, passed.id, passed.title
            );
            return Err(Error::input(Code::Plan, message)
                .hint(format!("restore that slice, and give the new work an id of its own; or {restart}")));
        }
        None => {}
    }
    for passed in run.committed().into_iter().filter(|passed| !passed.left_out.is_empty()) {
        let Some(edited) = plan.plan.slice(&passed.id) else { continue };
        if edited.criteria.iter().any(|criterion| criterion.standing == CriterionStatus::Optional) {
            invocation.observer.warn(&format!(
                "{}:{}: slice {} has passed without its optional tasks; land the run, and then request them again",
                plan.shown, edited.line, passed.id
            ));
        }
    }
    if head.commit != run.metadata.base.commit && run.slices.iter().any(|state| !state.is_done()) {
        let base = run.metadata.base.commit.short();
        invocation.observer.warn(&format!("HEAD has moved, and the run continues from {base}; {restart}"));
    }
    Ok(())
}
