//! Where a credential counts, and how it is hidden.
#![cfg(test)]

use planproof_gates::secrets::{Redactor, Search, check};
use planproof_gates::{FileChange, Text};

/// It looks random, and is no one's key.
const NOISE: &str = "q7Zx2LmB9vKc4TnW8rHy5DfG3sJp6q7Zx2Lm";

fn change(path: &str, old: &str, new: &str) -> FileChange {
    FileChange { path: path.into(), old: Text::Whole(old.into()), new: Text::Whole(new.into()) }
}

fn search(path: &str, new: &str, allowed: &[String]) -> Search {
    check(&[change(path, "", new)], allowed)
}

#[test]
fn a_guess_counts_only_in_code_and_a_providers_format_everywhere() {
    for (path, guesses) in [("a.py", 1), ("tests/a.py", 0), ("README.md", 0), ("Cargo.lock", 0)] {
        assert_eq!(search(path, &format!("ghp_{NOISE}"), &[]).findings.len(), 1, "{path}");
        assert_eq!(search(path, &format!("Bearer {NOISE}"), &[]).findings.len(), guesses, "{path}");
    }
}

#[test]
fn a_finding_has_its_line_and_can_be_allowed_alone_or_with_its_file() {
    let text = format!("import os\ntoken = 'ghp_{NOISE}'\nother = 'gho_{NOISE}'\n");
    let found = search("a.py", &text, &[]);
    assert_eq!(found.findings[0].summary, "a.py:2 adds what looks like a GitHub token");
    assert_eq!(found.values, [format!("ghp_{NOISE}"), format!("gho_{NOISE}")]);
    assert_eq!(search("a.py", &text, &[found.findings[0].name()]).findings, found.findings[1..]);
    assert_eq!(search("a.py", &text, &["*.py".into()]).findings, []);
}

#[test]
fn a_value_that_only_moves_is_not_new_and_a_file_that_is_not_read_is_named() {
    let key = format!("ghp_{NOISE}");
    assert_eq!(check(&[change("a.py", &key, ""), change("b.py", "", &key)], &[]).findings, []);
    let unread = [Text::Absent, Text::Binary].map(|new| FileChange { new, ..change("a", "", "") });
    assert_eq!(check(&unread, &[]).unexamined, ["a was not searched for credentials: it is binary"]);
}

#[test]
fn a_sample_word_does_not_excuse_a_long_key() {
    let key = format!("-----BEGIN PRIVATE {}-----\n{}your{NOISE}\n", "KEY", NOISE.repeat(6));
    assert_eq!(search("a.pem", &key, &[]).findings.len(), 1);
}

#[test]
fn exactly_the_value_is_hidden_and_once_caught_wherever_it_stands() {
    let mut redactor = Redactor::default();
    let text = format!("Bearer {NOISE}==. Then token: ghp_{NOISE}\nBearer {NOISE}.");
    assert_eq!(redactor.redact(&text), "Bearer [redacted]. Then token: [redacted]\nBearer [redacted].");
    assert_eq!(redactor.redact(NOISE), NOISE);
    redactor.learn(&[NOISE.to_owned()]);
    assert_eq!(redactor.redact(NOISE), "[redacted]");
}
