//! Putting an attempt through the user's pre-commit hook and the gates, cheapest first.

use planproof_gates::commands::{self, Commands, Runner};
use planproof_gates::intact::{self, Examination, Harm};
use planproof_gates::{changed, scope, security};
use planproof_model::audit::Question;
use planproof_model::run::{Inspection, Outcome, Remarks, SliceState};
use planproof_model::{CheckRun, CheckStatus, FileAction, Finding, Oid, Purpose, Snapshot, files};
use planproof_project::{Error, Result, credentials};
use planproof_workspace::trees::Shell;

use super::{Step, require_guarding};

impl Step<'_> {
    pub(super) fn inspect(&self, state: &SliceState, work: &Snapshot) -> Result<Outcome> {
        let (mut seen, mut tests) = self.read(state, work, true)?;
        if seen.findings.is_empty() && self.has_hook("pre-commit") {
            // If the hook rewrites files, the result is the candidate and the hook runs once more.
            for is_last_turn in [false, true] {
                let (refusal, tree) = self.run_hook(&seen.candidate)?;
                if tree == seen.candidate.tree || is_last_turn {
                    refuse(state, &mut seen, refusal);
                    break;
                }
                // Scope was judged on the agent's own changes: what the user's hook adds is the user's doing.
                let waived =
                    seen.remarks.waived.into_iter().filter(|finding| finding.reason == planproof_model::Reason::Scope);
                (seen, tests) = self.read(state, &self.destination(state).store(self.project, tree)?, false)?;
                seen.remarks.waived.extend(waived);
            }
        }
        if seen.findings.is_empty() {
            self.run_commands(state, &mut seen, &tests)?;
        }
        if seen.findings.is_empty() && seen.remarks.added_to_fail.is_empty() {
            self.try_old_code(state, &mut seen, &tests)?;
        }
        Ok(Outcome::Inspected { inspection: seen })
    }

    /// A new test file is in scope, and stays so if a slice beside this one has created it first.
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

    /// The gates that only read the change.
    fn read(&self, state: &SliceState, work: &Snapshot, with_scope: bool) -> Result<(Inspection, Examination)> {
        let (candidate, slice) = (self.candidate(&work.commit), &state.slice);
        let entries = candidate.entries()?;
        let changes: Vec<_> = entries.iter().map(|entry| entry.change.clone()).collect();
        let mut findings = changed::check(&candidate, slice, &changes, self.run.config.has_auditor)?;
        if with_scope {
            findings.extend(scope::check(
                &candidate,
                slice,
                &[state.granted(), self.shared_new_tests(state)?].concat(),
                &entries,
            )?);
        }
        let conflicted: Vec<_> = state.attempts.iter().flat_map(|attempt| &attempt.conflicts).collect();
        for entry in entries.iter().filter(|entry| conflicted.contains(&&entry.change.path)) {
            findings.extend(changed::unresolved(&candidate, entry)?);
        }
        let search = credentials::search(self.project, &candidate)?;
        findings.extend(search.findings());
        let tests = intact::examine(&intact::load(&candidate, &entries)?);
        let (weakened, concessions) = intact::rule(&tests.violations, slice);
        let remarks = Remarks {
            concessions,
            concerns: tests.questions().into_iter().chain(security::question(&changes)).collect(),
            notes: search.notes.into_iter().chain(tests.notes.iter().cloned()).take(50).collect(),
            ..Remarks::default()
        };
        let mut seen =
            Inspection { candidate: work.clone(), changes, checks: Vec::new(), findings: Vec::new(), remarks };
        refuse(state, &mut seen, findings.into_iter().chain(weakened));
        Ok((seen, tests))
    }

    /// The hook's refusal if it gave one, and the tree that it left.
    fn run_hook(&self, candidate: &Snapshot) -> Result<(Option<Finding>, Oid)> {
        if let Some(finding) = self.proof_at(candidate, &self.action.parent)? {
            return Ok((Some(finding), candidate.tree.clone()));
        }
        let run = self.shell(false).run_hook("pre-commit", &[])?;
        Ok((commands::finding(&run), self.lease.tree.snapshot_staged()?))
    }

    fn run_commands(&self, state: &SliceState, seen: &mut Inspection, tests: &Examination) -> Result<()> {
        if let Some(finding) = self.proof_at(&seen.candidate, &seen.candidate.commit)? {
            seen.findings.push(finding);
            return Ok(());
        }
        // Any violation that is left has the slice's permission, or a person's.
        let is_whole_file = |violation: &intact::Violation| {
            violation.harm == Harm::Altered || (violation.harm == Harm::Removed && violation.old.is_empty())
        };
        let expected_failures = self.expected_failures(state, seen, &tests.new_tests);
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
        let results =
            commands.check(&mut Remembering { step: self, shell: self.shell(false), tree: &seen.candidate.tree })?;
        for run in results.runs.iter().filter(|run| {
            run.crashed
                && !results.excused.contains(&run.command)
                && CheckRun::find(state.before(), &run.command)
                    .is_some_and(|before| before.passed() || (!before.crashed && before.tests.is_some()))
        }) {
            // If the suite now dies on the last green tree too, the machine has changed, and no fixer can help.
            require_guarding(&self.proof_at_parent()?.run(&run.command)?)?;
        }
        let ask = |(finding, number): (&Finding, usize)| Question {
            id: format!("fewer-{number}"),
            text: format!("{}. That follows from what the slice asks for.", finding.summary),
        };
        seen.remarks.concerns.extend(results.spared.iter().zip(1..).map(ask));
        seen.remarks.notes.extend(results.notes);
        self.ask_about_unseen_tests(state, seen);
        seen.checks = results.runs;
        refuse(state, seen, results.findings);
        if let Some(expected_failures) =
            expected_failures.filter(|_| seen.findings.is_empty() && !results.excused.is_empty())
        {
            refuse(state, seen, self.try_without(&expected_failures, &seen.candidate, &results.unseen)?);
            if state.slice.purpose == Purpose::FailingTests {
                let names = tests.new_tests.iter().map(|(_, name)| name.clone());
                seen.remarks.added_to_fail =
                    if tests.new_tests.is_empty() { expected_failures.files } else { names.collect() };
            }
            seen.remarks.excused = results.excused;
        }
        Ok(())
    }

    /// Makes the proof tree ready for a candidate, or says what the candidate has done to prevent that.
    pub(super) fn proof_at(&self, candidate: &Snapshot, head: &Oid) -> Result<Option<Finding>> {
        let proof = self.lease;
        // Without a sandbox an agent may have been here since, and a verdict takes no such chance.
        proof.tree.distrust();
        self.fill_proof(candidate, head)?;
        let Some(failed) = proof.set_up(&mut self.shell(false))? else { return Ok(None) };
        if failed.status != CheckStatus::Unrunnable {
            // If it fails on the parent too, the network or the machine is at fault, and this stops the run.
            self.proof_at_parent()?;
        }
        // Without set-up no command can run, so this is not for anyone to waive.
        Ok(commands::finding(&failed)
            .map(|finding| Finding { summary: format!("set-up: {}", finding.summary), ..finding }.about("")))
    }
}

/// Adds findings, setting aside those that a person has waived.
fn refuse(state: &SliceState, seen: &mut Inspection, findings: impl IntoIterator<Item = Finding>) {
    for finding in findings {
        let is_waived = state.waivers.iter().any(|waiver| waiver.covers(&finding));
        if is_waived { &mut seen.remarks.waived } else { &mut seen.findings }.push(finding);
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
