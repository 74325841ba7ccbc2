//! Limits and counts the tries of a step whose workers have died.

use planproof_calls::Roles;
use planproof_calls::calling::record_lost_calls;
use planproof_model::run::{Action, Run};
use planproof_model::text::count;
use planproof_model::{Call, Usage};
use planproof_project::{Code, Error, Project, Result};
use planproof_run::perform::log_folder_name;

/// What has happened to the earlier tries of an activity.
#[derive(Clone, Copy, Debug, Default)]
pub struct EarlierTries {
    /// So many have failed that a machine-specific error must now stop the run.
    pub are_exhausted: bool,
    /// The number whose worker died or stopped answering.
    pub lost: u32,
    /// How long the lost tries ran, in total.
    pub lost_millis: u64,
    /// How long the previous try ran, if it was lost.
    pub just_lost_millis: Option<u64>,
}

impl EarlierTries {
    /// Fails if the step may not be repeated again. The step itself may be what kills its workers.
    pub(crate) fn require_retry_left(self, max_retries: u32) -> Result<()> {
        if self.lost <= max_retries {
            return Ok(());
        }
        let message = format!("{} died or stopped answering during one step", count(self.lost as usize, "worker"));
        Err(Error::environment(Code::Worker, message).hint(
            "look for the cause in their logs, such as too little memory, or raise fleet.max_retries; \
             then run the same command again",
        ))
    }

    /// Counts each lost try of an agent's action as a call in the budgets. Its usage died with its worker.
    pub(crate) fn count_in_budgets(self, project: &Project, roles: &Roles, run: &Run, action: &Action) -> Result<()> {
        let Some(role) = action.task.role() else { return Ok(()) };
        if self.lost == 0 {
            return Ok(());
        }
        let usage = roles.get(role).map_or(Usage::UNKNOWN, |agent| agent.price.apply(Usage::UNKNOWN, 0));
        let call = |usage, millis| Call { agent: String::new(), role, millis, usage };
        if let Some(millis) = self.just_lost_millis {
            project.journal.add_call(&call(usage, millis), jiff::Timestamp::now())?;
        }
        let total = (0..self.lost).fold(Usage::default(), |total, _| total.plus(usage));
        let folder = project.home.logs().join(&run.metadata.id).join(log_folder_name(action));
        record_lost_calls(&folder, &call(total, self.lost_millis))
    }
}
