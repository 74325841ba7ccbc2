//! The dashboard's pages for the list of runs, one run, and a slice's proof.

use axum::extract::State;
use axum::response::Response;
use jiff::{SignedDuration, Timestamp};
use planproof_format::{events, units};
use planproof_model::run::{RunStatus, SliceState, SliceStatus};
use planproof_pipeline::overview::DatedReport;
use planproof_pipeline::plan_sheet::{self, PlanSheet};
use planproof_project::History;
use planproof_run::views::activity;
use planproof_run::views::proof::SliceProof;
use planproof_run::views::report::RunReport;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Visitor, diff, show};
use crate::api::Paging;
use crate::app::SharedApp;
use crate::input::{Path, Query};

#[derive(Deserialize)]
pub struct ProofQuery {
    attempt: Option<usize>,
}

pub async fn list(State(app): SharedApp, visitor: Visitor, Query(paging): Query<Paging>) -> Response {
    show(app, visitor, "runs.html", move |app| {
        let (histories, total) = History::page(app.current(), paging.offset(), paging.limit())?;
        let rows: Vec<_> = histories.iter().map(|history| row(&DatedReport::of(&app.project, history))).collect();
        let paging = json!({"total": total, "offset": paging.offset(), "limit": paging.limit()});
        Ok(json!({"runs": rows, "paging": paging, "plans": plan_sheet::known_plans(&app.open(None)?)?}))
    })
    .await
}

pub async fn run(State(app): SharedApp, visitor: Visitor, Path(id): Path<String>) -> Response {
    show(app, visitor, "run.html", move |app| {
        let (project, history) = app.run(&id, None)?;
        let run = &history.run;
        let doing = activity::of(&project, run);
        let open =
            doing.iter().flat_map(|doing| run.actions().iter().map(move |action| (action, doing.get(&action.id))));
        let open: Vec<_> = open
            .map(|(action, text)| {
                json!({"slice": action.task.slice(), "stage": events::stage(run, &action.task), "text": text})
            })
            .collect();
        let is_resumable = run.ending.is_none() && run.status() != RunStatus::Completed && doing.is_none();
        let approval = if is_resumable { plan_sheet::standing(&project, &run.metadata.plan) } else { None };
        let event_log = events::render_history(&history)?;
        Ok(json!({
            "run": row(&DatedReport::of(&project, &history)),
            "plan": run.metadata.plan,
            "approval": approval,
            "ending": run.ending.as_ref().map(events::describe_ending),
            "open": open,
            "event_log": event_log.lines().collect::<Vec<_>>(),
        }))
    })
    .await
}

pub async fn proof(
    State(app): SharedApp,
    visitor: Visitor,
    Path((id, slice)): Path<(String, String)>,
    Query(query): Query<ProofQuery>,
) -> Response {
    show(app, visitor, "proof.html", move |app| {
        let (project, History { run, .. }) = app.run(&id, None)?;
        let is_held =
            run.ending.is_none() && run.slice(&slice).is_some_and(|state| state.status() == SliceStatus::Waiting);
        let sheet = if is_held {
            PlanSheet::new(&project, &run.metadata.plan).ok().filter(|sheet| sheet.held.contains(&slice))
        } else {
            None
        };
        // Read this after the sheet, so that the sheet's revision is never newer than the change that is shown.
        let history = History::with_id(&project, &id)?;
        let proof = SliceProof::new(&project, &history.run, &slice, query.attempt)?;
        let report = RunReport::new(&project, &history.run);
        let calls: Vec<_> = proof.attempts.iter().map(|attempt| attempt.call.as_ref().map(units::call)).collect();
        Ok(json!({
            "slice": report.slices.iter().find(|candidate| candidate.id == slice),
            "diff": diff::View::of(&proof),
            "calls": calls,
            "held": sheet.map(|sheet| json!({"plan": sheet.plan, "revision": sheet.revision})),
            "is_a_step": history.run.slice(&slice).is_some_and(SliceState::awaits_confirmation),
            "proof": proof,
            "run": report,
        }))
    })
    .await
}

/// Returns a run's report as JSON, with its formatted cost added as `spent`.
pub fn row(run: &DatedReport) -> Value {
    let mut row = json!(run);
    row["spent"] = units::cost(&run.report.cost).into();
    row
}

/// Returns totals for the runs that were active in the last 24 hours.
pub fn last_day(runs: &[DatedReport]) -> Value {
    let recent = runs
        .iter()
        .filter(|run| Timestamp::now().duration_since(run.at) < SignedDuration::from_hours(24))
        .map(|run| &run.report);
    let slices = recent.clone().flat_map(|run| &run.slices);
    json!({
        "runs": recent.clone().count(),
        "proven": slices.clone().filter(|slice| slice.commit.is_some()).count(),
        "sent_back": slices.filter(|slice| !slice.reasons.is_empty()).count(),
        "price": recent.clone().filter_map(|run| run.cost.usd).reduce(|sum, usd| sum + usd).map(units::dollars),
        "unpriced": recent.map(|run| run.cost.unpriced_calls).sum::<u64>(),
    })
}
