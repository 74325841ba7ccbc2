//! The dashboard. Pages are rendered on the server; their script only calls the API and fetches them again.

mod board;
mod diff;
mod highlight;
mod markdown;
mod notes;
mod runs;
mod session;
mod slices;
mod templates;

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Router};
use planproof_pipeline::inbox::Need;
use planproof_pipeline::plan_sheet::{self, PlanSheet};
use planproof_pipeline::{measures, overview};
use planproof_plan::plan_check::PlanCheck;
use planproof_project::{Code, History, Result};
use serde_json::{Value, json};

pub use self::session::ask_to_sign_in;
pub use self::templates::Templates;
use crate::app::{App, SharedApp};
use crate::error::ApiError;
use crate::guard::Access;
use crate::input::Path;
use crate::work::BUILDING;

type Visitor = Extension<Access>;

/// The path, content type and content of each static file.
const ASSETS: [(&str, &str, &str); 3] = [
    ("/assets/app.css", "text/css; charset=utf-8", include_str!("../assets/app.css")),
    ("/assets/app.js", "text/javascript; charset=utf-8", include_str!("../assets/app.js")),
    ("/assets/icon.svg", "image/svg+xml", include_str!("../assets/icon.svg")),
];
const REPORT_WEEKS: u16 = 8;

pub fn routes() -> Router<Arc<App>> {
    let pages = Router::new()
        .route("/", get(board::home))
        .route("/backlog", get(board::backlog))
        .route("/tickets/{id}", get(board::ticket))
        .route("/plans/{plan}", get(plan))
        .route("/plans/{plan}/review", get(plan_review))
        .route("/runs", get(runs::list))
        .route("/runs/{run}", get(runs::run))
        .route("/runs/{run}/landing", get(runs::landing))
        .route("/runs/{run}/slices/{slice}", get(slices::proof))
        .route("/runs/{run}/slices/{slice}/files/{index}", get(slices::file))
        .route("/report", get(report))
        .route("/sign-in", get(session::form).post(session::with_key))
        .route("/sign-in/{invitation}", get(session::with_invitation));
    ASSETS.into_iter().fold(pages, |all, (path, kind, text)| {
        all.route(path, get(async move || ([(header::CONTENT_TYPE, kind)], text)))
    })
}

/// Renders `template` with the result of `values`, or an error page if `values` fails.
async fn show(
    app: Arc<App>,
    Extension(access): Visitor,
    template: &'static str,
    values: impl FnOnce(&App) -> Result<Value> + Send + 'static,
) -> Response {
    match app.blocking(move |app| Ok(app.templates.page(app, access, template, values(app)?))).await {
        Ok(page) => page,
        Err(error) => error_page(&app, access, &error.into()),
    }
}

/// Returns the needs as JSON. `doing` says what this server's planner is doing about each.
fn need_rows(app: &App, needs: impl IntoIterator<Item = Need>) -> Vec<Value> {
    let backlog = planproof_backlog::backlog::BacklogCache::shared().current(&app.project);
    let row = |need: Need| {
        let item = backlog.as_ref().zip(need.ticket.as_ref()).and_then(|(backlog, id)| backlog.get(id).ok());
        let plan = need.plan.clone().or_else(|| Some(overview::plan_key(&app.project, item?)));
        let mut row = json!(need);
        row["doing"] = json!(plan.and_then(|plan| app.work.progress(&plan).doing).filter(|doing| *doing != BUILDING));
        row
    };
    needs.into_iter().map(row).collect()
}

async fn plan(State(app): SharedApp, visitor: Visitor, Path(name): Path<String>) -> Response {
    show(app, visitor, "plan.html", move |app| plan_values(app, &name)).await
}

/// The part of a plan's page with which it is answered.
async fn plan_review(State(app): SharedApp, visitor: Visitor, Path(name): Path<String>) -> Response {
    show(app, visitor, "review.html", move |app| plan_values(app, &name)).await
}

fn plan_values(app: &App, name: &str) -> Result<Value> {
    let (project, path) = app.plan(name, None)?;
    // Read this before the plan. Otherwise a revision that finishes in between would leave the old text on a page
    // that no longer replaces it.
    let work = app.work.progress(&path);
    let mut values = json!({
        "path": path,
        "is_working": work.doing.is_some_and(|doing| doing != BUILDING),
        "work": work,
        "runs": runs::rows(&project, &Vec::from_iter(History::of_plan(&project, &path)?)),
        "sheet": null,
        "research": null,
        "changes": null,
    });
    match PlanSheet::new(&project, &path) {
        Ok(sheet) => {
            values["html"] = markdown::html(&sheet.text).into();
            values["research"] = json!(sheet.research.as_deref().map(markdown::html));
            values["changes"] = json!(sheet.changes.as_deref().map(|changes| diff::FileDiff::new("", changes, &[])));
            values["check"] = json!(PlanCheck::new(&project, &sheet.file)?);
            values["is_retired"] = sheet.is_retired.into();
            values["sheet"] = json!(sheet);
        }
        Err(error) if error.code == Code::Plan => {
            values["html"] = markdown::html(&plan_sheet::text(&project, &path).unwrap_or_default()).into();
            values["error"] = json!(error);
        }
        Err(error) => return Err(error),
    }
    Ok(values)
}

/// Middleware that turns an API error into an HTML page if the client is a browser. Other clients get the JSON error.
pub async fn render_error_as_page(
    State(app): SharedApp,
    Extension(access): Visitor,
    request: Request,
    next: Next,
) -> Response {
    let accepts_html =
        request.headers().get(header::ACCEPT).is_some_and(|kinds| kinds.as_bytes().starts_with(b"text/html"));
    let response = next.run(request).await;
    match response.extensions().get() {
        Some(error) if accepts_html => error_page(&app, access, error),
        _ => response,
    }
}

fn error_page(app: &App, access: Access, error: &ApiError) -> Response {
    (error.code(), app.templates.page(app, access, "refusal.html", json!({"refusal": error}))).into_response()
}

async fn report(State(app): SharedApp, visitor: Visitor) -> Response {
    show(app, visitor, "report.html", |app| {
        Ok(json!({"charts": measures::charts(&measures::measure(&app.open(None)?, REPORT_WEEKS)?)?}))
    })
    .await
}
