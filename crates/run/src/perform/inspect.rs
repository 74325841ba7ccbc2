//! The `Inspect` action: puts an attempt through the user's pre-commit hook and the gates, cheapest first.

use planproof_gates::commands;
use planproof_gates::intact::{self, Examination, Permissions, Violation};
use planproof_gates::{Candidate, FileChange, changed, hard_coding, scope, security};
use planproof_git::Entry;
use planproof_model::audit::Question;
use planproof_model::run::{Inspection, Outcome, Remarks, SliceState};
use planproof_model::verdict::Facts;
use planproof_model::{CheckRun, Finding, Slice, SliceKind, Snapshot, TreeId, commands_of, files};
use planproof_project::{Result, credentials};

use super::{ActionContext, set_up_finding};
use crate::proof_tree::Loaded;

/// Whether the static gates include the scope gate.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ScopeGate {
    Check,
    Skip,
}

/// The changed files that can affect tests, and what their syntax shows.
pub(super) struct TestEdits {
    pub texts: Vec<FileChange>,
    pub tests: Examination,
}

impl TestEdits {
    pub fn read(candidate: &Candidate<'_>, entries: &[Entry]) -> Result<Self> {
        let texts = intact::load(candidate, entries)?;
        Ok(Self { tests: intact::examine(&texts), texts })
    }
}

