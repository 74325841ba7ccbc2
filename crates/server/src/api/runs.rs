//! The API routes for runs.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use planproof_plan::PlanFile;
use planproof_project::{History, Result};
use planproof_run::drivers::StartOptions;
use planproof_run::views::proof::SliceProof;
use planproof_run::views::report::RunReport;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::Paging;
use super::plans::AcceptedResult;
use crate::app::{App, SharedApp};
use crate::driving::{Builder, drive, plain_options};
use crate::error::ApiResult;
use crate::input::{Body, Caller, Path, Query};
use crate::work::{Progress, without_progress};

pub fn routes() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new()
        .routes(routes!(list_runs))
        .routes(routes!(read_run))
        .routes(routes!(read_proof))
        .routes(routes!(stop))
        .routes(routes!(resume))
}

/// The output of `planproof status --json`.
#[derive(Serialize, ToSchema)]
#[schema(value_type = Object)]
pub struct Run(RunReport);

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

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Again)]
struct ResumeOptions {
    /// Advice for the agent; a blocked slice is retried with it.
    hint: Option<String>,
    /// Retry blocked slices even though nothing has changed.
    retry: Option<bool>,
}

/// List the runs
#[utoipa::path(get, path = "/v1/runs", params(Paging), responses((status = 200, description = "One page", body = Runs)))]
async fn list_runs(State(app): SharedApp, Query(paging): Query<Paging>) -> ApiResult<Json<Runs>> {
    let list = move |app: &App| {
        let (histories, total) = History::page(app.current(), paging.offset(), paging.limit())?;
        Ok(Runs {
            runs: histories.iter().map(|history| Run(RunReport::new(&app.project, &history.run))).collect(),
            total,
        })
    };
    Ok(Json(app.blocking(list).await?))
}

/// Read a run's status
#[utoipa::path(get, path = "/v1/runs/{run}", params(("run" = String, Path)), responses((status = 200, description = "The run", body = Run)))]
async fn read_run(State(app): SharedApp, Path(id): Path<String>) -> ApiResult<Json<Run>> {
    Ok(app.blocking(move |app| view(app, &id)).await?)
}

/// Read what proves a slice
#[utoipa::path(
    get,
    path = "/v1/runs/{run}/slices/{slice}",
    params(("run" = String, Path), ("slice" = String, Path, example = "1")),
    responses((status = 200, description = "The proof of the slice's last attempt", body = Proof))
)]
async fn read_proof(State(app): SharedApp, Path((id, slice)): Path<(String, String)>) -> ApiResult<Json<Proof>> {
    let read = move |app: &App| {
        let (project, history) = app.run(&id, None)?;
        SliceProof::new(&project, &history, &slice, None)?.with_patch(&project, &history.run)
    };
    Ok(Json(Proof(app.blocking(read).await?)))
}

/// Stop a run, whichever process drives it
#[utoipa::path(post, path = "/v1/runs/{run}/stop", params(("run" = String, Path)), responses((status = 200, description = "The run is no longer running", body = Run)))]
async fn stop(State(app): SharedApp, Path(id): Path<String>, _: crate::input::NoBody) -> ApiResult<Json<Run>> {
    let stop = move |app: &App| {
        // The configuration is not read again, so that an error in it cannot keep a run going.
        let history = History::with_id(app.current(), &id)?;
        without_progress(&app.project, |invocation| planproof_remote::stop(invocation, &history.run))?;
        view(app, &id)
    };
    Ok(app.blocking(stop).await?)
}

/// Resume a run
#[utoipa::path(post, path = "/v1/runs/{run}/resume", request_body = ResumeOptions, params(("run" = String, Path)), responses((status = 202, description = "The work has started", body = Progress)))]
async fn resume(
    State(app): SharedApp,
    Caller(by): Caller,
    Path(id): Path<String>,
    Body(resume_options): Body<ResumeOptions>,
) -> AcceptedResult {
    let begin = move |app: &App| {
        let (project, History { run, .. }) = app.run(&id, by)?;
        if run.ending.is_some() {
            return Err(planproof_model::run::InvalidTransition::Ended.into());
        }
        let plan = PlanFile::load(&project, &project.repo.top.join(&run.metadata.plan))?;
        let options = StartOptions {
            hint: resume_options.hint.filter(|hint| !hint.trim().is_empty()),
            retry: resume_options.retry == Some(true),
            ..plain_options()
        };
        drive(app, project, plan, Builder::Agent, options)
    };
    Ok((StatusCode::ACCEPTED, Json(app.blocking(begin).await?)))
}

pub fn view(app: &App, id: &str) -> Result<Json<Run>> {
    Ok(Json(Run(RunReport::new(&app.project, &History::with_id(app.current(), id)?.run))))
}
