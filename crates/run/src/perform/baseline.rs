//! The `Prepare` and `Probe` actions: run commands on proven code to get a baseline, before any agent call.

use planproof_gates::commands::{self, Runner};

use planproof_model::files::is_test;
use planproof_model::run::{Outcome, SliceState};

use planproof_model::{CheckRun, CheckStatus};
use planproof_project::Result;
use planproof_workspace::trees::Shell;

use super::ActionContext;
use crate::proof_tree::{require_runnable, require_working_suite};

impl ActionContext<'_> {
    /// Runs the project's checks and hooks on the run's tip. Fails if they could not judge an attempt.
    pub(super) fn prepare(&self) -> Result<Outcome> {
        let mut shell = self.proof_tree()?.load_proven()?;
        let mut checks = Vec::new();
        let expects_failures = self.run.expected_failures().is_some() || self.run.inherits_expected_failures();
        for command in &self.run.config.checks {
            // A check from the plan may need files that its slices have yet to create.
            let is_plan_check = self.run.config.plan.checks.contains(command);
            shell.is_trusted = !is_plan_check;
            let mut run = match self.run.passing_result_on(&self.run.tip.tree, command) {
                Some(known) => known.clone(),
                None => commands::run_with_retry(&mut shell, command)?,
            };
            if run.status == CheckStatus::Unrunnable && self.run.will_create_file_of(command) {
                run.status = CheckStatus::Failed;
            }
            require_runnable(&run, "checks").map_err(|error| {
                if is_plan_check {
                    error.hint("fix the cause, or change the plan's validation commands")
                } else {
                    error
                }
            })?;
            let may_be_broken = self.performer.accepts_broken_checks || is_plan_check || expects_failures;
            if run.crashed && !may_be_broken && !self.run.will_fix_suite(&run, self.has_tests()?) {
                require_working_suite(&run)?;
            }
            checks.push(run);
        }
        shell.is_trusted = true;
        if self.has_hook("pre-commit") {
            let run = shell.run_hook("pre-commit", &[])?;
            require_runnable(&run, "setup")?;
            if !run.passed() {
                self.observer.warn(&format!(
                    "the pre-commit hook {} with nothing staged; each slice must still pass it",
                    run.ending
                ));
            }
        }
        // Find out now, before any agent call, whether the hooks accept a generated commit message.
        if let Some(state) = self.run.slices.iter().find(|state| !state.is_done()) {
            self.message_after_hooks(state, &self.run.tip)?;
        }
        Ok(Outcome::Prepared { checks })
    }

    /// Runs the slice's commands on the run's tip, unless their results there are already known.
    pub(super) fn probe(&self, state: &SliceState) -> Result<Outcome> {
        let known = |command: &str| CheckRun::find(&self.run.tip_checks, command);
        let commands = state.slice.commands();
        let mut checks: Vec<_> = commands.iter().filter_map(|command| known(command)).cloned().collect();
        if checks.len() < commands.len() {
            // A command may need files that the slice has yet to create, so a failure is not an environment error.
            let mut shell = Shell { is_trusted: false, ..self.proof_tree()?.load_proven()? };
            for command in commands.into_iter().filter(|command| known(command).is_none()) {
                // Without an auditor, this failure is the only proof, so retry to rule out a flaky one.
                let is_sole_proof = !self.run.config.has_auditor;
                checks.push(if is_sole_proof {
                    commands::run_with_retry(&mut shell, command)?
                } else {
                    shell.run(command)?
                });
            }
        }
        Ok(Outcome::Probed { checks })
    }

    fn has_tests(&self) -> Result<bool> {
        Ok(self.project.repo.files(&self.action.parent)?.iter().any(|path| is_test(path)))
    }
}
