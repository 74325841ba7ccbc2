//! Telling apart a command that failed, timed out, or could not run.

use std::sync::LazyLock;

use planproof_exec::End;
use planproof_model::CheckStatus;
use regex::Regex;

/// The status of a command that ended so, and the words for it.
///
/// On code that no agent has touched (`is_trusted`), whatever cannot be found is missing from the machine. Otherwise
/// only a program that the command itself names is: a script, or a call within one, is the work's own fault.
pub fn classify(command: &str, end: End, output: &str, is_trusted: bool) -> (CheckStatus, String) {
    let is_named = |program: &str| {
        !program.contains('/')
            && command.split(|c: char| c.is_whitespace() || ";&|()'\"".contains(c)).any(|word| word == program)
    };
    match (end, (end == End::Exited(127)).then(|| missing_program(output)).flatten()) {
        (End::Exited(0), _) => (CheckStatus::Passed, end.to_string()),
        (End::TimedOut(_), _) => (CheckStatus::TimedOut, end.to_string()),
        (_, Some(program)) if is_trusted || is_named(program) => {
            (CheckStatus::Unrunnable, format!("cannot run: {program} is not installed"))
        }
        (End::Exited(126 | 127), _) if is_trusted => (CheckStatus::Unrunnable, format!("cannot run: it {end}")),
        _ => (CheckStatus::Failed, end.to_string()),
    }
}

/// The program that dash, bash or env last said it could not find.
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
    fn a_missing_program_is_told_from_a_missing_script() {
        let status = |command, output, is_trusted| classify(command, End::Exited(127), output, is_trusted).0;
        assert_eq!(status("cd a && lint .", "/bin/sh: 1: lint: not found\n", false), Unrunnable);
        assert_eq!(status("lint", "/bin/sh: line 1: lint: command not found\n", false), Unrunnable);
        assert_eq!(status("./new.sh", "/bin/sh: 1: ./new.sh: not found\n", false), Failed);
        assert_eq!(status("npm test", "sh: 1: jset: not found\n", false), Failed);
        assert_eq!(status("npm test", "sh: 1: jest: not found\n", true), Unrunnable);
    }
}
