//! Which changes to tests a slice permits. Whatever it allows becomes a criterion for the auditor, who sees old and new.

use planproof_model::approval::mentions;
use planproof_model::audit::Question;
use planproof_model::paths::{Pattern, file_name};
use planproof_model::text::{fenced, head, is_among, some_of};
use planproof_model::{FileAction, Finding, Reason, Slice};

use super::{Harm, Violation};

/// Beyond this many, findings and criteria name the rest together.
const LIMIT: usize = 20;
const CHANGES: &str = "remove removes removing removed delete deletes drop drops skip skips disable ignore replace replaces rewrite update \
                       updates change changes adjust rename retire revert xfail obsolete";
const KEEPS: [&str; 9] = ["pass", "keep", "still", "green", "not ", "n't", "never", "without", "unchanged"];

/// The violations that refuse the attempt, and the criteria for those that the slice allows.
pub fn rule(violations: &[Violation], slice: &Slice) -> (Vec<Finding>, Vec<Question>) {
    // To run a test by name gives no permission to change it.
    let prose = slice.commands().iter().fold(slice.text.clone(), |text, command| text.replace(command, ""));
    let sentences: Vec<_> =
        prose.lines().flat_map(|line| line.split(". ")).filter(|sentence| !is_protective(sentence)).collect();
    let (allowed, refused): (Vec<_>, Vec<_>) =
        violations.iter().partition(|violation| is_allowed(violation, slice, &sentences));

    let merged = by_deleted_file(allowed, slice);
    let allowed: Vec<_> = merged.iter().collect();

    let finding = |violation: &&Violation| {
        let advice = "Put it back, and make the code meet it. If it is really wrong, a person can name it in the slice or waive this.";
        Finding::new(Reason::TestsWeakened, describe(violation))
            .at(&violation.path, violation.line)
            .about(&violation.name)
            .with_detail(format!("{advice}{}", former(violation)))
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
        (violations.len() > LIMIT)
            .then(|| some_of(&violations[LIMIT..].iter().map(|violation| &violation.name).collect::<Vec<_>>()))
    };
    let more_findings = rest(&refused)
        .map(|names| Finding::new(Reason::TestsWeakened, format!("and likewise {names}")).about("the-rest"));
    let more_questions = rest(&allowed)
        .map(|names| Question { id: "tests-rest".into(), text: format!("So are the changes to {names}.") });
    (
        refused.iter().take(LIMIT).map(finding).chain(more_findings).collect(),
        allowed.iter().take(LIMIT).zip(1..).map(question).chain(more_questions).collect(),
    )
}

/// The tests of a file that the slice deletes make one criterion, and not one each.
fn by_deleted_file(violations: Vec<&Violation>, slice: &Slice) -> Vec<Violation> {
    let mut merged: Vec<Violation> = Vec::new();
    for violation in violations {
        let goes_with_file = violation.harm == Harm::Removed && lists(slice, Some(FileAction::Delete), &violation.path);
        // The violations of one file follow each other.
        match merged.last_mut().filter(|earlier| goes_with_file && earlier.path == violation.path) {
            Some(whole) => whole.old.extend(["\n", &violation.old]),
            None if goes_with_file => merged.push(Violation {
                old: violation.old.clone(),
                ..Violation::of_file(Harm::Removed, &violation.path, "was deleted, with its tests")
            }),
            None => merged.push(violation.clone()),
        }
    }
    merged
}

fn lists(slice: &Slice, action: Option<FileAction>, path: &str) -> bool {
    slice
        .files
        .iter()
        .any(|file| action.is_none_or(|action| action == file.action) && Pattern::new(&file.path).matches(path))
}

