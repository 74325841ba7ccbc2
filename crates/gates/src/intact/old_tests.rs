//! Judges a run of the parent's tests on the new code.
//!
//! A test that fails there, and not in its edited version, shows that behaviour has changed or a failure was hidden.

use std::collections::HashSet;

use planproof_model::approval::mentions;
use planproof_model::audit::Question;
use planproof_model::text::{abbreviated_list, one_line};
use planproof_model::{CheckRun, CheckStatus, TestReport};

use super::renames::{RemovedIdentifiers, Renames};
use super::{Examination, OldTest, TestSwap, Violation, ViolationKind};
use crate::syntax::Language;
use crate::{FileChange, Text};

/// How the old tests did on the new code, compared with the edited tests.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OldTestsResult {
    /// No test fails that passes in its edited version.
    Pass,
    /// They do not compile or load, as after a rename.
    DoNotLoad,
    /// These tests fail. The list is empty if no report names them.
    Fail(Vec<String>),
}

impl OldTestsResult {
    /// Compares two runs of one command on the new code: with the edited tests, and with the old ones from `swap`.
    pub fn of(edited: &CheckRun, old: &CheckRun, swap: &TestSwap) -> Self {
        let report = match (old.status, &old.tests) {
            (CheckStatus::TimedOut, _) => return Self::Fail(Vec::new()),
            (CheckStatus::Unrunnable, _) => return Self::DoNotLoad,
            (CheckStatus::Failed, Some(report)) => report,
            (CheckStatus::Failed, None) if edited.tests.is_some() || crate::reports::is_compile_error(&old.output) => {
                return Self::DoNotLoad;
            }
            (CheckStatus::Failed, None) if edited.passed() => return Self::Fail(Vec::new()),
            (CheckStatus::Passed, _) | (CheckStatus::Failed, None) => return Self::Pass,
        };
        let no_report = TestReport::default();
        let known = edited.tests.as_ref().unwrap_or(&no_report);
        let is_file = |name: &String| swap.files.iter().any(|path| TestReport::is_load_failure(name, path));
        let (unloaded, failing): (Vec<_>, Vec<_>) = report.newly_failing(known).into_iter().cloned().partition(is_file);
        if !failing.is_empty() {
            Self::Fail(failing)
        } else if !unloaded.is_empty() || report.ran() == 0 {
            Self::DoNotLoad
        } else if report.failed > known.failed {
            Self::Fail(Vec::new())
        } else {
            Self::Pass
        }
    }

    /// Returns what two runs agree on, which leaves out flaky failures.
    pub fn confirmed_by(self, again: &Self) -> Self {
        match (self, again) {
            (Self::Fail(first), Self::Fail(second)) if first.is_empty() || second.is_empty() => Self::Fail(first),
            (Self::Fail(mut first), Self::Fail(second)) => {
                first.retain(|name| second.contains(name));
                if first.is_empty() { Self::Pass } else { Self::Fail(first) }
            }
            (_, again) => again.clone(),
        }
    }
}

/// The failures of the old tests in one command.
#[derive(Clone, Copy, Debug)]
pub struct OldFailures<'a> {
    /// Empty if no report names them.
    pub names: &'a [String],
    pub old_run: &'a CheckRun,
    pub edited_run: &'a CheckRun,
    pub swap: &'a TestSwap,
    /// What was renamed in the old tests before they ran.
    pub renames: &'a Renames,
}

impl Examination {
    /// Returns a violation for each edit that hides one of the failures, unless a rename explains it.
    pub fn violations_for(&self, failures: OldFailures<'_>, texts: &[FileChange]) -> Vec<Violation> {
        let OldFailures { names, old_run, edited_run, renames, .. } = failures;
        let removed = RemovedIdentifiers::of(texts);
        let still_failing = edited_run.tests.as_ref().map_or(&[][..], |report| &report.failing);
        let still_fails = |test: &OldTest| {
            let new_name = test.new_name.as_ref().filter(|name| **name != test.name);
            new_name.is_some_and(|name| still_failing.iter().any(|failing| TestReport::is_test(failing, name)))
        };
        let has_support_files = !self.support_files(failures, texts).is_empty();
        let mut violations = Vec::new();
        let mut unexplained = Vec::new();
        let mut seen = HashSet::new();
        for name in names {
            let mut tests: Vec<_> =
                self.old_tests.iter().filter(|test| TestReport::is_test(name, &test.name)).collect();
            let is_changed = |test: &&OldTest| test.is_touched || test.is_edited;
            if tests.iter().any(is_changed) || has_support_files {
                tests.retain(is_changed);
            }
            if tests.is_empty() {
                unexplained.push(name);
            }
            for test in tests.into_iter().filter(|test| seen.insert((&test.path, &test.name)) && !still_fails(test)) {
                let earlier = self.violations.iter().find(|known| known.path == test.path && known.name == test.name);
                // In a compiled language a missing name stops the build, so a rename cannot explain a failing test.
                let is_compiled =
                    matches!(Language::of(&test.path), Some(Language::Rust | Language::Go | Language::Java));
                if earlier.is_some() || is_compiled || !removed.explain(&test.old, &test.new, &old_run.output, renames)
                {
                    violations.push(earlier.cloned().unwrap_or_else(|| changed_test(test, texts)));
                }
            }
        }
        if names.is_empty() || !unexplained.is_empty() {
            let failing = if names.is_empty() {
                format!("`{}`", one_line(&old_run.command, 80))
            } else {
                abbreviated_list(&unexplained)
            };
            violations.extend(self.blame_files(failures, texts, &removed, &failing));
        }
        for violation in &mut violations {
            violation.failure = Some(old_run.output.clone());
        }
        violations
    }