impl ActionContext<'_> {
    pub(super) fn inspect(&self, state: &SliceState, work: &Snapshot) -> Result<Outcome> {
        if let Some(inspection) = self.inspection_of_proven_head(state, work) {
            return Ok(Outcome::Inspected { inspection: Box::new(inspection) });
        }
        let (mut inspection, mut edits) = self.run_static_gates(state, work, ScopeGate::Check)?;
        self.accept_work_already_done(state, &mut inspection)?;
        if inspection.findings.is_empty() && self.has_hook("pre-commit") {
            // If the hook rewrites files, the result is the candidate and the hook runs once more.
            for is_last_run in [false, true] {
                let (refusal, tree) = self.run_pre_commit_hook(&inspection.candidate)?;
                if tree == inspection.candidate.tree || is_last_run {
                    inspection.add_findings(refusal, &state.set_aside());
                    break;
                }
                // Scope was judged on the agent's own changes. Changes by the user's hook do not count against it.
                let waived = inspection
                    .remarks
                    .waived
                    .into_iter()
                    .filter(|finding| finding.reason == planproof_model::Reason::Scope);
                let rewritten = self.destination(state).store(self.project, tree)?;
                (inspection, edits) = self.run_static_gates(state, &rewritten, ScopeGate::Skip)?;
                inspection.remarks.waived.extend(waived);
            }
        }
        if inspection.findings.is_empty() {
            self.run_commands(state, &mut inspection, &edits.tests)?;
        }
        let have_old_tests_run =
            inspection.findings.is_empty() && self.run_old_tests_on_new_code(state, &mut inspection, &mut edits)?;
        let may_mutate = self.mutation_budget(&inspection).is_some();
        // Until the commands pass, nothing shows whether a rewritten test is harmless.
        let may_defer = !inspection.findings.is_empty() || (have_old_tests_run && may_mutate);
        if let Some(merge) = state.merge() {
            self.judge_conflicts(state, merge, &mut inspection, &mut edits.tests)?;
        }
        let has_open_violations =
            judge_violations(state, &self.permissions(state), &mut inspection, &edits.tests, may_defer);
        if inspection.findings.is_empty() && self.run.is_last_slice(&state.slice.id) {
            self.run_dropped_tests(state, &mut inspection)?;
        }
        if let Some(merge) = state.merge() {
            inspection.remarks.test_changes.extend(super::merge::conflicted_tests(merge));
        } else if inspection.findings.is_empty() && inspection.remarks.added_to_fail.is_empty() {
            self.run_new_tests_on_old_code(state, &mut inspection, &edits)?;
        }
        if inspection.findings.is_empty() && may_mutate {
            let has_edited_tests = (edits.tests.old_tests.iter().any(|test| test.is_touched)
                || !edits.tests.edited_support_files.is_empty())
                && inspection.checks.iter().any(|run| run.tests.is_some());
            inspection.needs_mutation =
                self.has_mutants_to_try(state, &mut inspection, &edits) || has_open_violations || has_edited_tests;
        }
        state.separate_disputed(&mut inspection);
        self.ask_at_least_one_question(state, &mut inspection);
        Ok(Outcome::Inspected { inspection: Box::new(inspection) })
    }

    /// Returns the known results for a final review of the head as it is, if that was proven in a fresh tree.
    fn inspection_of_proven_head(&self, state: &SliceState, work: &Snapshot) -> Option<Inspection> {
        if state.slice.purpose != SliceKind::FinalReview || work.tree != self.run.head().tree {
            return None;
        }
        let facts = self.run.facts(self.run.built().pop()?)?;
        let has_all_checks = self.run.checks(None).iter().all(|check| CheckRun::find(facts.after, check).is_some());
        if !facts.remarks.is_fresh || !has_all_checks {
            return None;
        }
        Some(Inspection {
            candidate: work.clone(),
            changes: Vec::new(),
            checks: facts.after.to_vec(),
            findings: Vec::new(),
            remarks: Remarks { is_fresh: true, ..Remarks::default() },
            needs_mutation: false,
        })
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
            waivers: &state.set_aside(),
        };
        if self.run.config.has_auditor
            && !self.has_scripted_auditor()
            && !changes.is_empty()
            && facts.questions().is_empty()
        {
            inspection.remarks.concerns.push(Question::shown());
        }
    }

    /// Whether the auditor is a `patch` agent. Its replies are written in advance, so it cannot answer an optional question.
    pub(super) fn has_scripted_auditor(&self) -> bool {
        self.performer.roles.auditor.as_ref().is_some_and(|agent| agent.kind == planproof_agents::Kind::Patch)
    }

    fn find_hard_coding(&self, candidate: &Candidate<'_>, texts: &[FileChange]) -> Result<hard_coding::Examination> {
        if texts.is_empty() {
            return Ok(hard_coding::Examination::default());
        }
        let plan = &self.run.config.plan;
        let commands: Vec<_> =
            plan.slices.iter().flat_map(Slice::commands).chain(commands_of(&plan.criteria)).collect();
        Ok(hard_coding::examine(candidate, texts, &plan.prose(), &commands)?)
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
    ) -> Result<(Inspection, TestEdits)> {
        let candidate = self.candidate(&work.commit);
        let slice = &state.slice;
        let mut entries = candidate.entries()?;
        let changes: Vec<_> = entries.iter().map(|entry| entry.change.clone()).collect();
        let mut findings = changed::check(&candidate, slice, &changes, self.run.config.has_auditor)?;
        if scope_gate == ScopeGate::Check {
            // Deleting a file is one way to resolve its conflict.
            let conflicts = state.merge().into_iter().flat_map(|merge| &merge.conflicts).map(String::as_str).collect();
            let also_in_scope = [
                state.granted_files(),
                self.run.files_of_broken_slices(state),
                self.shared_new_tests(state)?,
                conflicts,
            ];
            findings.extend(scope::check(&candidate, slice, &also_in_scope.concat(), &entries)?);
        }
        if let Some(merge) = state.merge() {
            findings.extend(self.unresolved_conflicts(merge, &work.commit)?);
            // The old version of such a file has conflict markers, so `judge_conflicts` compares it with both sides.
            entries.retain(|entry| !merge.conflicts.contains(&entry.change.path));
        }
        let conflicted: Vec<_> = state.attempts.iter().flat_map(|attempt| &attempt.conflicts).collect();
        for entry in entries.iter().filter(|entry| conflicted.contains(&&entry.change.path)) {
            findings.extend(changed::check_conflict_markers(&candidate, entry)?);
        }
        let search = credentials::search(self.project, &candidate)?;
        findings.extend(search.findings());
        let edits = TestEdits::read(&candidate, &entries)?;
        let tests = &edits.tests;
        let permissions = self.permissions(state);
        let is_refused_on_sight =
            |violation: &&Violation| violation.is_refused_on_sight() && !permissions.allows(violation);
        findings.extend(intact::findings(&tests.violations.iter().filter(is_refused_on_sight).collect::<Vec<_>>()));
        let shortcuts = self.find_hard_coding(&candidate, &edits.texts)?;
        findings.extend(shortcuts.findings);
        let mut notes: Vec<_> = search.notes.into_iter().chain(tests.notes.iter().cloned()).collect();
        if self.has_scripted_auditor() || !self.run.config.has_auditor {
            notes.extend(
                shortcuts.questions.iter().map(|doubt| format!("no auditor has confirmed this: {}", doubt.text)),
            );
        }
        notes.truncate(50);
        let shortcuts = if self.has_scripted_auditor() { Vec::new() } else { shortcuts.questions };
        let concerns = tests.questions().into_iter().chain(shortcuts).chain(security::question(&changes)).collect();
        let remarks = Remarks { concerns, notes, ..Remarks::default() };
        let mut inspection = Inspection {
            candidate: work.clone(),
            changes,
            checks: Vec::new(),
            findings: Vec::new(),
            remarks,
            needs_mutation: false,
        };
        inspection.add_findings(findings, &state.set_aside());
        Ok((inspection, edits))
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

/// Makes each permitted violation a criterion, and refuses the others. Returns whether any is left for mutants to judge.
///
/// With `may_defer`, a violation that may be harmless is not refused yet.
fn judge_violations(
    state: &SliceState,
    permissions: &Permissions<'_>,
    inspection: &mut Inspection,
    tests: &Examination,
    may_defer: bool,
) -> bool {
    let is_waived = |violation: &Violation| violation.finding().is_waived_by(&state.set_aside());
    let (permitted, others): (Vec<_>, Vec<_>) =
        tests.violations.iter().partition(|violation| permissions.allows(violation));
    let waived = others.iter().filter(|violation| is_waived(violation));
    inspection.remarks.test_changes = tests.test_changes(&permitted.iter().chain(waived).copied().collect::<Vec<_>>());
    inspection.remarks.permitted_test_changes = intact::questions(&permitted, permissions);
    let (open, mut refused): (Vec<_>, Vec<_>) =
        others.into_iter().partition(|violation| may_defer && violation.may_be_harmless() && !is_waived(violation));
    refused.retain(|violation| !violation.is_refused_on_sight());
    inspection.add_findings(intact::findings(&refused), &state.set_aside());
    !open.is_empty()
}
