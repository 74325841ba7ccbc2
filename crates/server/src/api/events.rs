//! A run's events as they happen. Each reader pulls them from the journal at its own pace, so none is ever queued for
//! it, and no run knows that it is there.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::{Stream, StreamExt, stream};
use planproof_model::run::Run;
use planproof_project::History;
use planproof_run::views::activity;
use planproof_secrets::redact_json;
use serde_json::json;

use crate::app::{App, Shared};
use crate::input::Path;
use crate::refusal::Reply;

const POLL: Duration = Duration::from_millis(250);
const AT_ONCE: u32 = 20;

struct Reader {
    app: Arc<App>,
    run: Arc<Run>,
    /// How many entries it has had.
    known: u32,
    activity: String,
}

/// Follow a run
///
/// An `entry` event is one of `log --json`, and its id counts from 1; `Last-Event-ID` goes on from there. An `activity`
/// event has `driven`, and in `doing` what each open action is at.
#[utoipa::path(
    get,
    path = "/v1/runs/{run}/events",
    params(("run" = String, Path)),
    responses((status = 200, description = "Server-sent events, without end", content_type = "text/event-stream"))
)]
pub async fn follow(
    State(app): Shared,
    headers: HeaderMap,
    Path(id): Path<String>,
) -> Reply<Sse<impl Stream<Item = Result<Event, Infallible>>>> {
    let run = Arc::new(app.blocking(move |app| History::with_id(&app.project, &id)).await?.run);
    let known = headers.get("last-event-id").and_then(|id| id.to_str().ok()?.parse().ok()).unwrap_or(0);
    let batches = stream::unfold(Reader { app, run, known, activity: String::new() }, async |mut reader| {
        Some((reader.news().await?, reader))
    });
    Ok(Sse::new(batches.flat_map(stream::iter).map(Ok)).keep_alive(KeepAlive::new().interval(Duration::from_secs(5))))
}

impl Reader {
    /// Nothing, if the journal cannot be read. The client then connects again.
    async fn news(&mut self) -> Option<Vec<Event>> {
        loop {
            let (run, known) = (Arc::clone(&self.run), self.known);
            let read = move |app: &App| {
                Ok((History::entries_after(app.current(), &run, known, AT_ONCE)?, activity::of(&app.project, &run)))
            };
            let (entries, doing) = self.app.blocking(read).await.ok()?;
            let mut events = Vec::new();
            for entry in entries {
                self.known += 1;
                events.push(
                    Event::default()
                        .event("entry")
                        .id(self.known.to_string())
                        .data(redact_json(&serde_json::to_string(&entry).ok()?)),
                );
            }
            let activity = json!({"driven": doing.is_some(), "doing": doing.unwrap_or_default()}).to_string();
            if activity != self.activity {
                events.push(Event::default().event("activity").data(redact_json(&activity)));
                self.activity = activity;
            }
            if !events.is_empty() {
                return Some(events);
            }
            tokio::time::sleep(POLL).await;
        }
    }
}
