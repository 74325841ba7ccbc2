//! Finds the code that edited tests are about, and has mutants of it judge the edits.

use std::collections::HashMap;

use itertools::Itertools;
use planproof_gates::intact::{self, Examination, OldTest, Renames, Violation, ViolationKind};
use planproof_gates::syntax::Language;
use planproof_model::files::is_test;
use planproof_model::mutation::Mutation;
use planproof_model::run::{Inspection, SliceState};
use planproof_model::{CommitId, Finding};
use planproof_mutation::edited_tests::{self, Edited, Suspect};
use planproof_mutation::generate::Mutant;
use planproof_mutation::related::module_name;
use planproof_mutation::subjects::{self, Query};
use planproof_mutation::trials::{Trials, Version};
use planproof_project::Result;

use super::changed_test_files;
use super::host::TreeHost;
use crate::perform::ActionContext;
use crate::perform::inspect::TestEdits;

/// The most test files whose subjects are looked up. No budget is long enough for more.
const FILE_LIMIT: usize = 20;

/// The most test files that are run to judge one helper or data file.
const USER_LIMIT: usize = 3;

/// The mutants of the code under test, by test file. Each comes with the identifier that leads to it.
struct Subjects<'t>(HashMap<&'t str, Vec<(String, Mutant)>>);

impl Subjects<'_> {
    fn of(&self, test: &OldTest) -> Vec<&Mutant> {
        let mutants = self.0.get(test.path.as_str()).into_iter().flatten();
        mutants.filter(|(name, _)| test.identifiers.contains(name)).map(|(_, mutant)| mutant).collect()
    }
}

