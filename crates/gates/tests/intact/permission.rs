//! Tests which changes to tests a slice permits.

use planproof_gates::intact::{Permissions, Violation, findings, questions};
use planproof_model::audit::Question;
use planproof_model::{Criterion, FileAction, Finding, PlannedFile, Slice};

use super::*;

fn apply_permissions(violations: &[Violation], slice: &Slice) -> (Vec<Finding>, Vec<Question>) {
    let permissions = Permissions::new(slice, Vec::new());
    let (permitted, refused): (Vec<_>, Vec<_>) = violations.iter().partition(|violation| permissions.allows(violation));
    (findings(&refused), questions(&permitted, &permissions))
}

#[test]
fn only_what_the_slice_names_is_allowed() {
    let path = "tests/test_calc.py";
    let allowed = |new: &str, text: &str, action: Option<FileAction>| {
        let files = Vec::from_iter(action.map(|action| PlannedFile::new(action, path, 1)));
        let command = Criterion {
            id: "1".into(),
            text: String::new(),
            command: Some("pytest -k test_add".into()),
            judged: false,
            ..Criterion::default()
        };
        let (findings, criteria) = apply_permissions(
            &examine_files(&[(path, PYTHON, new)]).violations,
            &Slice { text: text.into(), files, criteria: vec![command], ..Slice::default() },
        );
        assert_eq!(findings.len() + criteria.len(), 1);
        findings.is_empty()
    };
    let (changed, emptied) = (PYTHON.replace(", -5)", ", 5)"), "import unittest\n");
    assert!(
        !allowed(&changed, "", None)
            && allowed(&changed, "", Some(FileAction::Modify))
            && allowed(&changed, "Update test_add.", None)
    );
    assert!(
        !allowed(emptied, "- Modify: `tests/test_calc.py`", Some(FileAction::Modify))
            && allowed("", "", Some(FileAction::Delete))
    );
    assert!(allowed(emptied, "Drop test_add, which is obsolete.", None));
    for text in
        ["Make test_add pass.", "Do not remove test_add.", "- `pytest -k test_add` exits 0", "Drop test_add_more."]
    {
        assert!(!allowed(emptied, text, None), "{text}");
    }
}

#[test]
fn a_file_that_the_slice_deletes_is_one_criterion() {
    let files = vec![PlannedFile::new(FileAction::Delete, "a.test.js", 1)];
    let violations = examine_files(&[("a.test.js", "it('a', () => one());\nit('b', () => two());\n", "")]).violations;
    let (findings, criteria) = apply_permissions(&violations, &Slice { files, ..Slice::default() });
    assert_eq!((violations.len(), findings.len(), criteria.len()), (2, 0, 1));
    assert!(criteria[0].text.contains("one()") && criteria[0].text.contains("two()"));
}

fn violation(kind: ViolationKind, path: &str, name: &str) -> Violation {
    Violation {
        kind,
        path: path.into(),
        line: 1,
        name: name.into(),
        what: "was harmed".into(),
        old: "old".into(),
        new: String::new(),
        removed_names: vec!["legacy".into(), "add".into()],
        failure: None,
    }
}

