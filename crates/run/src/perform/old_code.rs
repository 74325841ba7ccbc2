//! Red before green: running the slice's new tests against the old code.

use planproof_gates::commands::Runner;
use planproof_gates::intact::Examination;
use planproof_git::Author;
use planproof_model::files::is_test;
use planproof_model::run::{Inspection, OldCodeResult, SliceState};
use planproof_model::text::some_of;
use planproof_model::{CheckRun, CheckStatus, Snapshot};
use planproof_project::Result;

use super::Step;
use crate::proof_tree::Loaded;

impl Step<'_> {
    pub(super) fn try_old_code(&self, state: &SliceState, seen: &mut Inspection, tests: &Examination) -> Result<()> {
        let (test_files, code): (Vec<_>, Vec<_>) =
            seen.changes.iter().map(|change| change.path.as_str()).partition(|path| is_test(path));
        let (apart, inline): (Vec<_>, Vec<_>) = tests.new_tests.iter().partition(|(path, _)| is_test(path));
        let mut untried: Vec<_> = apart.into_iter().map(|(_, name)| name.as_str()).collect();
        if !inline.is_empty() {
            let names: Vec<_> = inline.iter().map(|(_, name)| name).collect();
            seen.remarks.notes.push(format!(
                "{} cannot be tried on the old code, being in the same file as the new",
                some_of(&names)
            ));
        }
        // A slice that only adds tests has no old code to tell from new.
        if untried.is_empty() || code.is_empty() {
            return Ok(());
        }
        let (repo, parent) = (&self.project.repo, &self.action.parent);
        let paths: Vec<_> = test_files.iter().filter_map(|path| self.project.dir.to_repo(path)).collect();
        let tree = repo.with_paths_from(parent, &seen.candidate.commit, &paths)?;
        let mixed = Snapshot { commit: repo.commit(&tree, &[parent], "New tests, old code", Author::Planproof)?, tree };
        let Loaded::Ready(mut shell) = self.proof_tree()?.load(&mixed, &mixed.commit)? else { return Ok(()) };

        let touched: Vec<_> = tests.new_tests.iter().map(|(_, name)| name).chain(&tests.edited_tests).collect();
        let own = state.slice.commands();
        for now in seen.checks.iter().filter(|run| run.passed() && run.tests.is_some()) {
            if untried.is_empty() && !own.contains(&now.command.as_str()) {
                continue;
            }
            let then = shell.run(&now.command)?;
            if matches!(then.status, CheckStatus::Passed | CheckStatus::Failed) {
                seen.remarks.on_old_code.push(OldCodeResult { command: now.command.clone(), passed: then.passed() });
            }
            untried.retain(|name| match passes(name, &touched, now, &then, own.contains(&now.command.as_str())) {
                Some(true) => {
                    seen.remarks.idle_tests.push((*name).to_owned());
                    false
                }
                Some(false) => false,
                None => true,
            });
        }
        if !untried.is_empty() {
            seen.remarks
                .notes
                .push(format!("no runner's report says whether {} would pass on the old code", some_of(&untried)));
        }
        Ok(())
    }
}

/// Whether the test passed `then`, if the two reports tell. A slice's own command may run only some of the tests.
fn passes(name: &str, touched: &[&String], now: &CheckRun, then: &CheckRun, may_be_filtered: bool) -> Option<bool> {
    let is_among = |names: &[String]| names.iter().any(|full| is_name_of(full, name));
    let (new, Some(old)) = (now.tests.as_ref()?, &then.tests) else {
        return (!then.passed() && !may_be_filtered).then_some(false);
    };
    if is_among(&old.failing) {
        Some(false)
    } else if !new.passing.is_empty() {
        is_among(&new.passing).then(|| is_among(&old.passing))
    } else {
        // Unnamed, it passed only if as many ran as do now, and all that failed are tests of the slice's. A file that
        // does not load is counted as a failure too, and after a panic Go runs no more of the package.
        let are_others = !then.crashed
            && old.failing.len() >= old.failed.max(1)
            && old.failing.iter().all(|full| touched.iter().any(|name| is_name_of(full, name)))
            && !then.output.contains("\npanic: ");
        (!may_be_filtered).then(|| old.ran() == new.ran() && (then.passed() || are_others))
    }
}

fn is_name_of(full: &str, name: &str) -> bool {
    full.split(|c| "[( ".contains(c)).next().is_some_and(|first| first.ends_with(name)) || full.ends_with(name)
}