impl ActionContext<'_> {
    /// Decides the violations that the gates left open, and refuses edited tests that no longer notice anything.
    pub(super) fn judge_edited_tests(
        &self,
        state: &SliceState,
        inspection: &Inspection,
        edits: &TestEdits,
        trials: &mut Trials<TreeHost<'_>>,
        percent: u32,
        mutation: &mut Mutation,
    ) -> Result<()> {
        let tests = &edits.tests;
        let permissions = self.permissions(state);
        let is_waived = |violation: &Violation| violation.finding().is_waived_by(&state.set_aside());
        let (accepted, open): (Vec<_>, Vec<_>) =
            tests.violations.iter().partition(|violation| permissions.allows(violation) || is_waived(violation));
        let touched: Vec<_> = tests.old_tests.iter().filter(|test| test.is_touched).collect();
        let is_about =
            |violation: &Violation, test: &OldTest| violation.path == test.path && violation.name == test.name;
        let mut kept = touched.clone();
        kept.retain(|test| {
            test.new_name.is_some()
                && !open.iter().any(|violation| is_about(violation, test))
                && !is_waived(&test.violation(""))
        });
        let is_unreported = |path: &&String| tests.violations.iter().all(|violation| violation.name != **path);
        let mut users = Vec::new();
        for path in tests.edited_support_files.iter().filter(is_unreported).take(FILE_LIMIT) {
            users.push((path, self.test_files_that_use(path, inspection)?));
        }
        if open.is_empty() && touched.is_empty() && users.is_empty() {
            return Ok(());
        }
        let all_users: Vec<_> = users.iter().flat_map(|(_, files)| files).unique_by(|file| &file.path).collect();
        let subjects_of_users = self.subjects(inspection, &inspection.candidate.commit, &all_users)?;
        let subjects = self.subjects(inspection, &inspection.candidate.commit, &touched)?;
        let old_files: Vec<_> = touched.iter().chain(&all_users).map(|test| test.path.clone()).unique().collect();
        let changed = changed_test_files(tests).into_iter().chain(all_users.iter().map(|file| file.path.as_str()));
        let new_files = self.tests_related_to(&[], &changed.unique().collect::<Vec<_>>(), inspection)?;
        let suites = edited_tests::Suites {
            old: self.suites(state, inspection, &old_files, false),
            new: self.suites(state, inspection, &new_files, false),
        };

        let reported = open.iter().map(|&violation| {
            // A violation of a whole file, such as one of helpers, concerns every test that was touched.
            let is_affected = |test: &&&OldTest| is_about(violation, test) || violation.name == violation.path;
            let mutants = touched.iter().filter(is_affected).flat_map(|test| subjects.of(test)).collect();
            Suspect { violation: violation.clone(), needs_evidence: true, mutants }
        });
        // Syntax misses many ways to lose coverage, such as a loop that never runs.
        let unreported = touched
            .iter()
            .filter(|test| !tests.violations.iter().any(|violation| is_about(violation, test)))
            .map(|test| {
                let violation = Violation {
                    kind: ViolationKind::FewerAssertions,
                    ..test.violation("was edited, and checks less than it did")
                };
                Suspect { violation, needs_evidence: false, mutants: subjects.of(test) }
            });
        let shared = users.iter().map(|(path, files)| {
            let what = "was edited, and the tests that use it check less than they did";
            let violation = Violation::of_file(ViolationKind::FewerAssertions, path, what);
            Suspect {
                violation,
                needs_evidence: false,
                mutants: files.iter().flat_map(|file| subjects_of_users.of(file)).collect(),
            }
        });
        let mut suspects: Vec<_> = reported.chain(unreported).chain(shared).collect();
        suspects.retain(|suspect| !is_waived(&suspect.violation) && !permissions.allows(&suspect.violation));
        if suspects.iter().any(|suspect| suspect.needs_evidence || !suspect.mutants.is_empty()) {
            let swap = intact::old_tests_for_new_code(&inspection.changes, &edits.texts, tests).unwrap_or_default();
            let swap = Renames::of(&edits.texts, tests).apply(&swap, &edits.texts);
            trials
                .host
                .add(Version::OldTests, self.with_tests_of(&inspection.candidate.commit, &self.action.parent, &swap)?);
            let permitted: Vec<_> = accepted.iter().map(|violation| violation.name.as_str()).collect();
            // Without an open violation, the comparison gets less of the budget.
            let percent = if open.is_empty() { percent * 2 / 3 } else { percent };
            let comparison = edited_tests::compare(trials, &suspects, &permitted, &suites, percent)?;
            kept.retain(|test| !comparison.cleared.contains(&test.name));
            mutation.findings = comparison.findings;
            mutation.dropped_tests = comparison.accepted;
            mutation.notes = comparison.notes;
        }
        if mutation.findings.is_empty() {
            let edited: Vec<_> = kept.iter().map(|test| Edited { test, mutants: subjects.of(test) }).collect();
            mutation.findings = self.findings_for_blind_tests(inspection, tests, &edited, &suites, trials, percent)?;
        }
        Ok(())
    }

    /// Returns a finding for each edited test that catches no mutant, although its old version did.
    fn findings_for_blind_tests(
        &self,
        inspection: &Inspection,
        tests: &Examination,
        edited: &[Edited<'_>],
        suites: &edited_tests::Suites<'_>,
        trials: &mut Trials<TreeHost<'_>>,
        budget_percent: u32,
    ) -> Result<Vec<Finding>> {
        trials.allow_percent(budget_percent);
        let kept_names = tests.old_tests.iter().filter_map(|test| test.new_name.as_ref());
        let new_names = tests.new_tests.iter().map(|(_, name)| name);
        let names: Vec<_> = kept_names.chain(new_names).map(String::as_str).collect();
        let blind = edited_tests::that_notice_nothing(trials, edited, &names, &suites.new)?;
        let blind_tests: Vec<_> = blind.iter().map(|edited| edited.test).collect();
        let before = self.subjects(inspection, &self.action.parent, &blind_tests)?;
        trials.allow_percent(budget_percent);
        let mut findings = Vec::new();
        for edited in blind {
            findings.extend(edited_tests::confirm_loss(trials, edited, &before.of(edited.test), &suites.old)?);
        }
        Ok(findings)
    }

    /// Returns the test files that mention a helper or a data file, each as if it were one test.
    fn test_files_that_use(&self, support_file: &str, inspection: &Inspection) -> Result<Vec<OldTest>> {
        let commit = &inspection.candidate.commit;
        let found = self.project.repo.files_containing(commit, &[module_name(support_file)])?;
        let paths = found.iter().map(|path| self.project.dir.from_repo(path));
        let is_test_code = |path: &String| is_test(path) && Language::of(path).is_some() && path != support_file;
        let as_test = |path: String| Some(OldTest::whole_file(&path, &self.read_text(commit, &path)?));
        Ok(paths.filter(is_test_code).take(USER_LIMIT).filter_map(as_test).collect())
    }

    fn subjects<'t>(&self, inspection: &Inspection, commit: &CommitId, tests: &[&'t OldTest]) -> Result<Subjects<'t>> {
        let candidate = self.candidate(&inspection.candidate.commit);
        let mut subjects = HashMap::new();
        for (path, tests) in tests.iter().chunk_by(|test| test.path.as_str()).into_iter().take(FILE_LIMIT) {
            let tests: Vec<_> = tests.collect();
            let names: Vec<_> =
                tests.iter().flat_map(|test| &test.identifiers).map(String::as_str).unique().take(500).collect();
            let old = tests.iter().map(|test| &test.old).join("\n");
            let new = tests.iter().map(|test| &test.new).join("\n");
            subjects.insert(
                path,
                subjects::mutants(&candidate, commit, Query { path, names: &names, texts: [&old, &new] })?,
            );
        }
        Ok(Subjects(subjects))
    }
}