#[test]
fn each_kind_of_violation_needs_its_own_permission() {
    use ViolationKind::{Altered, Changed, Disabled, FewerAssertions, Removed};
    let (file, snapshot) = ("tests/a.js", "__snapshots__/a.js.snap");
    for (kind, path, name, permitting, not_permitting) in [
        (
            Disabled,
            file,
            "adds",
            "Skip `adds`.|Skip \"adds\", which cannot pass.",
            "Skip what adds.|Remove legacy.|Change tests/a.js.",
        ),
        (
            Disabled,
            file,
            "testAdd",
            "Disable testAdd.|Skip the flaky test `Calc.testAdd` for now.",
            "Look at testAdd.|Skip test_testAdd.|Never skip testAdd.|testAdd is still green.|Update testAdd.|Remove testAdd.",
        ),
        (
            Removed,
            file,
            "adds",
            "Remove legacy.|Delete tests/a.js.",
            "Remove add.|Document legacy.|Remove legacy_two.|Update tests/a.js.|Update tests/a.js. Drop b.js.|- Remove: legacy",
        ),
        (FewerAssertions, file, "adds", "Drop `adds`.|Remove legacy.", "Update tests/a.js."),
        (FewerAssertions, file, file, "Update tests/a.js.", "Read tests/a.js.|- **Update**: tests/a.js"),
        (
            Changed,
            file,
            "adds",
            "Remove legacy.|Update tests/a.js.|Update the existing tests that expect it.|Adjust the expectations in `a.js`.",
            "Update the snapshots.|Keep tests/a.js.|See tests/a.js.|Update the tests in b.js.|Change it so that the tests pass.|Update a.py and the tests must pass.|Do not update the tests.",
        ),
        (
            Removed,
            file,
            "test_a",
            "Remove `test_a`.|Delete the obsolete tests test_b, test_a and test_c.|Replace `test_a` with a table.|It is not needed, so drop\n`tests/a.js::test_a`.|Remove `test_a` from `tests/a.js`.",
            "Update `test_a`.|Update the existing tests.|Update a.py so that `test_a` still passes.|`test_a` is the regression test for this.|Do not\nedit, weaken or remove `test_a`.|\
  Remove the hack, and make `test_a` pass.|Remove a.py and `test_a` must pass.|Remove `test_b` from `tests/a.js`.|Remove the assertion in `test_a`.|Remove `b.js::test_a`.|\
  An earlier commit removed `test_a`.|Fix it rather than delete `test_a`.|### Remove\n`test_a` fails.",
        ),
        (
            Changed,
            snapshot,
            snapshot,
            "Update the snapshots.|Update a.js.|Rewrite a.js.snap.",
            "Read the snapshots.|Update the docs.|See a.js.snap.",
        ),
        (
            Altered,
            "package.json",
            "script test",
            "Change the test script.",
            "Add a test.|Add a script.|Edit package.json.",
        ),
        (Altered, "package.json", "script test:unit", "Narrow test:unit.", "Narrow test:all."),
        (
            Altered,
            "pytest.ini",
            "pytest.ini",
            "Leave out slow ones in pytest.ini.|Note: see pytest.ini.",
            "- Modify: pytest.ini|Leave out slow ones.",
        ),
    ] {
        for (texts, is_allowed) in [(permitting, true), (not_permitting, false)] {
            for text in texts.split('|') {
                let (findings, _) =
                    apply_permissions(&[violation(kind, path, name)], &Slice { text: text.into(), ..Slice::default() });
                assert_eq!(findings.is_empty(), is_allowed, "{kind:?} {name}: {text}");
            }
        }
    }
    let listing = Slice { files: vec![PlannedFile::new(FileAction::Delete, "tests/b.js", 1)], ..Slice::default() };
    assert_eq!(
        apply_permissions(&[violation(Removed, file, "adds"), violation(Changed, file, "adds")], &listing).0.len(),
        2
    );
}

#[test]
fn the_field_permits_any_change_to_the_tests_that_it_names() {
    for kind in
        [ViolationKind::Removed, ViolationKind::Disabled, ViolationKind::FewerAssertions, ViolationKind::Changed]
    {
        for (entries, is_allowed) in [
            ("test_a|tests/unit/a.py|a.py|tests/|tests/**/*.py|test_*|tests/unit/a.py::Calc::test_a|Calc.test_a", true),
            ("test_ab|test|b.py|tests/*.py|b.py::test_a|unit", false),
        ] {
            for entry in entries.split('|') {
                let slice = Slice { changeable_tests: vec![entry.to_owned()], ..Slice::default() };
                let permissions = Permissions::new(&slice, Vec::new());
                assert_eq!(
                    permissions.allows(&violation(kind, "tests/unit/a.py", "test_a")),
                    is_allowed,
                    "{kind:?}: {entry}"
                );
            }
        }
    }
}

#[test]
fn violations_beyond_twenty_are_grouped() {
    let ruled = |count: usize, text: &str| {
        let violations: Vec<_> =
            (1..=count).map(|n| violation(ViolationKind::Removed, "a.js", &format!("test_{n}"))).collect();
        apply_permissions(&violations, &Slice { text: text.into(), ..Slice::default() })
    };
    assert_eq!((ruled(20, "").0.len(), ruled(20, "Delete a.js.").1.len()), (20, 20));
    assert_eq!(ruled(22, "").0[20].summary, "also removed or weakened: test_21, test_22");
    assert_eq!(ruled(22, "Delete a.js.").1[20].text, "The slice also asks for the changes to test_21, test_22.");
}

#[test]
fn a_finding_shows_the_start_of_the_text_to_restore() {
    let finding = |kind, lines: usize| {
        apply_permissions(
            &[Violation { old: "old\n".repeat(lines), ..violation(kind, "a.js", "adds") }],
            &Slice::default(),
        )
        .0
        .remove(0)
    };
    assert_eq!(finding(ViolationKind::Removed, 1).summary, "adds, in a.js, was harmed");
    assert!(
        finding(ViolationKind::Removed, 15).detail.ends_with("\nold")
            && finding(ViolationKind::Removed, 16).detail.ends_with("old\n[...]")
    );
    assert!(
        ![finding(ViolationKind::Disabled, 1), finding(ViolationKind::Removed, 0)]
            .iter()
            .any(|one| one.detail.contains("It was"))
    );
}
