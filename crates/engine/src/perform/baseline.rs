//! What commands do on code that is already proven, before any agent is paid.

use planproof_gates::commands::{self, Runner};
use planproof_model::run::{Outcome, SliceState};
use planproof_model::text::some_of;
use planproof_model::{CheckRun, CheckStatus};

use super::Step;
use crate::trees::Shell;
use crate::{Error, Result};

impl Step<'_> {
    pub(super) fn prepare(&self) -> Result<Outcome> {
        let mut shell = self.proof_at_parent()?;
        let mut checks = Vec::new();
        for command in &self.run.terms.checks {
            let run = match self.run.passed_on(&self.run.tip.tree, command) {
                Some(known) => known.clone(),
                None => commands::with_second_chance(&mut shell, command)?,
            };
            require_runnable(&run, "checks")?;
            checks.push(run);
        }
        if let Some(hook) = self.project.repo.hook("pre-commit") {
            require_runnable(&shell.run_hook(&hook, &[])?, "setup")?;
        }
        if let Some(state) = self.run.slices.iter().find(|state| !state.is_done()) {
            self.message_after_hooks(state, &self.action.parent)?;
        }
        Ok(Outcome::Prepared { checks })
    }

    pub(super) fn probe(&self, state: &SliceState) -> Result<Outcome> {
        let known = |command: &str| CheckRun::find(&self.run.tip_checks, command);
        let commands = state.slice.commands();
        let mut checks: Vec<_> = commands.iter().filter_map(|command| known(command)).cloned().collect();
        if checks.len() < commands.len() {
            // What the slice is yet to make is missing here, and that is no fault of the machine.
            let mut shell = Shell { is_trusted: false, ..self.proof_at_parent()? };
            for command in commands.into_iter().filter(|command| known(command).is_none()) {
                checks.push(shell.run(command)?);
            }
        }
        Ok(Outcome::Probed { checks })
    }

    pub(super) fn proof_at_parent(&self) -> Result<Shell<'_>> {
        let missing = self.fill(&self.with.proof, &self.action.parent, &self.action.parent)?;
        let mut shell = self.shell(&self.with.proof, true);
        set_up_trusted(&mut shell, &missing)?;
        Ok(shell)
    }
}

/// Sets up a tree whose code no agent has touched, where any failure is the environment's.
pub fn set_up_trusted(shell: &mut Shell<'_>, missing_submodules: &[String]) -> Result<()> {
    if !missing_submodules.is_empty() {
        return Err(Error::environment(
            "submodule",
            format!("the pinned commit of {} has not been fetched", some_of(missing_submodules)),
        )
        .hint("git submodule update --init --recursive"));
    }
    let Some(failed) = shell.lease.set_up(shell)? else { return Ok(()) };
    let message = format!("set-up failed in a fresh tree: `{}` {}\n{}", failed.command, failed.ending, failed.output);
    Err(Error::environment("setup-failed", message)
        .hint("mend the cause, or name the right commands as `setup` in planproof.toml; ignored files that it needs go in `copy`"))
}

/// A check that cannot start or does not end on proven code guards nothing. `key` is where its cure is configured.
pub fn require_runnable(run: &CheckRun, key: &str) -> Result<()> {
    let message = format!("before any change, `{}` {}\n{}", run.command, run.ending, run.output);
    match run.status {
        CheckStatus::Passed | CheckStatus::Failed => Ok(()),
        CheckStatus::Unrunnable => Err(Error::environment("check-unrunnable", message)
            .hint(format!("install what is missing, or change `{key}` in planproof.toml"))),
        CheckStatus::TimedOut => Err(Error::environment("check-timeout", message)
            .hint("raise `check_timeout` in planproof.toml, or find what the command waits for")),
    }
}
