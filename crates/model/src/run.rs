//! The run state machine, which turns events into the next actions.
//!
//! A driver passes each input to [`Run::accept`], and appends the returned events to the journal: the input itself,
//! then each decision that followed from it. [`Run::replay`] applies a journal without deciding anything, so changing
//! a rule never changes an old run. [`Run::actions`] returns the work that the driver must perform next.
//!
//! An *attempt* is one version of a slice's files. A *try* is a series of attempts with its own limit of fix rounds.
//! A new try begins whenever the slice is opened: at first, after an edit to the plan, and on a retry.

mod added;
mod amend;
mod baseline;
mod closing;
mod decide;
mod disputes;
mod earlier;
mod event;
mod expected_failures;
mod fold;
mod independent;
mod inspection;
mod jobs;
mod merge;
mod plan_edits;
mod questions;
mod rejections;
mod resume;
mod run_config;
mod slice;
mod stack;
mod waiting;

use serde::{Deserialize, Serialize};

pub use self::added::Addition;
pub use self::earlier::EarlierCommand;
pub use self::event::{
    Action, Amendment, AuditorCall, CommitRange, Decision, Ending, Event, Input, Outcome, Pause, Task, Verdict,
};
pub use self::expected_failures::ExpectedFailures;
pub use self::independent::{IndependentResult, IndependentStatus, TesterCall, WithheldTests};
pub use self::inspection::{Inspection, OldCodeResult, Remarks};
pub use self::merge::{Merge, merged_baseline};
pub use self::plan_edits::PlanEdit;
pub use self::questions::{Answer, GivenAnswer, OpenQuestion, QuestionKind};
pub use self::resume::{CheckoutState, Continuation, EditConflict, ResumeRequest};
pub use self::run_config::{Approval, OnWait, RunConfig, RunFlags, RunMetadata};
pub use self::slice::{Attempt, SliceState, SliceStatus};
pub use self::waiting::WaitCause;
use crate::strength::Strength;
use crate::verdict::Facts;
use crate::{CheckRun, CommitId, SliceKind, Snapshot, TreeId, Usage};

/// The state of one run of a plan. It is fully determined by the run's journal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    pub metadata: RunMetadata,
    pub config: RunConfig,
    /// The last commit of the run's branch. Slices are built on [`Self::head`], which may be ahead of it.
    pub tip: Snapshot,
    /// The results of commands on the tip.
    pub tip_checks: Vec<CheckRun>,
    pub slices: Vec<SliceState>,
    /// The total usage of all agent calls.
    pub usage: Usage,
    /// The slice that the user selected for this session. Only it and its dependencies are built.
    pub goal: Option<String>,
    pub pause: Option<Pause>,
    pub ending: Option<Ending>,
    /// The slice whose action finished last.
    pub last_finished: Option<String>,
    /// The pre-commit hook rejects the name of the run's branch, so the proof tree shows it the user's branch.
    pub hooks_need_base_branch: bool,
    /// The commands of slices that were done before the run began, if they pass on its base.
    passing_commands_of_done_slices: Vec<String>,
    superseded: plan_edits::Superseded,
    stack: Vec<stack::StackedSlice>,
    /// The candidate that became the tip. Later slices may have been built on it.
    tip_candidate: Option<CommitId>,
    /// Whether [`Task::Prepare`] has finished at least once.
    prepared: bool,
    /// Counts the edits to the plan and the settings.
    revision: u32,
    /// The actions that were issued, and have neither finished nor been withdrawn.
    pending: Vec<Action>,
    /// The id of the latest action.
    last_action_id: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RunStatus {
    Completed,
    Blocked,
    /// There is an action to perform. This does not mean that a driver is performing it.
    Running,
    Waiting,
    /// Landed or abandoned with slices left to do.
    Closed,
}

/// An input that is not valid in the run's current state. The run is unchanged.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidTransition {
    #[error("the journal does not begin with the start of a run")]
    NotStarted,
    #[error("the run has already started")]
    Started,
    #[error("the run has ended")]
    Ended,
    #[error("action {0} is not waiting for this outcome")]
    Action(u32),
    #[error("slice {0} is not in a state that allows this")]
    Slice(String),
}

impl Run {
    /// Creates a run, and returns it with its first events.
    pub fn start(metadata: RunMetadata, run_config: RunConfig) -> (Self, Vec<Event>) {
        let mut run = Self::new(metadata.clone(), run_config.clone());
        let mut events = vec![Event::Input(Input::Started { metadata, run_config: Box::new(run_config) })];
        events.extend(run.make_due_decisions());
        (run, events)
    }

