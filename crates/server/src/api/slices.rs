//! The API routes that answer one slice, whether or not its run is going on. The run then continues.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use planproof_model::run::{Answer, Run};
use planproof_model::text::{code_span, one_line};
use planproof_plan::PlanFile;
use planproof_project::{Code, Error, History, Invocation, Result};
use planproof_run::answers::unblock;
use planproof_run::lock::PlanLock;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::plans::AcceptedResult;
use crate::app::{App, SharedApp};
use crate::driving::continue_after_answer;
use crate::input::{Body, Caller, Path};
use crate::work::{Progress, without_progress};

pub fn routes() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new()
        .routes(routes!(approve_slice))
        .routes(routes!(reject_slice))
        .routes(routes!(confirm_slice))
        .routes(routes!(retry_slice))
        .routes(routes!(waive_finding))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct SliceOfRun {
    run: String,
    #[param(example = "1")]
    slice: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct SliceAnswer {
    /// The `tree` of the question that was read. If the slice's work has changed since, the request fails with 409.
    tree: String,
    /// The reason, or a note.
    text: Option<String>,
    /// The line that `text` is about, as `path:line`.
    place: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Retry {
    /// Advice for the agent.
    hint: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Waive {
    /// One of the names that the inbox lists as `waivable`.
    finding: String,
    reason: String,
}

/// Approve the change that a slice holds
#[utoipa::path(post, path = "/v1/runs/{run}/slices/{slice}/approve", params(SliceOfRun), request_body = SliceAnswer, responses((status = 202, description = "The answer is recorded", body = Progress)))]
async fn approve_slice(
    State(app): SharedApp,
    Caller(by): Caller,
    Path(target): Path<SliceOfRun>,
    Body(body): Body<SliceAnswer>,
) -> AcceptedResult {
    act(&app, by, target, move |invocation, run, slice| answer(invocation, run, slice, Answer::Approve, &body)).await
}

/// Send a slice's work back to the fixer
#[utoipa::path(post, path = "/v1/runs/{run}/slices/{slice}/reject", params(SliceOfRun), request_body = SliceAnswer, responses((status = 202, description = "The answer is recorded", body = Progress)))]
async fn reject_slice(
    State(app): SharedApp,
    Caller(by): Caller,
    Path(target): Path<SliceOfRun>,
    Body(body): Body<SliceAnswer>,
) -> AcceptedResult {
    act(&app, by, target, move |invocation, run, slice| answer(invocation, run, slice, Answer::Reject, &body)).await
}

/// Confirm that a slice's manual steps are done
#[utoipa::path(post, path = "/v1/runs/{run}/slices/{slice}/confirm", params(SliceOfRun), request_body = SliceAnswer, responses((status = 202, description = "The answer is recorded", body = Progress)))]
async fn confirm_slice(
    State(app): SharedApp,
    Caller(by): Caller,
    Path(target): Path<SliceOfRun>,
    Body(body): Body<SliceAnswer>,
) -> AcceptedResult {
    act(&app, by, target, move |invocation, run, slice| answer(invocation, run, slice, Answer::Confirm, &body)).await
}

/// Try a blocked slice again
#[utoipa::path(post, path = "/v1/runs/{run}/slices/{slice}/retry", params(SliceOfRun), request_body = Retry, responses((status = 202, description = "The request is recorded", body = Progress)))]
async fn retry_slice(
    State(app): SharedApp,
    Caller(by): Caller,
    Path(target): Path<SliceOfRun>,
    Body(body): Body<Retry>,
) -> AcceptedResult {
    let hint = body.hint.unwrap_or_default();
    act(&app, by, target, move |invocation, run, slice| unblock::retry(invocation, run, slice, &hint)).await
}

/// Waive one finding that blocks a slice
#[utoipa::path(post, path = "/v1/runs/{run}/slices/{slice}/waive", params(SliceOfRun), request_body = Waive, responses((status = 202, description = "The waiver is recorded", body = Progress)))]
async fn waive_finding(
    State(app): SharedApp,
    Caller(by): Caller,
    Path(target): Path<SliceOfRun>,
    Body(Waive { finding, reason }): Body<Waive>,
) -> AcceptedResult {
    act(&app, by, target, move |invocation, run, slice| unblock::waive(invocation, run, slice, &finding, &reason)).await
}

/// Records what a person says about a slice, and continues its run.
async fn act(
    app: &Arc<App>,
    by: Option<String>,
    SliceOfRun { run, slice }: SliceOfRun,
    record: impl FnOnce(&Invocation<'_>, &Run, &str) -> Result<()> + Send + 'static,
) -> AcceptedResult {
    let work = move |app: &App| {
        let (project, History { run, .. }) = app.run(&run, by)?;
        without_progress(&project, |invocation| record(invocation, &run, &slice))?;
        Ok(continue_after_answer(app, project, &run, &slice))
    };
    Ok((StatusCode::ACCEPTED, Json(app.blocking(work).await?)))
}

fn answer(invocation: &Invocation<'_>, run: &Run, slice: &str, answer: Answer, body: &SliceAnswer) -> Result<()> {
    let project = invocation.project;
    let stale = |why: &str| {
        let message = format!("slice {} {why}; nothing was done", one_line(slice, 60));
        Err(Error::input(Code::Stale, message).hint("look at the run again"))
    };
    let Some(question) = run.questions().into_iter().find(|question| question.slice == slice) else {
        return stale("has no open question");
    };
    if question.tree.to_string() != body.tree {
        return stale("has changed since its question was shown");
    }
    if !question.accepts(answer) {
        return stale(&format!("waits for another kind of answer, {}", question.kind));
    }
    let plan = PlanFile::load(project, &project.repo.top.join(&run.metadata.plan));
    if plan.is_ok_and(|plan| !plan.is_followed_by(run)) && !PlanLock::is_held(project, run) {
        return stale("must be judged again, since the plan has been edited");
    }
    let note = at_place(body.place.as_deref(), body.text.as_deref().unwrap_or_default());
    planproof_remote::answer(invocation, run, &question, answer, &note)
}

/// Begins a comment with the line that it is about.
pub fn at_place(place: Option<&str>, text: &str) -> String {
    match place {
        Some(place) => format!("At {}: {text}", code_span(&one_line(place, 1000))),
        None => text.to_owned(),
    }
}
