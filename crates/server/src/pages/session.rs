//! Browser sign-in, with the key or the one-time link.

use axum::Json;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use serde::Deserialize;
use serde_json::json;

use super::Visitor;
use crate::app::{App, SharedApp};
use crate::error::{ApiError, ApiResult};
use crate::guard::Access;
use crate::input::{Body, Path};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SignInRequest {
    key: String,
}

pub fn ask_to_sign_in(app: &App) -> Response {
    (StatusCode::UNAUTHORIZED, app.templates.page(app, Access::Public, "sign-in.html", json!({}))).into_response()
}

pub async fn form(State(app): SharedApp, visitor: Visitor) -> Response {
    app.templates.page(&app, visitor.0, "sign-in.html", json!({}))
}

pub async fn with_key(State(app): SharedApp, Body(request): Body<SignInRequest>) -> ApiResult<Response> {
    let cookie = app
        .guard
        .sign_in(&request.key)
        .ok_or_else(|| ApiError::new(StatusCode::UNAUTHORIZED, "that is not the key", ""))?;
    Ok(([(header::SET_COOKIE, cookie)], Json(json!({}))).into_response())
}

pub async fn with_invitation(State(app): SharedApp, visitor: Visitor, Path(invitation): Path<String>) -> Response {
    match app.guard.accept_invitation(&invitation) {
        Some(cookie) => ([(header::SET_COOKIE, cookie)], Redirect::to("/")).into_response(),
        None if visitor.0 == Access::Full => Redirect::to("/").into_response(),
        None => ask_to_sign_in(&app),
    }
}
