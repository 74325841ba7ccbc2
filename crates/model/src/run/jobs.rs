//! Slices side by side: which may begin, whose turn it is to join the branch, and when an audit outlasts that.

use super::{Attempt, Run, SliceState, Verdict};
use crate::CheckRun;
use crate::audit::Evidence;
use crate::unattended::overlap;
use crate::verdict::Facts;

impl Run {
    pub fn jobs(&self) -> usize {
        self.config.jobs.max(1)
    }

    /// Those of the ready slices that may take a step now.
    pub(super) fn turns<'a>(&'a self, ready: &'a [&'a SliceState]) -> impl Iterator<Item = &'a SliceState> {
        let active: Vec<_> = ready.iter().filter(|state| !self.is_to_open(state) && !state.is_stuck()).collect();
        // One at a time, or each commit would outdate the checks of all the others.
        let joining = active
            .iter()
            .rev()
            .filter_map(|state| Some((self.joining(state)?, &state.slice.id)))
            .max_by_key(|(rank, _)| *rank);
        let has_room = move |state: &SliceState| {
            active.len() < self.jobs() && active.iter().all(|other| !overlap(&self.scope(state), &self.scope(other)))
        };
        ready.iter().copied().filter(move |state| match () {
            () if self.is_busy(state) => false,
            () if self.jobs() == 1 => true,
            () if self.is_to_open(state) => has_room(state),
            () => self.joining(state).is_none() || joining.is_some_and(|(_, id)| *id == state.slice.id),
        })
    }

    fn is_busy(&self, state: &SliceState) -> bool {
        self.pending.iter().any(|action| action.task.slice() == Some(&state.slice.id))
    }

    /// For a slice that has been proven, how far it is on its way onto the tip.
    fn joining(&self, state: &SliceState) -> Option<u8> {
        let rank = match state.present_try() {
            [.., last] if is_proven(last) => self.is_probed(state).into(),
            [.., earlier, last] if is_proven(earlier) && last.verdict.is_none() => 2,
            _ => return None,
        };
        Some(if self.is_busy(state) { 3 } else { rank })
    }

    fn scope(&self, state: &SliceState) -> Vec<String> {
        let files = if state.slice.files.is_empty() { &self.config.plan.files } else { &state.slice.files };
        let granted = state.granted().into_iter().filter(|_| !files.is_empty());
        files.iter().map(|file| file.path.as_str()).chain(granted).map(str::to_owned).collect()
    }

    /// Whether the last attempt is proven work on a later parent, where its change, its questions and all that its
    /// auditor cited are the same.
    pub(super) fn may_keep_audit(&self, state: &SliceState) -> bool {
        let [.., earlier, last] = state.present_try() else { return false };
        let (Some(audit), Some(then), Some(now), Some(moved)) =
            (earlier.audit(), &earlier.inspection, self.facts(state), &last.moved)
        else {
            return false;
        };
        let passes = |checks: &[CheckRun], command: &str| CheckRun::find(checks, command).map(CheckRun::passed);
        let stands = |evidence: &Evidence| match evidence {
            Evidence::Lines { path, .. } => !moved.contains(path),
            Evidence::Command { command } => passes(&then.checks, command) == passes(now.after, command),
        };
        let mut cited = audit
            .answers
            .iter()
            .flat_map(|answer| &answer.evidence)
            .chain(audit.deductions.iter().flat_map(|one| &one.evidence));
        let questions = now.questions();
        is_proven(earlier)
            && then.changes == now.changes
            && !then.changes.iter().any(|change| moved.contains(&change.path))
            && Facts { remarks: &then.remarks, ..now }.questions() == questions
            && questions.iter().all(|asked| audit.answer(&asked.id).is_some())
            && cited.all(stands)
    }
}

fn is_proven(attempt: &Attempt) -> bool {
    matches!(attempt.verdict, Some(Verdict::Proven { .. }))
}
