//! The API routes that follow up, sync, land or abandon a run. Each names the commit that the client last saw.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use planproof_model::run::Run;
use planproof_model::text::one_line;
use planproof_model::{Slice, SliceKind};
use planproof_plan::PlanFile;
use planproof_plan::plan_file::clean_request;
use planproof_project::{Code, Error, History, Project, Result};
use planproof_run::additions::{self, Request};
use planproof_run::drivers::{StartOptions, local};
use planproof_run::landing::{self, LandingResult};
use planproof_run::lock::HeldRun;
use planproof_run::views::review;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::plans::AcceptedResult;
use super::runs;
use super::slices::at_place;
use crate::app::{App, SharedApp};
use crate::driving::{Builder, drive, plain_options};
use crate::error::ApiResult;
use crate::input::{Body, Caller, Path};
use crate::work::{Progress, without_progress};

pub fn routes() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new().routes(routes!(followup)).routes(routes!(sync)).routes(routes!(land)).routes(routes!(abandon))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Seen {
    /// The run's `tip`. If the run has another by now, the request fails with 409.
    tip: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct FollowUp {
    /// The run's `tip`. If the run has another by now, the request fails with 409.
    tip: String,
    /// What to change.
    text: Option<String>,
    /// The line that `text` is about, as `path:line`.
    place: Option<String>,
    /// Add tests that notice the mutants that survived.
    mutants: Option<bool>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Land {
    /// The run's `tip`. If the run has another by now, the request fails with 409.
    tip: String,
    /// Land the run as one commit.
    squash: Option<bool>,
}

/// The output of `planproof land --json`.
#[derive(Serialize, ToSchema)]
#[schema(value_type = Object)]
struct Landed(LandingResult);

/// Add one more proven commit to a finished run
#[utoipa::path(post, path = "/v1/runs/{run}/followup", request_body = FollowUp, params(("run" = String, Path)), responses((status = 202, description = "The work has started", body = Progress)))]
async fn followup(
    State(app): SharedApp,
    Caller(by): Caller,
    Path(id): Path<String>,
    Body(body): Body<FollowUp>,
) -> AcceptedResult {
    let begin = move |app: &App| {
        let (project, run) = seen_run(app, &id, by, &body.tip)?;
        additions::require_finished(&project, &run)?;
        let mutants = body.mutants == Some(true);
        let mut follow_up = review::follow_up(&run, &[], mutants)?;
        if body.text.is_some() || !mutants {
            let text = clean_request(&project, &body.text.unwrap_or_default())?;
            follow_up.title = Some(Slice::for_request(&text, SliceKind::FollowUp).title);
            follow_up.text = format!("{}\n\n{}", at_place(body.place.as_deref(), &text), follow_up.text);
        }
        add(app, project, &run, Request::FollowUp(follow_up))
    };
    Ok((StatusCode::ACCEPTED, Json(app.blocking(begin).await?)))
}

/// Bring a finished run up to date with its target branch
#[utoipa::path(post, path = "/v1/runs/{run}/sync", request_body = Seen, params(("run" = String, Path)), responses((status = 202, description = "The work has started, if there is any", body = Progress)))]
async fn sync(
    State(app): SharedApp,
    Caller(by): Caller,
    Path(id): Path<String>,
    Body(body): Body<Seen>,
) -> AcceptedResult {
    let begin = move |app: &App| {
        let (project, run) = seen_run(app, &id, by, &body.tip)?;
        additions::require_finished(&project, &run)?;
        match additions::sync_target(&project, &run, None)? {
            Some(target) => add(app, project, &run, Request::Sync(target)),
            None => Ok(Progress { run: Some(id), ..Progress::default() }),
        }
    };
    Ok((StatusCode::ACCEPTED, Json(app.blocking(begin).await?)))
}

/// Merge a run's proven commits into the branch that it started from
#[utoipa::path(post, path = "/v1/runs/{run}/land", request_body = Land, params(("run" = String, Path)), responses((status = 200, description = "It has landed", body = Landed)))]
async fn land(
    State(app): SharedApp,
    Caller(by): Caller,
    Path(id): Path<String>,
    Body(body): Body<Land>,
) -> ApiResult<Json<Landed>> {
    let work = move |app: &App| {
        let (project, run) = seen_run(app, &id, by, &body.tip)?;
        let onto = landing::land_target(&project, &run, None)?;
        without_progress(&project, |invocation| landing::land(invocation, &run, &onto, body.squash == Some(true)))
    };
    Ok(Json(Landed(app.blocking(work).await?)))
}

/// End a run without landing it. Its commits stay on its branch.
#[utoipa::path(post, path = "/v1/runs/{run}/abandon", request_body = Seen, params(("run" = String, Path)), responses((status = 200, description = "The run has ended", body = runs::Run)))]
async fn abandon(
    State(app): SharedApp,
    Caller(by): Caller,
    Path(id): Path<String>,
    Body(body): Body<Seen>,
) -> ApiResult<Json<runs::Run>> {
    let work = move |app: &App| {
        let (project, run) = seen_run(app, &id, by, &body.tip)?;
        without_progress(&project, |invocation| {
            let mut held = HeldRun::take(&project, &run)?;
            local::abandon(&project, &mut held.run)?;
            planproof_run::follow::sync_ticket(&project, invocation.observer, &held.run);
            runs::view(app, &id)
        })
    };
    Ok(app.blocking(work).await?)
}

/// Returns the run and its project, unless the run has moved on from `tip`.
fn seen_run(app: &App, id: &str, by: Option<String>, tip: &str) -> Result<(Project, Run)> {
    let (project, History { run, .. }) = app.run(id, by)?;
    if run.tip.commit.as_str() != tip {
        let message = format!("the run's last commit is not {}; nothing was done", one_line(tip, 64));
        return Err(Error::input(Code::Stale, message).hint("look at the run again"));
    }
    Ok((project, run))
}

fn add(app: &App, project: Project, run: &Run, request: Request) -> Result<Progress> {
    app.work.wait_for_end(&run.metadata.plan, || false);
    let plan = PlanFile::of_run(&project, run);
    drive(app, project, plan, Builder::of(run), StartOptions { add: Some(request), ..plain_options() })
}
