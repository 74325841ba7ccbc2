//! Classifies how a command ended: it passed, failed, timed out, or could not run.

use std::sync::LazyLock;

use planproof_exec::End;
use planproof_model::CheckStatus;
use regex::Regex;

/// Returns the status of a command and a description of how it ended.
///
/// On code that no agent has changed (`is_trusted`), anything that is not found is missing from the machine, so the
/// command is unrunnable. On other code that holds only for a program that the command itself names. A missing
/// script, or a missing program inside a script, is then a failure of the change.
pub fn classify(command: &str, end: End, output: &str, is_trusted: bool) -> (CheckStatus, String) {
    let is_named = |program: &str| {
        !program.contains('/')
            && command.split(|c: char| c.is_whitespace() || ";&|()'\"".contains(c)).any(|word| word == program)
    };
    let missing = if end == End::Exited(127) { missing_program(output) } else { None };
    match (end, missing) {
        (End::Exited(0), _) => (CheckStatus::Passed, end.to_string()),
        (End::TimedOut(_), _) => (CheckStatus::TimedOut, end.to_string()),
        (_, Some(program)) if is_trusted || is_named(program) => {
            (CheckStatus::Unrunnable, format!("cannot run: {program} is not installed"))
        }
        (End::Exited(126 | 127), _) if is_trusted => (CheckStatus::Unrunnable, format!("cannot run: it {end}")),
        _ => (CheckStatus::Failed, end.to_string()),
    }
}

/// Returns the last program that dash, bash or env reported as not found.
fn missing_program(output: &str) -> Option<&str> {
    static NOT_FOUND: LazyLock<Regex> = LazyLock::new(|| {
        crate::pattern(
            r"(?m)(?:: ([^\s:]+): (?:command )?not found|env: ['‘]?([^\s:'’]+)['’]?: No such file or directory)\s*$",
        )
    });
    let found = NOT_FOUND.captures_iter(output).last()?;
    Some(found.get(1).or(found.get(2))?.as_str())
}

#[cfg(test)]
mod tests {
    use CheckStatus::{Failed, Unrunnable};

    use super::*;

    #[test]
    fn a_missing_program_is_unrunnable_but_a_missing_script_fails() {
        let status = |command, output, is_trusted| classify(command, End::Exited(127), output, is_trusted).0;
        assert_eq!(status("cd a && lint .", "/bin/sh: 1: lint: not found\n", false), Unrunnable);
        assert_eq!(status("lint", "/bin/sh: line 1: lint: command not found\n", false), Unrunnable);
        assert_eq!(status("./new.sh", "/bin/sh: 1: ./new.sh: not found\n", false), Failed);
        assert_eq!(status("npm test", "sh: 1: jset: not found\n", false), Failed);
        assert_eq!(status("npm test", "sh: 1: jest: not found\n", true), Unrunnable);
    }
}
