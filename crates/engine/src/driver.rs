//! How start, stop and approve reach whatever drives a run, and how it tells of its progress.

use planproof_model::run::{Event, Run};

use crate::proposal::Proposal;
use crate::{Error, PlanFile, Result, Roles};

pub trait Driver {
    /// Starts the plan or resumes its run, and drives it as far as it goes.
    fn start(&self, plan: &PlanFile, proposal: &Proposal, options: &StartOptions) -> Result<Session>;

    /// Asks the run's driver to stop, and waits until it has. False if nothing was driving it.
    fn stop(&self, run: &Run) -> Result<bool>;

    /// A person's answer: to the changes that the plan's run holds for approval, or else to the plan.
    fn review(&self, plan: &PlanFile, approved: bool, note: &str) -> Result<Reviewed>;
}

#[derive(Clone, Debug)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct StartOptions {
    pub roles: Roles,
    /// Approve the plan as it stands.
    pub approve: bool,
    /// Work only towards this slice.
    pub slice: Option<String>,
    pub hint: Option<String>,
    /// Try blocked slices again though nothing has changed.
    pub retry: bool,
    /// Abandon an earlier run of the plan.
    pub restart: bool,
    /// Go on though a test suite judges nothing on the base.
    pub accept_broken_checks: bool,
    /// If not as configured.
    pub jobs: Option<std::num::NonZeroU8>,
}

impl StartOptions {
    pub fn new(roles: Roles, approve: bool) -> Self {
        Self {
            roles,
            approve,
            slice: None,
            hint: None,
            retry: false,
            restart: false,
            accept_broken_checks: false,
            jobs: None,
        }
    }
}

/// A run as a driver left it.
#[derive(Debug)]
pub struct Session {
    pub run: Run,
    /// What stopped it, if that was not the run's own doing.
    pub fault: Option<Error>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reviewed {
    Plan,
    /// The held changes of these slices.
    Changes(Vec<String>),
}

/// Whoever watches: the terminal, for one.
pub trait Observer {
    /// An event is in the journal. `run` is the state just after it.
    fn event(&self, run: &Run, event: &Event);

    /// What is going on now, which is not worth keeping.
    fn activity(&self, text: &str);

    /// The same, for one of a run's actions.
    fn activity_of(&self, _action: u32, text: &str) {
        self.activity(text);
    }

    fn warn(&self, text: &str);
}
