//! The lock that allows one driver per plan. The kernel releases it when its holder dies, so it is never stale.

use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use fs_err as fs;
use planproof_exec::Cancel;
use planproof_model::run::{Input, Run};
use planproof_project::{Code, Error, ErrorKind, History, Project, Result, digest, shell_quote};

use crate::marker;

const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// The exclusive right to append to a plan's runs. Released on drop.
#[derive(Debug)]
pub struct PlanLock {
    path: PathBuf,
    _file: File,
}

impl PlanLock {
    /// Takes the lock for the run with the id `run`, which is empty if the run is not known yet.
    ///
    /// Fails if another process or a fleet is driving the plan.
    pub fn take(project: &Project, plan: &str, run: &str) -> Result<Self> {
        marker::refuse_if_driven(project, plan)?;
        let path = lock_path(project, plan, run)?;
        fs::create_dir_all(project.state().join("locks"))?;
        let file = fs::OpenOptions::new().create(true).append(true).open(&path)?.into_parts().0;
        // Retry, because `status` takes the lock briefly to test whether it is held.
        for _ in 0..10 {
            match file.try_lock() {
                Ok(()) => {
                    let lock = Self { path, _file: file };
                    planproof_git::remove(&lock.path.with_extension("stop"))?;
                    lock.write_holder(run)?;
                    return Ok(lock);
                }
                Err(TryLockError::WouldBlock) => thread::sleep(POLL_INTERVAL),
                Err(TryLockError::Error(error)) => return Err(error.into()),
            }
        }
        let holder = std::fs::read_to_string(&path).unwrap_or_default();
        let plan = shell_quote(&project.shown(plan));
        let message =
            format!("{plan} is being run by another process ({})", holder.split(' ').next().unwrap_or_default());
        Err(Error::new(ErrorKind::Waiting, Code::RunHeld, message)
            .hint(format!("watch it with `planproof status {plan}`, or end it with `planproof stop {plan}`")))
    }

    /// Writes this process's id and the run's id to the lock file.
    pub(crate) fn write_holder(&self, run: &str) -> Result<()> {
        Ok(fs::write(&self.path, format!("{} {run}", std::process::id()))?)
    }

    /// Returns whether a process on this machine or a fleet is driving `run`.
    pub fn is_held(project: &Project, run: &Run) -> bool {
        let Ok(path) = lock_path(project, &run.metadata.plan, &run.metadata.id) else { return false };
        let is_held_here = File::open(&path)
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
            && std::fs::read_to_string(&path).is_ok_and(|holder| holder.ends_with(&run.metadata.id));
        is_held_here || marker::is_driving(project, run)
    }

    /// Runs `work`, and triggers `cancel` if another process asks the lock's holder to stop.
    pub(crate) fn watch_for_stop_request<T>(&self, cancel: &Cancel, work: impl FnOnce() -> T) -> T {
        let request = self.path.with_extension("stop");
        let (working, done) = mpsc::channel::<()>();
        thread::scope(|scope| {
            scope.spawn(move || {
                while done.recv_timeout(POLL_INTERVAL * 4) == Err(RecvTimeoutError::Timeout) {
                    if request.exists() {
                        cancel.request();
                    }
                }
            });
            let _working = working;
            work()
        })
    }

    /// Asks the lock's holder to stop, and waits up to 30 seconds. Returns false if the lock was not held.
    ///
    /// The request is a file rather than a signal: the process id may have been reused, or belong to another container.
    pub(crate) fn stop_holder(project: &Project, run: &Run, cancel: &Cancel) -> Result<bool> {
        if !Self::is_held(project, run) {
            return Ok(false);
        }
        fs::write(lock_path(project, &run.metadata.plan, &run.metadata.id)?.with_extension("stop"), "")?;
        for _ in 0..600 {
            if !Self::is_held(project, run) {
                return Ok(true);
            }
            if cancel.is_requested() {
                return Err(Error::interrupted());
            }
            thread::sleep(POLL_INTERVAL);
        }
        Err(Error::new(
            ErrorKind::Waiting,
            Code::RunHeld,
            "the run has been asked to stop, and has not done so within 30s",
        )
        .hint("it is safe to kill that process: the same command resumes the run"))
    }
}

/// Returns the lock file's path. Plans with the same name in different work trees have different locks.
fn lock_path(project: &Project, plan: &str, run: &str) -> Result<PathBuf> {
    let work_tree = project.journal.work_tree_of(run)?;
    let name = [plan, &work_tree].map(str::as_bytes).into_iter().filter(|part| !part.is_empty());
    Ok(project.state().join("locks").join(&digest(name)[..16]))
}

/// A run whose lock this process holds, so that no other process can append to it.
pub struct HeldRun {
    pub run: Run,
    _lock: PlanLock,
}

impl HeldRun {
    /// Takes the run's lock, and reloads the run from the journal.
    pub fn take(project: &Project, run: &Run) -> Result<Self> {
        let lock = PlanLock::take(project, &run.metadata.plan, &run.metadata.id)?;
        Ok(Self { run: History::with_id(project, &run.metadata.id)?.run, _lock: lock })
    }

    /// Applies `input` to the run, and appends the resulting events to the journal.
    pub fn record(&mut self, project: &Project, input: Input) -> Result<()> {
        let events = self.run.accept(input)?;
        Ok(project.journal.append(&self.run.metadata.id, &events, jiff::Timestamp::now())?)
    }
}
