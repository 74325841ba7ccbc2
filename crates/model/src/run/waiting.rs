//! Why a run that has no driver is waiting.

use std::fmt;

use serde::Serialize;

use super::{Approval, Pause, QuestionKind, Run};

/// What must happen before a waiting run can continue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum WaitCause {
    /// A person must approve the plan or a held change.
    Approval,
    /// A person must do a slice's manual steps.
    Confirmation,
    RateLimit,
    Budget,
    /// The interactive agent must answer.
    Agent,
    /// Something on the machine must be fixed.
    Environment,
    /// The run only needs to be started again.
    Resume,
}

impl fmt::Display for WaitCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Run {
    /// Returns why the run waits, with a sentence for the user. Only meaningful while no driver has the run.
    pub fn wait_cause(&self) -> (WaitCause, &str) {
        let first =
            if self.actions().is_empty() { self.questions().first().map(|question| question.kind) } else { None };
        match (self.config.approval, &self.pause) {
            (Approval::Needed, _) => (WaitCause::Approval, "the plan needs a person's approval"),
            (Approval::Rejected, _) => (WaitCause::Approval, "the plan was rejected"),
            _ if first == Some(QuestionKind::Confirmation) => (WaitCause::Confirmation, "a step needs a person"),
            _ if first == Some(QuestionKind::Dispute) => {
                (WaitCause::Approval, "a disputed finding needs a person's approval")
            }
            _ if first.is_some() => {
                (WaitCause::Approval, "a change that the plan did not foresee needs a person's approval")
            }
            (_, Some(Pause::RateLimit { message, .. })) => (WaitCause::RateLimit, message),
            (_, Some(Pause::Budget { message, .. })) => (WaitCause::Budget, message),
            (_, Some(Pause::HandedOver)) => (WaitCause::Agent, "the interactive agent must do the next step"),
            (_, Some(Pause::Environment { message })) => (WaitCause::Environment, message),
            (_, Some(Pause::Interrupted)) => (WaitCause::Resume, "it was interrupted"),
            (_, None) if self.goal.is_some() && self.actions().is_empty() => {
                (WaitCause::Resume, "only some of the slices were asked for")
            }
            (_, None) if self.slices.iter().any(|state| state.is_stacked) => {
                (WaitCause::Resume, "it has not acted on its answers yet")
            }
            (_, None) => (WaitCause::Resume, "nothing is working on it"),
        }
    }
}
