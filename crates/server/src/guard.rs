//! Who may read and who may write, and what a browser may do with an answer.

use std::net::IpAddr;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use planproof_project::variables::KEY_VARIABLE;
use planproof_project::{Code, Error, Result};
use subtle::ConstantTimeEq;

use crate::app::Shared;
use crate::pages;
use crate::refusal::{Refusal, Reply};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
/// What needs no key. The assets are the same in every installation, and the sign-in page needs them.
const OPEN: [&str; 3] = ["/health", "/openapi.json", "/sign-in"];
const OPEN_FOLDERS: [&str; 3] = ["/public/", "/assets/", "/sign-in/"];

pub struct Guard {
    key: Option<String>,
    /// Other machines can reach it.
    is_exposed: bool,
    hosts: Vec<String>,
    /// `NAME=TOKEN`. The name has the port in it, since a browser does not keep ports' cookies apart.
    cookie: String,
    pub invitation: String,
    is_invitation_used: AtomicBool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Public,
    /// With the key or a session.
    Full,
}

impl Guard {
    pub fn new(key: Option<String>, is_exposed: bool, hosts: Vec<String>, port: u16) -> Result<Self> {
        let cookie = format!("planproof-{port}={}", token()?);
        Ok(Self { key, is_exposed, hosts, cookie, invitation: token()?, is_invitation_used: false.into() })
    }

    pub fn has_key(&self) -> bool {
        self.key.is_some()
    }

    /// The cookie to set for whoever has the key.
    pub fn sign_in(&self, key: &str) -> Option<String> {
        self.is_key(key).then(|| self.session())
    }

    /// The cookie to set for the first who has the invitation.
    pub fn accept(&self, invitation: &str) -> Option<String> {
        (same(invitation, &self.invitation) && !self.is_invitation_used.swap(true, Ordering::SeqCst))
            .then(|| self.session())
    }

    fn session(&self) -> String {
        format!("{}; Path=/; HttpOnly; SameSite=Strict; Max-Age=2592000", self.cookie)
    }

    fn is_key(&self, given: &str) -> bool {
        self.key.as_ref().is_some_and(|key| same(given, key))
    }

    /// Any other name may be one that a hostile page has pointed at this address.
    fn is_own(&self, host: &str) -> bool {
        let Ok(authority) = host.parse::<Authority>() else { return false };
        let name = authority.host();
        match name.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) => self.is_exposed || address.is_loopback(),
            Err(_) => {
                self.hosts.iter().map(String::as_str).chain(["localhost"]).any(|own| own.eq_ignore_ascii_case(name))
            }
        }
    }

    fn access(&self, headers: &HeaderMap, is_write: bool) -> Reply<Access> {
        let text = |name: HeaderName| headers.get(name).map(|value| value.to_str().unwrap_or_default());
        let (host, origin) = (text(header::HOST).unwrap_or_default(), text(header::ORIGIN));
        if !self.is_own(host) {
            return Err(Refusal::new(
                StatusCode::FORBIDDEN,
                "the Host header does not name this server",
                "give that name to `planproof serve --host`",
            ));
        }
        if origin.is_some_and(|origin| origin.split_once("://").is_none_or(|(_, from)| from != host)) {
            return Err(Refusal::new(StatusCode::FORBIDDEN, "the request comes from another site's page", ""));
        }
        let bearer = text(header::AUTHORIZATION).and_then(|value| value.split_once(' '));
        let has_key =
            bearer.is_some_and(|(scheme, key)| scheme.eq_ignore_ascii_case("bearer") && self.is_key(key.trim()));
        let has_session =
            text(header::COOKIE).is_some_and(|all| all.split(';').any(|one| same(one.trim(), &self.cookie)));
        // Loopback is no proof of who asks: other users and sandboxed agents can connect there too.
        Ok(if has_key || (has_session && (origin.is_some() || !is_write)) { Access::Full } else { Access::Public })
    }

    pub fn refusal(&self) -> Refusal {
        let (message, hint) = if self.has_key() {
            ("this needs the server's key", format!("send `Authorization: Bearer ${KEY_VARIABLE}`"))
        } else {
            (
                "this server has no key, so only its own browser may use it",
                format!("open the link that it printed, or start it with {KEY_VARIABLE} set"),
            )
        };
        Refusal::new(StatusCode::UNAUTHORIZED, message, hint)
    }
}

/// Stands before every route, so that a new one is closed unless it is listed as open.
pub async fn check(State(app): Shared, mut request: Request, next: Next) -> Response {
    let (path, is_write) = (request.uri().path(), !request.method().is_safe());
    let is_open = OPEN.contains(&path) || OPEN_FOLDERS.iter().any(|folder| path.starts_with(folder));
    let mut response = match app.guard.access(request.headers(), is_write) {
        Ok(access) if is_open || access == Access::Full => {
            request.extensions_mut().insert(access);
            next.run(request).await
        }
        Ok(_) if is_write || path.starts_with("/v1/") => app.guard.refusal().into_response(),
        Ok(_) => pages::ask_to_sign_in(&app),
        Err(refusal) => refusal.into_response(),
    };
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

fn same(given: &str, secret: &str) -> bool {
    given.as_bytes().ct_eq(secret.as_bytes()).into()
}

fn token() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| Error::environment(Code::Random, error.to_string()))?;
    Ok(hex::encode(bytes))
}
