//! Expected failures: tests that a slice adds before the code for them. They may fail until the plan's last slice.

use super::{Run, SliceState, SliceStatus};
use crate::files::is_test;
use crate::{Change, CheckRun, CommitId, SliceKind};

/// The tests that are allowed to fail, and the baseline from before they were added.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExpectedFailures {
    /// The names of the tests.
    pub names: Vec<String>,
    /// The test files that were changed for them.
    pub files: Vec<String>,
    /// The last commit without these tests.
    pub base: CommitId,
    /// The check results on `base`.
    pub before: Vec<CheckRun>,
}

impl Run {
    /// Returns the expected failures that the passed slices of this run have left.
    pub fn expected_failures(&self) -> Option<ExpectedFailures> {
        let mut expected_failures: Option<ExpectedFailures> = None;
        for state in self.built() {
            let facts = self.facts(state)?;
            let attempt = state.attempts.last()?;
            if facts.after.iter().all(CheckRun::passed) {
                expected_failures = None;
            } else if !facts.remarks.added_to_fail.is_empty() {
                let expected_failures =
                    expected_failures.get_or_insert_with(|| ExpectedFailures::new(&attempt.parent, state));
                expected_failures.names.extend_from_slice(&facts.remarks.added_to_fail);
                expected_failures
                    .files
                    .extend(facts.changes.iter().map(|change| change.path.clone()).filter(|path| is_test(path)));
            }
        }
        expected_failures
    }

    /// Returns the tests that may fail after this attempt, or that must pass now if its slice is the last.
    pub fn expected_failures_after(
        &self,
        state: &SliceState,
        changes: &[Change],
        new_tests: &[&str],
    ) -> Option<ExpectedFailures> {
        let mut expected = self.expected_failures();
        let empty = || ExpectedFailures::new(&self.head().commit, state);
        if state.slice.closes && self.inherits_expected_failures() {
            // Their names are not known, so every suite has to pass.
            expected
                .get_or_insert_with(empty)
                .before
                .retain(|run| run.passed() || (run.tests.is_none() && !run.crashed));
        }
        let files: Vec<_> = changes.iter().map(|change| change.path.clone()).filter(|path| is_test(path)).collect();
        let adds_tests = !(files.is_empty() && new_tests.is_empty());
        if state.slice.purpose == SliceKind::FailingTests && !state.slice.closes && adds_tests {
            let expected = expected.get_or_insert_with(empty);
            expected.names.extend(new_tests.iter().map(|name| (*name).to_owned()));
            expected.files.extend(files);
        }
        expected
    }

    /// Returns the ids of earlier slices that added failing tests which no check was seen to run.
    ///
    /// Unless the plan has a final command of its own, only the last slice's auditor can say that they pass.
    pub fn slices_with_unseen_tests(&self, state: &SliceState) -> Vec<&str> {
        let final_criteria = state.slice.criteria.iter().filter(|criterion| criterion.is_plan_wide());
        let mut final_commands = final_criteria.filter_map(|criterion| criterion.command.as_ref());
        if !state.slice.closes || final_commands.any(|command| !self.config.checks.contains(command)) {
            return Vec::new();
        }
        let is_unseen = |earlier: &&SliceState| {
            earlier.slice.purpose == SliceKind::FailingTests
                && self.facts(earlier).is_some_and(|facts| facts.remarks.added_to_fail.is_empty())
        };
        self.built().into_iter().filter(is_unseen).map(|earlier| earlier.slice.id.as_str()).collect()
    }

    /// Returns whether a slice added failing tests before this run began. The run cannot know their names.
    pub fn inherits_expected_failures(&self) -> bool {
        self.slices
            .iter()
            .any(|state| state.status() == SliceStatus::Skipped && state.slice.purpose == SliceKind::FailingTests)
    }
}

impl ExpectedFailures {
    /// Creates an empty set whose baseline is this slice's parent.
    pub fn new(parent: &CommitId, state: &SliceState) -> Self {
        Self { names: Vec::new(), files: Vec::new(), base: parent.clone(), before: state.before().to_vec() }
    }
}
