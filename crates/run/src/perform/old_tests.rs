//! Runs the parent's tests on the new code, to find failures that an edit to the tests hides.

use itertools::Itertools;
use planproof_gates::FileChange;
use planproof_gates::commands::Runner;
use planproof_gates::intact::{self, Examination, OldFailures, OldTestsResult, Renames, TestSwap, Violation};
use planproof_git::Author;
use planproof_model::approval::mentions;
use planproof_model::files::is_test;
use planproof_model::mutation::TestChange;
use planproof_model::run::{Inspection, SliceState};
use planproof_model::text::one_line;
use planproof_model::{CheckRun, CommitId, FileAction, Snapshot, TestReport};
use planproof_mutation::narrow::Narrowing;
use planproof_mutation::suites::runs_tests;
use planproof_project::Result;
use planproof_workspace::trees::Shell;

use super::ActionContext;
use super::inspect::TestEdits;
use crate::proof_tree::Loaded;

/// How many more times a failure must repeat before it refuses an attempt. A flaky test is no evidence.
const CONFIRMATIONS: usize = 2;

/// The old tests as they are put on the new code.
#[derive(Clone, Copy)]
struct OldTests<'a> {
    swap: &'a TestSwap,
    renames: &'a Renames,
}

impl ActionContext<'_> {
    /// Adds a violation for each edit that hides a failure. Returns whether the old tests were seen to run.
    pub(super) fn run_old_tests_on_new_code(
        &self,
        state: &SliceState,
        inspection: &mut Inspection,
        edits: &mut TestEdits,
    ) -> Result<bool> {
        // The old version of a file with conflicts has markers.
        let mut changes = inspection.changes.clone();
        changes.retain(|change| state.merge().is_none_or(|merge| !merge.conflicts.contains(&change.path)));
        let Some(swap) = intact::old_tests_for_new_code(&changes, &edits.texts, &edits.tests) else {
            return Ok(false);
        };
        let commands = commands_with_old_tests(state, inspection);
        let as_they_were = OldTests { swap: &swap, renames: &Renames::default() };
        let mut results = self.run_swapped(state, inspection, edits, as_they_were, &commands)?;

        // A test that stops at a renamed function says nothing about what that function now does.
        let mut stopped: Vec<_> =
            commands.iter().zip(&mut results).filter(|(_, result)| **result != OldTestsResult::Pass).collect();
        let renames = if stopped.is_empty() { Renames::default() } else { Renames::of(&edits.texts, &edits.tests) };
        if !renames.is_empty() {
            let renamed = OldTests { swap: &renames.apply(&swap, &edits.texts), renames: &renames };
            let again: Vec<_> = stopped.iter().map(|(run, _)| **run).collect();
            for ((_, first), second) in
                stopped.iter_mut().zip(self.run_swapped(state, inspection, edits, renamed, &again)?)
            {
                if second != OldTestsResult::DoNotLoad {
                    **first = second;
                }
            }
        }

        let unloaded = commands.iter().zip(&results).filter(|(_, result)| **result == OldTestsResult::DoNotLoad);
        let note = |run: &CheckRun| {
            format!(
                "the old tests do not load with the new code in `{}`, so only their text was compared",
                one_line(&run.command, 200)
            )
        };
        let notes: Vec<_> = unloaded.map(|(run, _)| note(run)).collect();
        let have_run = notes.len() < results.len();
        if !notes.is_empty() && !self.has_scripted_auditor() {
            inspection.remarks.concerns.extend(edits.tests.question_about_unloaded_tests(&edits.texts));
        }
        inspection.remarks.notes.extend(notes);
        Ok(have_run)
    }

    /// Runs each command on the old tests, and adds the violations. Returns no result if the set-up fails.
    fn run_swapped(
        &self,
        state: &SliceState,
        inspection: &Inspection,
        TestEdits { texts, tests }: &mut TestEdits,
        old: OldTests<'_>,
        commands: &[&CheckRun],
    ) -> Result<Vec<OldTestsResult>> {
        let mut results = Vec::new();
        if commands.is_empty() {
            return Ok(results);
        }
        let mixed = self.with_tests_of(&inspection.candidate.commit, &self.action.parent, old.swap)?;
        let Some(mut shell) = self.load_and_build(&mixed, &inspection.checks)? else { return Ok(results) };
        let permissions = self.permissions(state);
        let is_accepted = |violation: &Violation| {
            permissions.allows(violation) || violation.finding().is_waived_by(&state.set_aside())
        };
        for edited_run in commands {
            if self.related_old_tests_pass(&mut shell, edited_run, &mixed.commit, old.swap, tests)? {
                results.push(OldTestsResult::Pass);
                continue;
            }
            let old_run = shell.run_again(edited_run)?;
            let mut result = OldTestsResult::of(edited_run, &old_run, old.swap);
            let violations = |result: &OldTestsResult| violations_of(result, &old_run, edited_run, old, tests, texts);
            for _ in 0..CONFIRMATIONS {
                if !violations(&result).iter().all(is_accepted) {
                    let again = OldTestsResult::of(edited_run, &shell.run_again(edited_run)?, old.swap);
                    result = result.confirmed_by(&again);
                }
            }
            let violations = violations(&result);
            tests.add_violations(violations);
            results.push(result);
        }
        Ok(results)
    }

    /// Runs only the swapped files, if they hold nothing but tests. Returns `false` if the whole command must run.
    fn related_old_tests_pass(
        &self,
        shell: &mut Shell<'_>,
        edited_run: &CheckRun,
        commit: &CommitId,
        swap: &TestSwap,
        tests: &Examination,
    ) -> Result<bool> {
        let (files, others): (Vec<_>, Vec<_>) = (swap.files.iter().chain(swap.spliced.iter().map(|(path, _)| path)))
            .cloned()
            .unique()
            .partition(|path| tests.old_tests.iter().any(|test| test.path == *path));
        if others.iter().any(|path| tests.new_tests.iter().all(|(new, _)| new != path)) {
            return Ok(false);
        }
        let narrowing = Narrowing { files: &files, stops_early: false, read: &|path| self.read_text(commit, path) };
        let Some(command) = narrowing.apply(&edited_run.command) else { return Ok(false) };
        let run = shell.run(&command)?;
        Ok(run.tests.as_ref().is_some_and(|report| report.ran() > 0)
            && OldTestsResult::of(edited_run, &run, swap) == OldTestsResult::Pass)
    }

    /// On the last slice, runs the tests that earlier slices dropped without permission. They must still pass.
    pub(super) fn run_dropped_tests(&self, state: &SliceState, inspection: &mut Inspection) -> Result<()> {
        let permissions = self.permissions(state);
        for (commit, dropped) in self.run.dropped_tests() {
            let candidate =
                planproof_gates::Candidate { parent: commit, ..self.candidate(&inspection.candidate.commit) };
            let entries = candidate.entries()?;
            let TestEdits { texts, tests } = TestEdits::read(&candidate, &entries)?;
            let changes: Vec<_> = entries.into_iter().map(|entry| entry.change).collect();
            let Some(swap) = intact::old_tests_for_new_code(&changes, &texts, &tests) else { continue };
            let mixed = self.with_tests_of(&inspection.candidate.commit, commit, &swap)?;
            let Some(mut shell) = self.load_and_build(&mixed, &inspection.checks)? else { continue };
            let mut findings = Vec::new();
            for edited_run in inspection.checks.iter().filter(|run| run.tests.is_some()) {
                let broken = |result: &OldTestsResult, old_run: &CheckRun| {
                    let old = OldTests { swap: &swap, renames: &Renames::default() };
                    let mut violations = violations_of(result, old_run, edited_run, old, &tests, &texts);
                    violations.retain(|violation| is_among(violation, &dropped) && !permissions.allows(violation));
                    violations
                };
                let old_run = shell.run(&edited_run.command)?;
                let mut result = OldTestsResult::of(edited_run, &old_run, &swap);
                for _ in 0..CONFIRMATIONS {
                    if !broken(&result, &old_run).is_empty() {
                        let again = OldTestsResult::of(edited_run, &shell.run(&edited_run.command)?, &swap);
                        result = result.confirmed_by(&again);
                    }
                }
                let what = "was dropped by an earlier slice without permission, and fails on this code".to_owned();
                let finding = |violation| Violation { what: what.clone(), ..violation }.finding();
                findings.extend(broken(&result, &old_run).into_iter().map(finding));
            }
            inspection.add_findings(findings, &state.set_aside());
        }
        Ok(())
    }

    /// Returns a commit with the files of `code`, and the tests of `tests`.
    pub(super) fn with_tests_of(&self, code: &CommitId, tests: &CommitId, swap: &TestSwap) -> Result<Snapshot> {
        let (repo, dir) = (&self.project.repo, &self.project.dir);
        let paths: Vec<_> = swap.files.iter().filter_map(|path| dir.to_repo(path)).collect();
        let mut tree = repo.with_paths_from(code, tests, &paths)?;
        for (path, text) in &swap.spliced {
            tree = repo.with_file(&tree, &dir.to_repo(path).unwrap_or_default(), text.as_bytes())?;
        }
        Ok(Snapshot {
            commit: repo.commit(&tree, &[code], "Code with the tests of another commit", Author::Planproof)?,
            tree,
        })
    }

    /// Loads a commit, and runs those of `checks` that only build something. Returns `None` if its set-up fails.
    pub(super) fn load_and_build(&self, snapshot: &Snapshot, checks: &[CheckRun]) -> Result<Option<Shell<'_>>> {
        let Loaded::Ready(mut shell) = self.proof_tree()?.load(snapshot, &snapshot.commit)? else { return Ok(None) };
        for build in checks.iter().filter(|run| run.builds && !runs_tests(run)) {
            shell.run(&build.command)?;
        }
        Ok(Some(shell))
    }
}

