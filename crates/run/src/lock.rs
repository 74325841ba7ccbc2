//! One driver for each plan. The kernel frees the lock when its holder dies, so none is ever stale.

use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use fs_err as fs;
use planproof_exec::Cancel;
use planproof_model::run::{Input, Run};
use planproof_project::{Code, Error, ErrorKind, History, Project, Result, digest, shell_word};

use crate::marker;

const POLL: Duration = Duration::from_millis(50);

#[derive(Debug)]
pub struct PlanLock {
    path: PathBuf,
    _file: File,
}

impl PlanLock {
    pub fn take(project: &Project, plan: &str, run: &str) -> Result<Self> {
        marker::refuse_if_driven(project, plan)?;
        let path = path(project, plan, run)?;
        fs::create_dir_all(project.state().join("locks"))?;
        let file = fs::OpenOptions::new().create(true).append(true).open(&path)?.into_parts().0;
        // `status` holds it for an instant, to see whether it is held.
        for _ in 0..10 {
            match file.try_lock() {
                Ok(()) => {
                    let lock = Self { path, _file: file };
                    planproof_git::remove(&lock.path.with_extension("stop"))?;
                    lock.announce(run)?;
                    return Ok(lock);
                }
                Err(TryLockError::WouldBlock) => thread::sleep(POLL),
                Err(TryLockError::Error(error)) => return Err(error.into()),
            }
        }
        let holder = std::fs::read_to_string(&path).unwrap_or_default();
        let plan = shell_word(&project.shown(plan));
        let message =
            format!("{plan} is being run by another process ({})", holder.split(' ').next().unwrap_or_default());
        Err(Error::new(ErrorKind::Waiting, Code::RunHeld, message)
            .hint(format!("watch it with `planproof status {plan}`, or end it with `planproof stop {plan}`")))
    }

    /// Says who holds the lock, and for which run.
    pub fn announce(&self, run: &str) -> Result<()> {
        Ok(fs::write(&self.path, format!("{} {run}", std::process::id()))?)
    }

    pub fn is_held(project: &Project, run: &Run) -> bool {
        let Ok(path) = path(project, &run.metadata.plan, &run.metadata.id) else { return false };
        let is_held_here = File::open(&path)
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
            && std::fs::read_to_string(&path).is_ok_and(|holder| holder.ends_with(&run.metadata.id));
        is_held_here || marker::is_driving(project, run)
    }

    /// Does the work, and requests `cancel` if someone asks the holder to stop.
    pub fn obeying_stop<T>(&self, cancel: &Cancel, work: impl FnOnce() -> T) -> T {
        let request = self.path.with_extension("stop");
        let (working, done) = mpsc::channel::<()>();
        thread::scope(|scope| {
            scope.spawn(move || {
                while done.recv_timeout(POLL * 4) == Err(RecvTimeoutError::Timeout) {
                    if request.exists() {
                        cancel.request();
                    }
                }
            });
            let _working = working;
            work()
        })
    }

    /// By a file, not a signal: a process id may mean another process by now, or in another container.
    pub fn stop_holder(project: &Project, run: &Run, cancel: &Cancel) -> Result<bool> {
        if !Self::is_held(project, run) {
            return Ok(false);
        }
        fs::write(path(project, &run.metadata.plan, &run.metadata.id)?.with_extension("stop"), "")?;
        for _ in 0..600 {
            if !Self::is_held(project, run) {
                return Ok(true);
            }
            if cancel.is_requested() {
                return Err(Error::interrupted());
            }
            thread::sleep(POLL);
        }
        Err(Error::new(
            ErrorKind::Waiting,
            Code::RunHeld,
            "the run has been asked to stop, and has not done so within 30s",
        )
        .hint("it is safe to kill that process: the same command resumes the run"))
    }
}

/// Another work tree's plan of the same name is another plan.
fn path(project: &Project, plan: &str, run: &str) -> Result<PathBuf> {
    let work_tree = project.journal.work_tree_of(run)?;
    let name = [plan, &work_tree].map(str::as_bytes).into_iter().filter(|part| !part.is_empty());
    Ok(project.state().join("locks").join(&digest(name)[..16]))
}

/// A run that this process alone may add to.
pub struct HeldRun {
    pub run: Run,
    _lock: PlanLock,
}

impl HeldRun {
    /// Takes the run's lock, and reads it afresh.
    pub fn take(project: &Project, run: &Run) -> Result<Self> {
        let lock = PlanLock::take(project, &run.metadata.plan, &run.metadata.id)?;
        Ok(Self { run: History::with_id(project, &run.metadata.id)?.run, _lock: lock })
    }

    pub fn record(&mut self, project: &Project, input: Input) -> Result<()> {
        let events = self.run.accept(input)?;
        Ok(project.journal.append(&self.run.metadata.id, &events, jiff::Timestamp::now())?)
    }
}
