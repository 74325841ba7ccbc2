//! The stack: slices that are built on, although they are not on the run's branch yet.
//!
//! Its bottom is a slice with an open question. Above it are later slices, each built on the candidate below. Only the
//! bottom can be committed, and only once it is proven. If a slice's work changes, it and all above it leave the stack,
//! and those are later moved onto the new work.

use super::{Attempt, Decision, OnWait, Run, SliceState, Task, Verdict};
use crate::{CheckRun, CommitId, Reason, Snapshot};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct StackedSlice {
    pub slice: String,
    pub candidate: Snapshot,
}

impl Run {
    /// Returns what the next slice is built on: the top of the stack, or an open merge, or else the tip.
    pub fn head(&self) -> &Snapshot {
        match self.stack.last() {
            Some(top) => &top.candidate,
            None => self.open_merge().map_or(&self.tip, |merge| &merge.merged),
        }
    }

    /// Returns the latest code that is known to work: the head, or the target of an open merge.
    pub fn last_proven(&self) -> &Snapshot {
        self.open_merge().map_or_else(|| self.head(), |merge| &merge.target)
    }

    /// Returns the results of commands on the head.
    pub fn head_checks(&self) -> &[CheckRun] {
        let Some(top) = self.stack.last() else { return &self.tip_checks };
        self.slice(&top.slice).and_then(|state| self.facts(state)).map_or(&[], |facts| facts.after)
    }

    /// Returns whether this commit has the head's files. A slice's commit has another id than its candidate.
    pub(super) fn is_head(&self, commit: &CommitId) -> bool {
        *commit == self.head().commit || (self.stack.is_empty() && self.tip_candidate.as_ref() == Some(commit))
    }

    /// Returns the slices whose work is in the head, oldest first.
    pub fn built(&self) -> Vec<&SliceState> {
        let mut built = self.passed();
        built.extend(self.stack.iter().filter_map(|stacked| self.slice(&stacked.slice)));
        built
    }

    /// Returns the run as far as its branch goes.
    pub fn without_stack(&self) -> Self {
        let mut run = self.clone();
        run.stack.clear();
        run.slices.iter_mut().for_each(|state| state.is_stacked = false);
        run
    }

    /// Returns the slice at the bottom of the stack, if this one is above it.
    pub fn waits_behind(&self, state: &SliceState) -> Option<&str> {
        let bottom = self.stack.first()?.slice.as_str();
        if state.is_stacked && bottom != state.slice.id { Some(bottom) } else { None }
    }

    /// Takes the top slice off the stack while any slice in it can no longer be built on.
    pub(super) fn decide_to_unstack(&self) -> Option<Decision> {
        let top = self.stack.last()?;
        let wanted = self.wanted_slices();
        let is_valid = |stacked: &StackedSlice| {
            let state = wanted.iter().find(|state| state.slice.id == stacked.slice && state.is_stacked);
            let attempt = state.and_then(|state| self.finished_attempt(state));
            self.is_committing(&stacked.slice)
                || attempt.is_some_and(|attempt| *attempt.candidate() == stacked.candidate)
        };
        if self.stack.iter().all(is_valid) || self.is_committing(&top.slice) {
            return None;
        }
        Some(Decision::Unstacked { slice: top.slice.clone() })
    }

    /// Returns whether the slice's work goes on top of the stack now, so that later slices can be built on it.
    pub(super) fn may_stack(&self, state: &SliceState) -> bool {
        let Some(attempt) = self.finished_attempt(state).filter(|attempt| self.is_head(&attempt.parent)) else {
            return false;
        };
        let moves_tip = |task: &Task| matches!(task, Task::Prepare | Task::Commit { .. });
        let is_tip_settled = self.has_baseline() && !self.pending.iter().any(|action| moves_tip(&action.task));
        !self.stack.is_empty() || (matches!(attempt.verdict, Some(Verdict::Held { .. })) && is_tip_settled)
    }

    /// Returns the slice's last attempt if others may be built on it: it is proven, or lacks only a person's answer.
    pub(super) fn finished_attempt<'a>(&self, state: &'a SliceState) -> Option<&'a Attempt> {
        let attempt = state.current_try().last()?;
        if self.config.on_wait != Some(OnWait::Continue) || !attempt.is_proven_or_held() {
            return None;
        }
        // Later work must not carry a credential that may yet be rejected.
        let mut disputed = attempt.inspection.as_ref()?.remarks.disputed.iter().map(|disputed| &disputed.finding);
        let has_credential =
            disputed.any(|finding| finding.reason == Reason::Secret && !finding.is_waived_by(&state.waivers));
        let will_be_redone = self.needs_new_try(state)
            || state.requests.rejection.is_some()
            || (!state.is_stacked && self.must_reopen_as_last(state));
        if has_credential || will_be_redone { None } else { Some(attempt) }
    }

    /// Returns the task that commits the bottom slice, once it is proven.
    pub(super) fn commit_of_lowest_stacked_slice(&self) -> Option<Task> {
        let bottom = self.stack.first().filter(|bottom| !self.is_committing(&bottom.slice))?;
        self.slice(&bottom.slice)?.proof()?;
        Some(Task::Commit { slice: bottom.slice.clone(), tree: bottom.candidate.tree.clone() })
    }

    pub(super) fn is_committing(&self, id: &str) -> bool {
        self.pending.iter().any(|open| matches!(&open.task, Task::Commit { slice, .. } if slice == id))
    }
}
