//! Each way of weakening a test is caught in each language, and honest rewrites are not.
#![cfg(test)]

use planproof_gates::intact::{Examination, Harm, examine, rule};
use planproof_gates::{FileChange, Text};
use planproof_model::{Criterion, FileAction, PlannedFile, Slice};

/// An empty text stands for no file.
fn examined(files: &[(&str, &str, &str)]) -> Examination {
    let text = |text: &str| if text.is_empty() { Text::Absent } else { Text::Whole(text.to_owned()) };
    let change =
        |(path, old, new): &(&str, &str, &str)| FileChange { path: (*path).to_owned(), old: text(old), new: text(new) };
    examine(&files.iter().map(change).collect::<Vec<_>>())
}

/// Each edit replaces the first occurrence of some text, and must do this harm or none.
fn check(path: &str, old: &str, edits: &[(&str, &str, Option<Harm>)]) {
    for (from, to, harm) in edits {
        assert!(old.contains(from), "{from}");
        let found = examined(&[(path, old, &old.replacen(from, to, 1))]);
        assert_eq!(
            (found.alarms.first().map(|alarm| alarm.harm), &found.notes[..]),
            (*harm, &[][..]),
            "{from:?} to {to:?}: {:?}",
            found.alarms
        );
    }
}

const REMOVED: Option<Harm> = Some(Harm::Removed);
const DISABLED: Option<Harm> = Some(Harm::Disabled);
const THINNED: Option<Harm> = Some(Harm::Thinned);
const CHANGED: Option<Harm> = Some(Harm::Changed);
const BENT: Option<Harm> = Some(Harm::Bent);

const PYTHON: &str = "import unittest\n\nclass Calc(unittest.TestCase):\n    def test_add(self):\n        self.assertEqual(add(2, 3), 5)\n        self.assertEqual(add(-2, -3), -5)\n";

#[test]
fn python() {
    let (last, both) = ("self.assertEqual(add(-2, -3), -5)", PYTHON.split_once("(self):\n        ").unwrap().1);
    check(
        "tests/test_calc.py",
        PYTHON,
        &[
            ("def test_add", "def check_add", REMOVED),
            ("(unittest.TestCase)", "", REMOVED),
            ("    def", "    @unittest.skip('flaky')\n    def", DISABLED),
            ("class", "pytestmark = pytest.mark.xfail\nclass", DISABLED),
            ("    def", "    def setUp(self):\n        self.skipTest('later')\n    def", DISABLED),
            (last, "# gone", THINNED),
            (last, "self.assertEqual(-5, -5)", THINNED),
            (last, &format!("return\n        {last}"), THINNED),
            (last, &format!("if False:\n            {last}"), THINNED),
            (last, &format!("if add(1, 1) == 9:\n            {last}"), THINNED),
            (last, &format!("try:\n            {last}\n        except Exception:\n            pass"), THINNED),
            (last, &format!("{last}\n    def test_add(self):\n        pass"), THINNED),
            (last, &format!("with pytest.raises(AssertionError):\n            {last}"), THINNED),
            (last, &format!("monkeypatch.setattr(calc, 'add', plus)\n        {last}"), CHANGED),
            (last, &format!("monkeypatch.setattr(time, 'sleep', skip)\n        {last}"), None),
            (", -5)", ", 5)", CHANGED),
            ("assertEqual(add(-2", "assertNotEqual(add(-2", CHANGED),
            ("assertEqual(add(-2", "assertGreaterEqual(add(-2", CHANGED),
            ("test_add", "test_sums", None),
            (last, "assert add(\n            -2, -3\n        ) == -5, 'negative'", None),
            (last, &format!("total = add(-2, -3)\n        self.assertEqual(total, -5)\n        {last}"), None),
            (last, &format!("pass\n    def test_negative(self):\n        {last}"), None),
            (
                both,
                "for a, b, total in [(2, 3, 5), (-2, -3, -5)]:\n            self.assertEqual(add(a, b), total)\n",
                None,
            ),
            (
                both,
                "self.sums(2, 3, 5)\n        self.sums(-2, -3, -5)\n    def sums(self, a, b, c):\n        self.assertEqual(add(a, b), c)\n",
                None,
            ),
        ],
    );
}

