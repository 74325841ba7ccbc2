//! Tests of the gate for credentials.
#![cfg(test)]

mod support;

use planproof_gates::Candidate;
use planproof_gates::secrets::{Rules, Variable, WITHHELD, check, find_in_text};
use planproof_model::Finding;
use support::with_commit;

/// Random-looking text that is not a real key.
const NOISE: &str = "q7Zx2LmB9vKc4TnW8rHy5DfG3sJp6q7Zx2Lm";

fn findings(candidate: &Candidate<'_>, rules: Rules<'_>) -> Vec<Finding> {
    check(candidate, rules).unwrap().findings()
}

fn summaries(candidate: &Candidate<'_>) -> Vec<String> {
    findings(candidate, Rules::default()).into_iter().map(|finding| finding.summary).collect()
}

#[test]
fn heuristics_apply_only_where_made_up_passwords_are_rare() {
    let texts = [format!("ghp_{NOISE}"), format!("https://me:{NOISE}@host/simple"), format!("Bearer {NOISE}")];
    for (path, expected) in [
        ("a.py", [1, 1, 1]),
        ("requirements.txt", [1, 1, 0]),
        ("settings.txt", [1, 1, 1]),
        ("docs/notes.txt", [1, 1, 0]),
        ("README.md", [1, 1, 0]),
        ("Cargo.lock", [1, 1, 0]),
        ("tests/a.py", [1, 0, 0]),
    ] {
        assert_eq!(texts.each_ref().map(|text| find_in_text(path, text, Rules::default()).len()), expected, "{path}");
    }
}

#[test]
fn a_finding_has_its_line_and_can_be_allowed_alone_or_with_its_file() {
    with_commit(&format!("printf 'import os\\nghp_{NOISE}\\ngho_{NOISE}\\n' > a.py"), |candidate| {
        let found = findings(candidate, Rules::default());
        assert_eq!(found[1].summary, "a.py:3 adds what looks like a GitHub token");
        let allowing = |entry: String| findings(candidate, Rules { allowed: &[entry], variables: &[] });
        assert_eq!(allowing(found[0].name()), found[1..]);
        assert_eq!(allowing("*.py".into()), []);
    });
}

#[test]
fn a_value_that_only_moves_is_not_new() {
    with_commit(&format!("echo ghp_{NOISE} > a.py; commit; mv a.py b.py; echo more >> b.py"), |candidate| {
        assert_eq!(summaries(candidate), [""; 0]);
    });
}

#[test]
fn no_name_encoding_or_size_hides_a_credential() {
    let script = format!(
        r#"key() {{ echo ghp_{NOISE}; }}
        mkdir '~'; key > '~/a'; key > "$(printf 'caf\351')"; key > "$(printf 'a\nb')"; key >> plan.md
        key | iconv -t UTF-16 > marked; key | iconv -t UTF-16LE > unmarked; (printf 'x\0'; key) > binary
        (yes | head -c 5000000; key) > large; touch "$(key)""#
    );
    with_commit(&script, |candidate| {
        let paths: Vec<_> = check(candidate, Rules::default())
            .unwrap()
            .credentials
            .into_iter()
            .map(|credential| credential.path)
            .collect();
        assert_eq!(
            paths,
            ["a\nb", "binary", "caf\\xE9", &format!("ghp_{NOISE}"), "large", "marked", "plan.md", "unmarked", "~/a"]
        );
    });
}

#[test]
fn a_file_in_git_lfs_is_searched_by_its_content() {
    let id = "ab".repeat(32);
    let script = format!(
        "mkdir -p .git/lfs/objects/ab/ab; echo ghp_{NOISE} > .git/lfs/objects/ab/ab/{id}
         printf 'version https://git-lfs.github.com/spec/v1\\noid sha256:{id}\\nsize 41\\n' > data.bin"
    );
    with_commit(&script, |candidate| {
        assert_eq!(summaries(candidate), ["data.bin:1 adds what looks like a GitHub token"]);
    });
}

#[test]
fn an_unsearchable_file_is_refused_and_a_withheld_value_cannot_be_waived() {
    with_commit(&format!("head -c 104857601 /dev/zero > big; echo {WITHHELD} > c.py"), |candidate| {
        let names: Vec<_> = findings(candidate, Rules::default()).iter().map(Finding::name).collect();
        assert_eq!(names, ["secret:big", "secret"]);
    });
}

#[test]
fn all_credentials_are_caught_though_only_a_hundred_are_named() {
    with_commit(&format!("seq -f 'ghp_{NOISE}%g' 130 > keys"), |candidate| {
        assert_eq!(check(candidate, Rules::default()).unwrap().credentials.len(), 130);
        assert_eq!(summaries(candidate)[100..], ["30 more credentials in keys"]);
    });
}

#[test]
fn a_variables_value_counts_in_any_file() {
    let variables = [Variable { name: "DB".into(), value: "plain words".into() }];
    let found = find_in_text("tests/a.py", "a\nb = 'plain words'", Rules { allowed: &[], variables: &variables });
    assert_eq!(found[0].finding().summary, "tests/a.py:2 adds the value of DB, from a copied .env file");
}

#[test]
fn a_long_key_is_found_even_if_it_contains_a_placeholder_word() {
    let key = format!("-----BEGIN PRIVATE {}-----\n{}your{NOISE}\n", "KEY", NOISE.repeat(6));
    assert_eq!(find_in_text("a.pem", &key, Rules::default()).len(), 1);
}

#[test]
fn a_password_in_a_command_counts_and_a_variable_does_not() {
    let text = format!("curl -u admin:{NOISE}\nmysql --password '{NOISE}x'\ncurl -u admin:$Db_Pw_4kQ9zXw2");
    assert_eq!(
        find_in_text("run.sh", &text, Rules::default()).iter().map(|credential| credential.line).collect::<Vec<_>>(),
        [1, 2]
    );
}
