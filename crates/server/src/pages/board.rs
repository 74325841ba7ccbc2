//! The pages of tickets.

use axum::extract::State as Given;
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
use crate::app::Shared;
use crate::input::{Path, Query};

const COLUMNS: [(&str, &[State]); 6] = [
    ("Intake", &[State::Intake]),
    ("Planning", &[State::Research, State::Planning]),
    ("Approved", &[State::Tasking]),
    ("Building", &[State::Implementation, State::Blocked]),
    ("Proven", &[State::Review, State::PrCreated]),
    ("Done", &[State::Done]),
];
const CARDS: usize = 5;
const ROWS: usize = 8;
const NEEDS: usize = 30;

#[derive(Deserialize)]
pub struct Choice {
    column: Option<String>,
}

pub async fn home(Given(app): Shared, visitor: Visitor) -> Response {
    let backlog = app.backlog().await;
    show(app, visitor, "home.html", move |app| {
        let backlog = backlog?;
        let Overview { needs, runs } = Overview::new(&app.open(None)?, &backlog.items)?;
        let column = |(name, states): (&str, &[State])| {
            let own = backlog.items.iter().filter(|item| states.contains(&item.state()));
            json!({"name": name, "total": own.clone().count(), "cards": views(own.take(CARDS))})
        };
        let waiting = backlog.items.iter().filter(|item| item.state() == State::Intake);
        Ok(json!({
            "needs": needs[..needs.len().min(NEEDS)],
            "all_needs": needs.len(),
            "day": runs::last_day(&runs),
            "runs": runs.iter().take(CARDS).map(runs::row).collect::<Vec<_>>(),
            "columns": COLUMNS.map(column),
            "items": views(waiting.take(ROWS)),
            "all_items": backlog.items.len(),
            "warnings": backlog.warnings.iter().take(CARDS).collect::<Vec<_>>(),
        }))
    })
    .await
}

pub async fn backlog(
    Given(app): Shared,
    visitor: Visitor,
    Query(choice): Query<Choice>,
    Query(paging): Query<Paging>,
) -> Response {
    let backlog = app.backlog().await;
    show(app, visitor, "backlog.html", move |_| {
        let (backlog, column) = (backlog?, COLUMNS.iter().find(|(name, _)| Some(*name) == choice.column.as_deref()));
        let own = backlog.items.iter().filter(|item| column.is_none_or(|(_, states)| states.contains(&item.state())));
        Ok(json!({
            "file": backlog.file,
            "columns": COLUMNS.map(|(name, _)| name),
            "column": column.map(|(name, _)| name),
            "paging": {"total": own.clone().count(), "offset": paging.offset(), "limit": paging.limit()},
            "items": views(own.skip(paging.offset()).take(paging.limit())),
        }))
    })
    .await
}

pub async fn ticket(Given(app): Shared, visitor: Visitor, Path(id): Path<String>) -> Response {
    let backlog = app.backlog().await;
    show(app, visitor, "ticket.html", move |app| {
        let (backlog, project) = (backlog?, app.open(None)?);
        let item = backlog.get(&id)?;
        let plan = plan_sheet::of_item(&project, item);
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
            "research": planning::report_of(&project, item)?.as_deref().map(markdown::html),
        }))
    })
    .await
}

fn views<'a>(items: impl Iterator<Item = &'a Item>) -> Value {
    json!(items.map(ItemView::of).collect::<Vec<_>>())
}
