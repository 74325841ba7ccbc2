//! The dashboard's home, backlog and ticket pages.

use axum::extract::State as AppState;
use axum::response::Response;
use jiff::{SignedDuration, Timestamp};
use planproof_backlog::backlog::{self, ItemView, Snapshot};
use planproof_model::backlog::{State, Status};
use planproof_pipeline::ledger::Totals;
use planproof_pipeline::{inbox, overview, plan_sheet, planning};
use planproof_project::{History, Project, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Visitor, markdown, need_rows, runs, show};
use crate::api::Paging;
use crate::app::SharedApp;
use crate::input::{Path, Query};

/// The most cards per column on the home page. Also limits its runs and warnings.
const MAX_CARDS: usize = 5;
/// The most items under "Up next".
const MAX_NEXT_ITEMS: usize = 8;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct BacklogQuery {
    /// The words to search for.
    q: String,
    status: String,
    column: String,
}

pub async fn home(AppState(app): SharedApp, visitor: Visitor, Query(paging): Query<Paging>) -> Response {
    let backlog = app.backlog().await;
    show(app, visitor, "home.html", move |app| {
        let backlog = backlog?;
        let project = app.open(None)?;
        let needs = inbox::all(&project, &backlog)?;
        let mut columns = Vec::new();
        for column in overview::board(&project, &backlog)? {
            let cards = item_rows(&project, &backlog, column.items.iter().copied().take(MAX_CARDS))?;
            columns.push(json!({"name": column.name, "total": column.items.len(), "cards": cards}));
        }
        let waiting = backlog.in_state(State::Intake).iter().copied().take(MAX_NEXT_ITEMS);
        let next = waiting.filter(|index| backlog.items[*index].status != Status::Deferred);
        let start = Timestamp::now().checked_sub(SignedDuration::from_hours(24)).unwrap_or(Timestamp::UNIX_EPOCH);
        let day = Totals::since(&project, start)?;
        Ok(json!({
            "paging": paging.of(needs.len()),
            "needs": need_rows(app, needs.into_iter().skip(paging.offset()).take(paging.limit())),
            "day": day,
            "price": day.usage.usd(),
            "runs": runs::rows(&project, &History::page(&project, 0, MAX_CARDS)?.0),
            "columns": columns,
            "items": item_rows(&project, &backlog, next)?,
            "all_items": backlog.items.len(),
            "warnings": backlog.warnings.iter().take(MAX_CARDS).collect::<Vec<_>>(),
        }))
    })
    .await
}

pub async fn backlog(
    AppState(app): SharedApp,
    visitor: Visitor,
    Query(query): Query<BacklogQuery>,
    Query(paging): Query<Paging>,
) -> Response {
    let backlog = app.backlog().await;
    show(app, visitor, "backlog.html", move |app| {
        let backlog = backlog?;
        let project = app.open(None)?;
        let columns = overview::board(&project, &backlog)?;
        let mut matching = match columns.iter().find(|column| column.name == query.column) {
            Some(column) => column.items.clone(),
            None => (0..backlog.items.len()).collect(),
        };
        let status = Status::of(&query.status);
        matching.retain(|index| {
            let item = &backlog.items[*index];
            status.is_none_or(|status| item.status == status) && backlog.matches(item, &query.q)
        });
        Ok(json!({
            "file": backlog.file,
            "columns": columns.iter().map(|column| column.name).collect::<Vec<_>>(),
            "statuses": Status::ALL,
            "query": {"q": query.q, "status": status, "column": query.column},
            "paging": paging.of(matching.len()),
            "items": item_rows(&project, &backlog, matching.into_iter().skip(paging.offset()).take(paging.limit()))?,
        }))
    })
    .await
}

pub async fn ticket(AppState(app): SharedApp, visitor: Visitor, Path(id): Path<String>) -> Response {
    let backlog = app.backlog().await;
    show(app, visitor, "ticket.html", move |app| {
        let backlog = backlog?;
        let project = app.open(None)?;
        let index = backlog.index_of(&id)?;
        let item = &backlog.items[index];
        let key = overview::plan_key(&project, item);
        Ok(json!({
            "item": item_row(&project, &backlog, index)?,
            "text": markdown::html(backlog.free_text(item)),
            "allowed": item.allowed(),
            "history": backlog::history(&project, item)?,
            "plan": plan_sheet::plan_of_item(&project, item),
            "needs_plan": planning::needs_plan(&project, item).unwrap_or(false),
            "work": app.work.progress(&key),
            "runs": runs::rows(&project, &Vec::from_iter(History::of_plan(&project, &key)?)),
            "research": planning::research_report(&project, item)?.as_deref().map(markdown::html),
        }))
    })
    .await
}

fn item_rows(project: &Project, backlog: &Snapshot, indexes: impl Iterator<Item = usize>) -> Result<Vec<Value>> {
    indexes.map(|index| item_row(project, backlog, index)).collect()
}

/// Returns an item as JSON, with its rank and the reason for it.
fn item_row(project: &Project, backlog: &Snapshot, index: usize) -> Result<Value> {
    let item = &backlog.items[index];
    let (rank, why) = backlog.rank(index);
    let mut row = json!(ItemView::of(item));
    row["rank"] = rank.into();
    row["why_ranked"] = why.into();
    row["is_rejected"] = overview::is_rejected(project, item)?.into();
    Ok(row)
}
