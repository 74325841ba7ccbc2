//! Finds out whether a check that fails on the base fails only in planproof's tree.
//!
//! Its failures would otherwise count as old ones, and the tests concerned would guard nothing for the whole run.

use planproof_gates::commands::{Runner, regression};
use planproof_model::paths::{file_name, on_disk};
use planproof_model::text::abbreviated_list;
use planproof_model::{CheckRun, CommitId};
use planproof_project::{Code, Error, Result};
use planproof_workspace::trees::small_ignored_files;

use super::ActionContext;

pub(super) struct RedCheck<'a> {
    pub first: CheckRun,
    /// The tip with the plan's file, on which `first` ran.
    pub commit: &'a CommitId,
    /// The checks that ran before it.
    pub earlier: &'a [CheckRun],
    /// Whether a cause outside the project's code stops the run.
    pub is_strict: bool,
}

impl ActionContext<'_> {
    /// Gives the check a second try, and returns the result to keep. Fails if a setting or the plan is the cause.
    pub(super) fn examine_red_check(&self, check: RedCheck<'_>) -> Result<CheckRun> {
        let (first, tip) = (&check.first, &self.run.tip.commit);
        if !check.is_strict {
            let second = self.run_again(&check, check.commit, &[])?;
            return Ok(if second.passed() { CheckRun { flaky: true, ..second } } else { check.first });
        }
        if let Some(path) = &first.denied_write {
            let message =
                format!("`{}` fails because the sandbox does not let it write {path}\n{}", first.command, first.output);
            return Err(Error::environment(Code::CheckBroken, message).hint(
                "create that folder and list it under sandbox.writable in planproof.toml, or run with --accept-broken-checks",
            ));
        }
        // The user's private files are shown only to code that no agent has changed.
        let local_files =
            if *tip == self.run.metadata.base.commit { small_ignored_files(self.project)? } else { Vec::new() };
        let mut second = self.run_again(&check, tip, &local_files)?;
        if !is_better(&second, first) {
            return Ok(check.first);
        }
        if !local_files.is_empty() {
            second = self.run_again(&check, tip, &[])?;
            if !is_better(&second, first) {
                return Err(self.missing_files_error(first, &local_files));
            }
        }
        if check.commit != tip && !is_better(&self.run_again(&check, check.commit, &[])?, first) {
            let plan = self.project.shown(&self.run.metadata.plan);
            let message = format!(
                "`{}` fails on {plan}, which the run commits and no agent may edit\n{}",
                first.command, first.output
            );
            return Err(Error::input(Code::Plan, message).hint("fix the plan, or make the check skip it"));
        }
        Ok(CheckRun { flaky: true, ..second })
    }

    /// Runs the check in a fresh tree, which has these files of the checkout for as long as the check runs.
    fn run_again(&self, check: &RedCheck<'_>, commit: &CommitId, local_files: &[String]) -> Result<CheckRun> {
        self.lease.make_fresh()?;
        let mut shell = self.proof_tree()?.load_trusted(commit)?;
        shell.is_trusted = check.is_strict;
        let in_tree = |path: &str| self.lease.tree.root.join(on_disk(path));
        let missing: Vec<_> = local_files.iter().filter(|path| in_tree(path).symlink_metadata().is_err()).collect();
        let mut run_with_files = || {
            for path in &missing {
                self.lease.copy_in(&self.project.repo.top.join(on_disk(path)), path)?;
            }
            for build in check.earlier.iter().filter(|run| run.builds) {
                shell.run(&build.command)?;
            }
            shell.run(&check.first.command)
        };
        let run = run_with_files();
        // Also after an interruption, or a later check could pass because of them.
        missing.iter().try_for_each(|path| planproof_git::remove(&in_tree(path)))?;
        run
    }

    fn missing_files_error(&self, failed: &CheckRun, local_files: &[String]) -> Error {
        let mut likely: Vec<_> = local_files.iter().filter(|path| failed.output.contains(file_name(path))).collect();
        if likely.is_empty() {
            likely = local_files.iter().collect();
        }
        let paths: Vec<_> = likely.into_iter().map(|path| format!("{:?}", self.project.dir.from_repo(path))).collect();
        let message = format!("`{}` needs a file of your checkout that git ignores\n{}", failed.command, failed.output);
        Error::environment(Code::CheckBroken, message).hint(format!(
            "add copy = [{}] to planproof.toml, or only the entries that it needs; \
             for generated files, add the command that makes them to `setup`",
            abbreviated_list(&paths)
        ))
    }
}

/// Returns whether `second` passes, or fails in fewer ways than `first`.
fn is_better(second: &CheckRun, first: &CheckRun) -> bool {
    if first.is_broken() {
        return !second.is_broken() && second.status != planproof_model::CheckStatus::TimedOut;
    }
    second.passed() || (regression(Some(second), first).is_some() && regression(Some(first), second).is_none())
}
