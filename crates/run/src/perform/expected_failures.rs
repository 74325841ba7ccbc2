//! Checks for tests that were added to fail: that they pass in the end, and that they hide no other failure.

use planproof_gates::commands::{self, Runner};
use planproof_git::Author;
use planproof_model::audit::Question;

use planproof_model::run::{ExpectedFailures, Inspection, SliceState};
use planproof_model::{CheckRun, Finding, Snapshot};
use planproof_project::Result;

use super::{ActionContext, set_up_finding};
use crate::proof_tree::Loaded;

impl ActionContext<'_> {
    /// Asks the auditor whether tests that were added to fail pass now, if no check was seen to run them.
    pub(super) fn ask_about_unseen_tests(&self, state: &SliceState, inspection: &mut Inspection) {
        for id in self.run.slices_with_unseen_tests(state) {
            inspection.remarks.notes.push(format!("no check was seen to run the tests that slice {id} added to fail"));
            let text = format!(
                "The tests that slice {id} added would pass now: all that they call exists, and does what they expect."
            );
            inspection.remarks.concerns.push(Question { id: format!("red-{id}"), text });
        }
    }

    /// Runs the `unconfirmed` commands on the candidate, with the expected failures' test files reverted.
    ///
    /// Returns a finding for each command that does worse than it did before those tests were added.
    pub(super) fn check_without_failing_tests(
        &self,
        expected_failures: &ExpectedFailures,
        candidate: &Snapshot,
        unconfirmed: &[String],
    ) -> Result<Vec<Finding>> {
        let repo = &self.project.repo;
        let mut findings = Vec::new();
        if unconfirmed.is_empty() {
            return Ok(findings);
        }
        let paths: Vec<_> = expected_failures.files.iter().filter_map(|path| self.project.dir.to_repo(path)).collect();
        let tree = repo.with_paths_from(&candidate.commit, &expected_failures.base, &paths)?;
        let without_tests = Snapshot {
            commit: repo.commit(&tree, &[&self.action.parent], "Without the failing tests", Author::Planproof)?,
            tree,
        };
        let mut shell = match self.proof_tree()?.load(&without_tests, &without_tests.commit)? {
            Loaded::Ready(shell) => shell,
            Loaded::SetUpFailed(failed) => return Ok(Vec::from_iter(set_up_finding(&failed))),
        };
        for command in unconfirmed {
            let failure =
                commands::regression(CheckRun::find(&expected_failures.before, command), &shell.run(command)?);
            findings.extend(failure.map(|finding| Finding {
                summary: format!("even without the new tests, {}", finding.summary),
                ..finding
            }));
        }
        Ok(findings)
    }
}
