//! Whether the plan at a run's path is still that run's plan.

use planproof_model::run::{Run, Task};
use planproof_model::{Plan, Slice, Snapshot, Standing};
use planproof_plan::PlanFile;
use planproof_project::{Code, Error, Invocation, Project, Result};

use super::require_own;

/// Whether the file holds another plan by now, which gets a run of its own.
pub fn is_another_plan(project: &Project, run: &Run, plan: &Plan, head: &Snapshot) -> Result<bool> {
    let has_clash = changed_slice(run, plan).is_some();
    if !has_clash && plan.title == run.config.plan.title {
        return Ok(false);
    }
    let is_merged = has_clash && project.repo.is_ancestor(&run.tip.commit, &head.commit)?;
    Ok(is_merged || (!committed(run).is_empty() && !shares_a_slice(run, plan)))
}

pub fn shares_a_slice(run: &Run, plan: &Plan) -> bool {
    run.slices.iter().any(|old| plan.slices.iter().any(|new| new.is_proven_by(&old.slice)))
}

/// The ids of the slices that have not passed, and that now stand for other work.
pub fn replaced(run: &Run, plan: &Plan) -> Vec<String> {
    let is_other_plan = plan.title != run.config.plan.title;
    let is_replaced = |old: &Slice| {
        let Some(new) = plan.slice(&old.id).filter(|new| !new.is_proven_by(old)) else {
            return false;
        };
        let has_moved = plan.slices.iter().any(|other| other.is_proven_by(old));
        is_other_plan || has_moved || new.replaces(old)
    };
    let open = run.slices.iter().filter(|state| state.commit.is_none()).map(|state| &state.slice);
    open.filter(|old| is_replaced(old)).map(|old| old.id.clone()).collect()
}

/// Makes sure that what passed is still what the plan means by those ids.
pub fn check_edits(invocation: &Invocation<'_>, run: &Run, plan: &PlanFile, head: &Snapshot) -> Result<()> {
    let restart = format!("`planproof run {} --restart` begins a new run from HEAD", plan.argument());
    require_own(invocation.project, run).map_err(|error| error.hint(format!("resume it from there; {restart}")))?;
    let is_regrouped = |old: &&Slice| {
        old.written_ids()
            .iter()
            .any(|id| plan.plan.slice_holding(id).is_some_and(|new| new.is_due() && new.id != old.id))
    };
    if let Some(old) = committed(run).into_iter().find(is_regrouped) {
        return Err(Error::input(
            Code::Usage,
            format!("slice {} has passed, so it cannot be joined or split now", old.id),
        )
        .hint(format!("join only slices that are still to be built; or {restart}")));
    }
    if let Some((old, new)) = changed_slice(run, &plan.plan) {
        let message = format!(
            "{}:{}: slice {} passed as \"{}\", and now asks for something else",
            plan.shown, new.line, old.id, old.title
        );
        return Err(Error::input(Code::Plan, message)
            .hint(format!("put that slice back, and give the new work an id of its own; or {restart}")));
    }
    for (old, new) in committed(run).into_iter().filter_map(|old| Some((old, plan.plan.slice(&old.id)?))) {
        if new.criteria.iter().any(|one| one.standing == Standing::Optional) && !old.left_out.is_empty() {
            invocation.observer.warn(&format!(
                "{}:{}: slice {} has passed without its optional tasks; land the run, and then ask for them again",
                plan.shown, new.line, old.id
            ));
        }
    }
    if head.commit != run.metadata.base.commit && run.slices.iter().any(|state| !state.is_done()) {
        invocation
            .observer
            .warn(&format!("HEAD has moved, and the run goes on from {}; {restart}", run.metadata.base.commit.short()));
    }
    Ok(())
}

/// The first slice that has passed, and whose id the plan now gives to work that is still to be done.
fn changed_slice<'a>(run: &'a Run, plan: &'a Plan) -> Option<(&'a Slice, &'a Slice)> {
    let mut pairs = committed(run).into_iter().filter_map(|old| Some((old, plan.slice(&old.id)?)));
    pairs.find(|(old, new)| !new.done && !new.is_proven_by(old))
}

/// The slices that have a commit, or may have one if a crash came before its record.
fn committed(run: &Run) -> Vec<&Slice> {
    let is_committing =
        |id: &String| run.actions().iter().any(|open| matches!(&open.task, Task::Commit { slice, .. } if slice == id));
    run.slices
        .iter()
        .filter(|state| state.commit.is_some() || is_committing(&state.slice.id))
        .map(|state| &state.slice)
        .collect()
}
