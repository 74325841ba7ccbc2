//! Whether a plan's latest run is resumed or replaced, and which inputs a resumed run gets.

use super::{Attempt, Ending, Input, Pause, Run, RunConfig, SliceState, SliceStatus, Task};
use crate::{Call, CommitId, Plan, Reason, Slice, Snapshot};

/// The state of the user's checkout, relative to a run.
#[derive(Clone, Debug)]
pub struct CheckoutState {
    pub head: Snapshot,
    /// `None` if HEAD is detached.
    pub branch: Option<String>,
    /// The run's last commit is in the history of HEAD.
    pub contains_run: bool,
    /// The plan's version in HEAD. Empty if HEAD does not contain the plan.
    pub committed_plan: Plan,
}

/// What happens to a plan's latest run when the plan is run again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Continuation {
    /// The run built everything. It is reported, and nothing is recorded.
    Finished,
    /// The run has ended, so a new one starts.
    StartNew,
    /// The run is abandoned for a new one from HEAD.
    Restart,
    /// The file now holds a different plan, which gets a new run. The earlier commits stay on their branch.
    OtherPlan,
    Resume,
}

/// An edit to the plan that contradicts a slice that has passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EditConflict<'a> {
    /// The slice was joined with others, or split.
    Regrouped { passed: &'a Slice },
    /// The slice's id now refers to work that its commit does not prove.
    Changed { passed: &'a Slice, edited: &'a Slice },
}

/// The user's instructions for blocked or waiting slices when resuming.
#[derive(Clone, Debug, Default)]
pub struct ResumeRequest {
    /// Try blocked slices again although nothing has changed.
    pub retry: bool,
    pub hint: Option<String>,
    /// Attempts that a person has edited by hand, each with its slice's id.
    pub hand_edits: Vec<(String, Snapshot)>,
}

impl Run {
    /// Whether a session with this configuration may keep the results of the checks that failed on the tip.
    ///
    /// They are run again where the user is likely to have fixed their cause: the settings have changed, the machine
    /// stopped the run, or a slice is blocked.
    pub fn may_keep_baseline(&self, config: &RunConfig) -> bool {
        config.settings == self.config.settings
            && !matches!(self.pause, Some(Pause::Environment { .. }))
            && self.slices.iter().all(|state| state.status() != SliceStatus::Blocked)
    }

    /// Decides what happens to this run when `plan` is run again.
    pub fn continuation(&self, plan: &Plan, checkout: &CheckoutState, restart: bool) -> Continuation {
        if !restart && plan.due().next().is_none() && self.slices.iter().all(SliceState::is_done) {
            Continuation::Finished
        } else if self.ending.is_some() {
            Continuation::StartNew
        } else if restart || self.should_restart_from_head(checkout) {
            Continuation::Restart
        } else if self.is_other_plan(plan, checkout) {
            Continuation::OtherPlan
        } else {
            Continuation::Resume
        }
    }

    /// Returns whether HEAD is a better base: no agent has worked yet, or the work was merged without `land`.
    fn should_restart_from_head(&self, checkout: &CheckoutState) -> bool {
        if checkout.head.commit == self.metadata.base.commit || checkout.branch.as_ref() == Some(&self.metadata.branch)
        {
            return false;
        }
        let passed = self.passed();
        if passed.is_empty() {
            let is_building = self.actions().iter().any(|action| matches!(action.task, Task::Build { .. }));
            return !is_building && self.slices.iter().all(|state| state.attempts.is_empty());
        }
        if checkout.head.commit == self.tip.commit {
            return checkout.branch.is_some();
        }
        let planned = passed.iter().filter(|state| !state.slice.purpose.is_added());
        let mut ids = planned.flat_map(|state| state.slice.written_ids());
        ids.all(|id| checkout.committed_plan.slice(id).is_some_and(|slice| slice.done))
    }

    fn is_other_plan(&self, plan: &Plan, checkout: &CheckoutState) -> bool {
        let has_changed_slice = self.changed_slice(plan).is_some();
        if !has_changed_slice && plan.title == self.config.plan.title {
            return false;
        }
        (has_changed_slice && checkout.contains_run) || (!self.committed().is_empty() && !self.shares_a_slice(plan))
    }

    /// Returns whether the plan has a slice that asks for the same work as one of this run's.
    pub fn shares_a_slice(&self, plan: &Plan) -> bool {
        self.slices.iter().any(|old| plan.slices.iter().any(|new| new.is_proven_by(&old.slice)))
    }

    /// Returns the ids of the slices that have not passed and that refer to different work in the edited plan.
    pub fn replaced_slices(&self, plan: &Plan) -> Vec<String> {
        let has_new_title = plan.title != self.config.plan.title;
        let is_replaced = |old: &Slice| {
            let Some(new) = plan.slice(&old.id).filter(|new| !new.is_proven_by(old)) else { return false };
            let has_moved = plan.slices.iter().any(|other| other.is_proven_by(old));
            has_new_title || has_moved || new.replaces(old)
        };
        let open = self.slices.iter().filter(|state| state.commit.is_none()).map(|state| &state.slice);
        open.filter(|old| is_replaced(old)).map(|old| old.id.clone()).collect()
    }

