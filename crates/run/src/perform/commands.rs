//! Runs the commands gate on an attempt: the slice's commands, the project's checks, and the commands of earlier slices.

use planproof_gates::commands::{Commands, Results, Runner};
use planproof_gates::intact::{Examination, Violation, ViolationKind};
use planproof_git::Author;
use planproof_model::audit::Question;
use planproof_model::files::is_test;
use planproof_model::run::{ExpectedFailures, Inspection, SliceState};
use planproof_model::{CheckRun, CheckStatus, FileAction, Reason, SliceKind, Snapshot};
use planproof_project::Result;

use super::{ActionContext, set_up_finding};
use crate::proof_tree::{Freshness, require_working_suite};

impl ActionContext<'_> {
    /// Runs the commands on the candidate, and adds their results and findings to the inspection.
    ///
    /// The last slice gets a fresh tree, so that the run's last commit is known to pass in a new clone.
    pub(super) fn run_commands(
        &self,
        state: &SliceState,
        inspection: &mut Inspection,
        tests: &Examination,
    ) -> Result<()> {
        let is_last = self.run.is_last_slice(&state.slice.id);
        let tree = self.proof_tree()?;
        let candidate = inspection.candidate.clone();
        let freshness = if is_last { Freshness::Fresh } else { Freshness::Warm };
        let mut runner = match tree.runner(&candidate, freshness, Some(self.run))? {
            Ok(runner) => runner,
            Err(failed) => {
                inspection.findings.extend(set_up_finding(&failed));
                return Ok(());
            }
        };
        inspection.remarks.is_fresh = is_last;
        let checks = self.checks_for(state, inspection)?;
        let new_tests: Vec<_> = tests.new_tests.iter().map(|(_, name)| name.as_str()).collect();
        let expected_failures = self.run.expected_failures_after(state, &inspection.changes, &new_tests);
        // Each violation is judged on its own, after the commands.
        let affects_whole_file = |violation: &Violation| {
            violation.kind == ViolationKind::Altered
                || (violation.kind == ViolationKind::Removed && violation.old.is_empty())
        };
        let violated = tests.violations.iter().map(|violation| violation.name.clone());
        let edited_tests: Vec<_> = tests.edited_tests.iter().cloned().chain(violated).collect();
        let deleted = inspection.changes.iter().filter(|change| change.action == FileAction::Delete);
        let deleted: Vec<_> = deleted.map(|change| change.path.as_str()).collect();
        let commands = Commands {
            own: &state.slice.commands(),
            earlier: &self.run.commands_to_rerun(state, &inspection.changes),
            project: &checks,
            before: state.before(),
            waivers: &state.set_aside(),
            deleted: &deleted,
            edited_tests: &edited_tests,
            // A permitted violation may skip a test, so that it no longer runs.
            tests_edited_in_place: if tests.violations.is_empty() { &tests.tests_edited_in_place } else { &[] },
            renamed_tests: &tests.renamed_tests,
            may_run_fewer: tests.violations.iter().any(affects_whole_file)
                || state.slice.files.iter().any(|file| file.action == FileAction::Delete),
            expected_failures: expected_failures.as_ref(),
            must_pass_now: state.slice.closes,
            is_fresh: is_last,
        };
        let results = commands.check(&mut runner)?;
        self.require_suites_still_work(state, &results)?;
        self.record_results(state, inspection, results, expected_failures, &new_tests)
    }

    /// Returns the run's checks, and any more that are detected in the attempt's files.
    fn checks_for(&self, state: &SliceState, inspection: &mut Inspection) -> Result<Vec<String>> {
        let mut checks = self.run.checks(Some(state));
        if self.project.config.checks.is_none() {
            let mut detected = self.project.setup_and_checks(&inspection.candidate.commit)?.checks;
            detected.retain(|check| !checks.contains(check));
            checks.extend(detected);
        }
        let before = self.run.checks(None);
        inspection.remarks.added_checks = checks.iter().filter(|check| !before.contains(check)).cloned().collect();
        Ok(checks)
    }

    /// Stops the run if a suite or a service that fails now fails on the tip too.
    ///
    /// The machine has changed, and no fixer can help.
    fn require_suites_still_work(&self, state: &SliceState, results: &Results) -> Result<()> {
        // Either side of a merge may lack what the other has built, so neither shows a fault of the machine.
        if state.merge().is_some() {
            return Ok(());
        }
        if !results.findings.is_empty() && results.runs.iter().any(|run| run.lacked_service) {
            let mut shell = self.proof_tree()?.load_proven()?;
            for build in state.before().iter().filter(|run| run.builds) {
                shell.run(&build.command)?;
            }
            if let Some(failure) = self.broken_service(&shell)? {
                return Err(super::services::service_error(&failure));
            }
        }
        for run in results.runs.iter().filter(|run| run.crashed && !results.failing_as_expected.contains(&run.command))
        {
            let before = CheckRun::find(state.before(), &run.command);
            if before.is_some_and(|before| before.passed() || (!before.crashed && before.tests.is_some())) {
                let mut shell = self.proof_tree()?.load_proven()?;
                for build in state.before().iter().filter(|build| build.builds && build.command != run.command) {
                    shell.run(&build.command)?;
                }
                require_working_suite(&shell.run(&run.command)?)?;
            }
        }
        Ok(())
    }

    fn record_results(
        &self,
        state: &SliceState,
        inspection: &mut Inspection,
        results: Results,
        expected_failures: Option<ExpectedFailures>,
        new_tests: &[&str],
    ) -> Result<()> {
        for (finding, number) in results.deferred_to_auditor.iter().zip(1..) {
            let text = format!("{}. That follows from what the slice asks for.", finding.summary);
            inspection.remarks.concerns.push(Question { id: format!("fewer-{number}"), text });
        }
        self.ask_about_unseen_tests(state, inspection);
        inspection.checks = results.runs;
        inspection.add_findings(results.findings, &state.set_aside());
        if let Some(expected) = expected_failures
            && inspection.findings.is_empty()
            && !results.failing_as_expected.is_empty()
        {
            let findings = self.check_without_failing_tests(&expected, &inspection.candidate, &results.unconfirmed)?;
            inspection.add_findings(findings, &state.set_aside());
            if state.slice.purpose == SliceKind::FailingTests {
                let names = new_tests.iter().map(|name| (*name).to_owned()).collect();
                inspection.remarks.added_to_fail = if new_tests.is_empty() { expected.files } else { names };
            }
            inspection.remarks.failing_as_expected = results.failing_as_expected;
        }
        Ok(())
    }

    /// Drops the `no-change` finding if earlier slices have done this slice's work. The auditor must then agree.
    ///
    /// One of the slice's own commands must fail on the run's base. The base gets the head's test files for that, since
    /// a command that fails only for a missing test file shows nothing. Without such a command, a person must agree too.
    pub(super) fn accept_work_already_done(&self, state: &SliceState, inspection: &mut Inspection) -> Result<()> {
        let only_lacks_change = matches!(&inspection.findings[..], [finding] if finding.reason == Reason::NoChange);
        let passes = |command: &&str| CheckRun::find(state.before(), command).is_some_and(CheckRun::passed);
        // A branch that `verify` judges has nobody to ask.
        let may_ask = self.performer.runs_hooks && state.slice.commands().iter().all(passes);
        // A request has no mark to commit, so its commit would be empty.
        let is_request = matches!(state.slice.purpose, SliceKind::Request | SliceKind::FollowUp);
        if !only_lacks_change || is_request || !inspection.changes.is_empty() || !self.run.config.has_auditor {
            return Ok(());
        }
        let mut commands = self.run.commands_unique_to(state);
        commands.retain(passes);
        inspection.remarks.is_already_done = !commands.is_empty() && self.any_fails_on_base(state, &commands)?;
        inspection.remarks.may_be_done = !inspection.remarks.is_already_done && may_ask;
        if inspection.remarks.is_already_done || inspection.remarks.may_be_done {
            inspection.findings.clear();
        }
        Ok(())
    }

    fn any_fails_on_base(&self, state: &SliceState, commands: &[&str]) -> Result<bool> {
        let repo = &self.project.repo;
        let (base, head) = (&self.run.base().commit, &self.run.head().commit);
        let changed = repo.changes(base, head)?.into_iter().map(|entry| entry.change.path);
        let (test_files, code): (Vec<_>, Vec<_>) = changed.partition(|path| is_test(&self.project.dir.from_repo(path)));
        if code.iter().all(|path| *path == self.run.metadata.plan) {
            return Ok(false);
        }
        let tree = repo.with_paths_from(base, head, &test_files)?;
        let old_code =
            Snapshot { commit: repo.commit(&tree, &[base], "New tests, old code", Author::Planproof)?, tree };
        let proof_tree = self.proof_tree()?;
        let Ok(mut runner) = proof_tree.runner(&old_code, Freshness::Fresh, None)? else { return Ok(false) };
        for build in state.before().iter().filter(|run| run.builds) {
            runner.run(&build.command)?;
        }
        for command in commands {
            if runner.run(command)?.status == CheckStatus::Failed {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
