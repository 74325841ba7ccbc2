//! Gives a person's answer to a run, wherever it is driven.
//!
//! On a fleet, the answer is a journal commit on `origin`, and a signal tells the workflow its id. So no text of the
//! answer enters the workflow's history.

use std::time::{Duration, Instant};

use planproof_model::run::{Answer, Event, Input, OpenQuestion, Run};
use planproof_project::{Code, Error, ErrorKind, Invocation, Result};
use planproof_run::answers::question;
use planproof_run::marker::Marker;
use planproof_store::Entry;

use super::journal::{JournalCommit, RemoteJournal};
use super::{connect, mirror};

const POLL_INTERVAL: Duration = Duration::from_millis(400);

/// How long to wait for a worker to take the answer.
const TIMEOUT: Duration = Duration::from_mins(1);

/// Answers `question`. Fails, and changes nothing, if that question is no longer open.
pub fn answer(
    invocation: &Invocation<'_>,
    run: &Run,
    question: &OpenQuestion,
    answer: Answer,
    note: &str,
) -> Result<()> {
    let project = invocation.project;
    planproof_run::answers::mend::close(project, run, &question.slice)?;
    let by = planproof_workspace::preflight::answering_person(project)?;
    let input = run.answer_input(question, answer, note, &by);
    let known_entries = project.journal.entries(&run.metadata.id)?.len();
    let marker = mirror::refresh_marker(project, &run.metadata.plan)
        .filter(|marker| marker.is_driven && marker.run == run.metadata.id);
    if let Some(marker) = marker
        && send_to_fleet(invocation, marker, &input)?
    {
        return question::require_accepted(project, run, &input, known_entries);
    }
    question::give(invocation, run, &input)
}

/// Returns `false` if the fleet's session ended without reading the answer.
fn send_to_fleet(invocation: &Invocation<'_>, mut marker: Marker, input: &Input) -> Result<bool> {
    let project = invocation.project;
    let temporal = connect(&marker.place)?;
    let workflow = marker.place.workflow_id(&marker.plan);
    let run = marker.run.clone();
    let journal = RemoteJournal { repo: &project.repo, run: &run };
    let entries = vec![Entry { at: jiff::Timestamp::now(), event: Event::Input(input.clone()) }];
    let offer = journal.offer(None, &JournalCommit { entries, ..JournalCommit::default() })?.commit;
    let offer_ref = journal.offer_ref(0, &offer);
    temporal.signal_answer(&workflow, &offer)?;
    let started = Instant::now();
    loop {
        let is_running = temporal.describe(&workflow)?.is_some_and(|status| status.is_running && status.run == run);
        // A worker deletes the ref in the push that publishes its decision.
        mirror::pull(project, invocation.observer, &mut marker)?;
        if project.repo.resolve(&offer_ref)?.is_none() {
            return Ok(true);
        }
        if !is_running {
            journal.push(&[format!(":{offer_ref}")])?;
            marker.is_driven = false;
            marker.save(project)?;
            return Ok(false);
        }
        if invocation.cancel.is_requested() {
            return Err(Error::interrupted());
        }
        if started.elapsed() > TIMEOUT {
            return Err(Error::new(
                ErrorKind::Waiting,
                Code::NoWorker,
                "the answer is queued, and no worker has read it yet",
            )
            .hint("start a worker; `planproof review` then shows whether the question is still open"));
        }
        std::thread::sleep(POLL_INTERVAL);
    }
}
