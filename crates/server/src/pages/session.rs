//! Signing a browser in.

use axum::Json;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use serde::Deserialize;
use serde_json::json;

use super::Visitor;
use crate::app::{App, Shared};
use crate::guard::Access;
use crate::input::{Body, Path};
use crate::refusal::{Refusal, Reply};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Given {
    key: String,
}

pub fn ask_to_sign_in(app: &App) -> Response {
    (StatusCode::UNAUTHORIZED, app.templates.page(app, Access::Public, "sign-in.html", json!({}))).into_response()
}

pub async fn form(State(app): Shared, visitor: Visitor) -> Response {
    app.templates.page(&app, visitor.0, "sign-in.html", json!({}))
}

pub async fn with_key(State(app): Shared, Body(given): Body<Given>) -> Reply<Response> {
    let cookie = app
        .guard
        .sign_in(&given.key)
        .ok_or_else(|| Refusal::new(StatusCode::UNAUTHORIZED, "that is not the key", ""))?;
    Ok(([(header::SET_COOKIE, cookie)], Json(json!({}))).into_response())
}

pub async fn with_invitation(State(app): Shared, visitor: Visitor, Path(invitation): Path<String>) -> Response {
    match app.guard.accept(&invitation) {
        Some(cookie) => ([(header::SET_COOKIE, cookie)], Redirect::to("/")).into_response(),
        None if visitor.0 == Access::Full => Redirect::to("/").into_response(),
        None => ask_to_sign_in(&app),
    }
}
