//! The API's error response, and the mapping from planproof's errors to HTTP status codes.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use planproof_project::{Code, Error, ErrorKind};
use serde::Serialize;
use utoipa::ToSchema;

pub type ApiResult<T> = Result<T, ApiError>;

#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = Refusal)]
pub struct ApiError {
    /// The HTTP status.
    pub status: u16,
    pub message: String,
    /// How to resolve the error. May be empty.
    pub hint: String,
}

impl ApiError {
    pub fn new(status: StatusCode, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { status: status.as_u16(), message: message.into(), hint: hint.into() }
    }

    /// Creates a 422 error, for a request with an invalid value.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, message, "/openapi.json describes each request")
    }

    pub fn code(&self) -> StatusCode {
        StatusCode::from_u16(self.status).unwrap_or(StatusCode::BAD_REQUEST)
    }
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        let status = match (error.kind, error.code) {
            (_, Code::NoItem | Code::NoRun | Code::UnknownPlan | Code::UnknownSlice) => StatusCode::NOT_FOUND,
            (_, Code::Usage) => StatusCode::UNPROCESSABLE_ENTITY,
            // No request can succeed until someone fixes the file or the machine.
            (ErrorKind::Environment | ErrorKind::Interrupted, _) | (_, Code::Backlog | Code::Config) => {
                StatusCode::SERVICE_UNAVAILABLE
            }
            _ => StatusCode::CONFLICT,
        };
        Self::new(status, error.message, error.hint)
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let mut response = (self.code(), Extension(self.clone()), Json(self)).into_response();
        if response.status() == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

pub async fn route_not_found() -> ApiError {
    ApiError::new(StatusCode::NOT_FOUND, "there is no such route", "/openapi.json lists them")
}

pub async fn method_not_allowed() -> ApiError {
    ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "this route does not take that method", "/openapi.json lists them")
}
