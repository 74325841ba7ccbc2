//! The API routes for plans. Every write names the revision that the client last read, and fails if the plan has
//! changed since.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use planproof_pipeline::plan_sheet::{self, PlanSheet};
use planproof_pipeline::planning::{self, Revision};
use planproof_project::{Code, Error, Invocation, Result};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use planproof_model::run::{Answer as Verb, OpenQuestion, RunStatus};

use crate::app::{App, SharedApp};
use crate::driving::{Builder, drive, plain_options};
use crate::error::ApiResult;
use crate::input::{Body, Caller, Path};
use crate::work::{Progress, without_progress};

/// The 202 response of a route that starts background work.
pub type AcceptedResult = ApiResult<(StatusCode, Json<Progress>)>;

pub fn routes() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new()
        .routes(routes!(list_plans))
        .routes(routes!(read_plan))
        .routes(routes!(approve))
        .routes(routes!(reject))
        .routes(routes!(confirm))
        .routes(routes!(feedback))
        .routes(routes!(research))
        .routes(routes!(start))
}

#[derive(Serialize, ToSchema)]
struct Plans {
    /// The plans' paths in the repository.
    plans: Vec<String>,
}

#[derive(Serialize, ToSchema)]
struct Plan {
    /// The plan's path in the repository.
    path: String,
    ticket: Option<String>,
    /// The revision number, and a digest of the plan's text and of any change that its run holds for approval.
    revision: String,
    text: String,
    /// The output of `run --dry-run --json`, including `approval` and `triggers`.
    #[schema(value_type = Object)]
    proposal: planproof_plan::proposal::Proposal,
    /// The slices whose changes are waiting for a person. If there are any, an approval applies to the first.
    held: Vec<String>,
    /// The questions of those slices, as `review --json` gives them.
    #[schema(value_type = Vec<Object>)]
    questions: Vec<OpenQuestion>,
    /// The id of its newest run.
    run: Option<String>,
    work: Progress,
    /// The feedback that no revision has acted on.
    feedback: Option<String>,
    /// Its reviews, revisions and research, oldest first.
    #[schema(value_type = Vec<Object>)]
    history: Vec<planproof_pipeline::stages::PlanAction>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Answer {
    /// The `revision` that was read. If the plan has changed since, the request fails with 409.
    revision: String,
    /// The reason.
    text: Option<String>,
    /// The slice whose question is answered. Default: the first that waits.
    slice: Option<String>,
    /// Start or continue the plan's run afterwards, unless the plan is rejected or the run is going on.
    run: Option<bool>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Feedback {
    /// The `revision` that was read. If the plan has changed since, the request fails with 409.
    revision: String,
    /// What to change or research.
    text: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Start {
    /// The `revision` that was read. If the plan has changed since, the request fails with 409.
    revision: String,
}

/// List the plans that are in the plans' folder or have been run
#[utoipa::path(get, path = "/v1/plans", responses((status = 200, description = "All known plans", body = Plans)))]
async fn list_plans(State(app): SharedApp) -> ApiResult<Json<Plans>> {
    Ok(Json(Plans {
        plans: app.blocking(|app| plan_sheet::known_plans(&app.open(None)?)).await?.into_iter().collect(),
    }))
}

/// Read a plan
#[utoipa::path(get, path = "/v1/plans/{plan}", params(("plan" = String, Path, description = "A ticket's id, or a path", example = "BACKLOG-001")), responses((status = 200, description = "The plan", body = Plan)))]
async fn read_plan(State(app): SharedApp, Path(name): Path<String>) -> ApiResult<Json<Plan>> {
    Ok(app.blocking(move |app| view(app, &name)).await?)
}

/// Approve a plan, or the changes that its run holds
#[utoipa::path(post, path = "/v1/plans/{plan}/approve", request_body = Answer, params(("plan" = String, Path, description = "A ticket's id, or a path", example = "BACKLOG-001")), responses((status = 200, description = "The plan afterwards", body = Plan)))]
async fn approve(
    State(app): SharedApp,
    Caller(by): Caller,
    Path(name): Path<String>,
    Body(answer): Body<Answer>,
) -> ApiResult<Json<Plan>> {
    Ok(app.blocking(move |app| review(app, by, &name, &answer, Verb::Approve)).await?)
}

/// Reject a plan, or send the changes that its run holds back to the fixer
#[utoipa::path(post, path = "/v1/plans/{plan}/reject", request_body = Answer, params(("plan" = String, Path, description = "A ticket's id, or a path", example = "BACKLOG-001")), responses((status = 200, description = "The plan afterwards", body = Plan)))]
async fn reject(
    State(app): SharedApp,
    Caller(by): Caller,
    Path(name): Path<String>,
    Body(answer): Body<Answer>,
) -> ApiResult<Json<Plan>> {
    Ok(app.blocking(move |app| review(app, by, &name, &answer, Verb::Reject)).await?)
}

/// Confirm that the manual steps of a slice are done
#[utoipa::path(post, path = "/v1/plans/{plan}/confirm", request_body = Answer, params(("plan" = String, Path, description = "A ticket's id, or a path", example = "BACKLOG-001")), responses((status = 200, description = "The plan afterwards", body = Plan)))]
async fn confirm(
    State(app): SharedApp,
    Caller(by): Caller,
    Path(name): Path<String>,
    Body(answer): Body<Answer>,
) -> ApiResult<Json<Plan>> {
    Ok(app.blocking(move |app| review(app, by, &name, &answer, Verb::Confirm)).await?)
}

/// Have the planner write the next revision
#[utoipa::path(post, path = "/v1/plans/{plan}/feedback", request_body = Feedback, params(("plan" = String, Path, description = "A ticket's id, or a path", example = "BACKLOG-001")), responses((status = 202, description = "The work has started", body = Progress)))]
async fn feedback(
    State(app): SharedApp,
    Caller(by): Caller,
    Path(name): Path<String>,
    Body(answer): Body<Feedback>,
) -> AcceptedResult {
    start_revision(&app, by, name, answer, "revising", |invocation, plan, feedback| {
        planning::revise(invocation, plan, Revision { feedback, ..Revision::default() }).map(drop)
    })
    .await
}

/// Do more research, and revise the plan with it
#[utoipa::path(post, path = "/v1/plans/{plan}/research", request_body = Feedback, params(("plan" = String, Path, description = "A ticket's id, or a path", example = "BACKLOG-001")), responses((status = 202, description = "The work has started", body = Progress)))]
async fn research(
    State(app): SharedApp,
    Caller(by): Caller,
    Path(name): Path<String>,
    Body(answer): Body<Feedback>,
) -> AcceptedResult {
    start_revision(&app, by, name, answer, "researching", |invocation, plan, focus| {
        planning::research_more(invocation, plan, focus, None)?;
        planning::revise(invocation, plan, Revision::default()).map(drop)
    })
    .await
}

/// Start a plan's run, or resume it. This approves nothing.
#[utoipa::path(post, path = "/v1/plans/{plan}/run", request_body = Start, params(("plan" = String, Path, description = "A ticket's id, or a path", example = "BACKLOG-001")), responses((status = 202, description = "The work has started", body = Progress)))]
async fn start(
    State(app): SharedApp,
    Caller(by): Caller,
    Path(name): Path<String>,
    Body(answer): Body<Start>,
) -> AcceptedResult {
    let begin = move |app: &App| {
        let (project, path) = app.plan(&name, by)?;
        let plan = PlanSheet::new(&project, &path)?.require_revision(&answer.revision)?.file;
        drive(app, project, plan, Builder::Agent, plain_options())
    };
    Ok((StatusCode::ACCEPTED, Json(app.blocking(begin).await?)))
}

fn view(app: &App, name: &str) -> Result<Json<Plan>> {
    let (project, path) = app.plan(name, None)?;
    // Read this before the plan, so that the text includes the result of any work that is reported as finished.
    let work = app.work.progress(&path);
    let PlanSheet { plan, ticket, revision, text, proposal, held, questions, run, feedback, history, .. } =
        PlanSheet::new(&project, &path)?;
    Ok(Json(Plan {
        work,
        feedback,
        history,
        path: plan,
        ticket,
        revision,
        text,
        proposal,
        held,
        questions,
        run: run.map(|report| report.run),
    }))
}

fn review(app: &App, by: Option<String>, name: &str, answer: &Answer, verb: Verb) -> Result<Json<Plan>> {
    let (project, path) = app.plan(name, by)?;
    let sheet = PlanSheet::new(&project, &path)?.require_revision(&answer.revision)?;
    let question = without_progress(&project, |invocation| {
        sheet.answer(invocation, answer.slice.as_deref(), verb, answer.text.as_deref().unwrap_or_default())
    });
    // Whether a slice takes an answer depends on the state of the run, so a refusal is a conflict and not a bad value.
    let question = question.map_err(|error| match error.code {
        Code::Usage => Error::input(Code::Stale, error.message).hint(error.hint),
        _ => error,
    })?;
    let is_running = sheet.run.is_some_and(|run| run.status == RunStatus::Running);
    if answer.run == Some(true) && !is_running && (question.is_some() || verb == Verb::Approve) {
        drive(app, project, sheet.file, Builder::Agent, plain_options()).map_err(|mut error| {
            error.message.insert_str(0, "the answer is recorded, but the run cannot start: ");
            error
        })?;
    }
    view(app, name)
}

/// Starts `work` in the background, passing it the plan's path and the feedback. `doing` is its label in [`Progress`].
async fn start_revision(
    app: &Arc<App>,
    by: Option<String>,
    name: String,
    answer: Feedback,
    doing: &'static str,
    work: fn(&Invocation<'_>, &std::path::Path, &str) -> Result<()>,
) -> AcceptedResult {
    let begin = move |app: &App| {
        let (project, path) = app.plan(&name, by)?;
        let text = answer.text.unwrap_or_default();
        let PlanSheet { plan, file, feedback, .. } =
            PlanSheet::new(&project, &path)?.require_revision(&answer.revision)?;
        if text.trim().is_empty() && feedback.is_none() {
            return Err(Error::input(Code::NoFeedback, "the text is empty").hint("say what to change or research"));
        }
        app.work.start(project, &plan, doing, move |invocation| work(invocation, &file.file, &text))
    };
    Ok((StatusCode::ACCEPTED, Json(app.blocking(begin).await?)))
}
