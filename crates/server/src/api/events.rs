//! Streams a run's events as server-sent events. Each client polls the journal at its own pace, so nothing is queued
//! for a slow client, and a run is unaware of its clients.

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

use crate::app::{App, SharedApp};
use crate::error::ApiResult;
use crate::input::Path;

const POLL_INTERVAL: Duration = Duration::from_millis(250);
const BATCH_SIZE: u32 = 20;

struct Reader {
    app: Arc<App>,
    run: Arc<Run>,
    /// The number of journal entries that the client has received.
    sent_entries: u32,
    /// The last `activity` event that was sent, so that it is only sent again when it changes.
    activity: String,
}

/// Follow a run
///
/// An `entry` event is one event of `log --json`. Its id counts from 1, and `Last-Event-ID` resumes after that id. An
/// `activity` event has `driven`, which is true while a process drives the run, and `doing`, the current activity of
/// each open action.
#[utoipa::path(
    get,
    path = "/v1/runs/{run}/events",
    params(("run" = String, Path)),
    responses((status = 200, description = "Endless server-sent event stream", content_type = "text/event-stream"))
)]
pub async fn follow(
    State(app): SharedApp,
    headers: HeaderMap,
    Path(id): Path<String>,
) -> ApiResult<Sse<impl Stream<Item = Result<Event, Infallible>>>> {
    let run = Arc::new(app.blocking(move |app| History::with_id(&app.project, &id)).await?.run);
    let sent_entries = headers.get("last-event-id").and_then(|id| id.to_str().ok()?.parse().ok()).unwrap_or(0);
    let batches = stream::unfold(Reader { app, run, sent_entries, activity: String::new() }, async |mut reader| {
        Some((reader.next_batch().await?, reader))
    });
    Ok(Sse::new(batches.flat_map(stream::iter).map(Ok)).keep_alive(KeepAlive::new().interval(Duration::from_secs(5))))
}

impl Reader {
    /// Waits for the next batch of events. Returns `None` if the journal cannot be read, which ends the stream; the
    /// client then reconnects.
    async fn next_batch(&mut self) -> Option<Vec<Event>> {
        loop {
            let (run, sent_entries) = (Arc::clone(&self.run), self.sent_entries);
            let read = move |app: &App| {
                Ok((
                    History::entries_after(app.current(), &run, sent_entries, BATCH_SIZE)?,
                    activity::of(&app.project, &run),
                ))
            };
            let (entries, doing) = self.app.blocking(read).await.ok()?;
            let mut events = Vec::new();
            for entry in entries {
                self.sent_entries += 1;
                events.push(
                    Event::default()
                        .event("entry")
                        .id(self.sent_entries.to_string())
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
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }
}
