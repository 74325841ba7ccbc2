//! Runs and revisions that the server has started, each on a thread of its own.

use std::collections::HashMap;
use std::sync::mpsc::{self, SyncSender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use planproof_model::run::{Event, Run};
use planproof_project::{Cancel, Code, Error, ErrorKind, Invocation, Observer, Project, Result};
use serde::Serialize;
use utoipa::ToSchema;

/// That of a main thread.
const STACK_SIZE: usize = 8 << 20;

/// By the plan's path.
#[derive(Default)]
pub struct Work(Mutex<HashMap<String, Job>>);

struct Job {
    cancel: Cancel,
    thread: JoinHandle<()>,
    progress: Arc<Mutex<Progress>>,
}

/// Of what this server did last with a plan.
#[derive(Clone, Debug, Default, Serialize, ToSchema)]
pub struct Progress {
    /// `building`, `revising` or `researching`. Null once it has ended.
    pub doing: Option<&'static str>,
    pub activity: String,
    /// The id of the run, once there is one.
    pub run: Option<String>,
    /// Why it has failed.
    pub error: Option<String>,
}

struct Watcher {
    progress: Arc<Mutex<Progress>>,
    /// Told once that the work is under way, or how it has ended.
    begun: SyncSender<Result<()>>,
}

impl Observer for Watcher {
    fn event(&self, run: &Run, _: &Event) {
        locked(&self.progress).run = Some(run.metadata.id.clone());
        let _ = self.begun.try_send(Ok(()));
    }

    fn activity(&self, text: &str) {
        let mut progress = locked(&self.progress);
        text.clone_into(&mut progress.activity);
        if progress.doing != Some(BUILDING) {
            let _ = self.begun.try_send(Ok(()));
        }
    }

    fn warn(&self, text: &str) {
        text.clone_into(&mut locked(&self.progress).activity);
    }
}

pub const BUILDING: &str = "building";

impl Work {
    /// Waits until the work is under way, so that what keeps it from starting is the caller's answer.
    pub fn start(
        &self,
        project: Project,
        plan: &str,
        doing: &'static str,
        work: impl FnOnce(&Invocation<'_>) -> Result<()> + Send + 'static,
    ) -> Result<Progress> {
        let mut jobs = locked(&self.0);
        if let Some(other) = jobs.get(plan).and_then(|job| locked(&job.progress).doing) {
            return Err(Error::new(
                ErrorKind::Waiting,
                Code::RunHeld,
                format!("this server is {other} the plan already"),
            )
            .hint("wait until that has ended"));
        }
        let ((begun, news), cancel) = (mpsc::sync_channel(1), Cancel::default());
        let progress = Arc::new(Mutex::new(Progress { doing: Some(doing), ..Progress::default() }));
        let (watcher, stop) = (Watcher { progress: Arc::clone(&progress), begun }, cancel.clone());
        let thread = std::thread::Builder::new().stack_size(STACK_SIZE).spawn(move || {
            planproof_remote::refresh(&project);
            let result = work(&Invocation { project: &project, observer: &watcher, cancel: &stop });
            let mut progress = locked(&watcher.progress);
            progress.doing = None;
            progress.error = result.as_ref().err().map(|error| format!("{error}; {}", error.hint));
            let _ = watcher.begun.try_send(result);
        })?;
        jobs.insert(plan.to_owned(), Job { cancel, thread, progress: Arc::clone(&progress) });
        drop(jobs);
        news.recv_timeout(Duration::from_mins(1)).unwrap_or(Ok(()))?;
        Ok(locked(&progress).clone())
    }

    pub fn on(&self, plan: &str) -> Progress {
        locked(&self.0).get(plan).map(|job| locked(&job.progress).clone()).unwrap_or_default()
    }

    pub fn end_all(&self) {
        let jobs = std::mem::take(&mut *locked(&self.0));
        for job in jobs.values() {
            job.cancel.request();
        }
        for job in jobs.into_values() {
            let _ = job.thread.join();
        }
    }
}

/// For work that is over at once, or that has nothing to tell.
pub fn quietly<T>(project: &Project, work: impl FnOnce(&Invocation<'_>) -> T) -> T {
    let watcher = Watcher { progress: Arc::default(), begun: mpsc::sync_channel(1).0 };
    planproof_remote::refresh(project);
    work(&Invocation { project, observer: &watcher, cancel: &Cancel::default() })
}

fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
