//! Authentication, the Host and Origin checks, and the security headers on every response.

use std::net::IpAddr;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use planproof_project::variables::KEY_VARIABLE;
use planproof_project::{Code, Error, Result, digest};
use subtle::ConstantTimeEq;

use crate::app::SharedApp;
use crate::error::{ApiError, ApiResult};
use crate::pages;

const CSP: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
/// The paths that need no key. The assets are the same in every installation, and the sign-in page needs them.
const PUBLIC_PATHS: [&str; 3] = ["/health", "/openapi.json", "/sign-in"];
const PUBLIC_PREFIXES: [&str; 3] = ["/public/", "/assets/", "/sign-in/"];

/// Holds the server's credentials, and decides what each request may access.
pub struct Guard {
    key: Option<String>,
    /// Whether other machines can reach the server.
    is_exposed: bool,
    hosts: Vec<String>,
    /// The session cookie, as `NAME=TOKEN`. The name includes the port, because browsers share cookies between ports.
    cookie: String,
    /// The token in the one-time sign-in link.
    pub invitation: String,
    is_invitation_used: AtomicBool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Public,
    /// The request has the key or a session cookie.
    Full,
}

impl Guard {
    /// `journal` is the journal's random id. A session comes from it and the key, so it outlives the process, and
    /// ends when the key changes.
    pub fn new(key: Option<String>, is_exposed: bool, hosts: Vec<String>, port: u16, journal: &str) -> Result<Self> {
        let token = match &key {
            Some(key) => digest(["session", key, journal].map(str::as_bytes)),
            None => random_token()?,
        };
        let cookie = format!("planproof-{port}={token}");
        Ok(Self { key, is_exposed, hosts, cookie, invitation: random_token()?, is_invitation_used: false.into() })
    }

    pub fn has_key(&self) -> bool {
        self.key.is_some()
    }

    /// Returns the `Set-Cookie` value of a session if `key` is correct.
    pub(crate) fn sign_in(&self, key: &str) -> Option<String> {
        if self.is_key(key) { Some(self.session_cookie()) } else { None }
    }

    /// Returns the `Set-Cookie` value of a session if `invitation` is correct and has not been used before.
    pub(crate) fn accept_invitation(&self, invitation: &str) -> Option<String> {
        let is_first_use =
            constant_time_eq(invitation, &self.invitation) && !self.is_invitation_used.swap(true, Ordering::SeqCst);
        if is_first_use { Some(self.session_cookie()) } else { None }
    }

    fn session_cookie(&self) -> String {
        format!("{}; Path=/; HttpOnly; SameSite=Strict; Max-Age=2592000", self.cookie)
    }

    fn is_key(&self, given: &str) -> bool {
        self.key.as_ref().is_some_and(|key| constant_time_eq(given, key))
    }

    /// Returns whether a Host header names this server. Any other name could be a DNS rebinding attack.
    fn is_own_host(&self, host: &str) -> bool {
        let Ok(authority) = host.parse::<Authority>() else { return false };
        let name = authority.host();
        match name.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) => self.is_exposed || address.is_loopback(),
            Err(_) => self
                .hosts
                .iter()
                .map(String::as_str)
                .chain(["localhost"])
                .any(|allowed| allowed.eq_ignore_ascii_case(name)),
        }
    }

    /// Returns the request's access level, or an error if its Host or Origin is foreign. A write that relies on the
    /// session cookie must have an Origin header.
    fn access(&self, headers: &HeaderMap, is_write: bool) -> ApiResult<Access> {
        let text = |name: HeaderName| headers.get(name).map(|value| value.to_str().unwrap_or_default());
        let host = text(header::HOST).unwrap_or_default();
        let origin = text(header::ORIGIN);
        if !self.is_own_host(host) {
            return Err(ApiError::new(
                StatusCode::FORBIDDEN,
                "the Host header does not name this server",
                "give that name to `planproof serve --host`",
            ));
        }
        if origin.is_some_and(|origin| origin.split_once("://").is_none_or(|(_, from)| from != host)) {
            return Err(ApiError::new(StatusCode::FORBIDDEN, "the request comes from another site's page", ""));
        }
        let bearer = text(header::AUTHORIZATION).and_then(|value| value.split_once(' '));
        let has_key =
            bearer.is_some_and(|(scheme, key)| scheme.eq_ignore_ascii_case("bearer") && self.is_key(key.trim()));
        let has_session = text(header::COOKIE)
            .is_some_and(|cookies| cookies.split(';').any(|cookie| constant_time_eq(cookie.trim(), &self.cookie)));
        // Loopback does not identify the caller: other users and sandboxed agents can connect to it too.
        Ok(if has_key || (has_session && (origin.is_some() || !is_write)) { Access::Full } else { Access::Public })
    }

    /// Returns the 401 error for a request that lacks credentials.
    pub(crate) fn unauthorized_error(&self) -> ApiError {
        let (message, hint) = if self.has_key() {
            ("this needs the server's key", format!("send `Authorization: Bearer ${KEY_VARIABLE}`"))
        } else {
            (
                "this server has no key, so only its own browser may use it",
                format!("open the link that it printed, or start it with {KEY_VARIABLE} set"),
            )
        };
        ApiError::new(StatusCode::UNAUTHORIZED, message, hint)
    }
}

/// The middleware in front of every route. A new route requires authentication unless it is listed as public.
pub async fn check(State(app): SharedApp, mut request: Request, next: Next) -> Response {
    let path = request.uri().path();
    let is_write = !request.method().is_safe();
    let is_public = PUBLIC_PATHS.contains(&path) || PUBLIC_PREFIXES.iter().any(|prefix| path.starts_with(prefix));
    let mut response = match app.guard.access(request.headers(), is_write) {
        Ok(access) if is_public || access == Access::Full => {
            request.extensions_mut().insert(access);
            next.run(request).await
        }
        Ok(_) if is_write || path.starts_with("/v1/") => app.guard.unauthorized_error().into_response(),
        Ok(_) => pages::ask_to_sign_in(&app),
        Err(error) => error.into_response(),
    };
    let headers = [
        (header::CONTENT_SECURITY_POLICY, CSP),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

fn constant_time_eq(given: &str, secret: &str) -> bool {
    given.as_bytes().ct_eq(secret.as_bytes()).into()
}

fn random_token() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| Error::environment(Code::Random, error.to_string()))?;
    Ok(hex::encode(bytes))
}
