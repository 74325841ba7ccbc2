//! Independent tests: a tester writes them once for a slice, without sight of the code, and each attempt must pass them.

use serde::{Deserialize, Serialize};

use super::{Attempt, Run, SliceState, Task};
use crate::dispute::Ruling;
use crate::files::{is_document, is_test};
use crate::{Call, CheckRun, CommitId, Finding, Reason, SliceKind};

/// A tester's call, with its tests or the reason why there are none.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TesterCall {
    pub call: Call,
    pub result: Result<WithheldTests, String>,
}

/// Test files that no builder or fixer is given, and that are never committed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WithheldTests {
    /// A commit that holds the files.
    pub commit: CommitId,
    pub files: Vec<String>,
    pub command: String,
}

/// The result of the independent tests on one attempt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum IndependentResult {
    Passed {
        run: Box<CheckRun>,
    },
    Failed {
        finding: Finding,
    },
    /// The result says nothing about the code, so the tests are not run again.
    Unusable {
        why: String,
    },
}

/// What has become of a slice's independent tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum IndependentStatus {
    Passed,
    /// The auditor or a person found them wrong.
    Discarded,
    None,
}

impl Run {
    /// Returns the next task for the independent tests of an attempt that has passed the gates.
    pub(super) fn independent_task(&self, state: &SliceState, attempt: &Attempt) -> Option<Task> {
        let slice = state.slice.id.clone();
        if !self.config.has_tester || attempt.independent.is_some() {
            return None;
        }
        if state.tester.is_some() {
            let is_in_use = state.why_no_independent_tests().is_none() && !state.has_discarded_independent_tests();
            return if is_in_use { Some(Task::RunTests { slice }) } else { None };
        }
        let builds = matches!(state.slice.purpose, SliceKind::Build | SliceKind::Request | SliceKind::FollowUp);
        let mut changes = attempt.inspection.iter().flat_map(|inspection| &inspection.changes);
        let changes_code = changes.any(|change| !is_test(&change.path) && !is_document(&change.path));
        if builds && changes_code { Some(Task::WriteTests { slice }) } else { None }
    }
}

impl SliceState {
    pub fn withheld_tests(&self) -> Option<&WithheldTests> {
        self.tester.as_ref()?.result.as_ref().ok()
    }

    /// Returns why the slice has no independent tests, although a tester was called.
    pub fn why_no_independent_tests(&self) -> Option<&str> {
        let unusable = self.attempts_since_edit().iter().find_map(|attempt| match &attempt.independent {
            Some(IndependentResult::Unusable { why }) => Some(why),
            _ => None,
        });
        self.tester.as_ref()?.result.as_ref().err().or(unusable).map(String::as_str)
    }

    pub fn independent_status(&self) -> IndependentStatus {
        let is_waived = |finding: &Finding| finding.is_waived_by(&self.waivers);
        match self.attempts_since_edit().last().and_then(|attempt| attempt.independent.as_ref()) {
            _ if self.has_discarded_independent_tests() => IndependentStatus::Discarded,
            Some(IndependentResult::Failed { finding }) if is_waived(finding) => IndependentStatus::Discarded,
            Some(IndependentResult::Passed { .. }) => IndependentStatus::Passed,
            _ => IndependentStatus::None,
        }
    }

    /// Returns whether the auditor is to rule on the independent tests with the last attempt.
    pub fn disputes_independent_tests(&self) -> bool {
        let mut rulings = self.attempts.last().into_iter().flat_map(Attempt::rulings);
        rulings.any(|(disputed, _)| disputed.finding.reason == Reason::IndependentTestFailed)
    }

    /// Returns whether the slice's present tests have been run.
    pub fn has_run_independent_tests(&self) -> bool {
        self.attempts_since_edit().iter().any(|attempt| attempt.independent.is_some())
    }

    /// Sets aside the tests, which were written from a text that the slice no longer has.
    pub(super) fn forget_independent_tests(&mut self) {
        self.outdated_testers.extend(self.tester.take().map(|tester| tester.call));
        self.tests_start = self.attempts.len();
    }

    fn attempts_since_edit(&self) -> &[Attempt] {
        self.attempts.get(self.tests_start..).unwrap_or_default()
    }

    fn has_discarded_independent_tests(&self) -> bool {
        self.attempts_since_edit().iter().flat_map(Attempt::rulings).any(|(_, ruling)| ruling == Ruling::Discarded)
    }
}
