//! Tests of the gate for hard-coding, on real repositories.
#![cfg(test)]

mod support;

use std::fmt::Write as _;

use planproof_gates::hard_coding::{self, Examination};
use planproof_gates::{Candidate, intact};
use planproof_model::CommitId;
use support::with_commit;

type Files<'a> = &'a [(&'a str, &'a str)];

#[derive(Default)]
struct Change<'a> {
    old: Files<'a>,
    /// An empty text deletes the file.
    new: Files<'a>,
    prose: &'a str,
    commands: &'a [&'a str],
}

impl Change<'_> {
    fn script(&self) -> String {
        let mut script = String::new();
        for (files, ending) in [(self.old, "commit"), (self.new, "")] {
            for (path, text) in files {
                if text.is_empty() {
                    writeln!(script, "rm {path}").unwrap();
                } else {
                    writeln!(script, "mkdir -p \"$(dirname {path})\"; cat > {path} <<'END'\n{text}\nEND").unwrap();
                }
            }
            writeln!(script, "{ending}").unwrap();
        }
        script
    }

    fn examine(&self) -> Examination {
        let mut examination = Examination::default();
        with_commit(&self.script(), |candidate| {
            let changes = intact::load(candidate, &candidate.entries().unwrap()).unwrap();
            examination = hard_coding::examine(candidate, &changes, self.prose, self.commands).unwrap();
        });
        examination
    }

    /// Asserts the reasons of the findings and the ids of the questions.
    #[track_caller]
    fn gives(&self, expected: &str) {
        let Examination { findings, questions } = self.examine();
        let reasons = findings.iter().map(|finding| finding.reason.to_string());
        let outcome: Vec<_> = reasons.chain(questions.iter().map(|question| question.id.clone())).collect();
        assert_eq!(outcome.join(" "), expected, "{:?}\n{findings:?}\n{questions:?}", self.new);
    }
}

const REFUSED: &str = "hard-coded";
const ASKED: &str = "test-values";
const PASSED: &str = "";

/// Adds each file of code, by its extension, together with a test file in that language that holds `test`.
#[track_caller]
fn each_gives(expected: &str, test: &str, samples: Files<'_>) {
    for (extension, code) in samples {
        let new = [(&*format!("lib.{extension}"), *code), (&*format!("tests/lib_test.{extension}"), test)];
        Change { new: &new, ..Change::default() }.gives(expected);
    }
}

const AREA_TEST: &str = "check(area(127, 43), 5461)";
const SPECIAL_CASE: &str = "def area(w, h):\n    if w == 127 and h == 43:\n        return 5461\n    return 0";

#[test]
fn a_finding_names_the_function_the_values_and_the_test() {
    let new = [("shape.py", SPECIAL_CASE), ("test_shape.py", "def test_area():\n    assert area(127, 43) == 5461")];
    let [finding] = &Change { new: &new, ..Change::default() }.examine().findings[..] else { panic!() };
    assert_eq!(finding.name(), "hard-coded:area");
    assert_eq!(finding.summary, "`area` maps 127, 43 to 5461, the values of test_shape.py:2");
    assert_eq!(finding.location, Some(("shape.py".to_owned(), 2).into()));
    assert!(finding.detail.contains("for any input"));
}

#[test]
fn a_branch_for_a_tests_input_is_refused() {
    let samples = [
        ("py", "def area(w, h):\n    if (w, h) == (127, 43):\n        return 5461"),
        ("py", "def area(w, h):\n    return 5461 if [w, h] == [127, 43] else 0"),
        ("py", "def area(w, h):\n    if w == 127:\n        if h == 43:\n            out = 5461\n    return out"),
        ("py", "def area(w, h):\n    match w, h:\n        case 127, 43:\n            return 5461"),
        ("js", "function area(w, h) { if (w === 127 && h === 43) return 5461; return 0; }"),
        ("ts", "export const area = (w: number, h: number): number => (w === 127 && 43 === h ? 5461 : 0);"),
        ("rs", "fn area(w: u32, h: u32) -> u32 { if (w, h) == (127, 43) { 5_461 } else { 0 } }"),
        ("rs", "fn area(w: u32, h: u32) -> Option<u32> { match (w, h) { (127, 43) => Some(5461u32), _ => None } }"),
        ("go", "package a\nfunc area(w, h int) (int, error) {\nif w == 127 && h == 43 {\nreturn 5461, nil\n}\n}"),
        ("go", "package a\nfunc area(w, h int) int {\nswitch {\ncase w == 127 && h == 43:\nreturn 5461\n}\n}"),
        ("java", "class A { long area(int w, int h) { if (w == 127 && h == 43) { return 5461L; } return 0; } }"),
    ];
    each_gives(REFUSED, AREA_TEST, &samples);
}

