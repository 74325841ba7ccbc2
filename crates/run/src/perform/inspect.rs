//! The `Inspect` action: puts an attempt through the user's pre-commit hook and the gates, cheapest first.

use planproof_gates::commands;
use planproof_gates::intact::{self, Examination};
use planproof_gates::{changed, scope, security};
use planproof_model::audit::Question;
use planproof_model::run::{Inspection, Outcome, Remarks, SliceState};
use planproof_model::verdict::Facts;
use planproof_model::{Finding, Snapshot, TreeId, files};
use planproof_project::{Result, credentials};

use super::{ActionContext, set_up_finding};
use crate::proof_tree::Loaded;

/// Whether the static gates include the scope gate.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ScopeGate {
    Check,
    Skip,
}

impl ActionContext<'_> {
    pub(super) fn inspect(&self, state: &SliceState, work: &Snapshot) -> Result<Outcome> {
        let (mut inspection, mut tests) = self.run_static_gates(state, work, ScopeGate::Check)?;
        self.accept_work_already_done(state, &mut inspection)?;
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
        self.ask_at_least_one_question(state, &mut inspection);
        Ok(Outcome::Inspected { inspection })
    }

    /// Makes sure that the auditor has something to answer, or an empty report would pass as an audit.
    fn ask_at_least_one_question(&self, state: &SliceState, inspection: &mut Inspection) {
        let Inspection { changes, checks, remarks, .. } = &*inspection;
        let facts = Facts {
            slice: &state.slice,
            changes,
            before: state.before(),
            after: checks,
            remarks,
            waivers: &state.waivers,
        };
        // A `patch` agent's replies are written in advance.
        let is_scripted =
            self.performer.roles.auditor.as_ref().is_some_and(|agent| agent.kind == planproof_agents::Kind::Patch);
        if self.run.config.has_auditor && !is_scripted && !changes.is_empty() && facts.questions().is_empty() {
            inspection.remarks.concerns.push(Question::shown());
        }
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
                &[state.granted_files(), self.run.files_of_broken_slices(state), self.shared_new_tests(state)?]
                    .concat(),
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
}
