//! Runs and revisions that the server has started in the background, each on its own thread.

use std::collections::HashMap;
use std::sync::mpsc::{self, SyncSender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use planproof_model::run::{Event, Run};
use planproof_project::{Cancel, Code, Error, ErrorKind, Invocation, Observer, Project, Result};
use serde::Serialize;
use utoipa::ToSchema;

/// The same stack size as a main thread.
const STACK_SIZE: usize = 8 << 20;

/// The latest background job of each plan, keyed by the plan's path.
#[derive(Default)]
pub struct BackgroundWork(Mutex<HashMap<String, Job>>);

struct Job {
    cancel: Cancel,
    thread: JoinHandle<()>,
    progress: Arc<Mutex<Progress>>,
}

/// The progress of this server's latest work on a plan.
#[derive(Clone, Debug, Default, Serialize, ToSchema)]
pub struct Progress {
    /// `building`, `planning`, `revising` or `researching`. Null once it has ended.
    pub doing: Option<&'static str>,
    pub activity: String,
    /// The id of the run, once there is one.
    pub run: Option<String>,
    /// The error, if the work failed.
    pub error: Option<String>,
}

/// Records a job's progress, and signals when the job has started.
struct JobObserver {
    progress: Arc<Mutex<Progress>>,
    /// Receives `Ok` once the work has started, or its result if it ends before that. Only the first message is read.
    started: SyncSender<Result<()>>,
}

impl Observer for JobObserver {
    fn event(&self, run: &Run, _: &Event) {
        locked(&self.progress).run = Some(run.metadata.id.clone());
        let _ = self.started.try_send(Ok(()));
    }

    fn activity(&self, text: &str) {
        let mut progress = locked(&self.progress);
        text.clone_into(&mut progress.activity);
        if progress.doing != Some(BUILDING) {
            let _ = self.started.try_send(Ok(()));
        }
    }

    fn warn(&self, text: &str) {
        text.clone_into(&mut locked(&self.progress).activity);
    }
}

pub const BUILDING: &str = "building";

impl BackgroundWork {
    /// Starts `work` on a new thread. Fails if the plan already has a job in progress.
    ///
    /// Waits up to a minute for the work to start, so that an error at start-up is returned to the caller.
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
            .hint("wait until that has finished"));
        }
        let (started, start_result) = mpsc::sync_channel(1);
        let cancel = Cancel::default();
        let progress = Arc::new(Mutex::new(Progress { doing: Some(doing), ..Progress::default() }));
        let observer = JobObserver { progress: Arc::clone(&progress), started };
        let stop = cancel.clone();
        let thread = std::thread::Builder::new().stack_size(STACK_SIZE).spawn(move || {
            planproof_remote::refresh(&project);
            let result = work(&Invocation { project: &project, observer: &observer, cancel: &stop });
            let mut progress = locked(&observer.progress);
            progress.doing = None;
            progress.error = result.as_ref().err().map(|error| format!("{error}; {}", error.hint));
            let _ = observer.started.try_send(result);
        })?;
        jobs.insert(plan.to_owned(), Job { cancel, thread, progress: Arc::clone(&progress) });
        drop(jobs);
        start_result.recv_timeout(Duration::from_mins(1)).unwrap_or(Ok(()))?;
        Ok(locked(&progress).clone())
    }

    /// Waits a few seconds for the plan's job to end, unless `is_busy`. A run's job outlasts its lock for a moment.
    pub fn wait_for_end(&self, plan: &str, is_busy: impl Fn() -> bool) {
        let started = Instant::now();
        while self.progress(plan).doing.is_some() && !is_busy() && started.elapsed() < Duration::from_secs(10) {
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// Returns the progress of the plan's latest job.
    pub fn progress(&self, plan: &str) -> Progress {
        locked(&self.0).get(plan).map(|job| locked(&job.progress).clone()).unwrap_or_default()
    }

    /// Cancels all jobs and waits for their threads.
    pub(crate) fn cancel_all(&self) {
        let jobs = std::mem::take(&mut *locked(&self.0));
        for job in jobs.values() {
            job.cancel.request();
        }
        for job in jobs.into_values() {
            let _ = job.thread.join();
        }
    }
}

/// Runs `work` on the current thread and discards its progress. Use it for work that is quick or reports nothing.
pub fn without_progress<T>(project: &Project, work: impl FnOnce(&Invocation<'_>) -> T) -> T {
    let observer = JobObserver { progress: Arc::default(), started: mpsc::sync_channel(1).0 };
    planproof_remote::refresh(project);
    work(&Invocation { project, observer: &observer, cancel: &Cancel::default() })
}

fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
