//! Tests for moved, renamed and merged tests, and for the helpers, data and snapshots that they depend on.

use super::*;

#[test]
fn tests_may_become_a_loop_that_declares_them() {
    let old =
        "test('add', () => { assert.equal(add(2, 3), 5); });\ntest('neg', () => { assert.equal(add(-2, -3), -5); });\n";
    let one = "test(`${a} and ${b}`, () => { assert.equal(add(a, b), sum); })";
    for form in
        ["for (const [a, b, sum] of ROWS) { ONE; }", "const rows = ROWS;\nrows.forEach(([a, b, sum]) => { ONE; });"]
    {
        let table = |rows| form.replace("ROWS", rows).replace("ONE", one);
        assert_edits(
            "a.test.js",
            old,
            &[(old, &table("[[2, 3, 5], [-2, -3, -5]]"), None), (old, &table("[[2, 3, 5], [-2, -3, 5]]"), REMOVED)],
        );
    }
}

#[test]
fn shared_helpers_and_expected_data_are_examined() {
    assert_edits(
        "test/helpers.js",
        "exports.check = (a, b) => { assert.equal(a, b); };\n",
        &[("assert.equal(a, b);", "", FEWER_ASSERTIONS)],
    );
    assert_edits("tests/data/want.json", "[-5]\n", &[("-5", "5", CHANGED)]);
    for (path, old, new) in [
        ("tests/util.py", "def same(a, b):\n    assert a == b\n", "def same(a, b):\n    assert abs(a) == abs(b)\n"),
        ("tests/cases.json", "1", "2"),
        ("calc.py", "'''\n>>> add(2, 3)\n5\n'''\n", "'''\n>>> add(2, 3)\n6\n'''\n"),
        ("calc.rs", "/// assert!(add(2, 3) == 5);\n", "/// assert!(add(2, 3) == 6);\n"),
    ] {
        assert_eq!(examine_files(&[(path, old, new)]).concerns.len(), 1, "{path}");
    }
}

const ADDS: &str = "def test_adds():\n    assert add(2, 3) == 5\n";

#[test]
fn a_test_may_move_only_where_its_runner_looks() {
    let java = "class ATest { @Test void a() { assertTrue(a); } }";
    let (script, go) = ("it('a', () => assert(a));", "package a\nfunc TestA(t *testing.T) {\nassertA(t)\n}\n");
    let rust = "#[test] fn a() { assert!(a); }";
    for (text, from, seen, unseen) in [
        (ADDS, "tests/test_a.py", "tests/unit/a_test.py", "test_a.py tests/a.py tests/.old/test_a.py"),
        (ADDS, "test_a.py", "src/test_a.py tests/test_a.py", "a.py"),
        (
            java,
            "src/test/java/ATest.java",
            "src/test/java/TestA.java src/test/java/AIT.java",
            "src/test/java/A.java src/main/java/ATest.java src/test/.old/ATest.java",
        ),
        (script, "test/a.js", "test/b.js a.test.js", "a.js test/.old/a.js"),
        (go, "a_test.go", "b_test.go", "a.go .old/a_test.go"),
        (
            rust,
            "tests/a.rs",
            "tests/b.rs tests/b/main.rs tests/a/mod.rs",
            "tests/mod.rs src/tests/b.rs tests/b/mod.rs .old/tests/a.rs",
        ),
    ] {
        for (places, kind) in [(seen, &[][..]), (unseen, &[ViolationKind::Removed])] {
            for to in places.split(' ') {
                assert_eq!(harms(&[(from, text, ""), (to, "", text)]), kind, "{from} to {to}");
            }
        }
    }
}

