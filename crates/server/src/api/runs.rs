//! The routes of runs.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use planproof_calls::{RoleChoice, Roles};
use planproof_plan::PlanFile;
use planproof_plan::proposal::Proposal;
use planproof_project::{Code, Error, ErrorKind, History, Project, Result};
use planproof_remote::driver_for;
use planproof_run::drivers::StartOptions;
use planproof_run::marker::fleet_of;
use planproof_run::views::proof::SliceProof;
use planproof_run::views::report::RunReport;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::Paging;
use super::plans::Begun;
use crate::app::{App, Shared};
use crate::input::{Body, Caller, Path, Query};
use crate::refusal::Reply;
use crate::work::{BUILDING, Progress, quietly};

pub fn routes() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new()
        .routes(routes!(list_runs))
        .routes(routes!(read_run))
        .routes(routes!(read_proof))
        .routes(routes!(stop))
        .routes(routes!(resume))
}

/// As `planproof status --json` gives it.
#[derive(Serialize, ToSchema)]
#[schema(value_type = Object)]
struct Run(RunReport);

/// The slice's `criteria` with their `commands` and `citations`, its `checks`, `attempts` and `diff`.
#[derive(Serialize, ToSchema)]
#[schema(value_type = Object)]
struct Proof(SliceProof);

#[derive(Serialize, ToSchema)]
struct Runs {
    /// Newest first.
    runs: Vec<Run>,
    total: usize,
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Again {
    /// Advice for the agent; a blocked slice is tried again with it.
    hint: Option<String>,
    /// Try blocked slices again, though nothing has changed.
    retry: Option<bool>,
}

/// List the runs
#[utoipa::path(get, path = "/v1/runs", params(Paging), responses((status = 200, description = "One page", body = Runs)))]
async fn list_runs(State(app): Shared, Query(paging): Query<Paging>) -> Reply<Json<Runs>> {
    let list = move |app: &App| {
        let (some, total) = History::page(app.current(), paging.offset(), paging.limit())?;
        Ok(Runs { runs: some.iter().map(|history| Run(RunReport::new(&app.project, &history.run))).collect(), total })
    };
    Ok(Json(app.blocking(list).await?))
}

/// Read where a run stands
#[utoipa::path(get, path = "/v1/runs/{run}", params(("run" = String, Path)), responses((status = 200, description = "The run", body = Run)))]
async fn read_run(State(app): Shared, Path(id): Path<String>) -> Reply<Json<Run>> {
    Ok(app.blocking(move |app| view(app, &id)).await?)
}

/// Read what proves a slice
#[utoipa::path(
    get,
    path = "/v1/runs/{run}/slices/{slice}",
    params(("run" = String, Path), ("slice" = String, Path, example = "1")),
    responses((status = 200, description = "Of its last attempt", body = Proof))
)]
async fn read_proof(State(app): Shared, Path((id, slice)): Path<(String, String)>) -> Reply<Json<Proof>> {
    let read = move |app: &App| {
        app.run(&id, None).and_then(|(project, history)| SliceProof::new(&project, &history.run, &slice, None))
    };
    Ok(Json(Proof(app.blocking(read).await?)))
}

/// Stop a run, whichever process drives it
#[utoipa::path(post, path = "/v1/runs/{run}/stop", params(("run" = String, Path)), responses((status = 200, description = "Nothing drives it now", body = Run)))]
async fn stop(State(app): Shared, Path(id): Path<String>, _: crate::input::NoBody) -> Reply<Json<Run>> {
    let stop = move |app: &App| {
        let (project, history) = app.run(&id, None)?;
        quietly(&project, |invocation| planproof_remote::stop(invocation, &history.run))?;
        view(app, &id)
    };
    Ok(app.blocking(stop).await?)
}

/// Resume a run
#[utoipa::path(post, path = "/v1/runs/{run}/resume", request_body = Again, params(("run" = String, Path)), responses((status = 202, description = "It has begun", body = Progress)))]
async fn resume(State(app): Shared, Caller(by): Caller, Path(id): Path<String>, Body(again): Body<Again>) -> Begun {
    let begin = move |app: &App| {
        let (project, History { run, .. }) = app.run(&id, by)?;
        if run.ending.is_some() {
            return Err(planproof_model::run::InvalidTransition::Ended.into());
        }
        let plan = PlanFile::load(&project, &project.repo.top.join(&run.metadata.plan))?;
        drive(app, project, plan, again)
    };
    Ok((StatusCode::ACCEPTED, Json(app.blocking(begin).await?)))
}

fn view(app: &App, id: &str) -> Result<Json<Run>> {
    Ok(Json(Run(RunReport::new(&app.project, &History::with_id(app.current(), id)?.run))))
}

/// A run that was a fleet's goes back to it.
pub fn drive(app: &App, mut project: Project, plan: PlanFile, again: Again) -> Result<Progress> {
    let place = fleet_of(&project, &plan.path)?;
    if place.is_some() {
        project.hand_to_fleet();
    }
    let proposal = Proposal::new(&project, &plan)?;
    if !proposal.approval.allows_work() {
        return Err(Error::new(ErrorKind::Waiting, Code::Approval, "the plan needs a person's approval")
            .hint("approve it first"));
    }
    let options = StartOptions {
        hint: again.hint.filter(|hint| !hint.trim().is_empty()),
        retry: again.retry == Some(true),
        ..StartOptions::new(Roles::resolve(&project, &RoleChoice::default(), &plan.file)?, false)
    };
    // A fault of the run itself is in its journal.
    app.work.start(project, &plan.path.clone(), BUILDING, move |invocation| {
        driver_for(invocation, place).start(&plan, &proposal, &options).map(drop)
    })
}
