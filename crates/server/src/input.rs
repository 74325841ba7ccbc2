//! Request extractors. Unlike axum's own, they report every failure in the API's error format.

use std::convert::Infallible;

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use futures_util::StreamExt;
use planproof_model::text::one_line;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::error::{ApiError, ApiResult};
use crate::listen::READ_TIMEOUT;

const BODY_LIMIT: usize = 1 << 20;

/// A request body that is a JSON object.
pub struct Body<T>(pub T);
/// The body of a route that takes no fields: either empty or an empty object.
pub struct NoBody;

pub struct Path<T>(pub T);
pub struct Query<T>(pub T);
/// The name in `X-Agent-ID`.
pub struct Caller(pub Option<String>);

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> ApiResult<Self> {
        serde_path_to_error::deserialize(Value::Object(parse_object(&read_body(request).await?)?))
            .map(Self)
            .map_err(|error| ApiError::invalid(one_line(&error.to_string(), 400)))
    }
}

impl<S: Sync> FromRequest<S> for NoBody {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> ApiResult<Self> {
        let bytes = read_body(request).await?;
        if bytes.is_empty() || parse_object(&bytes)?.is_empty() {
            Ok(Self)
        } else {
            Err(ApiError::invalid("this route takes no fields"))
        }
    }
}

async fn read_body(request: Request) -> ApiResult<Vec<u8>> {
    let mut chunks = request.into_body().into_data_stream();
    let mut bytes = Vec::new();
    // Read an oversized body to its end, or the client might never read the response.
    let read = tokio::time::timeout(READ_TIMEOUT, async {
        while let Some(Ok(chunk)) = chunks.next().await {
            bytes.extend_from_slice(&chunk[..chunk.len().min(BODY_LIMIT + 1 - bytes.len())]);
        }
    });
    let timed_out = read.await.is_err();
    if bytes.len() > BODY_LIMIT {
        return Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "the body is larger than 1 MiB", "shorten it"));
    }
    if timed_out {
        return Err(ApiError::new(StatusCode::REQUEST_TIMEOUT, "the body did not arrive in time", "send it again"));
    }
    Ok(bytes)
}

fn parse_object(bytes: &[u8]) -> ApiResult<Map<String, Value>> {
    let body = planproof_model::encoding::decode(bytes);
    if body.has_errors {
        return Err(ApiError::new(StatusCode::BAD_REQUEST, "the body is not valid UTF-8", "send it as UTF-8"));
    }
    serde_json::from_str(&body.text).map_err(|error| {
        ApiError::new(StatusCode::BAD_REQUEST, one_line(&format!("the body is not a JSON object: {error}"), 300), "")
    })
}

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Path<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> ApiResult<Self> {
        let read = axum::extract::Path::from_request_parts(parts, state).await;
        read.map(|path| Self(path.0)).map_err(|error| ApiError::new(StatusCode::NOT_FOUND, error.body_text(), ""))
    }
}

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> ApiResult<Self> {
        let read = axum::extract::Query::try_from_uri(&parts.uri);
        read.map(|query| Self(query.0)).map_err(|error| ApiError::invalid(one_line(&error.body_text(), 300)))
    }
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        let name = parts.headers.get("x-agent-id").map(|name| one_line(&String::from_utf8_lossy(name.as_bytes()), 200));
        Ok(Self(name.filter(|name| !name.is_empty())))
    }
}
