//! Calls an agent, and saves its response so that a finished call is not repeated after a crash.

use planproof_agents::Response;
use planproof_calls::budget;
use planproof_calls::calling::Calling;
use planproof_calls::prompts::Context;
use planproof_model::run::{InvalidTransition, SliceState};
use planproof_model::{Call, Role};
use planproof_project::files::write_atomically;
use planproof_project::{Invocation, Result};

use super::ActionContext;

pub const RESPONSE_FILE: &str = "response.json";

impl ActionContext<'_> {
    /// Returns the response that an earlier session saved for this action but did not journal.
    pub(super) fn saved_response(&self) -> Option<Response> {
        if !self.may_have_started {
            return None;
        }
        let bytes = std::fs::read(self.logs().join(RESPONSE_FILE)).ok()?;
        serde_json::from_slice(&bytes).ok()
    }

    /// Calls the agent in the job tree, which must be ready.
    pub(super) fn call(&self, state: &SliceState, role: Role, context: &Context) -> Result<Response> {
        let is_last_round = state.calls_in_try(Role::Fixer) + 1 >= self.run.config.audit.max_fix_rounds;
        let agent =
            self.performer.roles.for_round(role, is_last_round).ok_or(InvalidTransition::Action(self.action.id))?;
        super::assignment::withdraw(self.project, self.run, self.action)?;
        let response = self.with_prompt(state, role, context, |calling| calling.call(agent))?;
        // If a full disk kept the agent from writing its files, the call does not count, whatever the reply says.
        if role != Role::Auditor || response.result.is_err() {
            self.lease.fail_if_disk_is_full()?;
        }
        self.save_response(response)
    }

    /// Writes the prompt and the brief to the action's log folder, then runs `work`.
    pub(super) fn with_prompt<T>(
        &self,
        state: &SliceState,
        role: Role,
        context: &Context,
        work: impl FnOnce(&Calling<'_>) -> Result<T>,
    ) -> Result<T> {
        let is_same_kind = |call: &&Call| call.role == role || (call.role.builds() && role.builds());
        let calling = Calling {
            invocation: Invocation { project: self.project, observer: self.observer, cancel: self.performer.cancel },
            lease: self.lease,
            role,
            slice: &state.slice.id,
            earlier_calls: state.calls().filter(is_same_kind).count(),
            folder: &self.logs(),
            check_budget: &|failed| budget::check_slice_budget(self.project, self.run, state, failed),
        };
        calling.write_prompt(self.performer.prompts, serde_json::to_value(context)?)?;
        work(&calling)
    }

    pub(super) fn save_response(&self, response: Response) -> Result<Response> {
        fs_err::create_dir_all(self.logs())?;
        write_atomically(&self.logs().join(RESPONSE_FILE), &serde_json::to_vec(&response)?)?;
        Ok(response)
    }
}
