//! The answer to a request that cannot be met.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use planproof_project::{Code, Error, ErrorKind};
use serde::Serialize;
use utoipa::ToSchema;

pub type Reply<T> = Result<T, Refusal>;

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Refusal {
    /// The HTTP status.
    pub status: u16,
    pub message: String,
    /// The way on. May be empty.
    pub hint: String,
}

impl Refusal {
    pub fn new(status: StatusCode, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { status: status.as_u16(), message: message.into(), hint: hint.into() }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, message, "/openapi.json has the form of each request")
    }

    pub fn code(&self) -> StatusCode {
        StatusCode::from_u16(self.status).unwrap_or(StatusCode::BAD_REQUEST)
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let status = match (error.kind, error.code) {
            (_, Code::NoItem | Code::NoRun | Code::UnknownPlan | Code::UnknownSlice) => StatusCode::NOT_FOUND,
            (_, Code::Usage) => StatusCode::UNPROCESSABLE_ENTITY,
            // No other request would do better, until someone fixes the file or the machine.
            (ErrorKind::Environment | ErrorKind::Interrupted, _) | (_, Code::Backlog | Code::Config) => {
                StatusCode::SERVICE_UNAVAILABLE
            }
            _ => StatusCode::CONFLICT,
        };
        Self::new(status, error.message, error.hint)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response = (self.code(), Extension(self.clone()), Json(self)).into_response();
        if response.status() == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

pub async fn no_route() -> Refusal {
    Refusal::new(StatusCode::NOT_FOUND, "there is no such route", "/openapi.json lists them")
}

pub async fn no_method() -> Refusal {
    Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "this route does not take that method", "/openapi.json lists them")
}
