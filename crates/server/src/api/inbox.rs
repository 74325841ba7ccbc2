//! The API routes for what waits for a person, and for the stages of planning that have failed.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use planproof_backlog::tickets;
use planproof_pipeline::inbox::{self, Need};
use planproof_pipeline::overview::plan_key;
use planproof_pipeline::planning;
use planproof_project::{Code, Error};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::Paging;
use super::plans::AcceptedResult;
use crate::app::{App, SharedApp};
use crate::error::ApiResult;
use crate::input::{Body, Caller, Path, Query};

pub fn routes() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new().routes(routes!(read_inbox)).routes(routes!(dismiss)).routes(routes!(plan_ticket))
}

/// The output of `planproof status --inbox --json`.
#[derive(Serialize, ToSchema)]
struct Inbox {
    /// Most urgent first.
    #[schema(value_type = Vec<Object>)]
    needs: Vec<Need>,
    total: usize,
}

#[derive(Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Dismissal {
    /// The `subject` of an entry's `failure`.
    subject: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct PlanRequest {
    /// An answer or advice for the planner. It is added to the ticket as a note.
    text: Option<String>,
}

/// List everything that waits for a person
#[utoipa::path(get, path = "/v1/inbox", params(Paging), responses((status = 200, description = "One page", body = Inbox)))]
async fn read_inbox(State(app): SharedApp, Query(paging): Query<Paging>) -> ApiResult<Json<Inbox>> {
    let backlog = app.backlog().await?;
    let needs = app.blocking(move |app| inbox::all(&app.open(None)?, &backlog)).await?;
    Ok(Json(Inbox {
        total: needs.len(),
        needs: needs.into_iter().skip(paging.offset()).take(paging.limit()).collect(),
    }))
}

/// Take a failed stage out of the inbox
#[utoipa::path(post, path = "/v1/inbox/dismiss", request_body = Dismissal, responses((status = 200, description = "It is dismissed", body = Dismissal)))]
async fn dismiss(State(app): SharedApp, Body(dismissal): Body<Dismissal>) -> ApiResult<Json<Dismissal>> {
    let close = move |app: &App| {
        if app.project.journal.close_failure(&dismissal.subject)? {
            return Ok(dismissal);
        }
        Err(Error::input(Code::Stale, "the inbox has no such failure").hint("read the inbox again"))
    };
    Ok(Json(app.blocking(close).await?))
}

/// Research and plan a ticket, as `plan new` does. A failure goes to the inbox.
#[utoipa::path(post, path = "/v1/tickets/{id}/plan", request_body = PlanRequest, params(("id" = String, Path, example = "BACKLOG-001")), responses((status = 202, description = "The work has started", body = crate::work::Progress)))]
async fn plan_ticket(
    State(app): SharedApp,
    Caller(by): Caller,
    Path(id): Path<String>,
    Body(request): Body<PlanRequest>,
) -> AcceptedResult {
    let item = app.backlog().await?.get(&id)?.clone();
    let begin = move |app: &App| {
        let project = app.open(by)?;
        if !planning::needs_plan(&project, &item)? {
            return Err(Error::input(Code::Stale, format!("{} does not need a plan", item.id))
                .hint("to change a plan, send feedback on it"));
        }
        let plan = plan_key(&project, &item);
        app.work.start(project, &plan, "planning", move |invocation| {
            if let Some(text) = request.text.filter(|text| !text.trim().is_empty()) {
                tickets::change(invocation.project, &item.id, |item| {
                    item.add_note(&text);
                    Ok(())
                })?;
            }
            invocation.observer.activity("starting");
            let stops_after_research = planning::reviews_research(invocation.project);
            let options = planning::Options { stops_after_research, ..planning::Options::default() };
            planning::plan(invocation, &item.id, options).map(drop)
        })
    };
    Ok((StatusCode::ACCEPTED, Json(app.blocking(begin).await?)))
}
