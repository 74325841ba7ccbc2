//! Drivers take a run's actions to whoever performs them: this machine, an interactive agent, or nobody, for `verify`.

pub mod interactive;
pub mod local;
pub mod verify;

use planproof_calls::Roles;
use planproof_model::run::Run;
use planproof_plan::PlanFile;
use planproof_plan::proposal::Proposal;
use planproof_project::Result;

use crate::views::report::Session;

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

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reviewed {
    Plan,
    /// The held changes of these slices.
    Changes(Vec<String>),
}
