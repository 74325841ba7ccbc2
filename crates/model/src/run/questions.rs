//! The questions that a run has for a person: held changes, manual steps and unsettled disputes.

use std::fmt;

use serde::Serialize;

use super::{Decision, Event, Input, Run, SliceState, SliceStatus, Verdict};
use crate::approval::Trigger;
use crate::text::{abbreviated_list, one_line};
use crate::{Confirmation, TreeId};

/// What one slice waits for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct OpenQuestion {
    pub slice: String,
    pub title: String,
    pub kind: QuestionKind,
    /// One line for all of `reasons`.
    pub summary: String,
    pub reasons: Vec<String>,
    /// The work that the question is about. An answer to any other tree does nothing.
    pub tree: TreeId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum QuestionKind {
    /// A change that the plan did not foresee, or a slice that changes nothing.
    Approval,
    /// A finding that the fixer disputes. An approval waives it.
    Dispute,
    /// Manual steps.
    Confirmation,
}

/// A person's answer to a question.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Approve,
    Confirm,
    Reject,
}

/// What an input answers.
#[derive(Clone, Copy, Debug)]
pub struct GivenAnswer<'a> {
    pub slice: &'a str,
    pub tree: Option<&'a TreeId>,
    pub answer: Answer,
}

impl Input {
    /// Returns the slice, if this is a person's advice, retry, edit or waiver.
    pub fn unblocked_slice(&self) -> Option<&str> {
        match self {
            Self::Hinted { slice, .. }
            | Self::RetryAsked { slice }
            | Self::Mended { slice, .. }
            | Self::Waived { slice, .. } => Some(slice),
            _ => None,
        }
    }

    pub fn as_answer(&self) -> Option<GivenAnswer<'_>> {
        let (slice, tree, answer) = match self {
            Self::Reviewed { slice, tree, approved: true, .. } => (slice, tree, Answer::Approve),
            Self::Reviewed { slice, tree, approved: false, .. } => (slice, tree, Answer::Reject),
            Self::Confirmed { slice, tree, .. } => (slice, tree, Answer::Confirm),
            _ => return None,
        };
        Some(GivenAnswer { slice, tree: tree.as_ref(), answer })
    }
}

impl fmt::Display for QuestionKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl OpenQuestion {
    /// Returns the answer that lets the slice pass.
    pub fn yes(&self) -> Answer {
        if self.kind == QuestionKind::Confirmation { Answer::Confirm } else { Answer::Approve }
    }

    pub fn accepts(&self, answer: Answer) -> bool {
        answer == Answer::Reject || answer == self.yes()
    }
}

impl SliceState {
    /// Returns whether the slice waits for a person, and its work is this tree if one is named.
    pub(super) fn has_question_about(&self, tree: Option<&TreeId>) -> bool {
        let is_about = |tree: &TreeId| {
            !self.is_answered() && self.attempts.last().is_some_and(|attempt| attempt.candidate().tree == *tree)
        };
        self.status() == SliceStatus::Waiting && self.requests.rejection.is_none() && tree.is_none_or(is_about)
    }

    /// Returns whether a person has agreed to all that holds the slice. The run may not have acted on that yet.
    fn is_answered(&self) -> bool {
        self.held_by().iter().all(|trigger| match trigger {
            Trigger::Step { text } => self.is_step_confirmed(text),
            _ => self.approved_triggers.contains(trigger),
        })
    }

    pub fn question(&self) -> Option<OpenQuestion> {
        let attempt = self.attempts.last().filter(|last| self.has_question_about(Some(&last.candidate().tree)))?;
        let triggers = self.held_by();
        let kind = if triggers.iter().any(Trigger::is_step) {
            QuestionKind::Confirmation
        } else if triggers.iter().any(|trigger| matches!(trigger, Trigger::Dispute { .. })) {
            QuestionKind::Dispute
        } else {
            QuestionKind::Approval
        };
        let requests =
            self.amendments.iter().filter(|amendment| amendment.needs.iter().any(|needed| triggers.contains(needed)));
        let requests = requests.map(|request| {
            format!("the agent asks for {}: {}", abbreviated_list(&request.files), one_line(&request.reason, 400))
        });
        let reasons: Vec<_> = requests.chain(triggers.iter().map(ToString::to_string)).collect();
        Some(OpenQuestion {
            slice: self.slice.id.clone(),
            title: self.slice.title.clone(),
            kind,
            summary: one_line(&reasons.join("; "), 400),
            reasons,
            tree: attempt.candidate().tree.clone(),
        })
    }
}

impl Run {
    /// Returns the open questions in the order of the slices.
    pub fn questions(&self) -> Vec<OpenQuestion> {
        if self.ending.is_some() { Vec::new() } else { self.slices.iter().filter_map(SliceState::question).collect() }
    }

    /// Returns the questions that `events` raised for the first time. The run must be in the state after them.
    pub fn questions_raised_by(&self, events: &[Event]) -> Vec<OpenQuestion> {
        let raised = |event: &Event| {
            let Event::Decision(Decision::Judged { slice, verdict: verdict @ Verdict::Held { .. } }) = event else {
                return None;
            };
            let state = self.slice(slice)?;
            // Work that has only moved to another base repeats its question.
            let is_repeat = match state.attempts.as_slice() {
                [.., earlier, last] => last.call.is_none() && earlier.verdict.as_ref() == Some(verdict),
                _ => false,
            };
            if is_repeat { None } else { state.question() }
        };
        events.iter().filter_map(raised).collect()
    }

    /// Returns the input for an answer by the person `by`.
    pub fn answer_input(&self, question: &OpenQuestion, answer: Answer, note: &str, by: &str) -> Input {
        let slice = question.slice.clone();
        let tree = Some(question.tree.clone());
        let (note, by) = (note.to_owned(), by.to_owned());
        if answer != Answer::Confirm {
            return Input::Reviewed { slice, approved: answer == Answer::Approve, note, tree, by };
        }
        let steps = self
            .slice(&slice)
            .iter()
            .flat_map(|state| state.slice.manual_steps())
            .map(|step| step.text.clone())
            .collect();
        Input::Confirmed { slice, confirmation: Confirmation { steps, note, by }, tree }
    }
}
