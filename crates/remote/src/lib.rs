//! Runs a plan on a fleet of machines: the client, the workers, and the journal that they share through git.
//!
//! [`driver_for`] returns the driver that hands a run to a fleet, and [`Worker`] executes the workflow's activities.
//! [`catch_up`] and [`refresh`] copy fleet runs into the local journal. The Temporal SDK is behind the [`Temporal`]
//! trait, so this crate builds without it.
//!
//! The journal is a chain of commits on `origin`, one for each step. The workflow holds only the id of the last commit.
//! A journal commit goes through three stages:
//!
//! 1. *Offered*: a worker performs an action, gives the outcome to the run machine, and pushes the resulting events as
//!    a commit under a ref of its own.
//! 2. *Accepted*: the workflow makes that commit its head.
//! 3. *Published*: the next activity moves the journal's ref and the run's branch forward to it.
//!
//! Only accepted commits are built upon or published, so an offer from a late worker has no effect.
//!
//! A *session* lasts from `planproof run` until the run completes or pauses. A resumed run has several.
//!
//! Internal to planproof: this crate has no stable API.

#[macro_use]
extern crate planproof_markdown;

mod answer;
mod client;
mod journal;
mod mirror;
mod retries;
mod spending;
mod worker;

use std::sync::OnceLock;

use planproof_backlog::backlog::variable;
use planproof_model::CommitId;
use planproof_project::{Code, Error, Project, Result};
use planproof_run::marker::FleetQueue;
use serde::{Deserialize, Serialize};

pub use self::answer::answer;
pub use self::client::{driver_for, stop};
pub use self::mirror::{catch_up, refresh};
pub use self::retries::EarlierTries;
pub use self::worker::{ActivityFailure, Worker};

const VERSION: &str = env!("CARGO_PKG_VERSION");

static CONNECT: OnceLock<Connect> = OnceLock::new();

/// A function that connects to a Temporal server.
pub type Connect = fn(&FleetQueue) -> Result<Box<dyn Temporal>>;

/// The operations that a client needs from the Temporal server. Each `id` is a workflow id.
pub trait Temporal {
    /// Returns the status of the latest workflow with this id, whether or not it is running.
    fn describe(&self, id: &str) -> Result<Option<WorkflowStatus>>;

    /// Starts a workflow. Returns `false` if one with this id is already running.
    fn start(&self, id: &str, input: WorkflowInput) -> Result<bool>;

    /// Tells the workflow that the journal commit `offer` holds a person's answer.
    fn signal_answer(&self, id: &str, offer: &CommitId) -> Result<()>;

    /// Asks the workflow to stop. This takes effect only through a worker.
    fn cancel(&self, id: &str) -> Result<()>;

    /// Ends the workflow immediately, without a worker.
    fn terminate(&self, id: &str) -> Result<()>;

    /// Returns whether any worker is polling the task queue.
    fn has_workers(&self) -> Result<bool>;

    /// Returns the result of a finished workflow: the reason why no worker could continue it, if there is one.
    fn failure_message(&self, id: &str) -> Option<String>;
}

/// A workflow's state, as the Temporal server reports it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorkflowStatus {
    /// The id of the planproof run.
    pub run: String,
    pub is_running: bool,
    /// The number of events in the workflow's history. A client uses it to notice progress.
    pub history_length: usize,
    pub started_actions: Vec<StartedAction>,
}

/// An action that a worker is performing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StartedAction {
    pub action: u32,
    pub worker: String,
}

// The types below are Temporal payloads. Recorded histories contain them, so their JSON names never change, and each
// new field needs a default.

/// The argument that a workflow starts with.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkflowInput {
    /// The client's version of planproof. Workers must have the same version.
    pub version: String,
    pub run: String,
    pub head: JournalHead,
    pub heartbeat_millis: u64,
    /// How many times an activity is repeated after its worker has died.
    #[serde(default = "default_max_retries")]
    pub max_retries: u16,
}

fn default_max_retries() -> u16 {
    planproof_project::config::Fleet::default().max_retries
}

