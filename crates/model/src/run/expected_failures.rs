//! Tests that a slice added to fail. They may do so until the plan's last slice.

use super::{Run, SliceState, SliceStatus};
use crate::files::is_test;
use crate::{CheckRun, Oid, Purpose};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExpectedFailures {
    /// The tests.
    pub names: Vec<String>,
    /// The test files that were changed for them.
    pub files: Vec<String>,
    /// The last commit without them.
    pub base: Oid,
    /// What the checks did there.
    pub before: Vec<CheckRun>,
}

impl Run {
    /// What earlier slices of this run have left failing on purpose.
    pub fn expected_failures(&self) -> Option<ExpectedFailures> {
        let mut expected_failures: Option<ExpectedFailures> = None;
        for state in self.passed() {
            let (facts, attempt) = (self.facts(state)?, state.attempts.last()?);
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

    /// Whether such tests were added before this run, so that it cannot know their names.
    pub fn inherits_debt(&self) -> bool {
        self.slices
            .iter()
            .any(|state| state.status() == SliceStatus::Skipped && state.slice.purpose == Purpose::FailingTests)
    }
}

impl ExpectedFailures {
    /// A debt that begins with this slice.
    pub fn new(parent: &Oid, state: &SliceState) -> Self {
        Self { names: Vec::new(), files: Vec::new(), base: parent.clone(), before: state.before().to_vec() }
    }
}
