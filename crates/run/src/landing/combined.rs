//! Checks a run together with commits that it was not proven with.

use itertools::Itertools;
use planproof_gates::commands::{self, Commands, Runner};
use planproof_model::run::Run;
use planproof_model::{CheckRun, CheckStatus, CommitId, Snapshot};
use planproof_project::{Code, Error, ErrorKind, Invocation, Result};
use planproof_workspace::preflight;
use planproof_workspace::trees::{Lease, TreeKind};

use crate::proof_tree::{Loaded, ProofTree};

/// A commit that contains the run's work together with other commits.
pub struct Combination<'a> {
    pub commit: &'a CommitId,
    pub branch: &'a str,
    /// The target branch's head, if the project's checks have not run on the combination yet.
    pub checks_from: Option<&'a CommitId>,
    /// The start of the error message, which a failing command completes.
    pub cause: String,
}

/// Fails if a command fails on the combination, unless it failed in the same way before.
pub fn check(invocation: &Invocation<'_>, run: &Run, combination: &Combination<'_>) -> Result<()> {
    let project = invocation.project;
    preflight::check(project, preflight::Work::RunPrograms)?;
    let tree = ProofTree {
        invocation: *invocation,
        lease: &Lease::take(project, TreeKind::Proof)?,
        logs: project.home.logs().join(&run.metadata.id).join("land"),
        branch: combination.branch,
        refs: &project.repo.branches_and_tags()?,
        slice: None,
        proven: &run.tip,
    };
    let load = |commit: &CommitId| {
        tree.load(&Snapshot { commit: commit.clone(), tree: project.repo.tree_of(commit)? }, commit)
    };
    let checks = match combination.checks_from {
        Some(commit) => project.setup_and_checks(project.repo.files(commit)?).checks,
        None => Vec::new(),
    };
    let slice_commands = run.passed().into_iter().flat_map(|state| state.slice.commands()).map(str::to_owned);
    let all: Vec<_> = checks.iter().cloned().chain(slice_commands).unique().collect();
    let results = match load(combination.commit)? {
        Loaded::Ready(mut shell) => Commands { project: &all, ..Commands::default() }.check(&mut shell)?,
        Loaded::SetUpFailed(failed) => return Err(failure_error(run, combination, &failed)),
    };
    for failed in results.runs.iter().filter(|result| !result.passed()) {
        // A slice's command is compared with the run's tip, since the target lacks the slice.
        let baseline = match combination.checks_from {
            Some(target) if checks.contains(&failed.command) => target,
            _ => &run.tip.commit,
        };
        let before = match load(baseline)? {
            Loaded::Ready(mut shell) if failed.status == CheckStatus::Failed => Some(shell.run(&failed.command)?),
            _ => None,
        };
        if commands::regression(before.as_ref(), failed).is_some() {
            return Err(failure_error(run, combination, failed));
        }
        invocation.observer.warn(&format!("`{}` fails, as it did before the merge", failed.command));
    }
    Ok(())
}

fn failure_error(run: &Run, combination: &Combination<'_>, failed: &CheckRun) -> Error {
    let CheckRun { command, ending, output, status, .. } = failed;
    let message = format!("{} `{command}` {ending}; nothing was changed\n{output}", combination.cause);
    if *status == CheckStatus::Unrunnable {
        return Error::environment(Code::CheckUnrunnable, message).hint("install what is missing, then land again");
    }
    Error::new(ErrorKind::NotProven, Code::CheckFailed, message).hint(format!(
        "run the plan on the new base with `planproof run --restart`, or merge {} and fix it by hand",
        run.metadata.branch
    ))
}
