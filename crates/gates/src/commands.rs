//! The slice's commands pass, and then the project's checks.

use std::sync::LazyLock;

use planproof_exec::End;
use planproof_model::text::one_line;
use planproof_model::{CheckRun, CheckStatus, Finding, Reason};
use regex::Regex;

/// How dash, bash and env say that a program is not installed.
static NOT_FOUND: LazyLock<Regex> = LazyLock::new(|| {
    #[expect(clippy::unwrap_used, reason = "the pattern is fixed")]
    Regex::new(r"(?m)(?:: ([^\s:]+): (?:command )?not found|env: ['‘]?([^\s:'’]+)['’]?: No such file or directory)\s*$")
        .unwrap()
});

/// Runs commands on one tree.
pub trait Runner {
    type Error;

    fn run(&mut self, command: &str) -> Result<CheckRun, Self::Error>;
}

/// Runs the slice's `own` commands and the `project` checks. `before` holds their results on the parent.
pub fn check<R: Runner>(
    runner: &mut R,
    own: &[&str],
    project: &[String],
    before: &[CheckRun],
) -> Result<(Vec<CheckRun>, Vec<Finding>), R::Error> {
    let (mut runs, mut findings) = (Vec::new(), Vec::new());
    for command in own {
        let run = with_second_chance(runner, command)?;
        findings.extend(finding(&run));
        runs.push(run);
    }
    // The project's checks are the slow ones, and can wait until the slice does its own job.
    if !findings.is_empty() {
        return Ok((runs, findings));
    }
    for command in project.iter().filter(|command| !own.contains(&command.as_str())) {
        let was_red = CheckRun::find(before, command).is_some_and(|run| run.status == CheckStatus::Failed);
        let run = if was_red { runner.run(command)? } else { with_second_chance(runner, command)? };
        findings.extend(finding(&run).filter(|_| !(was_red && run.status == CheckStatus::Failed)));
        runs.push(run);
    }
    Ok((runs, findings))
}

/// Runs a command, and once more if it fails. One that ran out of time is not given as much again.
pub fn with_second_chance<R: Runner>(runner: &mut R, command: &str) -> Result<CheckRun, R::Error> {
    let first = runner.run(command)?;
    if first.status != CheckStatus::Failed {
        return Ok(first);
    }
    let second = runner.run(command)?;
    Ok(if second.passed() { CheckRun { flaky: true, ..second } } else { first })
}

pub fn finding(run: &CheckRun) -> Option<Finding> {
    let reason = match run.status {
        CheckStatus::Passed => return None,
        CheckStatus::Failed => Reason::CheckFailed,
        CheckStatus::TimedOut => Reason::CheckTimeout,
        CheckStatus::Unrunnable => Reason::CheckUnrunnable,
    };
    Some(Finding::new(reason, format!("`{}` {}", one_line(&run.command, 200), run.ending)).with_detail(&run.output))
}

/// The program that a shell could not find, if that is how the command ended.
pub fn missing_program(end: End, output: &str) -> Option<&str> {
    let found = NOT_FOUND.captures_iter(output).last().filter(|_| end == End::Exited(127))?;
    Some(found.get(1).or(found.get(2))?.as_str())
}

/// The status of a command that ended so, and the words for it.
///
/// On code that no agent has touched (`is_trusted`), whatever cannot be found is missing from the machine. Otherwise
/// only a program that the command itself names is: a script, or a call within one, is the work's own fault.
pub fn classify(command: &str, end: End, output: &str, is_trusted: bool) -> (CheckStatus, String) {
    let is_named = |program: &str| {
        !program.contains('/')
            && command.split(|c: char| c.is_whitespace() || ";&|()'\"".contains(c)).any(|word| word == program)
    };
    match (end, missing_program(end, output)) {
        (End::Exited(0), _) => (CheckStatus::Passed, end.to_string()),
        (End::TimedOut(_), _) => (CheckStatus::TimedOut, end.to_string()),
        (_, Some(program)) if is_trusted || is_named(program) => {
            (CheckStatus::Unrunnable, format!("cannot run: {program} is not installed"))
        }
        (End::Exited(126 | 127), _) if is_trusted => (CheckStatus::Unrunnable, format!("cannot run: it {end}")),
        _ => (CheckStatus::Failed, end.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use CheckStatus::{Failed, Passed, TimedOut, Unrunnable};

    use super::*;

    fn ran(command: &str, status: CheckStatus) -> CheckRun {
        let (ending, output) = Default::default();
        CheckRun { command: command.into(), status, ending, millis: 0, flaky: false, output, rewrote: vec![] }
    }

    /// Gives these statuses in turn.
    impl Runner for &[CheckStatus] {
        type Error = ();

        fn run(&mut self, command: &str) -> Result<CheckRun, ()> {
            self.split_off_first().map(|status| ran(command, *status)).ok_or(())
        }
    }

    fn reasons(mut statuses: &[CheckStatus], own: &[&str], suite_before: CheckStatus) -> Vec<Reason> {
        let (_, findings) = check(&mut statuses, own, &["suite".into()], &[ran("suite", suite_before)]).unwrap();
        assert_eq!(statuses, [], "fewer commands ran than expected");
        findings.iter().map(|finding| finding.reason).collect()
    }

    #[test]
    fn a_failure_is_tried_twice_and_spares_the_slow_checks() {
        assert_eq!(reasons(&[Failed, Failed], &["own"], Passed), [Reason::CheckFailed]);
        assert_eq!(reasons(&[Passed, TimedOut], &["own"], Passed), [Reason::CheckTimeout]);
        assert!(with_second_chance(&mut &[Failed, Passed][..], "own").unwrap().flaky);
    }

    #[test]
    fn a_check_that_was_red_may_stay_so_unless_the_slice_names_it() {
        assert_eq!(reasons(&[Failed], &[], Failed), []);
        assert_eq!(reasons(&[TimedOut], &[], Failed), [Reason::CheckTimeout]);
        assert_eq!(reasons(&[Failed, Failed], &["suite"], Failed), [Reason::CheckFailed]);
    }

    #[test]
    fn a_missing_program_is_told_from_a_missing_script() {
        let status = |command, output, is_trusted| classify(command, End::Exited(127), output, is_trusted).0;
        assert_eq!(status("cd a && lint .", "/bin/sh: 1: lint: not found\n", false), Unrunnable);
        assert_eq!(status("lint", "/bin/sh: line 1: lint: command not found\n", false), Unrunnable);
        assert_eq!(status("./new.sh", "/bin/sh: 1: ./new.sh: not found\n", false), Failed);
        assert_eq!(status("npm test", "sh: 1: jset: not found\n", false), Failed);
        assert_eq!(status("npm test", "sh: 1: jest: not found\n", true), Unrunnable);
    }
}