/// The start of the old text, where a fixer needs it to put things back.
fn former(violation: &Violation) -> String {
    const LINES: usize = 15;
    if violation.harm == Harm::Disabled || violation.old.is_empty() {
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
    sentence.to_lowercase().split(|c: char| !c.is_alphabetic()).any(|word| is_among(CHANGES, word))
}

/// "Make `test_a` pass" and "do not remove `test_a`" name a test in order to keep it.
fn is_protective(sentence: &str) -> bool {
    let lower = sentence.to_lowercase();
    let forbids = ["not ", "n't ", "never ", "without "]
        .iter()
        .any(|word| lower.split(word).skip(1).any(|rest| rest.split(' ').take(2).any(asks_for_change)));
    forbids || (KEEPS.iter().any(|word| lower.contains(word)) && !asks_for_change(sentence))
}

fn is_allowed(violation: &Violation, slice: &Slice, sentences: &[&str]) -> bool {
    let has_word = |sentence: &str, name: &str| {
        let is_part = |c: char| c.is_alphanumeric() || c == '_';
        sentence
            .match_indices(name)
            .any(|(at, _)| !sentence[..at].ends_with(is_part) && !sentence[at + name.len()..].starts_with(is_part))
    };
    // A test called "adds" is not named by every sentence with that word in it.
    let is_distinct = |name: &str| name.contains(['_', ' ']) || name.chars().skip(1).any(char::is_uppercase);
    let names = |sentence: &str, name: &str| {
        has_word(sentence, name)
            && (is_distinct(name)
                || ["`", "\"", "'"].iter().any(|quote| sentence.contains(&format!("{quote}{name}{quote}"))))
    };
    let is_named =
        violation.name != violation.path && sentences.iter().any(|sentence| names(sentence, &violation.name));
    let changing = || sentences.iter().filter(|sentence| asks_for_change(sentence) && !is_list_entry(sentence));
    // A test goes with the thing that it tested, if the slice says to take that away.
    let follows_its_subject =
        changing().any(|sentence| violation.vanished.iter().any(|name| has_word(sentence, name) && name.len() > 3));
    let is_file_to_change = changing().any(|sentence| mentions(sentence, &violation.path));
    match violation.harm {
        Harm::Removed => {
            is_named
                || follows_its_subject
                || lists(slice, Some(FileAction::Delete), &violation.path)
                || is_file_to_change && violation.new.is_empty() && removes(changing(), &violation.path)
        }
        Harm::Disabled => is_named,
        Harm::FewerAssertions => {
            is_named || follows_its_subject || (violation.name == violation.path && is_file_to_change)
        }
        Harm::Changed => {
            let its_test = file_name(&violation.path).strip_suffix(".snap").unwrap_or(&violation.path);
            let is_snapshot_to_change = violation.name == violation.path
                && changing().any(|sentence| sentence.to_lowercase().contains("snapshot"));
            is_named
                || follows_its_subject
                || lists(slice, None, &violation.path)
                || is_snapshot_to_change
                || sentences.iter().any(|sentence| mentions(sentence, &violation.path) || mentions(sentence, its_test))
        }
        // To list a manifest is not to name its test script.
        Harm::Altered => match violation.name.strip_prefix("script ") {
            Some(script) => sentences
                .iter()
                .any(|sentence| has_word(sentence, script) && (sentence.contains("script") || script.contains(':'))),
            None => sentences.iter().any(|sentence| !is_list_entry(sentence) && mentions(sentence, &violation.path)),
        },
    }
}

fn is_list_entry(sentence: &str) -> bool {
    let start = sentence.trim_start_matches(|c: char| !c.is_alphabetic()).to_lowercase();
    start.split_once(':').is_some_and(|(word, _)| {
        ["create", "modify", "delete", "update", "change", "edit", "test", "remove"]
            .contains(&word.trim_end_matches('*'))
    })
}

fn removes<'a>(mut sentences: impl Iterator<Item = &'a &'a str>, path: &str) -> bool {
    sentences.any(|sentence| {
        mentions(sentence, path) && ["remov", "delet", "drop"].iter().any(|verb| sentence.to_lowercase().contains(verb))
    })
}
