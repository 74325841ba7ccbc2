//! Putting an attempt through the user's pre-commit hook and the gates, cheapest first.

use planproof_gates::commands::{self, Runner};
use planproof_gates::{changed, scope};
use planproof_model::run::{Inspection, Outcome, SliceState};
use planproof_model::{CheckRun, CheckStatus, Finding, Oid, Snapshot};

use super::Step;
use crate::trees::Shell;
use crate::{Error, Result};

impl Step<'_> {
    pub(super) fn inspect(&self, state: &SliceState, work: &Snapshot) -> Result<Outcome> {
        // Scope is judged on the agent's own changes: what the user's hook adds is the user's doing.
        let attempt = self.candidate(&work.commit);
        let entries = attempt.entries()?;
        let changes: Vec<_> = entries.iter().map(|entry| entry.change.clone()).collect();
        let mut findings = changed::check(&attempt, &state.slice, &changes, self.run.terms.has_auditor)?;
        findings.extend(scope::check(&attempt, &state.slice, &entries)?);
        let mut seen = Inspection { candidate: work.clone(), changes, checks: Vec::new(), findings };

        if seen.findings.is_empty() && self.project.repo.has_hook("pre-commit") {
            self.apply_hook(state, &mut seen)?;
        }
        if seen.findings.is_empty() {
            self.run_commands(state, &mut seen)?;
        }
        Ok(Outcome::Inspected { inspection: seen })
    }

    /// If the hook rewrites files, the result is the candidate and the hook runs once more.
    fn apply_hook(&self, state: &SliceState, seen: &mut Inspection) -> Result<()> {
        for is_last_turn in [false, true] {
            seen.findings.extend(self.proof_at(&seen.candidate, &self.action.parent)?);
            if !seen.findings.is_empty() {
                return Ok(());
            }
            let run = self.shell(&self.with.proof, false).run_hook("pre-commit", &[])?;
            let tree = self.with.proof.tree.snapshot_staged()?;
            if tree == seen.candidate.tree || is_last_turn {
                seen.findings.extend(commands::finding(&run));
                break;
            }
            seen.candidate = self.destination(state).store(self.project, tree)?;
            let rewritten = self.candidate(&seen.candidate.commit);
            seen.changes = rewritten.changes()?;
            seen.findings = changed::check(&rewritten, &state.slice, &seen.changes, self.run.terms.has_auditor)?;
        }
        Ok(())
    }

    fn run_commands(&self, state: &SliceState, seen: &mut Inspection) -> Result<()> {
        let (own, project) = (state.slice.commands(), &self.run.terms.checks);
        seen.findings.extend(self.proof_at(&seen.candidate, &seen.candidate.commit)?);
        if seen.findings.is_empty() {
            let mut runner =
                Remembering { step: self, shell: self.shell(&self.with.proof, false), tree: &seen.candidate.tree };
            (seen.checks, seen.findings) = commands::check(&mut runner, &own, project, state.before())?;
        }
        Ok(())
    }

    /// Makes the proof tree ready for a candidate, or says what the candidate has done to prevent that.
    pub(super) fn proof_at(&self, candidate: &Snapshot, head: &Oid) -> Result<Option<Finding>> {
        let proof = &self.with.proof;
        self.fill_proof(candidate, head)?;
        let Some(failed) = proof.set_up(&mut self.shell(proof, false))? else { return Ok(None) };
        if failed.status != CheckStatus::Unrunnable {
            // If it fails on the parent too, the network or the machine is at fault, and this stops the run.
            self.proof_at_parent()?;
        }
        Ok(commands::finding(&failed)
            .map(|finding| Finding { summary: format!("set-up: {}", finding.summary), ..finding }))
    }
}

/// A command that has passed on a tree is not run on it again.
struct Remembering<'a> {
    step: &'a Step<'a>,
    shell: Shell<'a>,
    tree: &'a Oid,
}

impl Runner for Remembering<'_> {
    type Error = Error;

    fn run(&mut self, command: &str) -> Result<CheckRun> {
        self.step.run.passed_on(self.tree, command).cloned().map_or_else(|| self.shell.run(command), Ok)
    }
}
