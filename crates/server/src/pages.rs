//! The dashboard. Pages are made here, and their script only calls the API and fetches them again.

mod board;
mod diff;
mod markdown;
mod runs;
mod session;
mod templates;

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Router};
use planproof_pipeline::measures;
use planproof_pipeline::plan_sheet::{self, PlanSheet};
use planproof_plan::plan_check::PlanCheck;
use planproof_project::{Code, Result};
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
        Err(error) => refuse(&app, access, &error.into()),
    }
}

async fn plan(State(app): Shared, visitor: Visitor, Path(name): Path<String>) -> Response {
    show(app, visitor, "plan.html", move |app| {
        let (project, path) = app.plan(&name, None)?;
        // First, or a revision that ends just now would leave the old text on a page that has stopped polling.
        let work = app.work.on(&path);
        let sheet = match PlanSheet::new(&project, &path) {
            Err(error) if error.code == Code::Plan => {
                let html = markdown::html(&plan_sheet::text(&project, &path).unwrap_or_default());
                return Ok(json!({"sheet": null, "path": path, "error": error, "html": html}));
            }
            sheet => sheet?,
        };
        Ok(json!({
            "html": markdown::html(&sheet.text),
            "changes": sheet.changes.as_deref().map(diff::lines),
            "check": PlanCheck::new(&project, &sheet.file)?,
            "work": work,
            "is_retired": sheet.is_retired,
            "sheet": sheet,
        }))
    })
    .await
}

/// For a request that cannot be read, a browser gets a page, and a program the API's error.
pub async fn explain(State(app): Shared, Extension(access): Visitor, request: Request, next: Next) -> Response {
    let wants_page =
        request.headers().get(header::ACCEPT).is_some_and(|kinds| kinds.as_bytes().starts_with(b"text/html"));
    let response = next.run(request).await;
    match response.extensions().get() {
        Some(refusal) if wants_page => refuse(&app, access, refusal),
        _ => response,
    }
}

fn refuse(app: &App, access: Access, refusal: &Refusal) -> Response {
    (refusal.code(), app.templates.page(app, access, "refusal.html", json!({"refusal": refusal}))).into_response()
}

async fn report(State(app): Shared, visitor: Visitor) -> Response {
    show(app, visitor, "report.html", |app| {
        Ok(json!({"charts": measures::charts(&measures::measure(&app.open(None)?, WEEKS)?)?}))
    })
    .await
}
