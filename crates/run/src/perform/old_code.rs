//! Runs a slice's new tests against the old code, to find tests that pass without the change.

use planproof_gates::intact;
use planproof_model::files::is_test;
use planproof_model::run::{Inspection, OldCodeResult, SliceState};
use planproof_model::text::abbreviated_list;
use planproof_model::{CheckRun, CheckStatus, TestReport};
use planproof_project::Result;

use super::ActionContext;
use super::inspect::TestEdits;

impl ActionContext<'_> {
    /// Adds the old code's results to the remarks of `inspection`.
    pub(super) fn run_new_tests_on_old_code(
        &self,
        state: &SliceState,
        inspection: &mut Inspection,
        edits: &TestEdits,
    ) -> Result<()> {
        let tests = &edits.tests;
        let swap = intact::new_tests_for_old_code(&inspection.changes, &edits.texts);
        if tests.new_tests.is_empty() || inspection.changes.iter().all(|change| is_test(&change.path)) {
            return Ok(());
        }
        // Tests inside a new file of the code cannot exist without it, so they fail on the old code if they run at all.
        let is_swapped =
            |path: &String| swap.files.contains(path) || swap.spliced.iter().any(|(spliced, _)| spliced == path);
        let (swapped, in_new_code): (Vec<_>, Vec<_>) = tests.new_tests.iter().partition(|(path, _)| is_swapped(path));
        let is_in_new_code = |name: &String| in_new_code.iter().any(|(_, test)| TestReport::is_test(name, test));
        let runs_new_code =
            |run: &CheckRun| run.tests.as_ref().is_some_and(|report| report.passing.iter().any(is_in_new_code));
        for run in inspection.checks.iter().filter(|run| run.passed() && runs_new_code(run)) {
            inspection.remarks.on_old_code.push(OldCodeResult { command: run.command.clone(), passed: false });
        }
        let mut undecided: Vec<_> = swapped.into_iter().map(|(_, name)| name.as_str()).collect();
        if undecided.is_empty() {
            return Ok(());
        }
        let mixed = self.with_tests_of(&self.action.parent, &inspection.candidate.commit, &swap)?;
        let Some(shell) = self.load_and_build(&mixed, &inspection.checks)? else { return Ok(()) };
        let touched: Vec<_> = tests.new_tests.iter().map(|(_, name)| name).chain(&tests.edited_tests).collect();
        let slice_commands = state.slice.commands();
        for on_new in inspection.checks.iter().filter(|run| run.passed() && run.tests.is_some()) {
            if undecided.is_empty() && !slice_commands.contains(&on_new.command.as_str()) {
                continue;
            }
            let on_old = shell.run_again(on_new)?;
            let has_failing_tests = on_old.tests.as_ref().is_some_and(|report| report.failed > 0);
            if (matches!(on_old.status, CheckStatus::Passed | CheckStatus::Failed) || has_failing_tests)
                && !runs_new_code(on_new)
            {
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
    let is_listed_in = |names: &[String]| names.iter().any(|full_name| TestReport::is_test(full_name, name));
    let new = on_new.tests.as_ref()?;
    let Some(old) = &on_old.tests else {
        return if on_old.passed() || may_be_filtered { None } else { Some(false) };
    };
    if is_listed_in(&old.failing) {
        return Some(false);
    }
    if !new.passing.is_empty() {
        return if is_listed_in(&new.passing) { Some(is_listed_in(&old.passing)) } else { None };
    }
    if may_be_filtered {
        return None;
    }
    // The report does not name passing tests. The test passed only if as many tests ran as on the new code, and every
    // failure is one of the slice's tests. A file that does not load also counts as a failure, and after a panic Go
    // skips the rest of the package.
    let only_slice_tests_failed = !on_old.crashed
        && old.failing.len() >= old.failed.max(1)
        && old.failing.iter().all(|full_name| touched.iter().any(|name| TestReport::is_test(full_name, name)))
        && !on_old.output.contains("\npanic: ");
    Some(old.ran() == new.ran() && (on_old.passed() || only_slice_tests_failed))
}
