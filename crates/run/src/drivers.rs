//! Drivers get a run's actions performed: on this machine, by an interactive agent, or in memory for `verify`.

pub mod interactive;
pub mod local;
pub mod plan_watch;
pub mod verify;

use planproof_calls::Roles;
use planproof_model::run::Run;
use planproof_plan::PlanFile;
use planproof_plan::proposal::Proposal;
use planproof_project::Result;

use crate::views::report::Session;

/// Starts and stops runs, either on this machine or on a fleet.
pub trait Driver {
    /// Starts or resumes the plan's run, and drives it until it ends or has to wait.
    fn start(&self, plan: &PlanFile, proposal: &Proposal, options: &StartOptions) -> Result<Session>;

    /// Asks the run's driver to stop, and waits until it has. Returns false if nothing was driving the run.
    fn stop(&self, run: &Run) -> Result<bool>;
}

#[derive(Clone, Debug)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct StartOptions {
    pub roles: Roles,
    /// Approve the plan's current text.
    pub approve: bool,
    /// Build only this slice and the slices that it needs.
    pub slice: Option<String>,
    /// Advice for the next attempt at a blocked slice.
    pub hint: Option<String>,
    /// Retry blocked slices even if nothing has changed.
    pub retry: bool,
    /// Abandon an earlier run of the plan.
    pub restart: bool,
    /// Continue even if a test suite is already broken on the base commit.
    pub accept_broken_checks: bool,
    /// Overrides the configured number of jobs.
    pub jobs: Option<std::num::NonZeroU8>,
    /// A follow-up or a merge for the finished run. The plan must then be that run's own.
    pub add: Option<crate::additions::Request>,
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
            add: None,
        }
    }
}
