//! Checking a run together with commits that it was not proven with.

use itertools::Itertools;
use planproof_gates::commands::{self, Runner};
use planproof_model::run::Run;
use planproof_model::{CheckRun, CheckStatus, Oid};
use planproof_project::{Code, Error, ErrorKind, Invocation, Result};
use planproof_workspace::readiness;
use planproof_workspace::trees::{Lease, Purpose, Shell};

pub struct Combination<'a> {
    pub commit: &'a Oid,
    pub branch: &'a str,
    /// The commit whose checks are run too, if they have not been.
    pub checks_from: Option<&'a Oid>,
    /// What has happened, to stand before a command that fails.
    pub cause: String,
}

/// Fails if a command fails on the combination, unless it failed before as well.
pub fn check(invocation: &Invocation<'_>, run: &Run, target: &Combination<'_>) -> Result<()> {
    let (Invocation { project, observer, .. }, merged) = (*invocation, target.commit);
    readiness::disk(project)?;
    let lease = Lease::take(project, Purpose::Proof)?;
    let logs = project.home.logs().join(&run.metadata.id).join("land");
    let mut shell = Shell::new(invocation, &lease, logs, false);
    let checks = match target.checks_from {
        Some(commit) => project.commands(project.repo.files(commit)?).checks,
        None => Vec::new(),
    };
    let own = run.passed().into_iter().flat_map(|state| state.slice.commands());
    let all: Vec<_> = checks.iter().map(String::as_str).chain(own).unique().collect();

    lease.sweep(&run.tip.tree, merged)?;
    lease.fill_plain(merged, target.branch)?;
    if let Some(failed) = lease.set_up(&mut shell)? {
        return Err(refusal(run, target, &failed));
    }
    let mut failures = Vec::new();
    for command in all {
        failures.extend(Some(commands::with_second_chance(&mut shell, command)?).filter(|result| !result.passed()));
    }
    for failed in failures {
        // A slice's command is expected to fail on the target, which lacks the slice. A later slice may have outdated it.
        let before = target.checks_from.filter(|_| checks.contains(&failed.command)).unwrap_or(&run.tip.commit);
        lease.fill_plain(before, target.branch)?;
        let is_ready = failed.status == CheckStatus::Failed && lease.set_up(&mut shell)?.is_none();
        let earlier = is_ready.then(|| shell.run(&failed.command)).transpose()?.filter(|earlier| !earlier.passed());
        if earlier.is_none_or(|earlier| commands::new_failure(&earlier, &failed).is_some()) {
            return Err(refusal(run, target, &failed));
        }
        observer.warn(&format!("`{}` fails, as it did before the merge", failed.command));
    }
    Ok(())
}

fn refusal(run: &Run, target: &Combination<'_>, failed: &CheckRun) -> Error {
    let CheckRun { command, ending, output, status, .. } = failed;
    let message = format!("{} `{command}` {ending}; nothing was changed\n{output}", target.cause);
    if *status == CheckStatus::Unrunnable {
        return Error::environment(Code::CheckUnrunnable, message).hint("install what is missing, then land again");
    }
    Error::new(ErrorKind::NotProven, Code::CheckFailed, message).hint(format!(
        "run the plan on the new base with `planproof run --restart`, or merge {} and fix it by hand",
        run.metadata.branch
    ))
}
