//! The routes that programs use, and the document that describes them.

mod events;
pub mod metadata;
mod plans;
mod runs;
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
use crate::input::Query;
use crate::refusal::{Refusal, Reply};
use axum::extract::{MatchedPath, Request, State};
use axum::middleware::Next;
use axum::response::Response;
use planproof_model::text::one_line;

const PAGE_LIMIT: u32 = 10_000;
const REFUSALS: [(&str, &str); 9] = [
    ("400", "The body is no JSON object"),
    ("401", "The key is missing or wrong"),
    ("403", "The Host or Origin is another's"),
    ("404", "There is no such thing"),
    ("408", "The body came too slowly"),
    ("409", "It is not allowed now"),
    ("413", "The body is larger than 1 MiB"),
    ("422", "A value is not valid"),
    ("503", "A file or the machine needs fixing"),
];

#[derive(OpenApi)]
#[openapi(
    info(title = "planproof", description = "Tickets, plans and runs. All but /public and /health needs the key."),
    components(schemas(Refusal))
)]
struct Described;

pub fn routes() -> Router<Arc<App>> {
    let all = OpenApiRouter::with_openapi(Described::openapi()).routes(routes!(health));
    let (routes, mut document) = all
        .merge(tickets::routes())
        .merge(plans::routes())
        .merge(runs::routes())
        .routes(routes!(events::follow))
        .split_for_parts();
    add_what_all_share(&mut document);
    let described = Arc::new(document.clone());
    let routes = routes.route_layer(axum::middleware::from_fn_with_state(described, refuse_unknown_parameters));
    routes.route("/openapi.json", get(async move || Json(document)))
}

/// A filter with a misspelt name would otherwise give all tickets, as if they matched.
async fn refuse_unknown_parameters(
    State(document): State<Arc<Document>>,
    route: MatchedPath,
    Query(given): Query<Vec<(String, String)>>,
    request: Request,
    next: Next,
) -> Reply<Response> {
    let reading = document
        .paths
        .paths
        .get(route.as_str())
        .and_then(|item| item.get.as_ref())
        .filter(|_| request.method().is_safe());
    let parameters = serde_json::to_value(reading.map(|operation| &operation.parameters)).unwrap_or_default();
    let is_known =
        |name: &str| parameters.as_array().into_iter().flatten().any(|one| one["in"] == "query" && one["name"] == name);
    match given.iter().find(|(name, _)| !is_known(name)) {
        Some((name, _)) => Err(Refusal::invalid(format!("this route has no parameter `{}`", one_line(name, 60)))),
        None => Ok(next.run(request).await),
    }
}

fn add_what_all_share(document: &mut Document) {
    document
        .components
        .get_or_insert_default()
        .add_security_scheme("key", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    for (path, item) in &mut document.paths.paths {
        for operation in [&mut item.get, &mut item.post, &mut item.patch].into_iter().flatten() {
            if path.starts_with("/v1/") {
                operation.security = Some(vec![SecurityRequirement::new("key", [""; 0])]);
            }
            for (status, meaning) in REFUSALS {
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
#[utoipa::path(get, path = "/health", responses((status = 200, description = "It is", body = Health)))]
async fn health() -> Json<Health> {
    Json(Health { status: "ok" })
}

#[derive(Clone, Copy, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// By default 100. No more than 10,000 are given.
    #[param(nullable = false, format = Int64, maximum = 4_294_967_295_u32)]
    limit: Option<u32>,
    #[param(nullable = false, format = Int64, maximum = 4_294_967_295_u32)]
    offset: Option<u32>,
}

impl Paging {
    pub fn limit(self) -> usize {
        self.limit.unwrap_or(100).min(PAGE_LIMIT) as usize
    }

    pub fn offset(self) -> usize {
        self.offset.unwrap_or(0) as usize
    }
}
