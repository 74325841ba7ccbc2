//! Rules for unattended work: which commands may run, and which plans may conflict.

use crate::paths::Pattern;

/// Returns whether the command is one of the project's checks, or matches a pattern in which `*` means plain arguments.
pub fn is_allowed(command: &str, checks: &[String], patterns: &[String]) -> bool {
    checks.iter().any(|check| check == command) || patterns.iter().any(|pattern| fits(pattern, command))
}

/// Matches a command against a pattern. `*` never matches shell metacharacters, so it cannot hide a second command.
fn fits(pattern: &str, command: &str) -> bool {
    let is_plain = |c: char| c.is_alphanumeric() || " _-./:=,@+".contains(c);
    let Some((lead, pattern)) = pattern.split_once('*') else { return pattern == command };
    command.strip_prefix(lead).is_some_and(|rest| {
        let plain = rest.find(|c| !is_plain(c)).unwrap_or(rest.len());
        (0..=plain).filter_map(|length| rest.get(length..)).any(|rest| fits(pattern, rest))
    })
}

/// Returns whether two plans may change the same file.
///
/// Each argument lists a plan's files, folders and globs. A plan with an empty list may change any file.
pub fn overlap(ours: &[String], theirs: &[String]) -> bool {
    let is_glob = |path: &str| path.contains(['*', '?', '{']);
    let stem = |path: &'_ str| path.split(['*', '?', '{']).next().unwrap_or_default().to_owned();
    let reaches = |a: &str, b: &str| {
        Pattern::new(a).matches(b) || (is_glob(b) && stem(a).starts_with(&stem(b)) && (is_glob(a) || !a.contains('.')))
    };
    ours.is_empty() || theirs.is_empty() || ours.iter().any(|a| theirs.iter().any(|b| reaches(a, b) || reaches(b, a)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_does_not_match_a_second_command() {
        let allowed =
            |command| is_allowed(command, &["make a && make b".into()], &["npm run *".into(), "grep -q * *.md".into()]);
        assert!(["make a && make b", "npm run test:unit -- a/b.js", "grep -q é docs/a.md"].into_iter().all(allowed));
        for command in
            ["make a", "npm run a; rm b", "npm run $(a)", "npm run `a`", "npm run a\nb", "npm run a > b", "x npm run a"]
        {
            assert!(!allowed(command), "{command}");
        }
    }

    #[test]
    fn plans_overlap_where_any_file_could_be_in_both() {
        let list = |paths: &str| paths.split_whitespace().map(str::to_owned).collect::<Vec<_>>();
        for (a, b, expected) in [
            ("a.py b.py", "b.py", true),
            ("src", "src/a.py", true),
            ("src/**/*.py", "src/a/*", true),
            ("src/**/*.py", "src/a", true),
            ("", "a.py", true),
            ("src/*.py", "src/a.md tests/*.py", false),
        ] {
            assert_eq!([overlap(&list(a), &list(b)), overlap(&list(b), &list(a))], [expected; 2], "{a}, {b}");
        }
    }
}
