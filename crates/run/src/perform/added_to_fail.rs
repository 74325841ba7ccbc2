//! Tests that fail on purpose: which they are, and that nothing else hides behind them.

use planproof_gates::commands::{self, Runner};
use planproof_git::Author;
use planproof_model::audit::Question;

use planproof_model::run::{ExpectedFailures, Inspection, SliceState};
use planproof_model::{CheckRun, Finding, Snapshot};
use planproof_project::Result;

use super::{Step, set_up_finding};
use crate::proof_tree::Loaded;

impl Step<'_> {
    /// Asks the auditor whether tests that were added to fail pass now, where no check was seen to run them.
    pub(super) fn ask_about_unseen_tests(&self, state: &SliceState, seen: &mut Inspection) {
        for id in self.run.slices_with_unseen_tests(state) {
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
        let mut shell = match self.proof_tree()?.load(&bare, &bare.commit)? {
            Loaded::Ready(shell) => shell,
            Loaded::SetUpFailed(failed) => return Ok(Vec::from_iter(set_up_finding(&failed))),
        };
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
