//! The dashboard's pages for the list of runs and for one run, and what is shown before a run lands.

use axum::extract::State;
use axum::response::Response;
use planproof_format::{events, units};
use planproof_pipeline::inbox;
use planproof_pipeline::overview::DatedReport;
use planproof_pipeline::plan_sheet;
use planproof_plan::review;
use planproof_project::{Code, Error, History, Project, Result};
use planproof_run::views::summary::Summary;
use planproof_run::views::{self, activity};
use planproof_run::{additions, landing};
use serde_json::{Value, json};

use super::{Visitor, need_rows, show};
use crate::api::Paging;
use crate::app::{App, SharedApp};
use crate::input::{Path, Query};

pub async fn list(State(app): SharedApp, visitor: Visitor, Query(paging): Query<Paging>) -> Response {
    show(app, visitor, "runs.html", move |app| {
        let project = app.open(None)?;
        let (histories, total) = History::page(&project, paging.offset(), paging.limit())?;
        let mut plans = plan_sheet::known_plans(&project)?;
        plans.retain(|plan| !std::path::Path::new(plan).starts_with(project.requests()));
        Ok(json!({"runs": rows(&project, &histories), "paging": paging.of(total), "plans": plans}))
    })
    .await
}

pub async fn run(State(app): SharedApp, visitor: Visitor, Path(id): Path<String>) -> Response {
    show(app, visitor, "run.html", move |app| match app.run(&id, None) {
        Ok((project, history)) => run_values(app, &project, &history, None),
        // The run goes on with the configuration that it has read, so it can still be watched and stopped.
        Err(error) if error.code == Code::Config => {
            run_values(app, &app.project, &History::with_id(&app.project, &id)?, Some(&error))
        }
        Err(error) => Err(error),
    })
    .await
}

fn run_values(app: &App, project: &Project, history: &History, problem: Option<&Error>) -> Result<Value> {
    let run = &history.run;
    let doing = activity::of(project, run);
    let open = doing.iter().flat_map(|doing| run.actions().iter().map(move |action| (action, doing.get(&action.id))));
    let open: Vec<_> = open
        .map(|(action, text)| json!({"slice": action.task.slice(), "stage": events::stage(run, &action.task), "text": text}))
        .collect();
    let event_log = events::render_history(history)?;
    Ok(json!({
        "run": row(project, history),
        "plan": run.metadata.plan,
        "is_request": run.config.plan.is_request(),
        "is_rejected": run.ending.is_none() && review::was_rejected(project, &run.metadata.plan)?,
        "needs": need_rows(app, inbox::of_run(project, run)?),
        "ending": run.ending.as_ref().map(events::describe_ending),
        "open": open,
        "problem": problem,
        "event_log": event_log.lines().collect::<Vec<_>>(),
    }))
}

/// The part of a page that shows what `summary` and `land` would, with the ways to end or extend the run.
pub async fn landing(State(app): SharedApp, visitor: Visitor, Path(id): Path<String>) -> Response {
    show(app, visitor, "landing.html", move |app| {
        let (project, History { run, .. }) = app.run(&id, None)?;
        let summary = Summary::new(&project, &run)?;
        let target = landing::land_target(&project, &run, None);
        let is_finished = additions::require_finished(&project, &run).is_ok();
        Ok(json!({
            "onto": target.as_ref().ok(),
            "refusal": target.as_ref().err(),
            "commits": run.commits().len(),
            "totals": units::changes(&summary.files),
            "warnings": views::landing::warnings(&run),
            "is_finished": is_finished,
            "is_behind": is_finished && additions::sync_target(&project, &run, None).is_ok_and(|target| target.is_some()),
            "summary": summary,
        }))
    })
    .await
}

pub fn rows(project: &Project, histories: &[History]) -> Vec<Value> {
    histories.iter().map(|history| row(project, history)).collect()
}

/// Returns a run's report as JSON, with its formatted cost added as `spent`.
fn row(project: &Project, history: &History) -> Value {
    let run = DatedReport::of(project, history);
    let mut row = json!(run);
    row["spent"] = units::cost(&run.report.cost).into();
    row
}
