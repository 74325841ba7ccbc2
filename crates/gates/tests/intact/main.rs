//! Each way of weakening a test is caught in each language, and honest rewrites are not.
#![cfg(test)]

mod demands;
mod languages;
mod moves;
mod permission;
mod setup;

use planproof_gates::intact::{Examination, Harm, examine};
use planproof_gates::{FileChange, Text};

/// An empty text stands for no file.
fn examined(files: &[(&str, &str, &str)]) -> Examination {
    let text = |text: &str| if text.is_empty() { Text::Absent } else { Text::Whole(text.to_owned()) };
    let change =
        |(path, old, new): &(&str, &str, &str)| FileChange { path: (*path).to_owned(), old: text(old), new: text(new) };
    examine(&files.iter().map(change).collect::<Vec<_>>())
}

/// Each edit replaces the first occurrence of some text, and must do this harm or none.
#[track_caller]
fn check(path: &str, old: &str, edits: &[(&str, &str, Option<Harm>)]) {
    let misjudged = edits.iter().filter_map(|(from, to, harm)| {
        assert!(old.contains(from), "{from}");
        let Examination { violations, notes, .. } = examined(&[(path, old, &old.replacen(from, to, 1))]);
        let first = violations.first().map(|violation| (violation.harm, &violation.what));
        (first.map(|(harm, _)| harm) != *harm || !notes.is_empty())
            .then(|| format!("{from:?} to {to:?} is {first:?}, not {harm:?} {notes:?}"))
    });
    let misjudged: Vec<_> = misjudged.collect();
    assert!(misjudged.is_empty(), "in {path}:\n{}", misjudged.join("\n"));
}

fn harms(files: &[(&str, &str, &str)]) -> Vec<Harm> {
    examined(files).violations.iter().map(|violation| violation.harm).collect()
}

const REMOVED: Option<Harm> = Some(Harm::Removed);
const DISABLED: Option<Harm> = Some(Harm::Disabled);
const THINNED: Option<Harm> = Some(Harm::FewerAssertions);
const CHANGED: Option<Harm> = Some(Harm::Changed);
const BENT: Option<Harm> = Some(Harm::Altered);

const PYTHON: &str = "import unittest\n\nclass Calc(unittest.TestCase):\n    def test_add(self):\n        self.assertEqual(add(2, 3), 5)\n        self.assertEqual(add(-2, -3), -5)\n";

#[test]
fn what_cannot_be_read_is_said_and_goes_to_the_auditor() {
    let deep = format!("x = {}1{}\n", "(".repeat(5000), ")".repeat(5000));
    for (path, new) in [
        ("tests/test_calc.py", "def test_add(:\n"),
        ("tests/test_calc.py", &deep),
        ("spec/calc_spec.rb", "it 'adds'\n"),
    ] {
        let found = examined(&[(path, PYTHON, new)]);
        assert_eq!((found.notes.len(), found.concerns.len()), (1, 1), "{path}");
    }
    assert_eq!(examined(&[("spec/calc_spec.rb", "it", "")]).violations[0].harm, Harm::Removed);
}

#[test]
fn no_fragment_of_any_language_causes_a_panic() {
    let soup = "(lambda: 1)()\n@a\ndef test_é(): assert\nit()(); it.each(é)(é, {é}); x('é'); #[test] fn a() { a!(); assert!(); m!(,); } \
                func TestA() { if { t.Error() } } class A { @Test void a() { try {} catch () {} assertEquals(); } }";
    for path in ["tests/test_a.py", "a.test.ts", "tests/a.rs", "a_test.go", "ATest.java", "conftest.py", "package.json"]
    {
        for (at, _) in soup.char_indices().step_by(3) {
            let found = examined(&[(path, &soup[at..], &soup[at..]), ("tests/b.py", &soup[..at], &soup[at..])]);
            assert!(
                found.violations.iter().all(|violation| violation.path != path),
                "an unchanged {path} raised an alarm"
            );
        }
    }
}
