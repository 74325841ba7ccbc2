//! An agent's action in two halves, with an interactive agent at work between them.

use planproof_agents::Response;
use planproof_calls::prompts::Context;
use planproof_model::run::{InvalidTransition, Task};
use planproof_model::{Call, Role, Usage};
use planproof_project::{Code, Result};

use super::Step;

impl Step<'_> {
    /// Makes the tree ready, and writes the prompt and the brief.
    pub fn hand_over(&self) -> Result<()> {
        let (state, parent) = (self.state()?, &self.action.parent);
        let (role, context) = match &self.action.task {
            Task::Build { role, from, .. } => {
                let left = self.project.repo.resolve(&self.destination(state).reference)?.map(|left| left.commit);
                let start = left.as_ref().or(from.as_ref()).unwrap_or(parent);
                (*role, self.ready_for_builder(state, *role, (from.as_ref(), start), &self.fill(start, parent)?)?)
            }
            Task::Audit { candidate, .. } => {
                let facts = self.run.facts(state).ok_or(InvalidTransition::Action(self.action.id))?;
                self.fill(candidate, parent)?;
                (Role::Auditor, Context::for_auditor(self.project, self.run, state, facts, &self.candidate(candidate))?)
            }
            _ => return Err(InvalidTransition::Action(self.action.id).into()),
        };
        self.with_prompt(state, role, &context, |_| Ok(()))
    }

    /// Leaves the files alone, and has them kept whoever takes the tree next. The plan may have been edited since.
    pub fn hand_over_again(&self) -> Result<()> {
        let (state, Task::Build { role, .. }) = (self.state()?, &self.action.task) else { return Ok(()) };
        self.lease.promise(&self.destination(state))?;
        self.with_prompt(state, *role, &Context::for_builder(self.project, self.run, state, *role, false), |_| Ok(()))
    }

    /// Stores the files and the reply as those of a call that has ended, for `perform` to take up.
    pub fn take_back(&self, reply: &str) -> Result<()> {
        let role = self.action.task.role().ok_or(InvalidTransition::Action(self.action.id))?;
        if role.writes() {
            self.lease.keep(&self.destination(self.state()?), &[])?.map_err(|why| {
                planproof_project::Error::input(Code::Unstorable, format!("the agent {why}"))
                    .hint("`planproof next` lays the tree out again")
            })?;
        }
        self.save(Response {
            result: Ok(planproof_calls::calling::redact_reply(reply)),
            usage: Usage::UNKNOWN,
            millis: 0,
            agent: Call::INSIDE.to_owned(),
        })
        .map(drop)
    }
}
