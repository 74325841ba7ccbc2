//! Ticket access for the command line: on the server at `PIPELINE_API_URL` if that is set, or else in the checkout.

use std::time::Duration;

use planproof_model::backlog::Status;
use planproof_model::text::one_line;
use planproof_project::variables::KEY_VARIABLE;
use planproof_project::{Code, Error, Project, Result, web};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{AGENT_VARIABLE, Changes, ItemView, Listing, nothing_to_do, variable};

const URL_VARIABLE: &str = "PIPELINE_API_URL";
const TIMEOUT: Duration = Duration::from_mins(1);
const REPLY_LIMIT: u64 = 256 << 20;

/// The source of tickets. Both variants support the same operations.
pub enum Tickets {
    Local(Box<Project>),
    Remote(Server),
}

pub struct Server {
    url: String,
}

#[derive(Deserialize)]
struct Page {
    tickets: Vec<ItemView>,
    total: usize,
}

impl Tickets {
    /// Selects the server if one is configured. `open_project` is called only if none is.
    pub fn find(open_project: impl FnOnce() -> Result<Project>) -> Result<Self> {
        Ok(match variable(URL_VARIABLE) {
            Some(url) => Self::Remote(Server { url: url.trim_end_matches('/').to_owned() }),
            None => Self::Local(Box::new(open_project()?)),
        })
    }

    pub fn list(&self, statuses: &[Status]) -> Result<Listing> {
        let server = match self {
            Self::Local(project) => return super::list(project, statuses),
            Self::Remote(server) => server,
        };
        let mut items: Vec<ItemView> = Vec::new();
        loop {
            let Page { tickets, total } =
                server.request("GET", &format!("?limit=10000&offset={}", items.len()), None)?;
            let is_last = tickets.is_empty() || items.len() + tickets.len() >= total;
            items.extend(tickets);
            if is_last {
                items.retain(|item| statuses.is_empty() || statuses.contains(&item.status));
                let warnings =
                    items.iter().filter_map(|item| Some(format!("{}: {}", item.id, item.warning.as_ref()?))).collect();
                return Ok(Listing { backlog: server.url.clone(), items, warnings });
            }
        }
    }

    pub fn next(&self, warn: &dyn Fn(&str)) -> Result<ItemView> {
        match self {
            Self::Local(project) => super::next(project, warn),
            Self::Remote(server) => {
                let best = server.request::<Page>("GET", "?limit=1", None)?.tickets.pop();
                best.iter().filter_map(|item| item.warning.as_deref()).for_each(warn);
                best.filter(|item| item.status <= Status::NeedsScoping).ok_or_else(nothing_to_do)
            }
        }
    }

    pub fn show(&self, id: &str) -> Result<ItemView> {
        match self {
            Self::Local(project) => super::show(project, id),
            Self::Remote(server) => server.request("GET", &route(id)?, None),
        }
    }

    pub fn add(&self, changes: &Changes) -> Result<ItemView> {
        match self {
            Self::Local(project) => super::add(project, changes),
            Self::Remote(server) => server.request("POST", "", Some(changes)),
        }
    }

    pub fn set(&self, id: &str, changes: &Changes) -> Result<ItemView> {
        match self {
            Self::Local(project) => super::set(project, id, changes),
            Self::Remote(server) => server.request("PATCH", &route(id)?, Some(changes)),
        }
    }
}

/// Returns the ticket's URL path, refusing an id that could change the route.
fn route(id: &str) -> Result<String> {
    if pattern!(r"^(?-u)[\w-]+$").is_match(id) { Ok(format!("/{id}")) } else { Err(super::no_item(id)) }
}

impl Server {
    fn request<T: DeserializeOwned>(&self, method: &str, route: &str, changes: Option<&Changes>) -> Result<T> {
        let key = variable(KEY_VARIABLE);
        if key.is_none() {
            return Err(Error::input(Code::NoKey, format!("the server at {} requires an API key", self.url)).hint(
                format!("set {KEY_VARIABLE} to the server's key, or unset {URL_VARIABLE} to use this checkout"),
            ));
        }
        let unreachable = |why: &dyn std::fmt::Display| {
            Error::environment(Code::Server, format!("no ticket server answers at {}: {why}", self.url))
                .hint(format!("start one with `planproof serve`, or fix or unset {URL_VARIABLE}"))
        };
        let headers = [
            ("authorization", key.map(|key| format!("Bearer {key}"))),
            ("x-agent-id", variable(AGENT_VARIABLE).map(|name| name.chars().map(escape_non_ascii).collect())),
        ];
        let request = ureq::http::Request::builder().method(method).uri(format!("{}/v1/tickets{route}", self.url));
        let request = headers
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)))
            .fold(request, |request, (name, value)| request.header(name, value));
        let request = request.header("content-type", "application/json").body(changes.map(body).unwrap_or_default());
        let mut reply = web::client(TIMEOUT)
            .run(request.map_err(|error| unreachable(&error))?)
            .map_err(|error| unreachable(&error))?;
        let bytes =
            reply.body_mut().with_config().limit(REPLY_LIMIT).read_to_vec().map_err(|error| unreachable(&error))?;
        if reply.status().is_success() {
            return serde_json::from_slice(&bytes).map_err(|error| unreachable(&error));
        }
        let refusal: Value = serde_json::from_slice(&bytes).map_err(|_| unreachable(&reply.status()))?;
        let [message, hint] = ["message", "hint"].map(|key| one_line(refusal[key].as_str().unwrap_or_default(), 1000));
        Err(match reply.status().as_u16() {
            401 => Error::input(Code::NoKey, message).hint(format!("set {KEY_VARIABLE} to the server's key")),
            404 => Error::input(Code::NoItem, message).hint(hint),
            409 => Error::input(Code::Transition, message).hint(hint),
            ..500 => Error::input(Code::Usage, message).hint(hint),
            _ => Error::environment(Code::Server, message).hint(hint),
        })
    }
}

/// Escapes a character unless it is printable ASCII, since the HTTP client accepts nothing else in a header.
fn escape_non_ascii(c: char) -> String {
    if c == ' ' || c.is_ascii_graphic() { c.to_string() } else { c.escape_unicode().to_string() }
}

fn body(changes: &Changes) -> String {
    let Changes { title, status, state, reason, rank, pinned, fields } = changes;
    let mut body =
        json!({"title": title, "status": status, "state": state, "reason": reason, "rank": rank, "pinned": pinned});
    for (name, value) in fields {
        body[name.to_lowercase()] = value.as_str().into();
    }
    body.to_string()
}
