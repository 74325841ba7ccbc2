//! Checks a run together with commits that it was not proven with.

use itertools::Itertools;
use planproof_gates::commands::{self, Commands, Runner};
use planproof_model::run::Run;
use planproof_model::{CheckRun, CheckStatus, CommitId, Snapshot};
use planproof_project::{Code, Error, ErrorKind, Invocation, Project, Result};
use planproof_workspace::preflight;
use planproof_workspace::trees::{Lease, TreeKind};

use crate::proof_tree::{Freshness, ProofTree};

/// A commit that contains the run's work together with other commits.
pub struct Combination<'a> {
    pub commit: &'a CommitId,
    pub branch: &'a str,
    /// The target branch's head, if the project's checks have not run on the combination yet.
    pub target: Option<&'a CommitId>,
    /// The start of the error message, which a failing command completes.
    pub cause: String,
}

/// Fails if a command fails on the combination, unless it failed in the same way before.
pub fn check(invocation: &Invocation<'_>, run: &Run, combination: &Combination<'_>) -> Result<()> {
    let run = &run.without_stack();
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
    let snapshot_of =
        |commit: &CommitId| project.repo.tree_of(commit).map(|tree| Snapshot { commit: commit.clone(), tree });
    let combined = snapshot_of(combination.commit)?;
    let detected = project.setup_and_checks(combination.commit)?.checks;
    let checks: Vec<_> = run.checks(None).into_iter().chain(detected).unique().collect();
    let commands = Commands {
        project: &checks,
        earlier: &run.commands_to_land(),
        before: &run.tip_checks,
        is_fresh: true,
        ..Commands::default()
    };
    let results = match tree.runner(&combined, Freshness::Fresh, None)? {
        Ok(mut runner) => commands.check(&mut runner)?,
        Err(failed) => return Err(failure_error(project, run, combination, &failed)),
    };
    for failed in results.runs.iter().filter(|result| !result.passed()) {
        let is_no_worse = match combination.target {
            _ if failed.is_old_failure && run.expected_failures().is_some() => true,
            // The target may have broken or fixed one of its checks since the run began.
            Some(target) if project.setup_and_checks(target)?.checks.contains(&failed.command) => {
                let on_target = run_on(&tree, &snapshot_of(target)?, &results.runs, &failed.command)?;
                commands::regression(on_target.as_ref(), failed).is_none()
            }
            _ => failed.is_old_failure,
        };
        if !is_no_worse {
            return Err(failure_error(project, run, combination, failed));
        }
        invocation.observer.warn(&format!("`{}` fails, as it did before the merge", failed.command));
    }
    Ok(())
}

/// Runs a command in a fresh tree, after those of `others` that build something. Returns `None` if set-up fails.
fn run_on(tree: &ProofTree<'_>, snapshot: &Snapshot, others: &[CheckRun], command: &str) -> Result<Option<CheckRun>> {
    let Ok(mut runner) = tree.runner(snapshot, Freshness::Fresh, None)? else { return Ok(None) };
    for build in others.iter().filter(|run| run.builds && run.command != command) {
        runner.run(&build.command)?;
    }
    runner.run(command).map(Some)
}

/// Proves the last commit of a run in a fresh tree, unless its last slice has done so.
pub fn check_partial_run(invocation: &Invocation<'_>, run: &Run, last: &CommitId) -> Result<()> {
    // Commits that a person has added have been checked together with the run.
    if run.is_tip_proven_fresh() || *last != run.tip.commit {
        return Ok(());
    }
    let cause = "in a fresh clone of the run's last commit,".to_owned();
    check(invocation, run, &Combination { commit: last, branch: &run.metadata.branch, target: None, cause })
}

fn failure_error(project: &Project, run: &Run, combination: &Combination<'_>, failed: &CheckRun) -> Error {
    let CheckRun { command, ending, output, status, .. } = failed;
    let message = format!("{} `{command}` {ending}; nothing was changed\n{output}", combination.cause);
    if *status == CheckStatus::Unrunnable {
        return Error::environment(Code::CheckUnrunnable, message).hint("install what is missing, then land again");
    }
    let sync = if combination.target.is_some() { super::sync_command(project, run, combination.branch) } else { None };
    let remedy = match sync {
        Some(sync) => format!("run `{sync}` to have an agent fix that"),
        None => "run the plan again from HEAD with `planproof run --restart`".to_owned(),
    };
    Error::new(ErrorKind::NotProven, Code::CheckFailed, message)
        .hint(format!("{remedy}, or merge {} and fix it by hand", run.metadata.branch))
}
