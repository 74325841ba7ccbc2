//! Keeps the result of each stage of planning and of a cycle, for a plan's history and for the inbox.

use jiff::Timestamp;
use planproof_backlog::backlog::{self, Store};
use planproof_backlog::tickets;
use planproof_model::backlog::Item;
use planproof_model::text::one_line;
use planproof_plan::review;
use planproof_project::{Code, Error, ErrorKind, Project, Result};
use planproof_store::StageResult;
use serde::Serialize;

use crate::planning::Planned;

pub const PLANNING: &str = "planning";
pub const REVISION: &str = "revision";
pub const RESEARCH: &str = "research";
const NOTE_LIMIT: usize = 2000;

/// One row of a plan's history.
#[derive(Debug, Serialize)]
pub struct PlanAction {
    /// `approved`, `rejected`, `voided`, or the name of a stage.
    pub action: String,
    pub note: String,
    pub error: Option<String>,
    pub by: String,
    pub at: Timestamp,
}

/// Returns every review and stage of the plan, oldest first.
pub fn history(project: &Project, plan: &str) -> Result<Vec<PlanAction>> {
    let mut actions = Vec::new();
    for review in project.journal.reviews(plan)? {
        let action = match (review.approved, review.digest.is_empty()) {
            (true, _) => "approved",
            (false, false) => "rejected",
            (false, true) => "voided",
        };
        actions.push(PlanAction {
            action: action.to_owned(),
            note: review.note,
            error: None,
            by: review.by,
            at: review.at,
        });
    }
    for StageResult { stage, note, error, by, at, .. } in project.journal.stage_results(plan)? {
        actions.push(PlanAction { action: stage, note, error, by, at });
    }
    actions.sort_by_key(|action| action.at);
    Ok(actions)
}

/// Records the result of planning an item, and returns that result.
pub(crate) fn record_planning(project: &Project, id: &str, result: Result<Planned>) -> Result<Planned> {
    if let Ok(item) = backlog::get(project, id)
        && let Some(plan) = project.dir.to_repo(&tickets::plan_path(project, &item))
    {
        // A failure to write the record must not hide the planner's result.
        let _ = match &result {
            Ok(planned) if planned.drafts == 0 => close_failure(project, &plan),
            _ => record(project, PLANNING, &plan, Some(&item), "", result.as_ref().err()),
        };
    }
    result
}

/// Records the result of revising or researching the plan at this repository path, and returns that result.
pub(crate) fn record_rework(
    project: &Project,
    stage: &str,
    plan: &str,
    note: &str,
    result: Result<Planned>,
) -> Result<Planned> {
    let item = tickets::item_of_plan(project, plan).ok().flatten();
    // A failure to write the record must not hide the planner's result.
    let _ = record(project, stage, plan, item.as_ref(), note, result.as_ref().err());
    result
}

/// Records how a cycle's stage ended, if the error belongs to no item or run.
pub(crate) fn record_cycle_stage(project: &Project, stage: &str, error: Option<&Error>) {
    let subject = format!("cycle:{stage}");
    // The cycle reports the error itself too.
    let _ = match error {
        Some(_) => record(project, stage, &subject, None, "", error),
        None => close_failure(project, &subject),
    };
}

fn close_failure(project: &Project, subject: &str) -> Result<()> {
    project.journal.close_failure(subject)?;
    Ok(())
}

fn record(
    project: &Project,
    stage: &str,
    subject: &str,
    item: Option<&Item>,
    note: &str,
    error: Option<&Error>,
) -> Result<()> {
    let has_not_run =
        |error: &Error| [Code::Usage, Code::TicketHeld, Code::RunHeld, Code::Transition].contains(&error.code);
    if error.is_some_and(|error| error.kind == ErrorKind::Interrupted || has_not_run(error)) {
        return Ok(());
    }
    if error.is_some() && stage == REVISION {
        // A person asked for changes that were not made, so the old text needs approval again.
        review::require_approval(project, subject, "its revision failed")?;
    }
    let store = Store::new(project);
    let result = StageResult {
        subject: subject.to_owned(),
        stage: stage.to_owned(),
        ticket: item.map(|item| item.id.clone()),
        note: one_line(note, NOTE_LIMIT),
        error: error.map(|error| {
            one_line(format!("{}; {}", error.message, error.hint).trim_end_matches([';', ' ']), NOTE_LIMIT)
        }),
        by: store.actor(),
        at: Timestamp::now(),
    };
    project.journal.add_stage_result(&result)?;
    match (item, error) {
        (Some(item), Some(error)) => {
            store.note(item, &format!("its {stage} failed: {}", one_line(&error.message, 400)))
        }
        (Some(item), None) if stage != PLANNING => {
            store.note(item, format!("its {stage} is done: {}", one_line(note, 400)).trim_end_matches([':', ' ']))
        }
        _ => Ok(()),
    }
}
