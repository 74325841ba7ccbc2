//! The `Mutate` action: judges an attempt's tests by running them on mutants.

mod edited;
mod host;

use std::time::Duration;

use itertools::Itertools;
use planproof_gates::intact::{Examination, TestSwap};
use planproof_gates::syntax::Language;
use planproof_model::files::{is_document, is_test};
use planproof_model::mutation::{Mutation, automatic_budget};
use planproof_model::run::{Inspection, Outcome, SliceState};
use planproof_model::text::abbreviated_list;
use planproof_model::{CheckRun, TestReport};
use planproof_mutation::changed_code::{self, NewTests};
use planproof_mutation::generate::{self, Mutant};
use planproof_mutation::narrow::Narrowing;
use planproof_mutation::related::related_tests;
use planproof_mutation::suites::{self, Suite};
use planproof_mutation::trials::{Trials, Version};
use planproof_project::Result;
use planproof_project::config::MutationBudget;
use planproof_project::detect::is_dependency_file;

use self::host::TreeHost;
use super::ActionContext;
use super::inspect::TestEdits;

impl ActionContext<'_> {
    /// Returns the time that an attempt's mutants may take, or `None` if mutation is off.
    pub(super) fn mutation_budget(&self, inspection: &Inspection) -> Option<Duration> {
        match self.project.config.mutation.budget {
            // Both sides of a merge have been judged already.
            _ if self.run.open_merge().is_some() => None,
            MutationBudget::Off => None,
            MutationBudget::Auto => Some(automatic_budget(&inspection.checks)),
            MutationBudget::Fixed(budget) => Some(budget),
        }
    }

    /// Returns whether the attempt's code has mutants that a command can judge. Notes the files that have none.
    pub(super) fn has_mutants_to_try(
        &self,
        state: &SliceState,
        inspection: &mut Inspection,
        edits: &TestEdits,
    ) -> bool {
        let code = generate::of_change(&edits.texts);
        let has_suites = !self.suites(state, inspection, &[], false).is_empty();
        if has_suites && !code.unparsed.is_empty() {
            let note = format!(
                "no mutant was tried in code that does not parse or is too large: {}",
                abbreviated_list(&code.unparsed)
            );
            inspection.remarks.notes.push(note);
        }
        has_suites && !code.mutants.is_empty()
    }

    pub(super) fn mutate(&self, state: &SliceState) -> Result<Outcome> {
        let inspection = self.require_inspection(state)?;
        let host = TreeHost::new(self, &inspection.candidate);
        let mut trials = Trials::new(host, self.mutation_budget(inspection).unwrap_or_default());
        let candidate = self.candidate(&inspection.candidate.commit);
        let edits = TestEdits::read(&candidate, &candidate.entries()?)?;
        let mutants = generate::of_change(&edits.texts).mutants;

        let mut mutation = Mutation::default();
        // Edited tests may use this much of the budget. The rest is for the mutants of the change.
        let budget_percent = if mutants.is_empty() { 100 } else { 60 };
        self.judge_edited_tests(state, inspection, &edits, &mut trials, budget_percent, &mut mutation)?;
        let is_refused = mutation.findings.iter().any(|finding| !finding.is_waived_by(&state.set_aside()));
        if !is_refused && !mutants.is_empty() {
            let related = self.tests_related_to(
                &mutants.iter().collect::<Vec<_>>(),
                &changed_test_files(&edits.tests),
                inspection,
            )?;
            let suites = self.suites(state, inspection, &related, true);
            let mut new_tests = classify_new_tests(state, inspection, &edits.tests);
            let other_files = files_without_mutants(inspection);
            if new_tests == NewTests::FailOnOldCode && !other_files.is_empty() {
                new_tests = NewTests::MayTestOtherFiles;
                let swap = TestSwap { files: other_files, spliced: Vec::new() };
                trials.host.add(
                    Version::WithoutOtherFiles,
                    self.with_tests_of(&inspection.candidate.commit, &self.action.parent, &swap)?,
                );
            }
            let judgement = changed_code::judge(&mut trials, &mutants, &suites, new_tests)?;
            mutation.mutants = judgement.mutants;
            mutation.findings.extend(judgement.finding);
            mutation.notes.extend(judgement.notes);
        }
        mutation.notes.extend(trials.notes());

        Ok(Outcome::Mutated { mutation })
    }

    /// Returns `test_files`, and the test files that are named after the mutants' files.
    fn tests_related_to(
        &self,
        mutants: &[&Mutant],
        test_files: &[&str],
        inspection: &Inspection,
    ) -> Result<Vec<String>> {
        let code: Vec<_> = mutants.iter().map(|mutant| mutant.path.as_str()).unique().collect();
        let files = self.project.repo.files(&inspection.candidate.commit)?;
        let files: Vec<_> = files.iter().map(|path| self.project.dir.from_repo(path)).collect();
        let existing: Vec<_> =
            test_files.iter().copied().filter(|path| files.iter().any(|file| file == path)).collect();
        Ok(related_tests(&code, &existing, &files))
    }

    /// Chooses the commands to run on mutants, narrowed to the test `files` where their runner allows that.
    fn suites<'i>(
        &self,
        state: &SliceState,
        inspection: &'i Inspection,
        files: &[String],
        stops_early: bool,
    ) -> Vec<Suite<'i>> {
        let narrowing =
            Narrowing { files, stops_early, read: &|path| self.read_text(&inspection.candidate.commit, path) };
        let project = [self.run.checks(Some(state)), inspection.remarks.added_checks.clone()].concat();
        suites::choose(&inspection.checks, &state.slice.commands(), &project, narrowing)
    }
}

/// Returns the changed files that hold tests.
fn changed_test_files(tests: &Examination) -> Vec<&str> {
    let paths = tests.new_tests.iter().map(|(path, _)| path).chain(tests.old_tests.iter().map(|test| &test.path));
    paths.map(String::as_str).unique().collect()
}

/// Returns the changed files that can affect behaviour and are in no supported language, such as templates.
fn files_without_mutants(inspection: &Inspection) -> Vec<String> {
    let is_other = |path: &String| {
        Language::of(path).is_none() && !is_test(path) && !is_document(path) && !is_dependency_file(path)
    };
    inspection.changes.iter().map(|change| change.path.clone()).filter(is_other).collect()
}

/// Returns what the gates have learned about the tests that the attempt adds.
fn classify_new_tests(state: &SliceState, inspection: &Inspection, tests: &Examination) -> NewTests {
    let ran_new_tests = |run: &CheckRun| {
        let Some(report) = &run.tests else { return false };
        let before = CheckRun::find(state.before(), &run.command).and_then(|before| before.tests.as_ref());
        let is_new = |name: &String| tests.new_tests.iter().any(|(_, new)| TestReport::is_test(name, new));
        if report.passing.is_empty() {
            report.passed > before.map_or(0, |before| before.passed)
        } else {
            report.passing.iter().any(is_new)
        }
    };
    if tests.new_tests.is_empty() || !inspection.remarks.added_to_fail.is_empty() {
        NewTests::None
    } else if inspection.remarks.on_old_code.iter().any(|result| !result.passed) {
        NewTests::FailOnOldCode
    } else if inspection.checks.iter().any(ran_new_tests) {
        NewTests::Ran
    } else {
        NewTests::NotSeen
    }
}
