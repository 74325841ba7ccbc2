//! Watches a session that a fleet is running. The client can exit at any time without affecting the run.

use std::time::{Duration, Instant};

use planproof_model::run::{Input, Run};
use planproof_project::{Code, Error, ErrorKind, History, Invocation, Result};
use planproof_run::drivers::local::pause_for;
use planproof_run::lock::HeldRun;
use planproof_run::marker::Marker;
use planproof_run::views::activity::{self, Activity};
use planproof_run::views::report::Session;

use super::{Fleet, POLL_INTERVAL};
use crate::journal::RemoteJournal;
use crate::{StartedAction, Temporal, WorkflowStatus};

/// How long the client keeps retrying when Temporal or `origin` is unreachable.
const OUTAGE_TIMEOUT: Duration = Duration::from_mins(1);
/// How long the client waits while the queue has no worker.
const NO_WORKER_TIMEOUT: Duration = Duration::from_secs(30);
const WORKER_CHECK_INTERVAL: Duration = Duration::from_secs(5);
/// A journal commit is published soon after the workflow accepts it. So fetches are frequent right after the workflow
/// changes, and back off to this interval.
const MAX_FETCH_INTERVAL: Duration = Duration::from_secs(15);

struct Watcher<'a> {
    fleet: &'a Fleet<'a>,
    temporal: &'a dyn Temporal,
    marker: Marker,
    /// The state of the run after the entries that have been reported.
    run: Option<Run>,
    /// How many journal entries need no further report to the observer.
    reported_entries: usize,
    /// The workflow's last status, or `None` if it is not running this run.
    status: Option<WorkflowStatus>,
    status_changed_at: Instant,
    fetched_at: Instant,
    workers_checked_at: Instant,
    no_workers_since: Option<Instant>,
}

impl Fleet<'_> {
    /// Reports journal entries to the observer until the session ends. Skips the first `known_entries`.
    pub(super) fn watch(&self, temporal: &dyn Temporal, marker: Marker, known_entries: usize) -> Result<Session> {
        let project = self.local.project;
        let now = Instant::now();
        let mut watcher = Watcher {
            fleet: self,
            temporal,
            marker,
            run: None,
            reported_entries: known_entries,
            status: None,
            status_changed_at: now,
            fetched_at: now,
            workers_checked_at: now,
            no_workers_since: None,
        };
        let mut last_success = now;
        let fault = loop {
            match watcher.poll() {
                Ok(true) => last_success = Instant::now(),
                Ok(false) => break watcher.finish()?,
                Err(error) if error.kind == ErrorKind::Waiting || last_success.elapsed() > OUTAGE_TIMEOUT => {
                    break Some(error);
                }
                Err(error) => self.local.observer.activity(&error.message),
            }
            if self.local.cancel.is_requested() {
                self.local.observer.warn("the run continues without this client; `planproof stop` ends it");
                break Some(Error::interrupted());
            }
            std::thread::sleep(POLL_INTERVAL);
        };
        match History::with_id(project, &watcher.marker.run) {
            Ok(History { run, .. }) => Ok(Session { run, error: fault }),
            Err(error) => Err(fault.unwrap_or(error)),
        }
    }
}

impl Watcher<'_> {
    /// Checks for progress once. Returns `false` when the session has ended and all its entries have been copied.
    fn poll(&mut self) -> Result<bool> {
        let local = self.fleet.local;
        let status = self
            .temporal
            .describe(&self.fleet.place.workflow_id(&self.marker.plan))?
            .filter(|status| status.is_running && status.run == self.marker.run);
        if status != self.status {
            self.status = status;
            self.status_changed_at = Instant::now();
        }
        let is_running = self.status.is_some();
        let fetch_interval = (self.status_changed_at.elapsed() / 2).clamp(POLL_INTERVAL * 2, MAX_FETCH_INTERVAL);
        if !is_running || self.fetched_at.elapsed() > fetch_interval {
            crate::mirror::pull(local.project, local.observer, &mut self.marker)?;
            self.fetched_at = Instant::now();
            self.report_progress()?;
        }
        if is_running && self.workers_checked_at.max(self.status_changed_at).elapsed() > WORKER_CHECK_INTERVAL {
            self.check_for_workers()?;
        }
        Ok(is_running)
    }

    /// Reports the new journal entries, and which worker is performing each open action.
    fn report_progress(&mut self) -> Result<()> {
        let Invocation { project, observer, .. } = self.fleet.local.0;
        let entries = project.journal.entries(&self.marker.run)?;
        if self.run.is_none() {
            self.run = Run::replay(entries.iter().take(self.reported_entries.max(1)).map(|entry| &entry.event)).ok();
        }
        let Some(run) = &mut self.run else { return Ok(()) };
        for entry in entries.iter().skip(self.reported_entries) {
            run.apply(&entry.event);
            observer.event(run, &entry.event);
        }
        self.reported_entries = entries.len();
        let mut current = Activity::new();
        for StartedAction { action, worker } in self.status.iter().flat_map(|status| &status.started_actions) {
            if run.actions().iter().any(|open| open.id == *action) {
                let text = format!("on worker {worker}");
                observer.activity_of(*action, &text);
                current.insert(*action, text);
            }
        }
        if !current.is_empty() {
            activity::publish(project, run, &current);
        }
        Ok(())
    }

    /// Warns when the queue has no worker, and fails if that lasts longer than [`NO_WORKER_TIMEOUT`].
    fn check_for_workers(&mut self) -> Result<()> {
        self.workers_checked_at = Instant::now();
        if self.temporal.has_workers()? {
            self.no_workers_since = None;
            return Ok(());
        }
        let place = &self.fleet.place;
        let hint =
            format!("start one in a clone: planproof worker --temporal {} --task-queue {}", place.address, place.queue);
        let message = format!("no worker is on the queue {}", place.queue);
        match self.no_workers_since {
            Some(since) if since.elapsed() > NO_WORKER_TIMEOUT => {
                return Err(Error::new(ErrorKind::Waiting, Code::NoWorker, message)
                    .hint(format!("the run stays queued; {hint}")));
            }
            Some(_) => {}
            None => {
                self.no_workers_since = Some(self.status_changed_at);
                self.fleet.local.observer.warn(&format!("{message}; {hint}"));
            }
        }
        Ok(())
    }

    /// Returns the error that ended the session, or `None` if the run stopped by itself.
    ///
    /// If no worker recorded the end of the session, this pauses the run in the local journal.
    fn finish(&mut self) -> Result<Option<Error>> {
        let project = self.fleet.local.project;
        if !self.marker.is_driven
            && let Some(head) = &self.marker.page
        {
            let chain = RemoteJournal { repo: &project.repo, run: &self.marker.run }.read(head)?;
            return Ok(chain.into_last().and_then(|last| last.error).map(Error::from));
        }
        // No worker could write the session's last journal commit.
        let message = self.temporal.failure_message(&self.fleet.place.workflow_id(&self.marker.plan));
        let error = message.map_or_else(Error::interrupted, crate::worker::worker_error);
        self.marker.is_driven = false;
        self.marker.save(project)?;
        if let Some(run) = &self.run {
            HeldRun::take(project, run)?.record(project, Input::Paused { pause: pause_for(&error) })?;
        }
        Ok(Some(error))
    }
}
