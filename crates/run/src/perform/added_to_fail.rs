//! Tests that fail on purpose: which they are, and that nothing else hides behind them.

use planproof_gates::commands::{self, Runner};
use planproof_git::Author;
use planproof_model::audit::Question;
use planproof_model::files::is_test;
use planproof_model::run::{ExpectedFailures, Inspection, SliceState};
use planproof_model::{CheckRun, Finding, Purpose, Snapshot};
use planproof_project::Result;

use super::Step;

impl Step<'_> {
    /// The tests that may fail after this slice, or that must pass now if it is the last. `new_tests` are paths and names.
    pub(super) fn expected_failures(
        &self,
        state: &SliceState,
        seen: &Inspection,
        new_tests: &[(String, String)],
    ) -> Option<ExpectedFailures> {
        let mut expected_failures = self.run.expected_failures();
        if state.slice.closes && self.run.inherits_debt() {
            // Their names are not known, so every suite has to pass.
            let expected_failures =
                expected_failures.get_or_insert_with(|| ExpectedFailures::new(&self.action.parent, state));
            expected_failures.before.retain(|run| run.passed() || (run.tests.is_none() && !run.crashed));
        }
        let files: Vec<_> =
            seen.changes.iter().map(|change| change.path.clone()).filter(|path| is_test(path)).collect();
        if state.slice.purpose == Purpose::FailingTests
            && !state.slice.closes
            && !(files.is_empty() && new_tests.is_empty())
        {
            let expected_failures =
                expected_failures.get_or_insert_with(|| ExpectedFailures::new(&self.action.parent, state));
            expected_failures.names.extend(new_tests.iter().map(|(_, name)| name.clone()));
            expected_failures.files.extend(files);
        }
        expected_failures
    }

    /// Tests that were added to fail, and that no check was seen to fail for, may be run by none. Then only the auditor can
    /// say that they pass in the end.
    pub(super) fn ask_about_unseen_tests(&self, state: &SliceState, seen: &mut Inspection) {
        let is_unseen = |earlier: &&SliceState| {
            earlier.slice.purpose == Purpose::FailingTests
                && self.run.facts(earlier).is_some_and(|facts| facts.remarks.added_to_fail.is_empty())
        };
        let has_command = state.slice.criteria.iter().any(|one| {
            one.is_plan_wide()
                && one.command.is_some()
                && !self.run.config.checks.iter().any(|check| one.command.as_ref() == Some(check))
        });
        for earlier in self.run.passed().into_iter().filter(is_unseen).filter(|_| state.slice.closes && !has_command) {
            let id = &earlier.slice.id;
            seen.remarks.notes.push(format!("no check was seen to run the tests that slice {id} added to fail"));
            let text = format!(
                "The tests that slice {id} added would pass now: all that they call exists, and does what they expect."
            );
            seen.remarks.concerns.push(Question { id: format!("red-{id}"), text });
        }
    }

    /// Runs these commands on the candidate without the owed tests' files, where they must do as well as they did.
    pub(super) fn try_without(
        &self,
        expected_failures: &ExpectedFailures,
        candidate: &Snapshot,
        unseen: &[String],
    ) -> Result<Vec<Finding>> {
        let (repo, mut findings) = (&self.project.repo, Vec::new());
        if unseen.is_empty() {
            return Ok(findings);
        }
        let paths: Vec<_> = expected_failures.files.iter().filter_map(|path| self.project.dir.to_repo(path)).collect();
        let tree = repo.with_paths_from(&candidate.commit, &expected_failures.base, &paths)?;
        let bare = Snapshot {
            commit: repo.commit(&tree, &[&self.action.parent], "Without the failing tests", Author::Planproof)?,
            tree,
        };
        if let Some(finding) = self.proof_at(&bare, &bare.commit)? {
            return Ok(vec![finding]);
        }
        let mut shell = self.shell(false);
        for command in unseen {
            let failure =
                commands::regression(CheckRun::find(&expected_failures.before, command), &shell.run(command)?);
            findings.extend(
                failure.map(|one| Finding { summary: format!("even without the new tests, {}", one.summary), ..one }),
            );
        }
        Ok(findings)
    }
}
