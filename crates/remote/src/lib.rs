//! A run on many machines.
//!
//! Its journal is a chain of commits on `origin`, one for each step, and the workflow holds only the id of the last. A
//! worker performs an action, gives the outcome to the run machine, and offers the next commit. Only what the workflow
//! has taken is ever built upon or put on the branch, so a late worker's offer goes nowhere. Temporal itself is behind
//! [`Temporal`], so that nothing here needs it to be built in.
//!
//! Internal to planproof: this crate has no stable API.

#[macro_use]
extern crate planproof_markdown;

mod client;
mod mirror;
mod pages;
mod spending;
mod worker;

use std::sync::OnceLock;

use planproof_backlog::backlog::variable;
use planproof_model::CommitId;
use planproof_project::{Code, Error, Project, Result};
use planproof_run::marker::Place;
use serde::{Deserialize, Serialize};

pub use self::client::{driver_for, stop};
pub use self::mirror::{catch_up, refresh};
pub use self::worker::{Failure, Worker};

const VERSION: &str = env!("CARGO_PKG_VERSION");

static CONNECT: OnceLock<Connect> = OnceLock::new();

pub type Connect = fn(&Place) -> Result<Box<dyn Temporal>>;

/// What a client needs of the server. `id` is that of a workflow.
pub trait Temporal {
    /// The latest workflow with this id, running or not.
    fn look(&self, id: &str) -> Result<Option<Seen>>;

    /// False if one with this id is running.
    fn start(&self, id: &str, order: Order) -> Result<bool>;

    fn cancel(&self, id: &str) -> Result<()>;

    /// Ends it without the help of a worker.
    fn terminate(&self, id: &str) -> Result<()>;

    fn has_workers(&self) -> Result<bool>;

    /// What a workflow that has ended says of why no worker could go on with it.
    fn last_words(&self, id: &str) -> Option<String>;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Seen {
    pub run: String,
    pub is_running: bool,
    /// The length of its history.
    pub events: usize,
    /// The actions that are under way, each with its worker.
    pub workers: Vec<(u32, String)>,
}

// These go through Temporal. A recorded history holds them, so fields are only added, each with a default.

/// What a workflow starts from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Order {
    /// That of the client, which a worker must have too.
    pub version: String,
    pub run: String,
    pub head: Head,
    pub heartbeat_millis: u64,
}

/// The journal's last page, and the actions that are open after it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Head {
    pub page: CommitId,
    pub open: Vec<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ask {
    pub version: String,
    pub run: String,
    pub on: CommitId,
    pub job: Job,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Job {
    Perform {
        action: u32,
        may_wait: bool,
    },
    /// Write again, on the present head, a page that was offered on an earlier one.
    Rebase {
        page: CommitId,
    },
    /// Write the session's last page.
    Finish {
        stop: Option<Stop>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Answer {
    Offered {
        on: CommitId,
        head: Head,
    },
    /// A usage limit ends then.
    Later {
        seconds: u64,
    },
    Stopped {
        stop: Stop,
    },
    Nothing,
}

/// Why a session ends with actions left.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Stop {
    /// The page tells of it. Unless it is grave, other actions go on.
    Fault {
        page: CommitId,
        is_grave: bool,
    },
    /// One line, since git could not carry it.
    Unfit {
        why: String,
    },
    Cancelled,
}

/// For a binary that has Temporal built in.
pub fn install(connect: Connect) {
    let _ = CONNECT.set(connect);
}

pub fn not_built_in() -> Error {
    Error::input(Code::NoFleet, "this build of planproof has no fleet")
        .hint("install one that has, from planproof's source: cargo install --path crates/cli --features fleet")
}

/// Where the project's runs are to be queued. By default each repository has a queue of its own.
pub fn place(project: &Project, address: &str, queue: Option<&str>) -> Result<Place> {
    CONNECT.get().ok_or_else(not_built_in)?;
    if project.repo.push_url(planproof_git::ORIGIN).is_none() {
        return Err(Error::environment(
            Code::NoRemote,
            "this repository has no remote named origin, and a fleet's code travels by it",
        )
        .hint("add one that the workers can fetch from and push to: git remote add origin URL"));
    }
    let is_queue_named = queue.is_some();
    let queue = match queue.map(str::to_owned).or_else(|| variable("TEMPORAL_TASK_QUEUE")) {
        Some(queue) => queue,
        None => format!("planproof-{}", project.head().and_then(|_| Ok(project.repo.first_commit()?))?.short()),
    };
    Ok(Place { address: address.to_owned(), queue, is_queue_named })
}

fn connect(place: &Place) -> Result<Box<dyn Temporal>> {
    CONNECT.get().ok_or_else(not_built_in)?(place)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_build_without_temporal_says_how_to_get_it() {
        let place = Place { address: String::new(), queue: String::new(), is_queue_named: false };
        assert!(connect(&place).is_err_and(|error| error.hint.contains("--features fleet")));
    }
}
