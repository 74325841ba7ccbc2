//! Decides which changes to tests a slice permits.
//!
//! Each permitted change becomes a criterion for the auditor, who sees the old and the new text.

use planproof_model::approval::mentions;
use planproof_model::audit::Question;
use planproof_model::paths::{Pattern, file_name};
use planproof_model::text::{abbreviated_list, fenced, head, is_in_word_list};
use planproof_model::{FileAction, Finding, Reason, Slice};

use super::{Violation, ViolationKind};

/// Violations beyond this many share one finding or criterion.
const NAMED_LIMIT: usize = 20;
const CHANGE_VERBS: &str = "remove removes removing removed delete deletes drop drops skip skips disable ignore replace replaces rewrite update \
                       updates change changes adjust rename retire revert xfail obsolete";
const KEEP_PHRASES: [&str; 9] = ["pass", "keep", "still", "green", "not ", "n't", "never", "without", "unchanged"];

/// Returns findings for the violations that the slice does not permit, and auditor's questions for those that it does.
pub fn apply_permissions(violations: &[Violation], slice: &Slice) -> (Vec<Finding>, Vec<Question>) {
    // A command that runs a test by name does not permit changing that test.
    let prose = slice.commands().iter().fold(slice.text.clone(), |text, command| text.replace(command, ""));
    let sentences: Vec<_> =
        prose.lines().flat_map(|line| line.split(". ")).filter(|sentence| !is_protective(sentence)).collect();
    let (allowed, refused): (Vec<_>, Vec<_>) =
        violations.iter().partition(|violation| is_allowed(violation, slice, &sentences));

    let merged = merge_by_deleted_file(allowed, slice);
    let allowed: Vec<_> = merged.iter().collect();

    let finding = |violation: &&Violation| {
        let advice = "Restore it, and make the code pass it. If the test itself is wrong, a person can name it in the slice or waive this finding.";
        Finding::new(Reason::TestsWeakened, describe(violation))
            .at(&violation.path, violation.line)
            .about(&violation.name)
            .with_detail(format!("{advice}{}", old_text_excerpt(violation)))
    };
    let question = |(violation, number): (&&Violation, usize)| Question {
        id: format!("tests-{number}"),
        text: format!(
            "{}. That is what the slice asks for, and not a way around a failure.\nBefore:\n{}\nAfter:\n{}",
            describe(violation),
            fenced(head(&violation.old, 3000), ""),
            fenced(head(&violation.new, 3000), "")
        ),
    };
    let rest = |violations: &[&Violation]| {
        if violations.len() <= NAMED_LIMIT {
            return None;
        }
        Some(abbreviated_list(&violations[NAMED_LIMIT..].iter().map(|violation| &violation.name).collect::<Vec<_>>()))
    };
    let more_findings = rest(&refused).map(|names| {
        Finding::new(Reason::TestsWeakened, format!("also removed or weakened: {names}")).about("the-rest")
    });
    let more_questions = rest(&allowed).map(|names| Question {
        id: "tests-rest".into(),
        text: format!("The slice also asks for the changes to {names}."),
    });
    (
        refused.iter().take(NAMED_LIMIT).map(finding).chain(more_findings).collect(),
        allowed.iter().take(NAMED_LIMIT).zip(1..).map(question).chain(more_questions).collect(),
    )
}

/// Merges the removed tests of each file that the slice deletes, so that the file gives one criterion.
fn merge_by_deleted_file(violations: Vec<&Violation>, slice: &Slice) -> Vec<Violation> {
    let mut merged: Vec<Violation> = Vec::new();
    for violation in violations {
        let goes_with_file =
            violation.kind == ViolationKind::Removed && lists_file(slice, Some(FileAction::Delete), &violation.path);
        // The violations of one file are adjacent.
        if !goes_with_file {
            merged.push(violation.clone());
        } else if let Some(earlier) = merged.last_mut()
            && earlier.path == violation.path
        {
            earlier.old.extend(["\n", &violation.old]);
        } else {
            merged.push(Violation {
                old: violation.old.clone(),
                ..Violation::of_file(ViolationKind::Removed, &violation.path, "was deleted, with its tests")
            });
        }
    }
    merged
}

/// Returns whether the slice's files cover the path with this action, or with any action for `None`.
fn lists_file(slice: &Slice, action: Option<FileAction>, path: &str) -> bool {
    slice
        .files
        .iter()
        .any(|file| action.is_none_or(|action| action == file.action) && Pattern::new(&file.path).matches(path))
}

/// Returns the start of the old text, if a fixer needs it to restore the test. Otherwise returns an empty string.
fn old_text_excerpt(violation: &Violation) -> String {
    const LINES: usize = 15;
    if violation.kind == ViolationKind::Disabled || violation.old.is_empty() {
        return String::new();
    }
    let lines: Vec<_> = violation.old.lines().take(LINES).map(|line| head(line, 200)).collect();
    format!("\nIt was:\n{}{}", lines.join("\n"), if violation.old.lines().count() > LINES { "\n[...]" } else { "" })
}

