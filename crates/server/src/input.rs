//! Reading a request. Whatever is wrong with it becomes a refusal in the API's own form.

use std::convert::Infallible;

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use futures_util::StreamExt;
use planproof_model::text::one_line;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::listen::PATIENCE;
use crate::refusal::{Refusal, Reply};

const BODY_LIMIT: usize = 1 << 20;

/// A JSON object.
pub struct Body<T>(pub T);
/// For a route that takes no fields: no body, or an empty object.
pub struct NoBody;

pub struct Path<T>(pub T);
pub struct Query<T>(pub T);
/// The name in `X-Agent-ID`.
pub struct Caller(pub Option<String>);

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, _: &S) -> Reply<Self> {
        serde_path_to_error::deserialize(Value::Object(object(&read(request).await?)?))
            .map(Self)
            .map_err(|error| Refusal::invalid(one_line(&error.to_string(), 400)))
    }
}

impl<S: Sync> FromRequest<S> for NoBody {
    type Rejection = Refusal;

    async fn from_request(request: Request, _: &S) -> Reply<Self> {
        let bytes = read(request).await?;
        if bytes.is_empty() || object(&bytes)?.is_empty() {
            Ok(Self)
        } else {
            Err(Refusal::invalid("this route takes no fields"))
        }
    }
}

async fn read(request: Request) -> Reply<Vec<u8>> {
    let (mut chunks, mut bytes) = (request.into_body().into_data_stream(), Vec::new());
    // One that is too long is still read, or its sender might never get to read the answer.
    let read = tokio::time::timeout(PATIENCE, async {
        while let Some(Ok(chunk)) = chunks.next().await {
            bytes.extend_from_slice(&chunk[..chunk.len().min(BODY_LIMIT + 1 - bytes.len())]);
        }
    });
    let is_late = read.await.is_err();
    if bytes.len() > BODY_LIMIT {
        return Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "the body is larger than 1 MiB", "shorten it"));
    }
    if is_late {
        return Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, "the body did not arrive in time", "send it again"));
    }
    Ok(bytes)
}

fn object(bytes: &[u8]) -> Reply<Map<String, Value>> {
    let body = planproof_model::encoding::decode(bytes);
    if body.has_errors {
        return Err(Refusal::new(StatusCode::BAD_REQUEST, "the body is not valid UTF-8", "send it as UTF-8"));
    }
    serde_json::from_str(&body.text).map_err(|error| {
        Refusal::new(StatusCode::BAD_REQUEST, one_line(&format!("the body is no JSON object: {error}"), 300), "")
    })
}

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Path<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Reply<Self> {
        let read = axum::extract::Path::from_request_parts(parts, state).await;
        read.map(|path| Self(path.0)).map_err(|error| Refusal::new(StatusCode::NOT_FOUND, error.body_text(), ""))
    }
}

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Reply<Self> {
        let read = axum::extract::Query::try_from_uri(&parts.uri);
        read.map(|query| Self(query.0)).map_err(|error| Refusal::invalid(one_line(&error.body_text(), 300)))
    }
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        let name = parts.headers.get("x-agent-id").map(|name| one_line(&String::from_utf8_lossy(name.as_bytes()), 200));
        Ok(Self(name.filter(|name| !name.is_empty())))
    }
}
