//! Checking a run together with what its target branch has gained in the meantime.

use planproof_gates::commands::{self, Runner};
use planproof_model::run::Run;
use planproof_model::{CheckRun, CheckStatus, Oid};

use super::Target;
use crate::trees::{Lease, Purpose, Shell};
use crate::{Error, ErrorKind, Local, Result, readiness};

/// Fails if a command fails on `merged`, unless it failed before the merge as well.
pub fn check(driver: &Local<'_>, run: &Run, target: &Target<'_>, merged: &Oid) -> Result<()> {
    let Local { project, observer, .. } = *driver;
    readiness::disk(project)?;
    let lease = Lease::take(project, Purpose::Proof)?;
    let logs = project.home.logs().join(&run.origin.id).join("land");
    let mut shell = Shell::new(driver, &lease, logs, false);
    let checks = project.commands(project.repo.files(&target.head)?).checks;
    let mut all: Vec<&str> = Vec::new();
    for command in
        checks.iter().map(String::as_str).chain(run.passed().into_iter().flat_map(|state| state.slice.commands()))
    {
        all.extend((!all.contains(&command)).then_some(command));
    }

    lease.sweep(&run.tip.tree, merged)?;
    lease.fill_plain(merged, target.name)?;
    if let Some(failed) = lease.set_up(&mut shell)? {
        return Err(refusal(run, target, &failed));
    }
    let mut failures = Vec::new();
    for command in all {
        failures.extend(Some(commands::with_second_chance(&mut shell, command)?).filter(|result| !result.passed()));
    }
    for failed in failures {
        // A slice's command is expected to fail on the target, which lacks the slice. A later slice may have outdated it.
        let before = if checks.contains(&failed.command) { &target.head } else { &run.tip.commit };
        lease.fill_plain(before, target.name)?;
        let is_ready = failed.status == CheckStatus::Failed && lease.set_up(&mut shell)?.is_none();
        let earlier = is_ready.then(|| shell.run(&failed.command)).transpose()?.filter(|earlier| !earlier.passed());
        if earlier.is_none_or(|earlier| commands::new_failure(&earlier, &failed).is_some()) {
            return Err(refusal(run, target, &failed));
        }
        observer.warn(&format!("`{}` fails, as it did before the merge", failed.command));
    }
    Ok(())
}

fn refusal(run: &Run, target: &Target<'_>, failed: &CheckRun) -> Error {
    let CheckRun { command, ending, output, status, .. } = failed;
    let message = format!(
        "{} has moved, and together with the run `{command}` {ending}; nothing was changed\n{output}",
        target.name
    );
    if *status == CheckStatus::Unrunnable {
        return Error::environment("check-unrunnable", message).hint("install what is missing, then land again");
    }
    Error::new(ErrorKind::NotProven, "check-failed", message).hint(format!(
        "run the plan on the new base with `planproof run --restart`, or merge {} and mend it by hand",
        run.origin.branch
    ))
}