    /// Returns a question for the auditor, for use when the old tests do not load on the new code.
    ///
    /// It lists the edited tests that have no violation, unless the edit only follows a rename.
    pub fn question_about_unloaded_tests(&self, texts: &[FileChange]) -> Option<Question> {
        let removed = RemovedIdentifiers::of(texts);
        let reported: HashSet<_> = self.violations.iter().map(|violation| (&violation.path, &violation.name)).collect();
        let is_open = |test: &&OldTest| {
            test.is_touched
                && !reported.contains(&(&test.path, &test.name))
                && !removed.is_only_renamed(&test.old, &test.new)
        };
        let names: Vec<_> = self.old_tests.iter().filter(is_open).map(|test| &test.name).collect();
        if names.is_empty() {
            return None;
        }
        let text = format!(
            "The edits to {} only follow the change to the code's interface, and check as much as before.",
            abbreviated_list(&names)
        );
        Some(Question { id: "tests-adapted".to_owned(), text })
    }

    /// Adds violations, each in place of one about the same test.
    pub fn add_violations(&mut self, violations: Vec<Violation>) {
        for violation in violations {
            match self.violations.iter_mut().find(|known| known.path == violation.path && known.name == violation.name)
            {
                Some(known) => *known = violation,
                None => self.violations.push(violation),
            }
        }
    }

    /// Returns the changed files that affect tests in other files: data, helpers and set-up.
    fn support_files<'t>(&self, failures: OldFailures<'_>, texts: &'t [FileChange]) -> Vec<&'t FileChange> {
        let has_tests = |path: &String| self.old_tests.iter().any(|test| test.path == *path);
        let mut files = self.suspect_files(failures, texts);
        files.retain(|change| !has_tests(&change.path));
        files
    }

    /// Returns the swapped files that can have hidden a failure.
    fn suspect_files<'t>(&self, failures: OldFailures<'_>, texts: &'t [FileChange]) -> Vec<&'t FileChange> {
        let swap = failures.swap;
        let swapped: HashSet<_> = swap.files.iter().chain(swap.spliced.iter().map(|(path, _)| path)).collect();
        let is_suspect = |change: &&FileChange| {
            let is_new_setup = super::runner_setup::is_setup_file(&change.path) && !change.added_lines().is_empty();
            swapped.contains(&change.path)
                && (change.old != Text::Absent || is_new_setup)
                && !self.files_with_only_new_tests.contains(&change.path)
        };
        texts.iter().filter(is_suspect).collect()
    }

    /// Returns violations for a failure that no parsed test accounts for, on the files that most likely hide it.
    fn blame_files(
        &self,
        failures: OldFailures<'_>,
        texts: &[FileChange],
        removed: &RemovedIdentifiers<'_>,
        failing: &str,
    ) -> Vec<Violation> {
        let all = self.suspect_files(failures, texts);
        let named = all.iter().copied().filter(|change| mentions(&failures.old_run.command, &change.path)).collect();
        let likeliest = [named, self.support_files(failures, texts), all].into_iter().find(|files| !files.is_empty());
        let violation = |change: &FileChange| {
            let (old, new) = (change.removed_lines().join("\n"), change.added_lines().join("\n"));
            let earlier = self.violations.iter().find(|known| known.name == change.path);
            if earlier.is_none() && removed.explain(&old, &new, &failures.old_run.output, failures.renames) {
                return None;
            }
            let what = format!("was changed, and without that change {failing} fails");
            Some(earlier.cloned().unwrap_or(Violation {
                old,
                new,
                ..Violation::of_file(ViolationKind::Changed, &change.path, &what)
            }))
        };
        likeliest.unwrap_or_default().into_iter().filter_map(violation).collect()
    }
}

/// Returns the violation for a failing test in which the comparison of syntax found nothing.
fn changed_test(test: &OldTest, texts: &[FileChange]) -> Violation {
    let mut violation = test.violation("was changed, and its old version fails on the new code");
    // The edit is elsewhere in its file, so show that.
    if !test.is_edited
        && let Some(change) = texts.iter().find(|change| change.path == test.path)
    {
        violation.old = change.removed_lines().join("\n");
        violation.new = change.added_lines().join("\n");
    }
    violation
}