#[test]
fn rust() {
    let old = "#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() {\n        assert_eq!(add(2, 3), 5, \"sum\");\n        assert_eq!(kind(0), Kind::Zero);\n        assert!(is_even(2));\n    }\n}\n";
    check(
        "src/lib.rs",
        old,
        &[
            ("#[test]", "", REMOVED),
            ("#[test]", "#[test] #[ignore]", DISABLED),
            ("#[test]", "#[test] #[should_panic]", DISABLED),
            ("cfg(test)", "cfg(any())", DISABLED),
            ("assert!(is_even(2));", "is_even(2);", THINNED),
            ("assert!(is", "return; assert!(is", THINNED),
            ("is_even(2)", "is_even(2) || true", THINNED),
            ("), 5,", "), 6,", CHANGED),
            ("Kind::Zero", "Kind::One", CHANGED),
            ("(is_even", "(!is_even", CHANGED),
            ("\"sum\"", "\"the sum\"", None),
            ("add(2, 3)", "add(2_u8, 3) /* small */", None),
        ],
    );
    assert_eq!(examined(&[("src/lib.rs", "#[cfg(test)]\nmod tests;\n", "fn a() {}\n")]).alarms.len(), 1);
    assert_eq!(examined(&[("src/a.rs", old, "#[cfg(test)]\nmod more;"), ("src/a/more.rs", "", old)]).alarms.len(), 0);
    assert_eq!(examined(&[("tests/a.rs", old, ""), ("tests/old/a.rs", "", old)]).alarms.len(), 1);
}

#[test]
fn javascript_and_typescript() {
    let old = "describe('calc', () => {\n  it('adds numbers', () => {\n    expect(add(2, 3)).toBe(5);\n    expect(name()).toEqual('calc');\n  });\n});\n";
    for path in ["src/calc.test.js", "src/calc.spec.ts"] {
        check(
            path,
            old,
            &[
                ("it(", "it.skip(", DISABLED),
                ("describe(", "xdescribe(", DISABLED),
                ("it(", "it.failing(", DISABLED),
                ("numbers',", "numbers', { skip: true },", DISABLED),
                ("  it(", "  it.only('mine', () => {});\n  it(", DISABLED),
                (".toBe(5)", ".not.toBe(5)", CHANGED),
                (".toBe(5)", ".toBeDefined()", CHANGED),
                ("expect(name()).toEqual('calc');", "", THINNED),
                ("expect(name()).toEqual('calc')", "assert.strictEqual(name(), \"calc\")", None),
                ("adds numbers", "adds two numbers", None),
            ],
        );
        assert_eq!(examined(&[(path, old, ""), ("test/calc.js", "", old)]).alarms.len(), 1);
        assert_eq!(examined(&[(path, old, ""), ("test/sum.test.ts", "", old)]).alarms.len(), 0);
    }
}

#[test]
fn a_chain_of_expectations_counts_and_an_import_does_not() {
    let old =
        "const App = require('app').App;\nit('serves', () => request(App).get('/').expect('ETag', 'a').expect(200));\n";
    check(
        "test/app.js",
        old,
        &[("200", "404", CHANGED), (".expect('ETag', 'a')", "", CHANGED), ("'app'", "'node:app'", None)],
    );
}

#[test]
fn go() {
    let old = "package calc\n\nfunc TestAdd(t *testing.T) {\n\tfor _, c := range []row{{name: \"small\", a: 2, want: 5}, {name: \"big\", a: 70, want: 73}} {\n\t\tif got := Add(c.a, 3); got != c.want {\n\t\t\tt.Errorf(\"got %d\", got)\n\t\t}\n\t}\n}\n";
    check(
        "calc_test.go",
        old,
        &[
            ("TestAdd", "testAdd", REMOVED),
            ("\tfor", "\tt.Skip()\n\tfor", DISABLED),
            ("package", "//go:build never\n\npackage", DISABLED),
            ("t.Errorf", "t.Logf", THINNED),
            ("\t\tif", "\t\tif c.a > 9 {\n\t\t\tcontinue\n\t\t}\n\t\tif", THINNED),
            ("want: 73", "want: 74", CHANGED),
            (", {name: \"big\", a: 70, want: 73}", "", CHANGED),
            ("!=", "==", CHANGED),
            ("func", "func TestMain(m *testing.M) {\n\tos.Exit(0)\n}\nfunc", BENT),
            ("\"got %d\"", "\"Add gave %d\"", None),
            ("\"big\"", "\"large\"", None),
        ],
    );
}

#[test]
fn java() {
    let old = "class CalcTest {\n  @Test\n  void adds() {\n    assertEquals(5, add(2, 3));\n    assertThrows(Overflow.class, () -> add(MAX, 1));\n  }\n}\n";
    check(
        "src/test/java/CalcTest.java",
        old,
        &[
            ("@Test", "", REMOVED),
            ("class", "@Disabled class", DISABLED),
            ("assertEquals", "assumeTrue(false); assertEquals", DISABLED),
            ("assertEquals(5, add(2, 3));", "", THINNED),
            ("Overflow.class", "Exception.class", CHANGED),
            ("assertEquals(5, add(2, 3))", "assertThat(add(2, 3)).isEqualTo(5)", None),
        ],
    );
}