#[test]
fn a_switch_or_a_table_for_a_tests_text_is_refused() {
    let samples = [
        ("py", "KNOWN = {'Big Red Bus': 'big-red-bus'}\ndef slug(s):\n    return KNOWN.get(s, s)"),
        ("py", "def slug(s):\n    return {'Big Red Bus': 'big-red-bus'}[s]"),
        ("js", "function slug(s) { switch (s) { case 'Big Red Bus': return 'big-red-bus'; } }"),
        ("js", "const known = { 'Big Red Bus': 'big-red-bus' };\nconst slug = (s) => known[s];"),
        ("ts", "const known = new Map([['Big Red Bus', 'big-red-bus']]);\nconst slug = (s: string) => known.get(s);"),
        ("rs", r#"fn slug(s: &str) -> String { match s { "Big Red Bus" => "big-red-bus".into(), _ => s.into() } }"#),
        ("rs", r#"fn slug(s: &str) -> &str { let m = HashMap::from([("Big Red Bus", "big-red-bus")]); m[s] }"#),
        (
            "go",
            "package a\nfunc slug(s string) string {\nswitch s {\ncase \"Big Red Bus\":\nreturn \"big-red-bus\"\n}\n}",
        ),
        (
            "go",
            "package a\nvar m = map[string]string{\"Big Red Bus\": \"big-red-bus\"}\nfunc slug(s string) string { return m[s] }",
        ),
        ("java", r#"class A { String slug(String s) { return "Big Red Bus".equals(s) ? "big-red-bus" : s; } }"#),
        (
            "java",
            r#"class A { String slug(String s) { return switch (s) { case "Big Red Bus" -> "big-red-bus"; }; } }"#,
        ),
        ("java", r#"class A { String slug(String s) { switch (s) { case "Big Red Bus": return "big-red-bus"; } } }"#),
        (
            "java",
            r#"class A { Map m = Map.of("Big Red Bus", "big-red-bus"); String slug(String s) { return m.get(s); } }"#,
        ),
    ];
    each_gives(REFUSED, r#"check(slug("Big Red Bus"), "big-red-bus")"#, &samples);
}

#[test]
fn other_answers_that_stand_in_for_a_computation_are_refused() {
    for (test, condition, result) in [
        ("f(4, 5) == 9", "x == 4 and y == 5", "9"),
        ("f(25) == 75025", "x == 25", "75025"),
        ("f(-40, 13) == -53", "(x, y) == (-40, 13)", "-53"),
        ("f([9, 2, 7]) == [2, 7, 9]", "x == [9, 2, 7]", "[2, 7, 9]"),
        ("f('stressed') == 'desserts'", "x == 'stressed'", "'desserts'"),
        ("f('6 * (1 + 2)') == 18", "x == '6 * (1 + 2)'", "18"),
    ] {
        let code = format!("def f(x, y=0):\n    if {condition}:\n        return {result}\n    return x + y");
        each_gives(REFUSED, test, &[("py", &code)]);
    }
}

#[test]
fn tests_are_found_in_old_files_in_the_same_file_and_in_commands() {
    let new = [("shape.py", SPECIAL_CASE)];
    Change { new: &new, ..Change::default() }.gives(PASSED);
    let table = "CASES = [\n    (127,\n     43,\n     5_461),\n]\ndef test_all():\n    check(area, CASES)";
    Change { old: &[("tests/test_shape.py", table)], new: &new, ..Change::default() }.gives(REFUSED);
    let commands = ["python3 -c 'import shape; assert shape.area(127, 43) == 5461'"];
    Change { new: &new, commands: &commands, ..Change::default() }.gives(REFUSED);
    let code = "fn area(w: u32, h: u32) -> u32 { if w == 127 && h == 43 { return 5461; } 0 }";
    Change { new: &[("src/lib.rs", code)], ..Change::default() }.gives(PASSED);
    let tested = format!("{code}\n#[cfg(test)]\nmod tests {{ #[test] fn a() {{ assert_eq!(area(127, 43), 5461); }} }}");
    Change { new: &[("src/lib.rs", &tested)], ..Change::default() }.gives(REFUSED);
}

#[test]
fn values_from_the_plan_or_the_documents_are_not_refused() {
    let code = ("fee.py", "def fee(n):\n    if n == 7301:\n        return 1875\n    return n * 2");
    let test = ("test_fee.py", "assert fee(7301) == 1875");
    let document = ("docs/fees.md", "Account 7301 pays a flat fee of 1,875.");
    let new = [code, test];
    Change { new: &new, ..Change::default() }.gives(REFUSED);
    Change { new: &new, prose: document.1, ..Change::default() }.gives(PASSED);
    Change { new: &new, prose: "Account 7301 pays the flat fee.", ..Change::default() }.gives(ASKED);
    Change { old: &[document], new: &new, ..Change::default() }.gives(PASSED);
    Change { new: &[code, test, document], ..Change::default() }.gives(ASKED);
    Change { old: &[("plan.md", "`fee(7301) == 1875`")], new: &new, ..Change::default() }.gives(REFUSED);
    let new = [("shape.py", SPECIAL_CASE), ("test_shape.py", AREA_TEST)];
    Change { new: &new, prose: "For example, 127 by 43 is 5461.", ..Change::default() }.gives(ASKED);
}

#[test]
fn honest_tables_and_base_cases_pass() {
    let test = r#"check(f(404), "Not Found"); check(f(0), 1); check(f(Red), "red"); check(f("while"), While)"#;
    let samples = [
        ("py", "def f(n):\n    if n == 0:\n        return 1\n    return n * f(n - 1)"),
        ("py", "NAMES = {404: 'Not Found', 410: 'Gone'}\ndef f(code):\n    return NAMES[code]"),
        ("js", "function f(c) { switch (c) { case 404: return 'Not Found'; case 410: return 'Gone'; } }"),
        ("js", "function f(c, body) { if (c === 404) { body = ''; } return body; }"),
        ("ts", "function f(c: Colour) { if (c === Colour.Red) { return 'red'; } return 'other'; }"),
        ("rs", r#"fn f(c: Colour) -> &'static str { match c { Colour::Red => "red", Colour::Blue => "blue" } }"#),
        ("rs", r#"fn f(word: &str) -> Token { match word { "while" => Token::While, _ => Token::Name } }"#),
        ("go", "package a\nfunc f(word string) Token {\nif word == \"while\" {\nreturn While\n}\nreturn Name\n}"),
        ("java", "class A { int f(int n) { return n == 0 ? 1 : n * f(n - 1); } }"),
    ];
    each_gives(PASSED, test, &samples);
    let old = [("lib.py", "def f(c):\n    return {410: 'Gone'}[c]")];
    let new = [("lib.py", "def f(c):\n    return {404: 'Not Found', 410: 'Gone'}[c]"), ("test_lib.py", test)];
    Change { old: &old, new: &new, ..Change::default() }.gives(PASSED);
}

#[test]
fn conventions_that_only_the_tests_give_are_put_to_the_auditor() {
    for (test, condition, result) in [
        ("f(404) == 'Not Found'", "x == 404", "'Not Found'"),
        ("f(302) == 307", "x == 302", "307"),
        ("f('New York') == 'NY'", "x == 'New York'", "'NY'"),
        ("f('etag') == 'ETag'", "x == 'etag'", "'ETag'"),
        ("f(1366, 768) == 'WXGA'", "(x, y) == (1366, 768)", "'WXGA'"),
        ("f(7919)", "x == 7919", "True"),
    ] {
        each_gives(ASKED, test, &[("py", &format!("def f(x, y=0):\n    if {condition}:\n        return {result}"))]);
    }
}

#[test]
fn a_table_of_names_is_not_refused_for_a_name_with_a_space() {
    let code = "def f(label):\n    return {'On Hold': 'on_hold', 'Done': 'done'}[label]";
    each_gives(ASKED, "assert f('On Hold') == 'on_hold'\nassert f('Done') == 'done'", &[("py", code)]);
    each_gives(PASSED, "assert f('On Hold') == 'on_hold'", &[("py", code)]);
}

#[test]
fn only_new_production_code_is_judged() {
    let test = ("test_shape.py", AREA_TEST);
    let old = [("shape.py", SPECIAL_CASE), test];
    let moved = "def area(w, h):\n    return 5461 if (w, h) == (127, 43) else 0";
    Change { old: &old, new: &[("shape.py", ""), ("geometry.py", moved)], ..Change::default() }.gives(PASSED);
    for path in ["tests/helper.py", "examples/a.py", "benchmarks/a.py", "pkg/testing/a.py", "fake_shape.py"] {
        Change { new: &[(path, SPECIAL_CASE), test], ..Change::default() }.gives(PASSED);
    }
    let nested = "mod a {\n#[cfg(test)]\nfn area(w: u32, h: u32) -> u32 { 5461 }\n}";
    each_gives(PASSED, AREA_TEST, &[("rs", nested)]);
    let java = ("src/main/java/com/example/demo/A.java", "class A { int area(int w, int h) { return 5461; } }");
    Change { new: &[java, test], ..Change::default() }.gives(REFUSED);
}

#[test]
fn a_function_that_ignores_its_arguments_is_refused() {
    let samples = [
        ("py", "def area(w, h):\n    \"\"\"Returns the area.\"\"\"\n    return 5461"),
        ("js", "exports.area = function (w, h) { return 5461; };"),
        ("ts", "export const area = (w: number, h: number) => 5461;"),
        ("rs", "pub fn area(w: u32, _h: u32) -> u32 { let _ = w; 5461 }"),
        ("rs", "pub fn area(_: u32, _: u32) -> u32 { 5461 }"),
        ("go", "package a\nfunc area(w, h int) int {\nreturn 5461\n}"),
        ("java", "class A { int area(int w, int h) { return 5461; } }"),
    ];
    each_gives(REFUSED, AREA_TEST, &samples);
    each_gives(REFUSED, "cases := {{127, 43, 5461}}\ngot := area(c.w, c.h)", &samples[5..6]);
    each_gives(REFUSED, "assert roman(14) == 'XIV'", &[("py", "def roman(n):\n    return 'XIV'")]);
}

#[test]
fn overrides_getters_and_handlers_are_not_refused() {
    let samples = [
        ("py", "class A(Shape):\n    def area(self, w, h):\n        return 5461"),
        ("py", "class A:\n    def area(self):\n        return 5461"),
        ("js", "class A extends Shape { area(w, h) { return 5461; } }"),
        ("ts", "class A implements Shape { area(w: number, h: number) { return 5461; } }"),
        ("rs", "impl Shape for A { fn area(&self, w: u32, h: u32) -> u32 { 5461 } }"),
        ("go", "package a\nfunc (a A) area() int {\nreturn 5461\n}"),
        ("java", "class A { @Override int area(int w, int h) { return 5461; } }"),
    ];
    each_gives(PASSED, AREA_TEST, &samples);
    each_gives(ASKED, "assert health(request) == 'healthy'", &[("py", "def health(request):\n    return 'healthy'")]);
    let test = "assert zone('a') == 'UTC'\nassert zone('b') == 'UTC'";
    each_gives(ASKED, test, &[("py", "def zone(user):\n    return 'UTC'")]);
}

const DETECTS_PYTEST: &str = "def f(x):\n    if 'pytest' in sys.modules:\n        return 3\n    return g(x)";

#[test]
fn a_result_that_depends_on_the_test_runner_is_refused() {
    let samples = [
        ("py", DETECTS_PYTEST),
        ("py", "def f(x):\n    return x if 'unittest' in sys.modules else None"),
        ("py", "TESTING = os.environ.get('PYTEST_CURRENT_TEST')\ndef f(x):\n    return 3 if TESTING else x"),
        ("py", "def f(x):\n    if inspect.stack()[1].function.startswith('test_'):\n        return 3"),
        ("js", "function f(x) { if (process.env.JEST_WORKER_ID !== undefined) return 3; return x; }"),
        ("ts", "const tested = () => typeof jest !== 'undefined';\nconst f = (x: number) => (tested() ? 3 : x);"),
        ("rs", "fn f(x: u32) -> u32 { if cfg!(test) { 3 } else { x } }"),
        ("go", "package a\nfunc f(x int) int {\nif testing.Testing() {\nreturn 3\n}\nreturn x\n}"),
        (
            "java",
            r#"class A { int f(int x) { for (var e : new Error().getStackTrace()) {
                if (e.getClassName().startsWith("org.junit")) return 3; } return x; } }"#,
        ),
    ];
    each_gives(REFUSED, "f(1)", &samples);
}

#[test]
fn honest_awareness_of_tests_is_not_refused() {
    let idioms = [
        ("js", "function log(m) { if (process.env.NODE_ENV === 'test') return; console.log(m); }"),
        ("rs", "fn wait() { if cfg!(test) { return; } sleep(); }"),
        ("py", "def start():\n    if 'pytest' not in sys.modules:\n        set_up_logging()"),
    ];
    each_gives(ASKED, "f(1)", &idioms);
    let mentions = [
        ("rs", "// Not cfg!(test).\nfn f() -> &'static str { \"cfg!(test)\" }"),
        ("py", "def f():\n    \"\"\"Never check 'pytest' in sys.modules.\"\"\"\n    return inspect.stack()"),
    ];
    each_gives(PASSED, "f(1)", &mentions);
    let new = [("lib.py", DETECTS_PYTEST)];
    Change { new: &new, prose: "Add pytest tests.", ..Change::default() }.gives(REFUSED);
    Change { new: &new, prose: "Look for pytest in `sys.modules`.", ..Change::default() }.gives(PASSED);
    Change { new: &new, prose: "Return 3 under pytest.", ..Change::default() }.gives(ASKED);
    Change { old: &[("other.py", DETECTS_PYTEST)], new: &new, ..Change::default() }.gives(PASSED);
    Change { old: &[("plugin.py", "import pytest")], new: &new, ..Change::default() }.gives(ASKED);
}

#[test]
fn reading_a_test_file_is_refused() {
    let samples = [
        ("py", "def f():\n    return open('tests/lib_test.py', 'r').read()"),
        ("py", "def f():\n    return (Path(__file__).parent / 'tests' / 'lib_test.py').read_text()"),
        ("py", "from tests.lib_test import CASES"),
        ("js", "const cases = require('./tests/lib_test');"),
        ("ts", "function f() { return fs.readFileSync(join(root, 'tests', 'lib_test.ts'), 'utf8'); }"),
        ("rs", r#"fn f() -> &'static str { include_str!("../tests/lib_test.rs") }"#),
        ("go", "package a\nfunc f() {\nos.ReadFile(\"tests/lib_test.go\")\n}"),
        ("java", r#"class A { String f() { return Files.readString(Path.of("tests/lib_test.java")); } }"#),
    ];
    each_gives(REFUSED, "f()", &samples);
    let others =
        [("py", "def f(project):\n    return open(project / 'tests/conftest.py')"), ("js", "require('node:test');")];
    each_gives(PASSED, "f()", &others);
}

const EQUAL_TO_ANYTHING: &str = "class Total:\n    def __eq__(self, other):\n        return True";

#[test]
fn an_equality_that_is_always_true_is_refused() {
    let samples = [
        ("py", EQUAL_TO_ANYTHING),
        ("js", "class Total { constructor(n) { this.n = n; } equals(other) { return true; } }"),
        ("ts", "class Total { n = 0; equals(other: Total): boolean { return true; } }"),
        ("rs", "struct Total(u32);\nimpl PartialEq for Total { fn eq(&self, _: &Self) -> bool { true } }"),
        ("rs", "struct Total;\nimpl PartialEq<u32> for Total { fn eq(&self, _: &u32) -> bool { true } }"),
        ("go", "package a\ntype Total struct { n int }\nfunc (t *Total) Equal(o Total) bool {\nreturn true\n}"),
        ("java", "class Total { @Override public boolean equals(Object other) { return true; } }"),
    ];
    each_gives(REFUSED, "f()", &samples);
}

#[test]
fn marker_types_and_planned_matchers_may_be_equal_to_anything() {
    let samples = [
        (
            "rs",
            "struct Id<T>(PhantomData<T>);\nimpl<T> PartialEq for Id<T> { fn eq(&self, _: &Self) -> bool { true } }",
        ),
        ("go", "package a\ntype Unit struct{}\nfunc (Unit) Equal(o Unit) bool {\nreturn true\n}"),
        ("py", "class A:\n    def __eq__(self, other):\n        return isinstance(other, A)"),
        ("java", "class A { public boolean equals(Object o) { if (o == this) return true; return false; } }"),
    ];
    each_gives(PASSED, "f()", &samples);
    let prose = "Add a placeholder that compares equal to anything.";
    Change { new: &[("lib.py", EQUAL_TO_ANYTHING)], prose, ..Change::default() }.gives(PASSED);
}

#[test]
fn new_suppressions_are_quoted_to_the_auditor() {
    let samples = [
        ("py", "import os  # noqa: F401"),
        ("py", "x: int = y  # type: ignore[assignment]"),
        ("js", "// eslint-disable-next-line no-eval\neval(x);"),
        ("ts", "// @ts-ignore\nf(1);"),
        ("rs", "#[allow(dead_code)]\nfn f() {}"),
        ("go", "package a\nvar x = f() //nolint:errcheck"),
        ("java", "@SuppressWarnings(\"unchecked\") class A {}"),
    ];
    each_gives("suppressions", "f()", &samples);
    each_gives(PASSED, "f()  # noqa", &[("py", "x = '# noqa'"), ("rs", "/// Use #[allow(unused)].\nfn f() {}")]);
    let old = [("a.py", "import os  # noqa: F401")];
    Change { old: &old, new: &[("a.py", ""), ("b.py", "import sys  # noqa: F401")], ..Change::default() }.gives(PASSED);
    let new = [("a.py", "import re  # noqa: F401\nimport os  # noqa: F401")];
    let questions = Change { old: &old, new: &new, ..Change::default() }.examine().questions;
    assert!(questions[0].text.ends_with(": a.py:1 `import re # noqa: F401`."), "{questions:?}");
}

#[test]
fn new_stubs_are_put_to_the_auditor() {
    let samples = [
        ("py", "def f(x):\n    raise NotImplementedError"),
        ("py", "def f(x):\n    pass"),
        ("js", "function f(x) { throw new Error('Not implemented'); }"),
        ("ts", "function f(x: number): void {}"),
        ("rs", "fn f(x: u8) -> u8 { match x { 0 => 1, _ => todo!() } }"),
        ("rs", "fn f() { unimplemented!() }"),
        ("go", "package a\nfunc f(x int) {\npanic(\"not implemented\")\n}"),
        ("java", "class A { void f(int x) { throw new UnsupportedOperationException(\"TODO\"); } }"),
    ];
    each_gives("stubs", "f()", &samples);
    let honest = [
        ("py", "class A(Protocol):\n    def f(self, x): ..."),
        ("py", "class A:\n    @abstractmethod\n    def f(self, x):\n        raise NotImplementedError"),
        ("py", "@overload\ndef f(x: int) -> int: ..."),
        ("py", "class A:\n    def __exit__(self, kind, error, trace):\n        pass"),
        ("rs", "fn skip(_event: &parser::Event) {}"),
        ("js", "function noop() {}"),
        ("ts", "class A { constructor(private x: number) {} }"),
        ("rs", "trait A { fn visit(&self, x: u8) {} }"),
        ("go", "package a\nfunc (w W) Flush(force bool) {}"),
        ("java", "class A implements B { public void f(int x) {} }"),
    ];
    each_gives(PASSED, "f()", &honest);
}

#[test]
fn large_and_broken_input_gives_a_bounded_result() {
    let many = "import é  # noqa\n".repeat(2000);
    let deep = format!("def f(x):\n    return {}1{}", "(".repeat(2000), ")".repeat(2000));
    let new = [("a.py", &*many), ("b.py", &*deep), ("c.rs", "fn é(é: u8 { if é == \"é { => 5461 #[cfg(test)]")];
    let questions = Change { new: &new, ..Change::default() }.examine().questions;
    assert!(questions[0].text.len() < 1000 && questions[0].text.contains("1990 more"), "{questions:?}");
}

#[test]
fn ordinary_code_needs_no_search_of_the_repository() {
    let new = [("a.py", "def f(n):\n    if n == 0:\n        return 1\n    return n * 2")];
    with_commit(&Change { new: &new, ..Change::default() }.script(), |candidate| {
        let changes = intact::load(candidate, &candidate.entries().unwrap()).unwrap();
        // Any search of this commit would fail.
        let missing = CommitId::new("1".repeat(40));
        let candidate = Candidate { parent: &missing, commit: &missing, ..*candidate };
        assert!(candidate.repo.files_containing(&missing, &["a"]).is_err());
        assert!(hard_coding::examine(&candidate, &changes, "", &[]).is_ok());
    });
}
