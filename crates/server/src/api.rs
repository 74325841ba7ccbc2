//! The JSON API's routes, and the `/openapi.json` document that describes them.

mod events;
mod finishing;
mod inbox;
pub mod metadata;
mod plans;
mod runs;
mod slices;
mod ticket;
mod tickets;

use std::sync::Arc;

use axum::routing::get;
use axum::{Json, Router};
use serde::{Deserialize, Serialize};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Content, OpenApi as Document, Ref, ResponseBuilder};
use utoipa::{IntoParams, OpenApi, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::app::App;
use crate::error::{ApiError, ApiResult};
use crate::input::Query;
use axum::extract::{MatchedPath, Request, State};
use axum::middleware::Next;
use axum::response::Response;
use planproof_model::text::one_line;

const PAGE_LIMIT: u32 = 10_000;
/// The error responses that `/openapi.json` lists for every operation.
const ERROR_RESPONSES: [(&str, &str); 9] = [
    ("400", "The body is not a JSON object"),
    ("401", "The key is missing or wrong"),
    ("403", "The Host or Origin header does not match this server"),
    ("404", "The resource does not exist"),
    ("408", "The body did not arrive in time"),
    ("409", "The request conflicts with the current state"),
    ("413", "The body is larger than 1 MiB"),
    ("422", "A value is not valid"),
    ("503", "A file or the machine needs fixing"),
];

#[derive(OpenApi)]
#[openapi(
    info(
        title = "planproof",
        description = "Tickets, plans and runs. Every route except /public and /health requires the key."
    ),
    components(schemas(ApiError))
)]
struct ApiDoc;

pub fn routes() -> Router<Arc<App>> {
    let all = OpenApiRouter::with_openapi(ApiDoc::openapi()).routes(routes!(health));
    let (routes, mut document) = all
        .merge(tickets::routes())
        .merge(plans::routes())
        .merge(runs::routes())
        .merge(slices::routes())
        .merge(finishing::routes())
        .merge(inbox::routes())
        .routes(routes!(events::follow))
        .split_for_parts();
    add_security_and_error_responses(&mut document);
    let shared_document = Arc::new(document.clone());
    let routes = routes.route_layer(axum::middleware::from_fn_with_state(shared_document, reject_unknown_parameters));
    routes.route("/openapi.json", get(async move || Json(document)))
}

/// Rejects query parameters that the route does not declare. A misspelt filter would otherwise return all tickets, as
/// if they matched.
async fn reject_unknown_parameters(
    State(document): State<Arc<Document>>,
    route: MatchedPath,
    Query(given): Query<Vec<(String, String)>>,
    request: Request,
    next: Next,
) -> ApiResult<Response> {
    let operation = if request.method().is_safe() {
        document.paths.paths.get(route.as_str()).and_then(|item| item.get.as_ref())
    } else {
        None
    };
    let parameters = serde_json::to_value(operation.map(|operation| &operation.parameters)).unwrap_or_default();
    let is_known = |name: &str| {
        parameters
            .as_array()
            .into_iter()
            .flatten()
            .any(|parameter| parameter["in"] == "query" && parameter["name"] == name)
    };
    match given.iter().find(|(name, _)| !is_known(name)) {
        Some((name, _)) => Err(ApiError::invalid(format!("this route has no parameter `{}`", one_line(name, 60)))),
        None => Ok(next.run(request).await),
    }
}

/// Adds the bearer scheme to the `/v1/` operations, and the error responses to all operations.
fn add_security_and_error_responses(document: &mut Document) {
    document
        .components
        .get_or_insert_default()
        .add_security_scheme("key", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    for (path, item) in &mut document.paths.paths {
        for operation in [&mut item.get, &mut item.post, &mut item.patch].into_iter().flatten() {
            if path.starts_with("/v1/") {
                operation.security = Some(vec![SecurityRequirement::new("key", [""; 0])]);
            }
            for (status, meaning) in ERROR_RESPONSES {
                let content = Content::new(Some(Ref::from_schema_name("Refusal")));
                let response = ResponseBuilder::new().description(meaning).content("application/json", content);
                operation.responses.responses.insert(status.to_owned(), response.into());
            }
        }
    }
}

#[derive(Serialize, ToSchema)]
struct Health {
    status: &'static str,
}

/// Whether the server is up
#[utoipa::path(get, path = "/health", responses((status = 200, description = "The server is up", body = Health)))]
async fn health() -> Json<Health> {
    Json(Health { status: "ok" })
}

#[derive(Clone, Copy, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The page size. The default is 100, and at most 10,000 are returned.
    #[param(nullable = false, format = Int64, maximum = 4_294_967_295_u32)]
    limit: Option<u32>,
    #[param(nullable = false, format = Int64, maximum = 4_294_967_295_u32)]
    offset: Option<u32>,
}

impl Paging {
    pub fn limit(self) -> usize {
        self.limit.unwrap_or(100).min(PAGE_LIMIT) as usize
    }

    /// Returns what a page needs for its links to the other pages of a list.
    pub fn of(self, total: usize) -> serde_json::Value {
        serde_json::json!({"total": total, "offset": self.offset(), "limit": self.limit()})
    }

    pub fn offset(self) -> usize {
        self.offset.unwrap_or(0) as usize
    }
}
