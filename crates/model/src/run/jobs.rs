//! Parallel slices: which may start, which is committed next, and when an audit stays valid on a new tip.

use super::{Attempt, Run, SliceState, Verdict};
use crate::CheckRun;
use crate::audit::Evidence;
use crate::unattended::overlap;
use crate::verdict::Facts;

/// How close a proven slice is to being committed on the tip. The variants are in order of increasing priority.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum CommitProgress {
    /// The slice's commands have not been run on the current tip.
    NeedsProbe,
    Probed,
    /// The work was moved onto a new parent, and has no verdict there yet.
    Adopted,
    /// One of the slice's actions is being performed.
    Busy,
}

impl Run {
    /// Returns how many actions may be pending at once.
    pub fn jobs(&self) -> usize {
        self.config.jobs.max(1)
    }

    /// Returns the ready slices that may take a step now.
    pub(super) fn slices_allowed_to_step<'a>(
        &'a self,
        ready: &'a [&'a SliceState],
    ) -> impl Iterator<Item = &'a SliceState> {
        let active: Vec<_> = ready.iter().filter(|state| !self.needs_new_try(state) && !state.is_stuck()).collect();
        // Only one proven slice advances at a time, because each commit invalidates the checks of all the others.
        let next_to_commit = active
            .iter()
            .rev()
            .filter_map(|state| Some((self.commit_progress(state)?, &state.slice.id)))
            .max_by_key(|(progress, _)| *progress);
        let has_room = move |state: &SliceState| {
            active.len() < self.jobs() && active.iter().all(|other| !overlap(&self.scope(state), &self.scope(other)))
        };
        ready.iter().copied().filter(move |state| {
            if self.is_busy(state) {
                false
            } else if self.jobs() == 1 {
                true
            } else if self.needs_new_try(state) {
                has_room(state)
            } else {
                self.commit_progress(state).is_none() || next_to_commit.is_some_and(|(_, id)| *id == state.slice.id)
            }
        })
    }

    fn is_busy(&self, state: &SliceState) -> bool {
        self.pending.iter().any(|action| action.task.slice() == Some(&state.slice.id))
    }

    /// Returns how close the slice is to being committed, or `None` if it is not proven.
    fn commit_progress(&self, state: &SliceState) -> Option<CommitProgress> {
        let progress = match state.current_try() {
            [.., last] if is_proven(last) && self.is_probed(state) => CommitProgress::Probed,
            [.., last] if is_proven(last) => CommitProgress::NeedsProbe,
            [.., earlier, last] if is_proven(earlier) && last.verdict.is_none() => CommitProgress::Adopted,
            _ => return None,
        };
        Some(if self.is_busy(state) { CommitProgress::Busy } else { progress })
    }

    /// Returns the paths and patterns that the slice may change. An empty list means any file.
    fn scope(&self, state: &SliceState) -> Vec<String> {
        let files = if state.slice.files.is_empty() { &self.config.plan.files } else { &state.slice.files };
        if files.is_empty() {
            return Vec::new();
        }
        files.iter().map(|file| file.path.as_str()).chain(state.granted_files()).map(str::to_owned).collect()
    }

    /// Returns whether the last attempt can reuse the audit of the attempt before it.
    ///
    /// The last attempt must be proven or held work moved to a later parent, with the same changes, questions and evidence.
    pub(super) fn can_reuse_audit(&self, state: &SliceState) -> bool {
        let [.., earlier, last] = state.current_try() else { return false };
        let Some(audit) = earlier.audit() else { return false };
        let Some(then) = &earlier.inspection else { return false };
        let Some(now) = self.facts(state) else { return false };
        let Some(moved) = &last.moved else { return false };
        let passes = |checks: &[CheckRun], command: &str| CheckRun::find(checks, command).map(CheckRun::passed);
        let is_still_valid = |evidence: &Evidence| match evidence {
            Evidence::Lines { path, .. } => !moved.contains(path),
            Evidence::Plan { .. } => true,
            Evidence::Command { command } => passes(&then.checks, command) == passes(now.after, command),
        };
        let mut cited = audit
            .answers
            .iter()
            .flat_map(|answer| &answer.evidence)
            .chain(audit.deductions.iter().flat_map(|deduction| &deduction.evidence));
        let questions = now.questions();
        // A final review judges the work below it too.
        state.slice.purpose != crate::SliceKind::FinalReview
            && earlier.is_proven_or_held()
            && then.changes == now.changes
            && !then.changes.iter().any(|change| moved.contains(&change.path))
            && Facts { remarks: &then.remarks, ..now }.questions() == questions
            && questions.iter().all(|asked| audit.answer(&asked.id).is_some())
            && cited.all(is_still_valid)
    }
}

fn is_proven(attempt: &Attempt) -> bool {
    matches!(attempt.verdict, Some(Verdict::Proven { .. }))
}
