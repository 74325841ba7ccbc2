//! The `Prepare` and `Probe` actions: run commands on proven code to get a baseline, before any agent call.

use planproof_gates::commands::{self, Runner};

use planproof_model::files::is_test;
use planproof_model::run::{Outcome, SliceState};

use itertools::Itertools;
use planproof_git::Author;
use planproof_markdown::{Nature, nature_of};
use planproof_model::{CheckRun, CheckStatus, CommitId, SliceKind};
use planproof_plan::marks::Marks;
use planproof_project::Result;
use planproof_workspace::trees::Shell;

use super::ActionContext;
use super::red_baseline::RedCheck;
use super::services::service_error;
use crate::proof_tree::{ProofTree, require_runnable, require_working_suite};

impl ActionContext<'_> {
    /// Runs the project's checks on the tip, and stops the run if one of them could not catch a regression.
    pub(super) fn prepare(&self) -> Result<Outcome> {
        let tree = self.proof_tree()?;
        let is_first = !self.run.is_prepared();
        if is_first {
            // The last slice is proven in a fresh tree, so its results must be compared with those of one.
            self.lease.make_fresh()?;
        }
        let with_plan = self.tip_with_plan()?;
        let mut shell = tree.load_trusted(&with_plan)?;
        // A service that exits may only lack what the checks build. One that hangs would delay each of them.
        let broken_service = self.broken_service(&shell)?;
        if let Some(failure) = &broken_service
            && (failure.timed_out || self.run.checks(None).is_empty())
        {
            return Err(service_error(failure));
        }
        let mut checks: Vec<CheckRun> = Vec::new();
        for command in &self.run.checks(None) {
            let run = match self.run.passing_result_on(&self.run.head().tree, command, false) {
                Some(known) => known.clone(),
                None => self.run_baseline_check(&mut shell, command, &with_plan, &checks)?,
            };
            checks.push(run);
        }
        if broken_service.is_some()
            && let Some(failure) = self.broken_service(&shell)?
        {
            return Err(service_error(&failure));
        }
        shell.is_trusted = false;
        let done_commands = if is_first { self.passing_commands_of_done_slices(&mut shell)? } else { Vec::new() };
        let hooks_need_base_branch = self.has_hook("pre-commit") && self.try_pre_commit_hook(&tree)?;
        if let Some(state) = self.run.slices.iter().find(|state| !state.is_done()) {
            // Find out now whether the hooks accept any of the possible commit messages.
            self.message_after_hooks(state, self.run.head())?;
        }
        Ok(Outcome::Prepared { checks, done_commands, hooks_need_base_branch })
    }

    /// Returns a commit with the tip's files and the plan, which every slice's commit will hold.
    fn tip_with_plan(&self) -> Result<CommitId> {
        let (repo, tip) = (&self.project.repo, self.run.head());
        if !self.run.metadata.commits_plan || self.run.config.checks.is_empty() || self.run.open_request().is_some() {
            return Ok(tip.commit.clone());
        }
        let tree = repo.with_file(&tip.tree, &self.run.metadata.plan, &Marks::of(self.run, None).marked())?;
        if tree == tip.tree {
            return Ok(tip.commit.clone());
        }
        Ok(repo.commit(&tree, &[&tip.commit], "Add the plan", Author::Planproof)?)
    }

    fn run_baseline_check(
        &self,
        shell: &mut Shell<'_>,
        command: &str,
        commit: &CommitId,
        earlier: &[CheckRun],
    ) -> Result<CheckRun> {
        // A plan's own check may need files that its slices have not created yet.
        let is_plan_check = self.run.config.plan.checks.iter().any(|check| check == command);
        let expects_failures = self.run.expected_failures().is_some() || self.run.inherits_expected_failures();
        shell.is_trusted = !is_plan_check;
        let output_before = self.lease.build_output()?;
        let mut run = shell.run(command)?;
        let builds = !self.lease.build_output()?.is_subset(&output_before) || self.run.is_known_to_build(command);
        if run.status == CheckStatus::Unrunnable && self.run.will_create_file_of(command) {
            run.status = CheckStatus::Failed;
        }
        require_runnable(&run, "checks").map_err(|error| {
            if is_plan_check { error.hint("fix the cause, or change the plan's validation commands") } else { error }
        })?;
        // Whether the service is at fault is settled once all checks have run.
        if run.status == CheckStatus::Failed && !expects_failures && !run.lacked_service {
            let is_strict = !self.performer.accepts_broken_checks && !is_plan_check;
            run = self.examine_red_check(RedCheck { first: run, commit, earlier, is_strict })?;
            if is_strict && run.is_broken() && !self.run.will_fix_suite(&run, self.has_tests()?) {
                require_working_suite(&run)?;
            }
        }
        Ok(CheckRun { builds, ..run })
    }

    /// Returns the checks of slices that were done before the run began, if they still pass. They must keep passing.
    fn passing_commands_of_done_slices(&self, shell: &mut Shell<'_>) -> Result<Vec<String>> {
        let done =
            self.run.slices.iter().filter(|state| state.slice.done && state.slice.purpose != SliceKind::FailingTests);
        let mut passing = Vec::new();
        for command in done.flat_map(|state| state.slice.commands()).unique() {
            // The proposal does not show these commands, so only those that are known to be checks are run.
            let is_check = matches!(nature_of(command), Nature::Check | Nature::Search);
            if is_check && !self.run.config.checks.iter().any(|check| check == command) && shell.run(command)?.passed()
            {
                passing.push(command.to_owned());
            }
        }
        Ok(passing)
    }

    /// Runs the pre-commit hook with nothing staged. Returns whether it passes only on the user's branch.
    fn try_pre_commit_hook(&self, tree: &ProofTree<'_>) -> Result<bool> {
        let run = tree.load_proven()?.run_hook("pre-commit", &[])?;
        require_runnable(&run, "setup")?;
        if run.passed() || self.run.hooks_need_base_branch {
            return Ok(self.run.hooks_need_base_branch);
        }
        if let Some(branch) = &self.run.metadata.base_branch
            && (ProofTree { branch, ..self.proof_tree()? }).load_proven()?.run_hook("pre-commit", &[])?.passed()
        {
            return Ok(true);
        }
        self.observer
            .warn(&format!("the pre-commit hook {} with nothing staged; each slice must still pass it", run.ending));
        Ok(false)
    }

    /// Runs the slice's commands on the run's tip, unless their results there are already known.
    pub(super) fn probe(&self, state: &SliceState) -> Result<Outcome> {
        if let Some(merge) = state.merge() {
            return self.probe_merge(merge);
        }
        let known = |command: &str| CheckRun::find(self.run.head_checks(), command);
        let commands = state.slice.commands();
        let mut checks: Vec<_> = commands.iter().filter_map(|command| known(command)).cloned().collect();
        if checks.len() < commands.len() {
            let has_current_output = self.lease.last_ran_on(&self.run.head().tree);
            // A command may need files that the slice has yet to create, so a failure is not an environment error.
            let mut shell = Shell { is_trusted: false, ..self.proof_tree()?.load_proven()? };
            // The tree's build output may come from a mutant, or from old code.
            if !has_current_output {
                for build in self.run.head_checks().iter().filter(|run| run.builds) {
                    shell.run(&build.command)?;
                }
            }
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
