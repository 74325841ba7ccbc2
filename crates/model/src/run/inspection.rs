//! What the gates have found about an attempt. It is stored as JSON in the journal, so fields may only be added.

use serde::{Deserialize, Serialize};

use crate::audit::Question;
use crate::dispute::DisputedFinding;
use crate::mutation::{Mutants, Mutation, TestChange};
use crate::{Change, CheckRun, Finding, Snapshot, Waiver};

/// The result of running the gates on an attempt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inspection {
    /// The attempt after the user's commit hooks ran.
    pub candidate: Snapshot,
    /// The changed files, without the plan's file.
    pub changes: Vec<Change>,
    pub checks: Vec<CheckRun>,
    /// The findings that refuse the attempt.
    pub findings: Vec<Finding>,
    #[serde(default)]
    pub remarks: Remarks,
    /// The attempt has no verdict until [`Task::Mutate`](super::Task::Mutate) has run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_mutation: bool,
}

/// Observations of the gates that do not refuse the attempt.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts, stored as JSON")]
pub struct Remarks {
    /// Changes to tests that the slice permits. Each becomes an extra criterion.
    #[serde(rename = "concessions")]
    pub permitted_test_changes: Vec<Question>,
    /// Extra questions that are asked only if there is an auditor.
    pub concerns: Vec<Question>,
    pub waived: Vec<Finding>,
    /// The results of commands on the old code with the new tests.
    pub on_old_code: Vec<OldCodeResult>,
    /// New tests that pass without the change, and so prove nothing.
    pub idle_tests: Vec<String>,
    /// New tests that are expected to fail, or their files if the tests cannot be identified.
    #[serde(rename = "owed")]
    pub added_to_fail: Vec<String>,
    /// Checks that fail because of expected failures from this slice or an earlier one.
    #[serde(rename = "excused")]
    pub failing_as_expected: Vec<String>,
    /// Notes on what the gates could not examine.
    pub notes: Vec<String>,
    /// Checks that were detected in the attempt's files, and that the run did not have before.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub added_checks: Vec<String>,
    /// The commands ran in a fresh tree, together with those of all earlier slices.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_fresh: bool,
    /// Nothing changed, and a command shows that earlier slices have done this slice's work.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_already_done: bool,
    /// Nothing changed, and no command shows that the slice's work is there. The auditor and then a person must say so.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub may_be_done: bool,
    /// The attempt resolves a merge in which git found conflicts.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub had_conflicts: bool,
    /// The files of a merge whose resolution only a person can judge.
    #[serde(rename = "conflicts", skip_serializing_if = "Vec::is_empty")]
    pub unjudged_conflicts: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub disputed: Vec<DisputedFinding>,
    pub mutants: Mutants,
    /// Each accepted change to an existing test.
    pub test_changes: Vec<TestChange>,
    /// The test changes that were accepted without permission. The old versions must still pass on the last slice.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dropped_tests: Vec<TestChange>,
}

/// The result of a command on the parent's code with the attempt's tests. JSON has it as `[command, passed]`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "(String, bool)", into = "(String, bool)")]
pub struct OldCodeResult {
    pub command: String,
    pub passed: bool,
}

impl From<(String, bool)> for OldCodeResult {
    fn from((command, passed): (String, bool)) -> Self {
        Self { command, passed }
    }
}

impl From<OldCodeResult> for (String, bool) {
    fn from(result: OldCodeResult) -> Self {
        (result.command, result.passed)
    }
}

impl Inspection {
    /// Adds findings. Waived findings go to the remarks instead, and do not refuse the attempt.
    pub fn add_findings(&mut self, findings: impl IntoIterator<Item = Finding>, waivers: &[Waiver]) {
        for finding in findings {
            if finding.is_waived_by(waivers) {
                self.remarks.waived.push(finding);
            } else {
                self.findings.push(finding);
            }
        }
    }

    pub(super) fn add_mutation(&mut self, mutation: Mutation, waivers: &[Waiver]) {
        self.needs_mutation = false;
        self.add_findings(mutation.findings, waivers);
        self.remarks.mutants = mutation.mutants;
        self.remarks.test_changes.extend_from_slice(&mutation.dropped_tests);
        self.remarks.dropped_tests = mutation.dropped_tests;
        self.remarks.notes.extend(mutation.notes);
    }
}