    /// Rebuilds a run from its journal, without making any decision.
    pub fn replay<'a>(events: impl IntoIterator<Item = &'a Event>) -> Result<Self, InvalidTransition> {
        let mut events = events.into_iter();
        let Some(Event::Input(Input::Started { metadata, run_config })) = events.next() else {
            return Err(InvalidTransition::NotStarted);
        };
        let mut run = Self::new(metadata.clone(), (**run_config).clone());
        for event in events {
            run.apply(event);
        }
        Ok(run)
    }

    /// Applies an input, and returns its event followed by the resulting decisions.
    pub fn accept(&mut self, input: Input) -> Result<Vec<Event>, InvalidTransition> {
        let mut events = self.record_inputs([input])?;
        events.extend(self.make_due_decisions());
        Ok(events)
    }

    pub fn would_accept(&self, input: &Input) -> bool {
        self.validate_input(input).is_ok()
    }

    /// Validates and applies several inputs without deciding anything. Call [`Self::make_due_decisions`] afterwards.
    pub fn record_inputs(&mut self, inputs: impl IntoIterator<Item = Input>) -> Result<Vec<Event>, InvalidTransition> {
        let record = |input| {
            self.validate_input(&input)?;
            let event = Event::Input(input);
            self.apply(&event);
            Ok(event)
        };
        inputs.into_iter().map(record).collect()
    }

    /// Makes and applies decisions until none is due, and returns their events.
    pub fn make_due_decisions(&mut self) -> Vec<Event> {
        std::iter::from_fn(|| {
            let decision = self.decide()?;
            tracing::debug!(run = self.metadata.id, "decided {}", serde_json::json!(decision));
            let event = Event::Decision(decision);
            self.apply(&event);
            Some(event)
        })
        .collect()
    }

    /// Returns the actions to perform now. Each is safe to repeat after a crash.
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

    /// Returns the slices that passed, in the order of their commits.
    pub fn passed(&self) -> Vec<&SliceState> {
        let mut passed: Vec<_> = self.slices.iter().filter(|state| state.commit.is_some()).collect();
        passed.sort_by_key(|state| state.attempts.last().map(|attempt| attempt.action));
        passed
    }

    /// Returns the slices that have a commit of their own, in the order of those commits.
    pub fn commits(&self) -> Vec<&SliceState> {
        self.passed().into_iter().filter(|state| state.has_own_commit()).collect()
    }

    /// Rates the proof of the slices that passed. A merge, or a slice that changed nothing, does not count.
    pub fn strength(&self) -> Option<Strength> {
        let facts = self.passed().into_iter().filter_map(|state| self.facts(state));
        let built = facts.filter(|facts| !facts.changes.is_empty() && facts.slice.purpose != SliceKind::Sync);
        Strength::of(built.map(|facts| facts.level()))
    }

    /// Returns whether the last builder or fixer was the interactive agent, or will be if there has been none.
    pub fn was_built_interactively(&self) -> bool {
        let last = self.slices.iter().flat_map(SliceState::calls).filter(|call| call.role.builds()).last();
        last.map_or(&self.config.agents, |call| &call.agent).starts_with(crate::Call::INTERACTIVE_AGENT)
    }

    /// Returns whether the checks have run on the base.
    pub fn is_prepared(&self) -> bool {
        self.prepared
    }

    /// Returns a passing result of the command on this tree, if the run has one.
    ///
    /// With `must_be_fresh`, only a result from a fresh tree counts.
    pub fn passing_result_on(&self, tree: &TreeId, command: &str, must_be_fresh: bool) -> Option<&CheckRun> {
        let inspections = self.slices.iter().flat_map(|state| &state.attempts).filter_map(|a| a.inspection.as_ref());
        let on_candidates = inspections
            .filter(|inspection| inspection.candidate.tree == *tree && (inspection.remarks.is_fresh || !must_be_fresh))
            .flat_map(|inspection| &inspection.checks);
        let on_tip: &[CheckRun] = if self.tip.tree == *tree && !must_be_fresh { &self.tip_checks } else { &[] };
        on_tip.iter().chain(on_candidates).find(|run| run.command == command && run.passed())
    }

    /// Returns the facts about the slice's last attempt, or `None` if it has not been inspected.
    pub fn facts<'a>(&self, state: &'a SliceState) -> Option<Facts<'a>> {
        let inspection = state.attempts.last()?.inspection.as_ref()?;
        Some(Facts {
            slice: &state.slice,
            changes: &inspection.changes,
            before: state.before(),
            after: &inspection.checks,
            remarks: &inspection.remarks,
            waivers: &state.waivers,
        })
    }

    fn may_work(&self) -> bool {
        self.ending.is_none() && self.config.approval.allows_work()
    }

    fn validate_input(&self, input: &Input) -> Result<(), InvalidTransition> {
        let slice_is = |id: &String, is_allowed: &dyn Fn(&SliceState) -> bool| {
            if self.slice(id).is_some_and(is_allowed) { Ok(()) } else { Err(InvalidTransition::Slice(id.clone())) }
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
            Input::Added { addition }
                if self.slice(&addition.slice.id).is_none() && self.status() == RunStatus::Completed =>
            {
                Ok(())
            }
            Input::Added { addition } => Err(InvalidTransition::Slice(addition.slice.id.clone())),
            Input::Dropped { slice } => slice_is(slice, &|state| {
                state.slice.purpose.can_be_dropped() && !state.is_done() && !self.is_committing(slice)
            }),
            Input::Inherited { slice, .. } => slice_is(slice, &|state| !state.is_done() && state.attempts.is_empty()),
            Input::RetryAsked { slice } => slice_is(slice, &|state| state.status() == SliceStatus::Blocked),
            Input::Mended { slice, .. } | Input::Waived { slice, .. } => slice_is(slice, &SliceState::is_stuck),
            Input::Reviewed { slice, tree, .. } => slice_is(slice, &|state| state.has_question_about(tree.as_ref())),
            Input::Confirmed { slice, tree, .. } => {
                slice_is(slice, &|state| state.awaits_confirmation() && state.has_question_about(tree.as_ref()))
            }
            Input::Revised { .. } | Input::Resumed { .. } | Input::Paused { .. } | Input::Ended { .. } => Ok(()),
        }
    }
}
