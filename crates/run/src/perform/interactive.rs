//! The two halves of an interactive agent's action: `next` prepares it, and `submit` stores its result.

use planproof_agents::Response;
use planproof_calls::prompts::Context;
use planproof_model::run::{InvalidTransition, Task};
use planproof_model::{Call, Role, Usage};
use planproof_project::{Code, Result};

use super::ActionContext;

impl ActionContext<'_> {
    /// Prepares the work tree, and writes the prompt and the brief.
    pub(crate) fn prepare_assignment(&self) -> Result<()> {
        let state = self.state()?;
        let parent = &self.action.parent;
        let (role, context) = match &self.action.task {
            Task::Build { role, from, .. } => {
                let interrupted = self
                    .project
                    .repo
                    .resolve(&self.destination(state).reference)?
                    .map(|interrupted| interrupted.commit);
                let start = interrupted.as_ref().or(from.as_ref()).unwrap_or(parent);
                let missing_submodules = self.fill(start, parent)?;
                (*role, self.prepare_for_builder(state, *role, from.as_ref(), start, &missing_submodules)?)
            }
            Task::Audit { candidate, .. } => {
                let facts = self.run.facts(state).ok_or(InvalidTransition::Action(self.action.id))?;
                let candidate = self.audited_change(state, candidate);
                self.fill(candidate.commit, candidate.parent)?;
                (Role::Auditor, Context::for_auditor(self.project, self.run, state, facts, &candidate)?)
            }
            Task::WriteTests { .. } => (Role::Tester, self.prepare_for_tester(state)?),
            _ => return Err(InvalidTransition::Action(self.action.id).into()),
        };
        self.with_prompt(state, role, &context, |_| Ok(()))
    }

    /// Rewrites a builder's or fixer's prompt, since the plan may have been edited. Does not touch the tree's files.
    ///
    /// Also makes sure that the next holder of the tree saves its edits.
    pub(crate) fn refresh_assignment(&self) -> Result<()> {
        let state = self.state()?;
        let Task::Build { role, .. } = &self.action.task else { return Ok(()) };
        self.lease.set_recovery_destination(&self.destination(state))?;
        self.with_prompt(state, *role, &Context::for_builder(self.project, self.run, state, *role, false), |_| Ok(()))
    }

    /// Stores the tree's files and the reply like those of a finished agent call, for [`Self::perform`] to pick up.
    pub(crate) fn store_submission(&self, reply: &str) -> Result<()> {
        let role = self.action.task.role().ok_or(InvalidTransition::Action(self.action.id))?;
        if role.writes() {
            self.lease.commit_to_destination(&self.destination(self.state()?), &[])?.map_err(|why| {
                planproof_project::Error::input(Code::Unstorable, format!("the agent {why}"))
                    .hint("`planproof next` recreates the work tree")
            })?;
        }
        self.save_response(Response {
            result: Ok(planproof_calls::calling::redact_reply(reply)),
            usage: Usage::UNKNOWN,
            millis: 0,
            agent: Call::INTERACTIVE_AGENT.to_owned(),
        })
        .map(drop)
    }
}
