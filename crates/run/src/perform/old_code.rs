//! Runs a slice's new tests against the old code, to find tests that pass without the change.

use planproof_gates::commands::Runner;
use planproof_gates::intact::Examination;
use planproof_git::Author;
use planproof_model::files::is_test;
use planproof_model::run::{Inspection, OldCodeResult, SliceState};
use planproof_model::text::abbreviated_list;
use planproof_model::{CheckRun, CheckStatus, Snapshot};
use planproof_project::Result;

use super::ActionContext;
use crate::proof_tree::Loaded;

impl ActionContext<'_> {
    /// Adds the old code's results to the remarks of `inspection`.
    pub(super) fn run_new_tests_on_old_code(
        &self,
        state: &SliceState,
        inspection: &mut Inspection,
        tests: &Examination,
    ) -> Result<()> {
        let (test_files, code): (Vec<_>, Vec<_>) =
            inspection.changes.iter().map(|change| change.path.as_str()).partition(|path| is_test(path));
        let (in_test_files, inline): (Vec<_>, Vec<_>) = tests.new_tests.iter().partition(|(path, _)| is_test(path));
        let mut undecided: Vec<_> = in_test_files.into_iter().map(|(_, name)| name.as_str()).collect();
        if !inline.is_empty() {
            let names: Vec<_> = inline.iter().map(|(_, name)| name).collect();
            inspection.remarks.notes.push(format!(
                "{} cannot be tried on the old code, because the test and the new code share a file",
                abbreviated_list(&names)
            ));
        }
        // Nothing to compare if there are no new tests in test files, or if only tests have changed.
        if undecided.is_empty() || code.is_empty() {
            return Ok(());
        }
        let repo = &self.project.repo;
        let parent = &self.action.parent;
        let paths: Vec<_> = test_files.iter().filter_map(|path| self.project.dir.to_repo(path)).collect();
        let tree = repo.with_paths_from(parent, &inspection.candidate.commit, &paths)?;
        let mixed = Snapshot { commit: repo.commit(&tree, &[parent], "New tests, old code", Author::Planproof)?, tree };
        let Loaded::Ready(mut shell) = self.proof_tree()?.load(&mixed, &mixed.commit)? else { return Ok(()) };

        for build in inspection.checks.iter().filter(|run| run.builds && run.tests.is_none()) {
            shell.run(&build.command)?;
        }
        let touched: Vec<_> = tests.new_tests.iter().map(|(_, name)| name).chain(&tests.edited_tests).collect();
        let slice_commands = state.slice.commands();
        for on_new in inspection.checks.iter().filter(|run| run.passed() && run.tests.is_some()) {
            if undecided.is_empty() && !slice_commands.contains(&on_new.command.as_str()) {
                continue;
            }
            let on_old = shell.run(&on_new.command)?;
            if matches!(on_old.status, CheckStatus::Passed | CheckStatus::Failed) {
                inspection
                    .remarks
                    .on_old_code
                    .push(OldCodeResult { command: on_new.command.clone(), passed: on_old.passed() });
            }
            let may_be_filtered = slice_commands.contains(&on_new.command.as_str());
            undecided.retain(|name| {
                let passed = passed_on_old_code(name, &touched, on_new, &on_old, may_be_filtered);
                if passed == Some(true) {
                    inspection.remarks.idle_tests.push((*name).to_owned());
                }
                passed.is_none()
            });
        }
        if !undecided.is_empty() {
            inspection.remarks.notes.push(format!(
                "no runner's report says whether {} would pass on the old code",
                abbreviated_list(&undecided)
            ));
        }
        Ok(())
    }
}

/// Returns whether the test `name` passed on the old code, or `None` if the two reports do not show it.
///
/// `may_be_filtered` is true for a slice's own command, which may run only some of the tests.
fn passed_on_old_code(
    name: &str,
    touched: &[&String],
    on_new: &CheckRun,
    on_old: &CheckRun,
    may_be_filtered: bool,
) -> Option<bool> {
    let is_in_word_list = |names: &[String]| names.iter().any(|full_name| matches_test_name(full_name, name));
    let new = on_new.tests.as_ref()?;
    let Some(old) = &on_old.tests else {
        return if on_old.passed() || may_be_filtered { None } else { Some(false) };
    };
    if is_in_word_list(&old.failing) {
        return Some(false);
    }
    if !new.passing.is_empty() {
        return if is_in_word_list(&new.passing) { Some(is_in_word_list(&old.passing)) } else { None };
    }
    if may_be_filtered {
        return None;
    }
    // The report does not name passing tests. The test passed only if as many tests ran as on the new code, and every
    // failure is one of the slice's tests. A file that does not load also counts as a failure, and after a panic Go
    // skips the rest of the package.
    let only_slice_tests_failed = !on_old.crashed
        && old.failing.len() >= old.failed.max(1)
        && old.failing.iter().all(|full_name| touched.iter().any(|name| matches_test_name(full_name, name)))
        && !on_old.output.contains("\npanic: ");
    Some(old.ran() == new.ran() && (on_old.passed() || only_slice_tests_failed))
}

/// Returns whether a runner's `full_name`, which may have a module path and parameters, refers to the test `name`.
fn matches_test_name(full_name: &str, name: &str) -> bool {
    full_name.split(|c| "[( ".contains(c)).next().is_some_and(|first| first.ends_with(name))
        || full_name.ends_with(name)
}
