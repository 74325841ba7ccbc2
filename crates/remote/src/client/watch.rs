//! Watching a session that the fleet drives. The client may leave at any time.

use std::time::{Duration, Instant};

use planproof_model::run::{Input, Run};
use planproof_project::{Code, Error, ErrorKind, History, Result};
use planproof_run::drivers::local::pause_for;
use planproof_run::lock::HeldRun;
use planproof_run::marker::Marker;
use planproof_run::views::activity::{self, Activity};
use planproof_run::views::report::Session;

use super::{Fleet, POLL};
use crate::{Seen, Temporal};

/// For a server or a remote that has stopped answering.
const PATIENCE: Duration = Duration::from_mins(1);
/// For a queue without a worker.
const LONELY: Duration = Duration::from_secs(30);
const BETWEEN_COUNTS: Duration = Duration::from_secs(5);
/// A worker publishes a page soon after the workflow has taken it, so fetches thin out from there up to this.
const BETWEEN_FETCHES: Duration = Duration::from_secs(15);

struct Watch<'a> {
    fleet: &'a Fleet<'a>,
    temporal: &'a dyn Temporal,
    marker: Marker,
    /// The run as far as it has been told, and how many entries that is.
    run: Option<Run>,
    told: usize,
    seen: Option<Seen>,
    changed: Instant,
    fetched: Instant,
    counted: Instant,
    lonely_since: Option<Instant>,
}

impl Fleet<'_> {
    /// Tells of all but the first `told` entries, until the session ends.
    pub(super) fn watch(&self, temporal: &dyn Temporal, marker: Marker, told: usize) -> Result<Session> {
        let (project, now) = (self.local.project, Instant::now());
        let mut watch = Watch {
            fleet: self,
            temporal,
            marker,
            run: None,
            told,
            seen: None,
            changed: now,
            fetched: now,
            counted: now,
            lonely_since: None,
        };
        let mut answered = now;
        let fault = loop {
            match watch.turn() {
                Ok(true) => answered = Instant::now(),
                Ok(false) => break watch.ending()?,
                Err(error) if error.kind == ErrorKind::Waiting || answered.elapsed() > PATIENCE => break Some(error),
                Err(error) => self.local.observer.activity(&error.message),
            }
            if self.local.cancel.is_requested() {
                self.local.observer.warn("the run goes on without this client; `planproof stop` ends it");
                break Some(Error::interrupted());
            }
            std::thread::sleep(POLL);
        };
        match History::with_id(project, &watch.marker.run) {
            Ok(History { run, .. }) => Ok(Session { run, fault }),
            Err(error) => Err(fault.unwrap_or(error)),
        }
    }
}

impl Watch<'_> {
    /// False once the session has ended, and all of it has been copied.
    fn turn(&mut self) -> Result<bool> {
        let local = self.fleet.local;
        let seen = self
            .temporal
            .look(&self.fleet.place.workflow_id(&self.marker.plan))?
            .filter(|seen| seen.is_running && seen.run == self.marker.run);
        let is_news = seen != self.seen;
        if is_news {
            (self.seen, self.changed) = (seen, Instant::now());
        }
        let pause = (self.changed.elapsed() / 2).clamp(POLL * 2, BETWEEN_FETCHES);
        if self.seen.is_none() || self.fetched.elapsed() > pause {
            crate::mirror::pull(local.project, local.observer, &mut self.marker)?;
            self.fetched = Instant::now();
            self.tell()?;
        }
        if self.seen.is_some() && self.counted.max(self.changed).elapsed() > BETWEEN_COUNTS {
            self.count_workers()?;
        }
        Ok(self.seen.is_some())
    }

    fn tell(&mut self) -> Result<()> {
        let (project, observer) = (self.fleet.local.project, self.fleet.local.observer);
        let entries = project.journal.entries(&self.marker.run)?;
        if self.run.is_none() {
            self.run = Run::replay(entries.iter().take(self.told.max(1)).map(|entry| &entry.event)).ok();
        }
        let Some(run) = &mut self.run else { return Ok(()) };
        for entry in entries.iter().skip(self.told) {
            run.apply(&entry.event);
            observer.event(run, &entry.event);
        }
        self.told = entries.len();
        let mut doing = Activity::new();
        for (action, worker) in self
            .seen
            .iter()
            .flat_map(|seen| &seen.workers)
            .filter(|(id, _)| run.actions().iter().any(|open| open.id == *id))
        {
            let text = format!("on worker {worker}");
            observer.activity_of(*action, &text);
            doing.insert(*action, text);
        }
        if !doing.is_empty() {
            activity::publish(project, run, &doing);
        }
        Ok(())
    }

    fn count_workers(&mut self) -> Result<()> {
        self.counted = Instant::now();
        if self.temporal.has_workers()? {
            self.lonely_since = None;
            return Ok(());
        }
        let place = &self.fleet.place;
        let hint =
            format!("start one in a clone: planproof worker --temporal {} --task-queue {}", place.address, place.queue);
        let message = format!("no worker is on the queue {}", place.queue);
        match self.lonely_since {
            Some(since) if since.elapsed() > LONELY => {
                return Err(Error::new(ErrorKind::Waiting, Code::NoWorker, message)
                    .hint(format!("the run stays queued; {hint}")));
            }
            Some(_) => {}
            None => {
                self.lonely_since = Some(self.changed);
                self.fleet.local.observer.warn(&format!("{message}; {hint}"));
            }
        }
        Ok(())
    }

    /// What stopped the session, if that was not the run's own doing.
    fn ending(&mut self) -> Result<Option<Error>> {
        let project = self.fleet.local.project;
        if let Some(page) = self.marker.page.as_ref().filter(|_| !self.marker.is_driven) {
            return Ok(crate::pages::RemoteJournal { repo: &project.repo, run: &self.marker.run }
                .read(page)?
                .0
                .pop()
                .and_then(|(_, last)| last.fault)
                .map(Error::from));
        }
        // No worker could write the last page.
        let why = self.temporal.last_words(&self.fleet.place.workflow_id(&self.marker.plan));
        let error = why.map_or_else(Error::interrupted, crate::worker::unfit);
        self.marker.is_driven = false;
        self.marker.save(project)?;
        if let Some(run) = &self.run {
            HeldRun::take(project, run)?.record(project, Input::Paused { pause: pause_for(&error) })?;
        }
        Ok(Some(error))
    }
}