/// The journal's last commit, and the actions that are open after it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JournalHead {
    #[serde(rename = "page")]
    pub commit: CommitId,
    #[serde(rename = "open")]
    pub open_actions: Vec<u32>,
}

/// The argument of the workflow's only activity.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ActivityInput {
    /// The client's version of planproof.
    pub version: String,
    pub run: String,
    /// The accepted journal commit to build upon.
    #[serde(rename = "on")]
    pub base: CommitId,
    pub job: Job,
    #[serde(default = "default_max_retries")]
    pub max_retries: u16,
}

/// The work that an activity does.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Job {
    /// Perform an action, and offer its outcome.
    Perform {
        action: u32,
        /// Whether a usage limit may give [`ActivityOutput::RetryAfter`] instead of an error.
        may_wait: bool,
    },
    /// Rewrite, on the current head, a journal commit that was offered on an earlier head.
    Rebase {
        #[serde(rename = "page")]
        offer: CommitId,
    },
    /// Publish the current head, and delete the ref of an answer that has been accepted or dropped.
    Publish { answer: CommitId },
    /// Write and publish the session's last journal commit.
    Finish { stop: Option<StopReason> },
}

/// The result of an activity.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum ActivityOutput {
    /// The worker offers `head`, which it wrote on top of `base`.
    Offered {
        #[serde(rename = "on")]
        base: CommitId,
        head: JournalHead,
    },
    /// The agent has reached a usage limit, which ends after this delay.
    #[serde(rename = "later")]
    RetryAfter { seconds: u64 },
    /// The job failed, and is not to be retried.
    Stopped { stop: StopReason },
    /// The job has nothing to offer.
    Nothing,
}

/// The reason why a session ends while actions are still open.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum StopReason {
    /// An error that is stored in a journal commit, which keeps its text out of the workflow's history.
    #[serde(rename = "fault")]
    Error {
        #[serde(rename = "page")]
        commit: CommitId,
        /// After a fatal error, no further action is started.
        #[serde(rename = "is_grave")]
        is_fatal: bool,
    },
    /// An error that could not be sent through git, as one line.
    #[serde(rename = "unfit")]
    InlineError {
        #[serde(rename = "why")]
        message: String,
    },
    Cancelled,
}

/// Registers the function that connects to Temporal. A binary with the `fleet` feature calls this at start-up.
pub fn install(connect: Connect) {
    let _ = CONNECT.set(connect);
}

/// Returns the error for a binary that was built without the `fleet` feature.
pub fn not_built_in() -> Error {
    Error::input(Code::NoFleet, "this build of planproof has no fleet support")
        .hint("build it from source with the fleet feature: cargo install --path crates/cli --features fleet")
}

/// Returns the server and task queue for the project's runs. By default, each repository has its own queue.
pub fn place(project: &Project, address: &str, queue: Option<&str>) -> Result<FleetQueue> {
    CONNECT.get().ok_or_else(not_built_in)?;
    if project.repo.push_url(planproof_git::ORIGIN).is_none() {
        return Err(Error::environment(
            Code::NoRemote,
            "this repository has no remote named origin, which a fleet needs to exchange code",
        )
        .hint("add one that the workers can fetch from and push to: git remote add origin URL"));
    }
    let is_queue_named = queue.is_some();
    let queue = match queue.map(str::to_owned).or_else(|| variable("TEMPORAL_TASK_QUEUE")) {
        Some(queue) => queue,
        None => format!("planproof-{}", project.head().and_then(|_| Ok(project.repo.first_commit()?))?.short()),
    };
    Ok(FleetQueue { address: address.to_owned(), queue, is_queue_named })
}

fn connect(place: &FleetQueue) -> Result<Box<dyn Temporal>> {
    CONNECT.get().ok_or_else(not_built_in)?(place)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_build_without_temporal_says_how_to_get_it() {
        let place = FleetQueue { address: String::new(), queue: String::new(), is_queue_named: false };
        assert!(connect(&place).is_err_and(|error| error.hint.contains("--features fleet")));
    }
}
