//! The dashboard. Pages are made here, and their script only calls the API and fetches them again.

mod board;
mod diff;
mod markdown;
mod runs;
mod session;
mod templates;

use std::sync::Arc;

use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Router};
use planproof_engine::plan_sheet::PlanSheet;
use planproof_engine::{Result, measures};
use serde_json::{Value, json};

pub use self::session::ask_to_sign_in;
pub use self::templates::Templates;
use crate::app::{App, Shared};
use crate::guard::Access;
use crate::input::Path;
use crate::refusal::Refusal;

type Visitor = Extension<Access>;

const ASSETS: [(&str, &str, &str); 3] = [
    ("/assets/app.css", "text/css; charset=utf-8", include_str!("../assets/app.css")),
    ("/assets/app.js", "text/javascript; charset=utf-8", include_str!("../assets/app.js")),
    ("/assets/icon.svg", "image/svg+xml", include_str!("../assets/icon.svg")),
];
const WEEKS: u16 = 8;

pub fn routes() -> Router<Arc<App>> {
    let pages = Router::new()
        .route("/", get(board::home))
        .route("/backlog", get(board::backlog))
        .route("/tickets/{id}", get(board::ticket))
        .route("/plans/{plan}", get(plan))
        .route("/runs", get(runs::list))
        .route("/runs/{run}", get(runs::run))
        .route("/runs/{run}/slices/{slice}", get(runs::proof))
        .route("/report", get(report))
        .route("/sign-in", get(session::form).post(session::with_key))
        .route("/sign-in/{invitation}", get(session::with_invitation));
    ASSETS.into_iter().fold(pages, |all, (path, kind, text)| {
        all.route(path, get(async move || ([(header::CONTENT_TYPE, kind)], text)))
    })
}

/// The template with these values, or the page that says why there are none.
async fn show(
    app: Arc<App>,
    Extension(access): Visitor,
    template: &'static str,
    values: impl FnOnce(&App) -> Result<Value> + Send + 'static,
) -> Response {
    match app.blocking(move |app| Ok(app.templates.page(app, access, template, values(app)?))).await {
        Ok(page) => page,
        Err(error) => {
            let refusal = Refusal::from(error);
            (refusal.code(), app.templates.page(&app, access, "refusal.html", json!({"refusal": refusal})))
                .into_response()
        }
    }
}

async fn plan(State(app): Shared, visitor: Visitor, Path(name): Path<String>) -> Response {
    show(app, visitor, "plan.html", move |app| {
        let sheet = PlanSheet::new(&app.open(None)?, &name)?;
        let changes = sheet.changes.as_deref().map(diff::lines);
        Ok(json!({"html": markdown::html(&sheet.text), "changes": changes, "work": app.work.on(&sheet.plan), "sheet": sheet}))
    })
    .await
}

async fn report(State(app): Shared, visitor: Visitor) -> Response {
    show(app, visitor, "report.html", |app| {
        Ok(json!({"charts": measures::charts(&measures::measure(&app.open(None)?, WEEKS)?)?}))
    })
    .await
}