    /// Returns the first way in which the edited plan contradicts a slice that has passed.
    pub fn edit_conflict<'a>(&'a self, plan: &'a Plan) -> Option<EditConflict<'a>> {
        let is_regrouped = |old: &&Slice| {
            let mut holders = old.written_ids().iter().filter_map(|id| plan.slice_containing(id));
            holders.any(|new| new.is_due() && new.id != old.id)
        };
        match self.committed().into_iter().find(is_regrouped) {
            Some(passed) => Some(EditConflict::Regrouped { passed }),
            None => self.changed_slice(plan),
        }
    }

    fn changed_slice<'a>(&'a self, plan: &'a Plan) -> Option<EditConflict<'a>> {
        let mut pairs = self.committed().into_iter().filter_map(|passed| Some((passed, plan.slice(&passed.id)?)));
        let (passed, edited) = pairs.find(|(passed, edited)| !edited.done && !edited.is_proven_by(passed))?;
        Some(EditConflict::Changed { passed, edited })
    }

    /// Returns the slices that have a commit, or that may have one because a crash came before it was recorded.
    pub fn committed(&self) -> Vec<&Slice> {
        let is_committing = |id: &String| {
            self.actions().iter().any(|open| matches!(&open.task, Task::Commit { slice, .. } if slice == id))
        };
        let committed = self.slices.iter().filter(|state| state.commit.is_some() || is_committing(&state.slice.id));
        committed.map(|state| &state.slice).collect()
    }

    /// Returns the finished work that this run leaves to its successor, for each slice that `plan` still asks for.
    pub fn work_left_for(&self, plan: &Plan) -> Vec<(String, CommitId)> {
        if !matches!(self.ending, None | Some(Ending::Landed { .. })) {
            return Vec::new();
        }
        let mut work = Vec::new();
        for state in self.slices.iter().filter(|state| state.commit.is_none()) {
            // A new run does not know what was rejected, so it could let that return unnoticed.
            if state.requests.rejection.is_some()
                || !state.rejected_changes.is_empty()
                || state.was_built_on_rejected_work()
            {
                return Vec::new();
            }
            let finished = match state.attempts.last() {
                Some(attempt) if attempt.is_proven_or_held() => Some(&attempt.work.commit),
                Some(_) => None,
                None => state.inherited.as_ref(),
            };
            if let Some(commit) = finished
                && plan.due().any(|slice| slice.id == state.slice.id && slice.is_proven_by(&state.slice))
            {
                work.push((state.slice.id.clone(), commit.clone()));
            }
        }
        work
    }

    /// Returns the description of the agents to record for this session.
    ///
    /// Switching between `run` and `next` keeps the old one. Otherwise it would count as an edit, and a failed audit
    /// would get a second opinion.
    pub fn agents_after_switch(&self, requested: String) -> String {
        let recorded = &self.config.agents;
        let is_switch = !recorded.is_empty()
            && recorded.starts_with(Call::INTERACTIVE_AGENT) != requested.starts_with(Call::INTERACTIVE_AGENT);
        if is_switch { recorded.clone() } else { requested }
    }

    /// Returns the unfinished slices that this session works on: all of them, or those that its goal needs.
    pub fn wanted_slices(&self) -> Vec<&SliceState> {
        let needed = self.goal.as_deref().map(|goal| self.config.plan.with_dependencies_of(goal));
        let is_needed = |id: &str| needed.as_ref().is_none_or(|needed| needed.contains(id));
        let is_wanted = |state: &&SliceState| {
            is_needed(&state.slice.id) || (state.slice.purpose.is_added() && self.is_turn_of(state))
        };
        self.slices.iter().filter(|state| !state.is_done()).filter(is_wanted).collect()
    }

    /// Turns the user's request into inputs.
    ///
    /// A slice that was blocked by a failed agent, an invalid audit or a missing program is retried automatically.
    pub fn resume_inputs(&self, request: ResumeRequest) -> Vec<Input> {
        let wanted = self.wanted_slices();
        let mut inputs = Vec::new();
        for state in wanted.iter().filter(|state| state.is_stuck()) {
            let slice = state.slice.id.clone();
            let findings = state.attempts.last().map(Attempt::findings).unwrap_or_default();
            let may_pass_now = findings
                .iter()
                .any(|finding| !finding.reason.is_about_work() && finding.reason != Reason::AgentBlocked);
            if let Some((_, work)) = request.hand_edits.iter().find(|(id, _)| *id == slice) {
                inputs.push(Input::Mended { slice, work: work.clone() });
            } else if state.status() == SliceStatus::Blocked && (request.retry || may_pass_now) {
                inputs.push(Input::RetryAsked { slice });
            }
        }
        let goal = wanted.iter().find(|state| Some(&state.slice.id) == self.goal.as_ref());
        // A slice that only waits for an answer needs no advice while another is blocked.
        let blocked = goal.into_iter().chain(&wanted).find(|state| state.status() == SliceStatus::Blocked);
        let stuck = blocked.or(goal.into_iter().chain(&wanted).find(|state| state.is_stuck()));
        if let Some(hint) = request.hint
            && let Some(state) = stuck.or(goal).or(wanted.first())
        {
            inputs.push(Input::Hinted { slice: state.slice.id.clone(), hint });
        }
        inputs
    }
}