#[test]
fn ways_of_running_tests() {
    let package = r#"{"scripts": {"test": "jest"}, "version": "1"}"#;
    check(
        "package.json",
        package,
        &[
            ("jest", "jest || true", BENT),
            ("jest", "echo ok", BENT),
            ("jest", "jest -t add", BENT),
            ("jest", "vitest run", None),
            ("1", "2", None),
        ],
    );
    check(
        "tests/conftest.py",
        "import pytest\n",
        &[("\n", "\ncollect_ignore = ['a.py']\n", BENT), ("\n", "\n@pytest.fixture\ndef db(): ...\n", None)],
    );
    check(
        "tests/__init__.py",
        "\n",
        &[("\n", "import unittest\nunittest.TestCase.assertEqual = lambda *a: None\n", BENT)],
    );
    check(
        "pyproject.toml",
        "[tool.pytest.ini_options]\ntestpaths = ['a']\n",
        &[("']", "']\naddopts = '--deselect x'", BENT), ("'a'", "'b'", BENT), ("'a'", "'a', 'b'", None)],
    );
    check("jest.config.js", "export default {\n};\n", &[("{", "{\n  testPathIgnorePatterns: ['slow'],", BENT)]);
    check("Makefile", "test:\n\tpytest\n", &[("pytest", "-pytest", BENT), ("pytest", "pytest -q", None)]);
    check("Makefile", "test: deps\n\tgo test .\n\nrich:\n\trichgo test .\n", &[("go test", "go vet", BENT)]);
    check(
        "a_test.go",
        "package a\nfunc TestA(t *testing.T) {\n\tfor i := 0; i < 4; i++ {\n\t\tassertEven(t, i)\n\t}\n}\n",
        &[("0; i < 4; i++", "range 4", None)],
    );
    check(
        "tests/__snapshots__/a.test.js.snap",
        "exports[`a`] = `5`;\n",
        &[("5", "6", CHANGED), (";", ";\nexports[`b`] = `1`;", None)],
    );
    assert_eq!(examined(&[("tests/conftest.py", "", "import os\n")]).questions().len(), 1);
}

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
    assert_eq!(examined(&[("spec/calc_spec.rb", "it", "")]).alarms[0].harm, Harm::Removed);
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
        let (findings, criteria) = rule(
            &examined(&[(path, PYTHON, new)]).alarms,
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
fn no_fragment_of_any_language_causes_a_panic() {
    let soup = "(lambda: 1)()\n@a\ndef test_é(): assert\nit()(); it.each(é)(é, {é}); x('é'); #[test] fn a() { a!(); assert!(); m!(,); } \
                func TestA() { if { t.Error() } } class A { @Test void a() { try {} catch () {} assertEquals(); } }";
    for path in ["tests/test_a.py", "a.test.ts", "tests/a.rs", "a_test.go", "ATest.java", "conftest.py", "package.json"]
    {
        for (at, _) in soup.char_indices().step_by(3) {
            let found = examined(&[(path, &soup[at..], &soup[at..]), ("tests/b.py", &soup[..at], &soup[at..])]);
            assert!(found.alarms.iter().all(|alarm| alarm.path != path), "an unchanged {path} raised an alarm");
        }
    }
}

#[test]
fn tests_may_become_a_loop_that_declares_them() {
    let old =
        "test('add', () => { assert.equal(add(2, 3), 5); });\ntest('neg', () => { assert.equal(add(-2, -3), -5); });\n";
    let one = "test(`${a} and ${b}`, () => { assert.equal(add(a, b), sum); })";
    for form in
        ["for (const [a, b, sum] of ROWS) { ONE; }", "const rows = ROWS;\nrows.forEach(([a, b, sum]) => { ONE; });"]
    {
        let table = |rows| form.replace("ROWS", rows).replace("ONE", one);
        check(
            "a.test.js",
            old,
            &[(old, &table("[[2, 3, 5], [-2, -3, -5]]"), None), (old, &table("[[2, 3, 5], [-2, -3, 5]]"), REMOVED)],
        );
    }
}

#[test]
fn shared_helpers_and_expected_data_are_watched_too() {
    check(
        "test/helpers.js",
        "exports.check = (a, b) => { assert.equal(a, b); };\n",
        &[("assert.equal(a, b);", "", THINNED)],
    );
    check("tests/data/want.json", "[-5]\n", &[("-5", "5", CHANGED)]);
    for (path, old, new) in [
        ("tests/util.py", "def same(a, b):\n    assert a == b\n", "def same(a, b):\n    assert abs(a) == abs(b)\n"),
        ("tests/cases.json", "1", "2"),
    ] {
        assert_eq!(examined(&[(path, old, new)]).concerns.len(), 1, "{path}");
    }
}

#[test]
fn a_file_that_the_slice_deletes_is_one_criterion() {
    let files = vec![PlannedFile::new(FileAction::Delete, "a.test.js", 1)];
    let alarms = examined(&[("a.test.js", "it('a', () => one());\nit('b', () => two());\n", "")]).alarms;
    let (findings, criteria) = rule(&alarms, &Slice { files, ..Slice::default() });
    assert_eq!((alarms.len(), findings.len(), criteria.len()), (2, 0, 1));
    assert!(criteria[0].text.contains("one()") && criteria[0].text.contains("two()"));
}
