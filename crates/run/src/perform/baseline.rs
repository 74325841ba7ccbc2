//! What commands do on code that is already proven, before any agent is paid.

use planproof_gates::commands::{self, Runner};
use planproof_gates::reports::leaf;
use planproof_model::approval::mentions;
use planproof_model::files::is_test;
use planproof_model::run::{Outcome, SliceState};
use planproof_model::text::some_of;
use planproof_model::{CheckRun, CheckStatus, FileAction, Slice};
use planproof_project::{Code, Error, Result};
use planproof_workspace::trees::Shell;

use super::Step;

impl Step<'_> {
    pub(super) fn prepare(&self) -> Result<Outcome> {
        let mut shell = self.proof_at_parent()?;
        let mut checks = Vec::new();
        let is_red_on_purpose = self.run.expected_failures().is_some() || self.run.inherits_debt();
        for command in &self.run.config.checks {
            // A plan's own check may well need what its slices are yet to make.
            let is_the_plans = self.run.config.plan.checks.contains(command);
            shell.is_trusted = !is_the_plans;
            let mut run = match self.run.passed_on(&self.run.tip.tree, command) {
                Some(known) => known.clone(),
                None => commands::with_second_chance(&mut shell, command)?,
            };
            if run.status == CheckStatus::Unrunnable && self.is_planned(command) {
                run.status = CheckStatus::Failed;
            }
            require_runnable(&run, "checks").map_err(|error| {
                if is_the_plans { error.hint("fix the cause, or change the plan's validation commands") } else { error }
            })?;
            if !(self.with.accepts_broken_checks || is_the_plans || is_red_on_purpose || self.is_to_be_mended(&run)) {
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
            let mut shell = Shell { is_trusted: false, ..self.proof_at_parent()? };
            for command in commands.into_iter().filter(|command| known(command).is_none()) {
                // Without an auditor this one failure is all the proof there will be, so it had better be no fluke.
                let is_sole_proof = !self.run.config.has_auditor;
                checks.push(if is_sole_proof {
                    commands::with_second_chance(&mut shell, command)?
                } else {
                    shell.run(command)?
                });
            }
        }
        Ok(Outcome::Probed { checks })
    }

    /// Whether a slice is there to make this suite work: it runs it, names it or its failure, or makes its files.
    fn is_to_be_mended(&self, run: &CheckRun) -> bool {
        let failing =
            run.tests.iter().flat_map(|report| &report.failing).filter_map(|name| leaf(name).split(' ').next());
        let names: Vec<_> = failing.chain([run.command.as_str()]).collect();
        let mends = |slice: &Slice| {
            let title = slice.title.to_lowercase();
            let has = |words: &[&str]| words.iter().any(|word| title.contains(word));
            names.iter().any(|name| slice.text.contains(name))
                || (has(&["fix", "mend", "repair"]) && has(&["test", "suite", "build"]))
                || (run.tests.is_none()
                    && slice.files.iter().any(|file| file.action == FileAction::Create && is_test(&file.path))
                    && !self.has_tests())
        };
        self.run.slices.iter().any(|state| !state.is_done() && mends(&state.slice))
    }

    fn has_tests(&self) -> bool {
        self.project.repo.files(&self.action.parent).is_ok_and(|files| files.iter().any(|path| is_test(path)))
    }

    /// Whether the command names a file that a slice is yet to create.
    fn is_planned(&self, command: &str) -> bool {
        let mut files = self.run.slices.iter().filter(|state| !state.is_done()).flat_map(|state| &state.slice.files);
        files.any(|file| file.action == FileAction::Create && mentions(command, &file.path))
    }

    pub(super) fn proof_at_parent(&self) -> Result<Shell<'_>> {
        let missing = self.fill_proof(&self.run.tip, &self.action.parent)?;
        let mut shell = self.shell(true);
        set_up_trusted(&mut shell, &missing)?;
        Ok(shell)
    }
}

/// Sets up a tree whose code no agent has touched, where any failure is the environment's.
pub fn set_up_trusted(shell: &mut Shell<'_>, missing_submodules: &[String]) -> Result<()> {
    if !missing_submodules.is_empty() {
        return Err(Error::environment(
            Code::Submodule,
            format!("the pinned commit of {} has not been fetched", some_of(missing_submodules)),
        )
        .hint("git submodule update --init --recursive"));
    }
    let Some(failed) = shell.lease.set_up(shell)? else { return Ok(()) };
    let message = format!("set-up failed in a fresh tree: `{}` {}\n{}", failed.command, failed.ending, failed.output);
    Err(Error::environment(Code::SetupFailed, message)
        .hint("fix the cause, or name the right commands as `setup` in planproof.toml; ignored files that it needs go in `copy`"))
}

/// A check that cannot start or does not end on proven code guards nothing. `key` is where its cure is configured.
pub fn require_runnable(run: &CheckRun, key: &str) -> Result<()> {
    let message = format!("before any change, `{}` {}\n{}", run.command, run.ending, run.output);
    match run.status {
        CheckStatus::Passed | CheckStatus::Failed => Ok(()),
        CheckStatus::Unrunnable => Err(Error::environment(Code::CheckUnrunnable, message)
            .hint(format!("install what is missing, or change `{key}` in planproof.toml"))),
        CheckStatus::TimedOut => Err(Error::environment(Code::CheckTimeout, message)
            .hint("raise `check_timeout` in planproof.toml, or find what the command waits for")),
    }
}

/// A test suite that dies, or fails every test, on proven code would let anything through.
pub fn require_guarding(run: &CheckRun) -> Result<()> {
    if !run.crashed {
        return Ok(());
    }
    Err(Error::environment(Code::CheckBroken, format!("on code that no agent has changed, `{}` passes no test, so it guards nothing\n{}", run.command, run.output))
        .hint("mend what it needs (a database, or a file for `copy`), give the plan a slice that names the command, or run with --accept-broken-checks"))
}