/// Returns the candidate's results of the commands that can run the parent's tests.
fn commands_with_old_tests<'i>(state: &SliceState, inspection: &'i Inspection) -> Vec<&'i CheckRun> {
    let test_files = inspection.changes.iter().filter(|change| is_test(&change.path));
    let (new_files, old_files): (Vec<_>, Vec<_>) = test_files.partition(|change| change.action == FileAction::Create);
    let can_run_them = |run: &&CheckRun| {
        if !runs_tests(run) || run.is_broken() {
            return false;
        }
        let names_old_file = old_files.iter().any(|change| mentions(&run.command, &change.path));
        let names_new_file = new_files.iter().any(|change| mentions(&run.command, &change.path));
        // Without a report, a failure may only mean that the command needs one of the new files.
        let passed_before = CheckRun::find(state.before(), &run.command).is_some_and(CheckRun::passed);
        names_old_file || (!names_new_file && (run.tests.is_some() || passed_before))
    };
    inspection.checks.iter().filter(can_run_them).collect()
}

fn violations_of(
    result: &OldTestsResult,
    old_run: &CheckRun,
    edited_run: &CheckRun,
    OldTests { swap, renames }: OldTests<'_>,
    tests: &Examination,
    texts: &[FileChange],
) -> Vec<Violation> {
    match result {
        OldTestsResult::Fail(names) => {
            tests.violations_for(OldFailures { names, old_run, edited_run, swap, renames }, texts)
        }
        OldTestsResult::Pass | OldTestsResult::DoNotLoad => Vec::new(),
    }
}

fn is_among(violation: &Violation, dropped: &[&TestChange]) -> bool {
    dropped.iter().any(|test| {
        test.path == violation.path && (test.name == test.path || TestReport::is_test(&violation.name, &test.name))
    })
}
