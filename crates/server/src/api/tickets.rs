//! The API routes for tickets.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::{Extension, Json};
use planproof_backlog::backlog::{self, Changes, Request, Target};
use planproof_model::backlog::{Item, field};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::ticket::{Edit, NewTicket, StateName, Step, Summary, Ticket, Transition};
use super::{Paging, metadata};
use crate::app::{App, SharedApp};
use crate::error::ApiResult;
use crate::guard::Access;
use crate::input::{Body, Caller, Path, Query};

pub fn routes() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new()
        .routes(routes!(list_summaries))
        .routes(routes!(read_summary))
        .routes(routes!(list_tickets, add_ticket))
        .routes(routes!(read_ticket, edit_ticket))
        .routes(routes!(transition))
        .routes(routes!(history))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Filter {
    #[param(inline, nullable = false)]
    state: Option<StateName>,
    /// Tickets that this caller has added, or was the last to move.
    #[param(nullable = false)]
    agent_id: Option<String>,
    #[param(nullable = false)]
    notion_page_id: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Tickets<T: ToSchema> {
    /// Highest priority first: by status, and then in backlog order.
    tickets: Vec<T>,
    /// The number of matching tickets, across all pages.
    total: usize,
}

#[derive(Serialize, ToSchema)]
struct History {
    /// Oldest first.
    history: Vec<Step>,
}

impl Filter {
    fn page<T: ToSchema>(&self, items: &[Item], paging: Paging, view: impl Fn(&Item) -> T) -> Json<Tickets<T>> {
        let matches = |item: &&Item| {
            self.state.is_none_or(|state| state.0 == item.state())
                && self
                    .agent_id
                    .as_ref()
                    .is_none_or(|id| [field::ADDED_BY, field::MOVED_BY].iter().any(|name| item.get(name) == Some(id)))
                && (self.notion_page_id.is_none()
                    || self.notion_page_id == item.get(field::NOTION_PAGE).map(metadata::decode_text))
        };
        let found = items.iter().filter(matches);
        Json(Tickets {
            total: found.clone().count(),
            tickets: found.skip(paging.offset()).take(paging.limit()).map(view).collect(),
        })
    }
}

/// List the tickets' summaries, without a key
#[utoipa::path(get, path = "/public/tickets", params(Filter, Paging), responses((status = 200, description = "One page", body = Tickets<Summary>)))]
async fn list_summaries(
    State(app): SharedApp,
    Extension(access): Extension<Access>,
    Query(filter): Query<Filter>,
    Query(paging): Query<Paging>,
) -> ApiResult<Json<Tickets<Summary>>> {
    Ok(filter.page(&app.backlog().await?.items, paging, |item| Summary::of(item, access == Access::Full)))
}

/// Read a ticket's summary, without a key
#[utoipa::path(get, path = "/public/tickets/{id}", params(("id" = String, Path, example = "BACKLOG-001")), responses((status = 200, description = "The summary", body = Summary)))]
async fn read_summary(
    State(app): SharedApp,
    Extension(access): Extension<Access>,
    Path(id): Path<String>,
) -> ApiResult<Json<Summary>> {
    Ok(Json(Summary::of(app.backlog().await?.get(&id)?, access == Access::Full)))
}

/// List the tickets
#[utoipa::path(get, path = "/v1/tickets", params(Filter, Paging), responses((status = 200, description = "One page", body = Tickets<Ticket>)))]
async fn list_tickets(
    State(app): SharedApp,
    Query(filter): Query<Filter>,
    Query(paging): Query<Paging>,
) -> ApiResult<Json<Tickets<Ticket>>> {
    Ok(filter.page(&app.backlog().await?.items, paging, Ticket::of))
}

/// Add a ticket
#[utoipa::path(
    post,
    path = "/v1/tickets",
    request_body = NewTicket,
    params(
        ("Idempotency-Key" = Option<String>, Header, nullable = false, description = "With the same key and body, a retry gives the same ticket"),
        ("X-Agent-ID" = Option<String>, Header, nullable = false, description = "Names the caller in the history, on any write"),
    ),
    responses((status = 201, description = "The ticket, after it was written to disk", body = Ticket))
)]
async fn add_ticket(
    State(app): SharedApp,
    Caller(by): Caller,
    headers: HeaderMap,
    Body(new): Body<NewTicket>,
) -> ApiResult<(StatusCode, Json<Ticket>)> {
    let key = headers
        .get("idempotency-key")
        .filter(|key| !key.is_empty())
        .map(|key| key.as_bytes().escape_ascii().to_string());
    let item = app.writer.submit(Request { target: Target::New(key), changes: new.changes()?, by }).await?;
    Ok((StatusCode::CREATED, Json(Ticket::of(&item))))
}

/// Read a ticket, with its history
#[utoipa::path(get, path = "/v1/tickets/{id}", params(("id" = String, Path, example = "BACKLOG-001")), responses((status = 200, description = "The ticket", body = Ticket)))]
async fn read_ticket(State(app): SharedApp, Path(id): Path<String>) -> ApiResult<Json<Ticket>> {
    let item = app.backlog().await?.get(&id)?.clone();
    let mut ticket = Ticket::of(&item);
    ticket.history = Some(load_history(&app, item).await?);
    Ok(Json(ticket))
}

/// Read who moved a ticket, when and why
#[utoipa::path(get, path = "/v1/tickets/{id}/history", params(("id" = String, Path, example = "BACKLOG-001")), responses((status = 200, description = "The ticket's transitions", body = History)))]
async fn history(State(app): SharedApp, Path(id): Path<String>) -> ApiResult<Json<History>> {
    let item = app.backlog().await?.get(&id)?.clone();
    Ok(Json(History { history: load_history(&app, item).await? }))
}

/// Change a ticket, as `backlog set` does
#[utoipa::path(patch, path = "/v1/tickets/{id}", request_body = Edit, params(("id" = String, Path, example = "BACKLOG-002")), responses((status = 200, description = "The ticket, after it was written to disk", body = Ticket)))]
async fn edit_ticket(
    State(app): SharedApp,
    Caller(by): Caller,
    Path(id): Path<String>,
    Body(edit): Body<Edit>,
) -> ApiResult<Json<Ticket>> {
    change(&app, &id, edit.changes()?, by).await
}

/// Move a ticket to another state. This approves no plan.
#[utoipa::path(post, path = "/v1/tickets/{id}/transition", request_body = Transition, params(("id" = String, Path, example = "BACKLOG-002")), responses((status = 200, description = "The ticket, after it was written to disk", body = Ticket)))]
async fn transition(
    State(app): SharedApp,
    Caller(by): Caller,
    Path(id): Path<String>,
    Body(body): Body<Transition>,
) -> ApiResult<Json<Ticket>> {
    change(&app, &id, body.changes(), by).await
}

async fn change(app: &App, id: &str, changes: Changes, by: Option<String>) -> ApiResult<Json<Ticket>> {
    Ok(Json(Ticket::of(&app.writer.submit(Request { target: Target::Item(id.to_owned()), changes, by }).await?)))
}

async fn load_history(app: &Arc<App>, item: Item) -> ApiResult<Vec<Step>> {
    Ok(app.blocking(move |app| backlog::history(&app.project, &item)).await?.into_iter().map(Step::from).collect())
}
