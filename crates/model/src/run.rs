//! The run machine: events in, the next actions out.
//!
//! A driver gives [`Run::accept`] what happened and appends the returned events to the journal: the input itself,
//! then each decision that followed from it. [`Run::replay`] folds a journal without deciding anything, so a rule that
//! changes later never changes an old run. [`Run::actions`] is the work that is waiting to be performed.

mod amend;
mod baseline;
mod decide;
mod event;
mod expected_failures;
mod fold;
mod jobs;
mod resume;
mod run_config;
mod slice;
mod waiting;

use serde::{Deserialize, Serialize};

pub use self::event::{
    Action, Amendment, AuditTry, CommitRange, Decision, Ending, Event, Input, Inspection, OldCodeResult, Outcome,
    Pause, Remarks, Task, Verdict,
};
pub use self::expected_failures::ExpectedFailures;
pub use self::resume::{CheckoutState, Continuation, EditConflict, ResumeRequest};
pub use self::run_config::{Approval, RunConfig, RunMetadata};
pub use self::slice::{Attempt, SliceState, SliceStatus};
pub use self::waiting::WaitCause;
use crate::strength::{Level, Strength};
use crate::verdict::Facts;
use crate::{CheckRun, Snapshot, TreeId, Usage};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    pub metadata: RunMetadata,
    pub config: RunConfig,
    /// The head of the run's branch.
    pub tip: Snapshot,
    /// The results of commands on the tip.
    pub tip_checks: Vec<CheckRun>,
    pub slices: Vec<SliceState>,
    pub usage: Usage,
    /// The one slice that this session was asked for.
    pub goal: Option<String>,
    pub pause: Option<Pause>,
    pub ending: Option<Ending>,
    /// The slice whose action finished last.
    pub last_finished: Option<String>,
    prepared: bool,
    /// Counts the edits to the plan and the settings.
    revision: u32,
    pending: Vec<Action>,
    issued: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RunStatus {
    Completed,
    Blocked,
    /// There is an action to perform. Whether a driver is there to do so, the machine cannot know.
    Running,
    Waiting,
    /// Landed or abandoned with slices left to do.
    Closed,
}

/// An input that does not fit the run as it stands. It changed nothing.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidTransition {
    #[error("the journal does not begin with the start of a run")]
    NotStarted,
    #[error("the run has started already")]
    Started,
    #[error("the run has ended")]
    Ended,
    #[error("action {0} is not waiting for this outcome")]
    Action(u32),
    #[error("slice {0} is not in a state that allows this")]
    Slice(String),
}

impl Run {
    /// A new run, and its first events.
    pub fn start(metadata: RunMetadata, run_config: RunConfig) -> (Self, Vec<Event>) {
        let mut run = Self::new(metadata.clone(), run_config.clone());
        let mut events = vec![Event::Input(Input::Started { metadata, run_config: Box::new(run_config) })];
        events.extend(run.settle());
        (run, events)
    }