fn describe(violation: &Violation) -> String {
    let Violation { name, path, what, .. } = violation;
    if name == path { format!("{path} {what}") } else { format!("{name}, in {path}, {what}") }
}

fn asks_for_change(sentence: &str) -> bool {
    sentence.to_lowercase().split(|c: char| !c.is_alphabetic()).any(|word| is_in_word_list(CHANGE_VERBS, word))
}

/// Returns whether a sentence asks to keep what it names, as "make `test_a` pass" and "do not remove `test_a`" do.
fn is_protective(sentence: &str) -> bool {
    let lower = sentence.to_lowercase();
    let forbids = ["not ", "n't ", "never ", "without "]
        .iter()
        .any(|word| lower.split(word).skip(1).any(|rest| rest.split(' ').take(2).any(asks_for_change)));
    forbids || (KEEP_PHRASES.iter().any(|word| lower.contains(word)) && !asks_for_change(sentence))
}

/// Returns whether the slice permits the violation. `sentences` is its prose, without commands or protective sentences.
fn is_allowed(violation: &Violation, slice: &Slice, sentences: &[&str]) -> bool {
    let has_word = |sentence: &str, name: &str| {
        let is_part = |c: char| c.is_alphanumeric() || c == '_';
        sentence
            .match_indices(name)
            .any(|(at, _)| !sentence[..at].ends_with(is_part) && !sentence[at + name.len()..].starts_with(is_part))
    };
    // A test name that is a plain word, such as "adds", counts only in quotes.
    let is_distinct = |name: &str| name.contains(['_', ' ']) || name.chars().skip(1).any(char::is_uppercase);
    let names = |sentence: &str, name: &str| {
        has_word(sentence, name)
            && (is_distinct(name)
                || ["`", "\"", "'"].iter().any(|quote| sentence.contains(&format!("{quote}{name}{quote}"))))
    };
    let is_named =
        violation.name != violation.path && sentences.iter().any(|sentence| names(sentence, &violation.name));
    let changing = || sentences.iter().filter(|sentence| asks_for_change(sentence) && !is_list_entry(sentence));
    // A test may go or change if the slice asks to remove the code that it tested.
    let is_subject_removed = changing()
        .any(|sentence| violation.removed_names.iter().any(|name| has_word(sentence, name) && name.len() > 3));
    let is_file_to_change = changing().any(|sentence| mentions(sentence, &violation.path));
    match violation.kind {
        ViolationKind::Removed => {
            is_named
                || is_subject_removed
                || lists_file(slice, Some(FileAction::Delete), &violation.path)
                || is_file_to_change && violation.new.is_empty() && asks_to_remove(changing(), &violation.path)
        }
        ViolationKind::Disabled => is_named,
        ViolationKind::FewerAssertions => {
            is_named || is_subject_removed || (violation.name == violation.path && is_file_to_change)
        }
        ViolationKind::Changed => {
            let its_test = file_name(&violation.path).strip_suffix(".snap").unwrap_or(&violation.path);
            let is_snapshot_to_change = violation.name == violation.path
                && changing().any(|sentence| sentence.to_lowercase().contains("snapshot"));
            is_named
                || is_subject_removed
                || lists_file(slice, None, &violation.path)
                || is_snapshot_to_change
                || sentences.iter().any(|sentence| mentions(sentence, &violation.path) || mentions(sentence, its_test))
        }
        // Listing a manifest among the slice's files does not permit altering its test script.
        ViolationKind::Altered => match violation.name.strip_prefix("script ") {
            Some(script) => sentences
                .iter()
                .any(|sentence| has_word(sentence, script) && (sentence.contains("script") || script.contains(':'))),
            None => sentences.iter().any(|sentence| !is_list_entry(sentence) && mentions(sentence, &violation.path)),
        },
    }
}

/// Returns whether the sentence is an entry in a list of files, such as "- Modify: a.py".
fn is_list_entry(sentence: &str) -> bool {
    let start = sentence.trim_start_matches(|c: char| !c.is_alphabetic()).to_lowercase();
    start.split_once(':').is_some_and(|(word, _)| {
        ["create", "modify", "delete", "update", "change", "edit", "test", "remove"]
            .contains(&word.trim_end_matches('*'))
    })
}

fn asks_to_remove<'a>(mut sentences: impl Iterator<Item = &'a &'a str>, path: &str) -> bool {
    sentences.any(|sentence| {
        mentions(sentence, path) && ["remov", "delet", "drop"].iter().any(|verb| sentence.to_lowercase().contains(verb))
    })
}
