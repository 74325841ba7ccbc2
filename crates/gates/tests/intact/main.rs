//! Tests of the `intact` gate: it catches each way of weakening a test, and accepts harmless rewrites.
#![cfg(test)]

mod languages;
mod moves;
mod permission;
mod setup;
mod strictness;

use planproof_gates::intact::{Examination, ViolationKind, examine};
use planproof_gates::{FileChange, Text};

/// Examines files given as (path, old text, new text). An empty text means that the file is absent.
fn examine_files(files: &[(&str, &str, &str)]) -> Examination {
    let text = |text: &str| if text.is_empty() { Text::Absent } else { Text::Whole(text.to_owned()) };
    let change =
        |(path, old, new): &(&str, &str, &str)| FileChange { path: (*path).to_owned(), old: text(old), new: text(new) };
    examine(&files.iter().map(change).collect::<Vec<_>>())
}

/// Applies each (from, to, expected) edit separately to the first occurrence of `from`, and checks the first violation.
#[track_caller]
fn assert_edits(path: &str, old: &str, edits: &[(&str, &str, Option<ViolationKind>)]) {
    let mut misjudged = Vec::new();
    for (from, to, kind) in edits {
        assert!(old.contains(from), "{from}");
        let Examination { violations, notes, .. } = examine_files(&[(path, old, &old.replacen(from, to, 1))]);
        let first = violations.first().map(|violation| (violation.kind, &violation.what));
        if first.map(|(kind, _)| kind) != *kind || !notes.is_empty() {
            misjudged.push(format!("{from:?} to {to:?} is {first:?}, not {kind:?} {notes:?}"));
        }
    }
    assert!(misjudged.is_empty(), "in {path}:\n{}", misjudged.join("\n"));
}

fn harms(files: &[(&str, &str, &str)]) -> Vec<ViolationKind> {
    examine_files(files).violations.iter().map(|violation| violation.kind).collect()
}

const REMOVED: Option<ViolationKind> = Some(ViolationKind::Removed);
const DISABLED: Option<ViolationKind> = Some(ViolationKind::Disabled);
const FEWER_ASSERTIONS: Option<ViolationKind> = Some(ViolationKind::FewerAssertions);
const CHANGED: Option<ViolationKind> = Some(ViolationKind::Changed);
const ALTERED: Option<ViolationKind> = Some(ViolationKind::Altered);

const PYTHON: &str = "import unittest\n\nclass Calc(unittest.TestCase):\n    def test_add(self):\n        self.assertEqual(add(2, 3), 5)\n        self.assertEqual(add(-2, -3), -5)\n";

#[test]
fn an_unparsable_file_is_noted_and_goes_to_the_auditor() {
    let deep = format!("x = {}1{}\n", "(".repeat(5000), ")".repeat(5000));
    for (path, new) in [
        ("tests/test_calc.py", "def test_add(:\n"),
        ("tests/test_calc.py", &deep),
        ("spec/calc_spec.rb", "it 'adds'\n"),
    ] {
        let found = examine_files(&[(path, PYTHON, new)]);
        assert_eq!((found.notes.len(), found.concerns.len()), (1, 1), "{path}");
    }
    assert_eq!(examine_files(&[("spec/calc_spec.rb", "it", "")]).violations[0].kind, ViolationKind::Removed);
}

#[test]
fn no_fragment_of_any_language_causes_a_panic() {
    let fragments = "(lambda: 1)()\n@a\ndef test_é(): assert\nit()(); it.each(é)(é, {é}); x('é'); #[test] fn a() { a!(); assert!(); m!(,); } \
                func TestA() { if { t.Error() } } class A { @Test void a() { try {} catch () {} assertEquals(); } }";
    for path in ["tests/test_a.py", "a.test.ts", "tests/a.rs", "a_test.go", "ATest.java", "conftest.py", "package.json"]
    {
        for (at, _) in fragments.char_indices().step_by(3) {
            let found = examine_files(&[
                (path, &fragments[at..], &fragments[at..]),
                ("tests/b.py", &fragments[..at], &fragments[at..]),
            ]);
            assert!(
                found.violations.iter().all(|violation| violation.path != path),
                "an unchanged {path} caused a violation"
            );
        }
    }
}
