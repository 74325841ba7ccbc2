//! The `Inspect` action: puts an attempt through the user's pre-commit hook and the gates, cheapest first.

use planproof_gates::commands::{self, Commands, Runner};
use planproof_gates::intact::{self, Examination, ViolationKind};
use planproof_gates::{changed, scope, security};
use planproof_model::audit::Question;
use planproof_model::run::{Inspection, Outcome, Remarks, SliceState};
use planproof_model::{CheckRun, FileAction, Finding, SliceKind, Snapshot, TreeId, files};
use planproof_project::{Error, Result, credentials};
use planproof_workspace::trees::Shell;

use super::{ActionContext, set_up_finding};
use crate::proof_tree::{Loaded, require_working_suite};

/// Whether the static gates include the scope gate.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ScopeGate {
    Check,
    Skip,
}

impl ActionContext<'_> {
    pub(super) fn inspect(&self, state: &SliceState, work: &Snapshot) -> Result<Outcome> {
        let (mut inspection, mut tests) = self.run_static_gates(state, work, ScopeGate::Check)?;
        if inspection.findings.is_empty() && self.has_hook("pre-commit") {
            // If the hook rewrites files, the result is the candidate and the hook runs once more.
            for is_last_run in [false, true] {
                let (refusal, tree) = self.run_pre_commit_hook(&inspection.candidate)?;
                if tree == inspection.candidate.tree || is_last_run {
                    inspection.add_findings(refusal, &state.waivers);
                    break;
                }
                // Scope was judged on the agent's own changes. Changes by the user's hook do not count against it.
                let waived = inspection
                    .remarks
                    .waived
                    .into_iter()
                    .filter(|finding| finding.reason == planproof_model::Reason::Scope);
                let rewritten = self.destination(state).store(self.project, tree)?;
                (inspection, tests) = self.run_static_gates(state, &rewritten, ScopeGate::Skip)?;
                inspection.remarks.waived.extend(waived);
            }
        }
        if inspection.findings.is_empty() {
            self.run_commands(state, &mut inspection, &tests)?;
        }
        if inspection.findings.is_empty() && inspection.remarks.added_to_fail.is_empty() {
            self.run_new_tests_on_old_code(state, &mut inspection, &tests)?;
        }
        Ok(Outcome::Inspected { inspection })
    }

    /// Returns the new test files that a concurrent slice created first. Like any new test file, they are in scope.
    fn shared_new_tests<'s>(&self, state: &'s SliceState) -> Result<Vec<&'s str>> {
        let mut shared = Vec::new();
        for path in state.attempts.iter().flat_map(|attempt| &attempt.conflicts).filter(|path| files::is_test(path)) {
            let in_repo = self.project.dir.to_repo(path).unwrap_or_default();
            if self.project.repo.read(&state.attempts[0].parent, &in_repo, 1)?.is_none() {
                shared.push(path.as_str());
            }
        }
        Ok(shared)
    }

    /// Runs the gates that only read the change and run no command.
    fn run_static_gates(
        &self,
        state: &SliceState,
        work: &Snapshot,
        scope_gate: ScopeGate,
    ) -> Result<(Inspection, Examination)> {
        let candidate = self.candidate(&work.commit);
        let slice = &state.slice;
        let entries = candidate.entries()?;
        let changes: Vec<_> = entries.iter().map(|entry| entry.change.clone()).collect();
        let mut findings = changed::check(&candidate, slice, &changes, self.run.config.has_auditor)?;
        if scope_gate == ScopeGate::Check {
            findings.extend(scope::check(
                &candidate,
                slice,
                &[state.granted_files(), self.shared_new_tests(state)?].concat(),
                &entries,
            )?);
        }
        let conflicted: Vec<_> = state.attempts.iter().flat_map(|attempt| &attempt.conflicts).collect();
        for entry in entries.iter().filter(|entry| conflicted.contains(&&entry.change.path)) {
            findings.extend(changed::check_conflict_markers(&candidate, entry)?);
        }
        let search = credentials::search(self.project, &candidate)?;
        findings.extend(search.findings());
        let tests = intact::examine(&intact::load(&candidate, &entries)?);
        let (weakened, permitted_test_changes) = intact::apply_permissions(&tests.violations, slice);
        let remarks = Remarks {
            permitted_test_changes,
            concerns: tests.questions().into_iter().chain(security::question(&changes)).collect(),
            notes: search.notes.into_iter().chain(tests.notes.iter().cloned()).take(50).collect(),
            ..Remarks::default()
        };
        let mut inspection =
            Inspection { candidate: work.clone(), changes, checks: Vec::new(), findings: Vec::new(), remarks };
        inspection.add_findings(findings.into_iter().chain(weakened), &state.waivers);
        Ok((inspection, tests))
    }

    /// Runs the pre-commit hook. Returns a finding if it failed, and the tree that it left staged.
    fn run_pre_commit_hook(&self, candidate: &Snapshot) -> Result<(Option<Finding>, TreeId)> {
        let run = match self.proof_tree()?.load(candidate, &self.action.parent)? {
            Loaded::Ready(mut shell) => shell.run_hook("pre-commit", &[])?,
            Loaded::SetUpFailed(failed) => return Ok((set_up_finding(&failed), candidate.tree.clone())),
        };
        Ok((commands::failure_finding(&run), self.lease.tree.snapshot_staged()?))
    }

    /// Runs the slice's commands and the project's checks on the candidate, and adds the results to `inspection`.
    fn run_commands(&self, state: &SliceState, inspection: &mut Inspection, tests: &Examination) -> Result<()> {
        let shell = match self.proof_tree()?.load(&inspection.candidate, &inspection.candidate.commit)? {
            Loaded::Ready(shell) => shell,
            Loaded::SetUpFailed(failed) => {
                inspection.findings.extend(set_up_finding(&failed));
                return Ok(());
            }
        };
        // Any remaining violation is permitted by the slice or has been waived.
        let is_whole_file = |violation: &intact::Violation| {
            violation.kind == ViolationKind::Altered
                || (violation.kind == ViolationKind::Removed && violation.old.is_empty())
        };
        let new_tests: Vec<_> = tests.new_tests.iter().map(|(_, name)| name.as_str()).collect();
        let expected_failures = self.run.expected_failures_after(state, &inspection.changes, &new_tests);
        let commands = Commands {
            expected_failures: expected_failures.as_ref(),
            must_pass_now: state.slice.closes,
            own: &state.slice.commands(),
            project: &self.run.config.checks,
            before: state.before(),
            waivers: &state.waivers,
            renamed_tests: &tests.renamed_tests,
            edited_tests: &tests
                .edited_tests
                .iter()
                .cloned()
                .chain(tests.violations.iter().map(|violation| violation.name.clone()))
                .collect::<Vec<_>>(),
            may_run_fewer: tests.violations.iter().any(is_whole_file)
                || state.slice.files.iter().any(|file| file.action == FileAction::Delete),
        };
        let results = commands.check(&mut CachingRunner { step: self, shell, tree: &inspection.candidate.tree })?;
        for run in results.runs.iter().filter(|run| {
            run.crashed
                && !results.failing_as_expected.contains(&run.command)
                && CheckRun::find(state.before(), &run.command)
                    .is_some_and(|before| before.passed() || (!before.crashed && before.tests.is_some()))
        }) {
            // If the suite now crashes on the last proven tree too, the environment has changed, and no fixer can help.
            require_working_suite(&self.proof_tree()?.load_proven()?.run(&run.command)?)?;
        }
        let to_question = |(finding, number): (&Finding, usize)| Question {
            id: format!("fewer-{number}"),
            text: format!("{}. That follows from what the slice asks for.", finding.summary),
        };
        inspection.remarks.concerns.extend(results.deferred_to_auditor.iter().zip(1..).map(to_question));
        inspection.remarks.notes.extend(results.notes);
        self.ask_about_unseen_tests(state, inspection);
        inspection.checks = results.runs;
        inspection.add_findings(results.findings, &state.waivers);
        if let Some(expected_failures) = expected_failures
            && inspection.findings.is_empty()
            && !results.failing_as_expected.is_empty()
        {
            inspection.add_findings(
                self.check_without_failing_tests(&expected_failures, &inspection.candidate, &results.unconfirmed)?,
                &state.waivers,
            );
            if state.slice.purpose == SliceKind::FailingTests {
                let names = tests.new_tests.iter().map(|(_, name)| name.clone());
                inspection.remarks.added_to_fail =
                    if tests.new_tests.is_empty() { expected_failures.files } else { names.collect() };
            }
            inspection.remarks.failing_as_expected = results.failing_as_expected;
        }
        Ok(())
    }
}

/// Runs commands, but reuses the result of a command that has already passed on the same tree.
struct CachingRunner<'a> {
    step: &'a ActionContext<'a>,
    shell: Shell<'a>,
    tree: &'a TreeId,
}

impl Runner for CachingRunner<'_> {
    type Error = Error;

    fn run(&mut self, command: &str) -> Result<CheckRun> {
        self.step.run.passing_result_on(self.tree, command).cloned().map_or_else(|| self.shell.run(command), Ok)
    }
}