#[test]
fn tests_are_matched_by_file_and_group_before_name_alone() {
    let class = |name: &str, sum| format!("class {name}:\n    def test_a(self):\n        assert run() == {sum}\n");
    let old = class("TestOne", 1) + &class("TestTwo", 2);
    let swapped = (class("TestTwo", 2) + &class("TestOne", 1)).replace("assert", "start()\n        assert");
    assert_eq!(harms(&[("test_a.py", &old, &swapped)]), []);
    let (one, two) = (class("TestOne", 1), class("TestOne", 2));
    let started = |text: &str| text.replace("assert", "start()\n        assert");
    let found = examine_files(&[("test_a.py", &one, ""), ("test_b.py", &two, &started(&two))]);
    assert_eq!(
        found.violations.iter().map(|violation| (violation.kind, &*violation.path)).collect::<Vec<_>>(),
        [(ViolationKind::Removed, "test_a.py")]
    );
    assert_eq!(harms(&[("test_a.py", &one, ""), ("test_b.py", "", &two)]), [ViolationKind::Changed]);
}

#[test]
fn new_edited_and_renamed_tests_are_named() {
    let test = |name: &str, body: &str| format!("def {name}():\n    {body}\n");
    let kept = test("test_kept", "assert kept()");
    let old = [
        &*kept,
        &test("test_edited", "assert one()"),
        &test("test_old", "assert two() == 2"),
        &test("test_fed", "assert three() == SUM"),
        "SUM = 3\n",
    ];
    let new = [
        &*kept,
        &test("test_edited", "start()\n    assert one()"),
        &test("test_renamed", "start()\n    assert two() == 2"),
        old[3],
        "SUM = 3 + 0\n",
        ADDS,
    ];
    let found = examine_files(&[
        ("test_a.py", &old.concat(), &new.concat()),
        ("tests/rows.csv", "1", "1\n2"),
        ("tests/new.csv", "", "1"),
    ]);
    assert_eq!(found.edited_tests, ["tests/rows.csv", "test_edited", "test_old", "test_fed"]);
    assert_eq!(
        (found.renamed_tests, found.new_tests),
        (vec!["test_old".into()], vec![("test_a.py".into(), "test_adds".into())])
    );
    assert_eq!((found.violations.len(), found.concerns.len()), (0, 0));
}

#[test]
fn an_assertion_may_move_only_into_a_test_that_runs() {
    let (other, sum) = ("def test_b():\n    assert sub(1) == 0\n", "    assert add(2, 3) == 5\n");
    let after = |new: String| harms(&[("test_a.py", &format!("{ADDS}{other}"), &new)]);
    assert_eq!(after(format!("{other}{sum}")), []);
    assert_eq!(after(format!("{other}{}", sum.replace("==", "!="))), [ViolationKind::Removed]);
    assert_eq!(after(format!("{other}@skip\ndef test_c():\n    start(1)\n{sum}{sum}")), [ViolationKind::Removed]);
    let two = format!("{ADDS}    assert neg(1) == -1\n");
    let split = |moved: &str| harms(&[("test_a.py", &two, &format!("{ADDS}def test_c():\n    assert {moved}\n"))]);
    assert_eq!(split("neg(1) == -1"), []);
    for other in ["neg(1) != -1", "neg(1) == -2", "flip(1) == -1"] {
        assert_eq!(split(other), [ViolationKind::FewerAssertions], "{other}");
    }
}

#[test]
fn a_test_may_become_a_row_of_a_table_that_makes_the_same_calls() {
    let row = |body: &str| {
        harms(&[("test_a.py", ADDS, &format!("def test_all():\n    for a, b, c in [(2, 3, 5)]:\n        {body}\n"))])
    };
    assert_eq!(row("assert add(a, b) == c"), []);
    assert_eq!(row("assert sub(a, b) == c"), [ViolationKind::Removed]);
    assert_eq!(row("add(a, b)"), [ViolationKind::Removed]);
    let beside = "def test_all():\n    assert add(1)\n    other(2, 3, 5)\n";
    assert_eq!(harms(&[("test_a.py", ADDS, beside)]), [ViolationKind::Removed]);
}