    pub fn replay<'a>(events: impl IntoIterator<Item = &'a Event>) -> Result<Self, InvalidTransition> {
        let mut events = events.into_iter();
        let Some(Event::Input(Input::Started { metadata, run_config })) = events.next() else {
            return Err(InvalidTransition::NotStarted);
        };
        let mut run = Self::new(metadata.clone(), (**run_config).clone());
        events.for_each(|event| run.apply(event));
        Ok(run)
    }

    /// Takes an input, and returns it with the decisions that follow from it.
    pub fn accept(&mut self, input: Input) -> Result<Vec<Event>, InvalidTransition> {
        let mut events = self.note([input])?;
        events.extend(self.settle());
        Ok(events)
    }

    /// Takes inputs that belong together, and leaves the decisions to [`Self::settle`].
    pub fn note(&mut self, inputs: impl IntoIterator<Item = Input>) -> Result<Vec<Event>, InvalidTransition> {
        let take = |input| {
            self.check_fit(&input)?;
            let event = Event::Input(input);
            self.apply(&event);
            Ok(event)
        };
        inputs.into_iter().map(take).collect()
    }

    /// Takes every decision that is due.
    pub fn settle(&mut self) -> Vec<Event> {
        std::iter::from_fn(|| {
            let decision = self.decide()?;
            tracing::debug!(run = self.metadata.id, "decided {}", serde_json::json!(decision));
            let event = Event::Decision(decision);
            self.apply(&event);
            Some(event)
        })
        .collect()
    }

    /// The actions to perform now. Each is safe to perform again after a crash.
    pub fn actions(&self) -> &[Action] {
        if self.may_work() { &self.pending } else { &[] }
    }

    pub fn status(&self) -> RunStatus {
        let any = |status| self.slices.iter().any(|slice| slice.status() == status);
        if self.slices.iter().all(SliceState::is_done) {
            RunStatus::Completed
        } else if self.ending.is_some() {
            RunStatus::Closed
        } else if !self.actions().is_empty() {
            RunStatus::Running
        } else if self.config.approval.allows_work() && any(SliceStatus::Blocked) && !any(SliceStatus::Waiting) {
            RunStatus::Blocked
        } else {
            RunStatus::Waiting
        }
    }

    pub fn slice(&self, id: &str) -> Option<&SliceState> {
        self.slices.iter().find(|state| state.slice.id == id)
    }

    /// The slices that passed, in the order of their commits.
    pub fn passed(&self) -> Vec<&SliceState> {
        let mut passed: Vec<_> = self.slices.iter().filter(|state| state.commit.is_some()).collect();
        passed.sort_by_key(|state| state.attempts.last().map(|attempt| attempt.action));
        passed
    }

    /// Rates the proof of the slices that passed. A slice that changed nothing does not count.
    pub fn strength(&self) -> Option<Strength> {
        let facts = self.passed().into_iter().filter_map(|state| self.facts(state));
        let built = facts.filter(|facts| !facts.changes.is_empty());
        Strength::of(built.map(|facts| Level::of(facts.commands_show_change(), !facts.after.is_empty())))
    }

    /// The command's result on this tree, if it has passed there.
    pub fn passed_on(&self, tree: &TreeId, command: &str) -> Option<&CheckRun> {
        let inspections = self.slices.iter().flat_map(|state| &state.attempts).filter_map(|a| a.inspection.as_ref());
        let on_candidates = inspections.filter(|seen| seen.candidate.tree == *tree).flat_map(|seen| &seen.checks);
        let on_tip = self.tip_checks.iter().filter(|_| self.tip.tree == *tree);
        on_tip.chain(on_candidates).find(|run| run.command == command && run.passed())
    }

    /// What is known of the slice's last attempt, once the gates have seen it.
    pub fn facts<'a>(&self, state: &'a SliceState) -> Option<Facts<'a>> {
        let seen = state.attempts.last()?.inspection.as_ref()?;
        Some(Facts {
            slice: &state.slice,
            changes: &seen.changes,
            before: state.before(),
            after: &seen.checks,
            remarks: &seen.remarks,
            waivers: &state.waivers,
        })
    }

    fn may_work(&self) -> bool {
        self.ending.is_none() && self.config.approval.allows_work()
    }

    fn check_fit(&self, input: &Input) -> Result<(), InvalidTransition> {
        let slice_is = |id: &String, allowed: &dyn Fn(&SliceState) -> bool| {
            self.slice(id).filter(|state| allowed(state)).map(drop).ok_or_else(|| InvalidTransition::Slice(id.clone()))
        };
        match input {
            Input::Started { .. } => Err(InvalidTransition::Started),
            Input::Ended { ending: Ending::Landed { .. } | Ending::RolledBack { .. } }
                if !matches!(self.ending, Some(Ending::RolledBack { .. })) =>
            {
                Ok(())
            }

            _ if self.ending.is_some() => Err(InvalidTransition::Ended),
            Input::Finished { action, outcome } => {
                let fits = self.actions().iter().any(|open| open.id == *action && open.task.accepts(outcome));
                if fits { Ok(()) } else { Err(InvalidTransition::Action(*action)) }
            }
            Input::Hinted { slice, .. } => slice_is(slice, &|state| !state.is_done()),
            Input::RetryAsked { slice } => slice_is(slice, &|state| state.status() == SliceStatus::Blocked),
            Input::Mended { slice, .. } | Input::Waived { slice, .. } => slice_is(slice, &SliceState::is_stuck),
            Input::Reviewed { slice, .. } => slice_is(slice, &|state| state.status() == SliceStatus::Waiting),
            Input::Confirmed { slice, .. } => slice_is(slice, &SliceState::awaits_confirmation),
            Input::Revised { .. } | Input::Resumed { .. } | Input::Paused { .. } | Input::Ended { .. } => Ok(()),
        }
    }
}
