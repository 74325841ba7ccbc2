//! What commands do on code that is already proven, before any agent is paid.

use planproof_gates::commands::{self, Runner};

use planproof_model::files::is_test;
use planproof_model::run::{Outcome, SliceState};

use planproof_model::{CheckRun, CheckStatus};
use planproof_project::Result;
use planproof_workspace::trees::Shell;

use super::Step;
use crate::proof_tree::{require_guarding, require_runnable};

impl Step<'_> {
    pub(super) fn prepare(&self) -> Result<Outcome> {
        let mut shell = self.proof_tree()?.load_proven()?;
        let mut checks = Vec::new();
        let is_red_on_purpose = self.run.expected_failures().is_some() || self.run.inherits_expected_failures();
        for command in &self.run.config.checks {
            // A plan's own check may well need what its slices are yet to make.
            let is_the_plans = self.run.config.plan.checks.contains(command);
            shell.is_trusted = !is_the_plans;
            let mut run = match self.run.passed_on(&self.run.tip.tree, command) {
                Some(known) => known.clone(),
                None => commands::run_with_retry(&mut shell, command)?,
            };
            if run.status == CheckStatus::Unrunnable && self.run.will_create_file_of(command) {
                run.status = CheckStatus::Failed;
            }
            require_runnable(&run, "checks").map_err(|error| {
                if is_the_plans { error.hint("fix the cause, or change the plan's validation commands") } else { error }
            })?;
            let may_be_broken = self.with.accepts_broken_checks || is_the_plans || is_red_on_purpose;
            if run.crashed && !may_be_broken && !self.run.will_fix_suite(&run, self.has_tests()?) {
                require_guarding(&run)?;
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
        if let Some(state) = self.run.slices.iter().find(|state| !state.is_done()) {
            self.message_after_hooks(state, &self.run.tip)?;
        }
        Ok(Outcome::Prepared { checks })
    }

    pub(super) fn probe(&self, state: &SliceState) -> Result<Outcome> {
        let known = |command: &str| CheckRun::find(&self.run.tip_checks, command);
        let commands = state.slice.commands();
        let mut checks: Vec<_> = commands.iter().filter_map(|command| known(command)).cloned().collect();
        if checks.len() < commands.len() {
            // What the slice is yet to make is missing here, and that is no fault of the machine.
            let mut shell = Shell { is_trusted: false, ..self.proof_tree()?.load_proven()? };
            for command in commands.into_iter().filter(|command| known(command).is_none()) {
                // Without an auditor this one failure is all the proof there will be, so it had better be no fluke.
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