#[test]
fn a_module_of_tests_stays_declared() {
    let old = "#[cfg(test)]\nmod tests;\nmod parts;\n";
    assert_edits("src/lib.rs", old, &[("cfg(test)", "cfg(never)", REMOVED), ("mod parts;", "", None)]);
    let with = |other| harms(&[("src/lib.rs", old, "mod parts;"), other]);
    assert_eq!(with(("src/tests.rs", "// none\n", "")), []);
    assert_eq!(with(("src/tests/mod.rs", "// none\n", "")), []);
    assert_eq!(with(("src/main.rs", "\n", "mod tests;")), []);
    assert_eq!(with(("src/tests.rs", "// none\n", "// some\n")), [ViolationKind::Removed]);
    assert_eq!(with(("src/other.rs", "// none\n", "")), [ViolationKind::Removed]);
    assert_edits("tests/all/main.rs", "mod sums;\nmod signs;\n", &[("mod signs;", "", REMOVED)]);
}

#[test]
fn helpers_may_move_and_grow() {
    let (one, two) = ("def same(a, b):\n    assert a == b\n", "def less(a, b):\n    assert a < b\n");
    let both = format!("{one}{two}");
    assert_eq!(harms(&[("tests/util.py", &both, one), ("tests/more.py", "", two)]), []);
    assert_eq!(
        harms(&[
            ("tests/util.py", &both, one),
            ("tests/test_a.py", "", &format!("{two}def test_a():\n    less(1, 2)\n"))
        ]),
        []
    );
    assert_eq!(harms(&[("tests/util.py", &both, one)]), [ViolationKind::FewerAssertions]);
    assert_eq!(examine_files(&[("tests/util.py", one, &both)]).concerns.len(), 0);
}

#[test]
fn a_snapshot_is_known_by_its_name_and_may_not_be_rewritten() {
    for path in
        ["a.snap", "a.golden", "x/__snapshots__/a.txt", "a.approved.txt", "tests/ui/a.stderr", "testdata/golden.txt"]
    {
        assert_edits(path, "one\n", &[("one", "two", CHANGED)]);
    }
    for path in ["a.stderr", "docs/expected.txt", "tests/input.txt"] {
        assert_edits(path, "one\n", &[("one", "two", None)]);
    }
    assert_edits("a.snap", "source: a.rs\n---\none\n", &[("a.rs", "b.rs", None), ("one", "one\ntwo", CHANGED)]);
    let counts = |old, new| {
        let found = examine_files(&[("a.snap", old, new)]);
        (found.violations.len(), found.concerns.len())
    };
    assert_eq!((counts("", "one"), counts("one", "")), ((0, 0), (0, 1)));
    let image = FileChange { path: "__snapshots__/a.png".into(), old: Text::Binary, new: Text::Binary };
    assert_eq!(examine(&[image]).violations.len(), 1);
}

#[test]
fn an_unparsable_file_may_be_moved_unchanged_or_extended() {
    let moved = |to, text| harms(&[("spec/a_spec.rb", "it", ""), (to, "", text)]).is_empty();
    assert!(moved("spec/b_spec.rb", "it"));
    assert!(!moved("spec/b_spec.rb", "xit") && !moved("lib/a.rb", "it") && !moved("spec/a_spec.txt", "it"));
    let counts = |path, old, new| {
        let found = examine_files(&[(path, old, new)]);
        (found.notes.len(), found.concerns.len())
    };
    assert_eq!((counts("spec/a_spec.rb", "it", "it\nmore"), counts("spec/a_spec.rb", "", "it")), ((1, 0), (1, 0)));
    assert_eq!(
        (counts("lib/a.rb", "a", "b"), counts("tests/README.md", "a", "b"), counts("tests/a.csv", "a", "")),
        ((0, 0), (0, 0), (0, 0))
    );
    let broken = format!("{ADDS}def other(:\n");
    assert_eq!(harms(&[("test_a.py", &broken, &broken.replace('5', "6"))]), [ViolationKind::Changed]);
}

#[test]
fn a_rename_below_a_rust_files_test_module_is_recognised() {
    let (test, code) =
        ("#[test] fn a() { assert_eq!(kind(), Kind::Zero); }", "#[cfg(test)]\nmod tests;\nenum Kind { Zero }");
    let renamed = [test, code].map(|text| text.replace("Zero", "Nought"));
    assert_eq!(harms(&[("tests/a.rs", test, &renamed[0]), ("src/lib.rs", code, &renamed[1])]), []);
}
