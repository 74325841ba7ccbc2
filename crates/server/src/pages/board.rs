//! The dashboard's home, backlog and ticket pages.

use axum::extract::State as AppState;
use axum::response::Response;
use planproof_backlog::backlog::{self, ItemView};
use planproof_model::backlog::{Item, State};
use planproof_pipeline::overview::Overview;
use planproof_pipeline::{plan_sheet, planning};
use planproof_project::History;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Visitor, markdown, runs, show};
use crate::api::Paging;
use crate::app::SharedApp;
use crate::input::{Path, Query};

/// The board's columns, each with the ticket states that it shows.
const COLUMNS: [(&str, &[State]); 6] = [
    ("Intake", &[State::Intake]),
    ("Planning", &[State::Research, State::Planning]),
    ("Approved", &[State::Tasking]),
    ("Building", &[State::Implementation, State::Blocked]),
    ("Proven", &[State::Review, State::PrCreated]),
    ("Done", &[State::Done]),
];
/// The most cards per column on the home page. Also limits its runs and warnings.
const MAX_CARDS: usize = 5;
/// The most items under "Up next".
const MAX_NEXT_ITEMS: usize = 8;
/// The most entries under "Needs you".
const MAX_NEEDS: usize = 30;

#[derive(Deserialize)]
pub struct BacklogQuery {
    column: Option<String>,
}

pub async fn home(AppState(app): SharedApp, visitor: Visitor) -> Response {
    let backlog = app.backlog().await;
    show(app, visitor, "home.html", move |app| {
        let backlog = backlog?;
        let Overview { needs, runs } = Overview::new(&app.open(None)?, &backlog.items)?;
        let column = |(name, states): (&str, &[State])| {
            let matching = backlog.items.iter().filter(|item| states.contains(&item.state()));
            json!({"name": name, "total": matching.clone().count(), "cards": item_views(matching.take(MAX_CARDS))})
        };
        let waiting = backlog.items.iter().filter(|item| item.state() == State::Intake);
        Ok(json!({
            "needs": needs[..needs.len().min(MAX_NEEDS)],
            "all_needs": needs.len(),
            "day": runs::last_day(&runs),
            "runs": runs.iter().take(MAX_CARDS).map(runs::row).collect::<Vec<_>>(),
            "columns": COLUMNS.map(column),
            "items": item_views(waiting.take(MAX_NEXT_ITEMS)),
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
    show(app, visitor, "backlog.html", move |_| {
        let backlog = backlog?;
        let column = COLUMNS.iter().find(|(name, _)| Some(*name) == query.column.as_deref());
        let matching =
            backlog.items.iter().filter(|item| column.is_none_or(|(_, states)| states.contains(&item.state())));
        Ok(json!({
            "file": backlog.file,
            "columns": COLUMNS.map(|(name, _)| name),
            "column": column.map(|(name, _)| name),
            "paging": {"total": matching.clone().count(), "offset": paging.offset(), "limit": paging.limit()},
            "items": item_views(matching.skip(paging.offset()).take(paging.limit())),
        }))
    })
    .await
}

pub async fn ticket(AppState(app): SharedApp, visitor: Visitor, Path(id): Path<String>) -> Response {
    let backlog = app.backlog().await;
    show(app, visitor, "ticket.html", move |app| {
        let backlog = backlog?;
        let project = app.open(None)?;
        let item = backlog.get(&id)?;
        let plan = plan_sheet::plan_of_item(&project, item);
        let run = plan
            .as_ref()
            .map_or(Ok(None), |plan| History::of_plan(&project, plan))?
            .map(|latest| latest.run.metadata.id);
        Ok(json!({
            "item": ItemView::of(item),
            "allowed": item.allowed(),
            "history": backlog::history(&project, item)?,
            "plan": plan,
            "run": run,
            "research": planning::research_report(&project, item)?.as_deref().map(markdown::html),
        }))
    })
    .await
}

fn item_views<'a>(items: impl Iterator<Item = &'a Item>) -> Value {
    json!(items.map(ItemView::of).collect::<Vec<_>>())
}
