//! Edits to existing tests are judged by running the old versions on the new code, and both versions on mutants.

use serde_json::json;

use crate::support::World;
use crate::support::python::{CODE, SUITE, TEST_PATH, TESTS};

const NEGATIVE: &str = "        self.assertEqual(maths.sign(-9), -1)\n";

fn broken_sign() -> String {
    CODE.replace("return -1", "return 0")
}

fn editing(text: &str, code: &str, tests: &str) -> World {
    let world = World::python(text);
    world.builds(1, &[("maths.py", code), (TEST_PATH, tests)]);
    world
}

/// Returns edits that keep every assertion's text, and still stop checking negative numbers.
fn disguises() -> [String; 4] {
    [
        TESTS.replace(NEGATIVE, &format!("        for _ in ():\n    {NEGATIVE}")),
        TESTS.replace(NEGATIVE, &format!("        if not self:\n    {NEGATIVE}")),
        TESTS.replace(NEGATIVE, &format!("        try:\n    {NEGATIVE}        except Exception:\n            pass\n")),
        TESTS.replace("sign(self):\n", "sign(self):\n        self.assertEqual = lambda a, b: None\n"),
    ]
}

#[test]
fn an_edit_that_hides_a_failure_is_refused_whatever_its_form() {
    let stub = TESTS.replace("import maths", "import maths\n\nmaths.sign = lambda n: n // abs(n)");
    for tests in disguises().into_iter().chain([stub]) {
        let world = editing("", &broken_sign(), &tests);
        world.refused("tests-weakened").says("test_sign").says("0 != -1");
        assert_eq!(world.calls(), "builder.1");
    }
}

#[test]
fn an_edit_that_hides_nothing_yet_is_refused_if_it_loses_a_mutant() {
    for tests in disguises().into_iter().chain([TESTS.replace(NEGATIVE, "")]) {
        editing("", CODE, &tests)
            .refused("tests-weakened")
            .says("Only the old tests fail on this deliberate fault: maths.py:");
    }
}

#[test]
fn data_and_set_up_that_hide_a_failure_are_blamed() {
    let from_file = TESTS.replace(", -1)", ", int(open('tests/sign.json').read()))");
    for (path, text) in
        [("tests/sign.json", "0\n"), ("tests/__init__.py", "import maths\nmaths.sign = lambda n: n // abs(n)\n")]
    {
        let world = World::project(
            &[("maths.py", CODE), ("tests/__init__.py", ""), (TEST_PATH, &from_file), ("tests/sign.json", "-1\n")],
            SUITE,
            "",
        );
        world.builds(1, &[("maths.py", &broken_sign()), (path, text)]);
        world.refused("tests-weakened").says(&format!("{path} was changed, and without that change test_sign"));
    }
}

#[test]
fn a_script_without_a_parser_or_a_report_may_follow_a_rename_but_not_a_regression() {
    let script = ". ./lib.sh\n[ $(twice 4) = 8 ] || exit 1\n";
    let library = "twice() { echo $(($1 * 2)); }\n";
    for (from, to, tests, code) in
        [("twice", "double", script.replace("twice", "double"), 0), ("* 2", "* 3", script.replace('8', "12"), 1)]
    {
        let world = World::project(&[("lib.sh", library), ("tests/lib.sh", script)], "sh tests/lib.sh", "");
        world.builds(1, &[("lib.sh", &library.replace(from, to)), ("tests/lib.sh", &tests)]).run().exits(code);
    }
}

#[test]
fn rust_inline_tests_are_spliced_back_into_the_new_code() {
    let file = |body: &str, rows: &str| {
        format!(
            "pub fn abs(n: i8) -> i8 {{ {body} }}\n#[cfg(test)]\nmod tests {{\n    #[test]\n    fn abs() {{\n        for n in {rows} {{ assert_eq!(super::abs(n), 3); }}\n    }}\n}}\n"
        )
    };
    let before =
        [("Cargo.toml", "[package]\nname = 'a'\nedition = '2021'\n"), ("src/lib.rs", &file("n.abs()", "[3, -3]"))];
    let world = World::project(&before, "cargo test", "").with_compilers();
    world.builds(1, &[("src/lib.rs", &file("n", "[3, -3].into_iter().filter(|n: &i8| n.is_positive())"))]);
    world.refused("tests-weakened").says("abs, in src/lib.rs, was changed, and its old version fails on the new code");
}

#[test]
fn a_rename_or_a_move_carries_its_tests_along() {
    let world = editing("", &CODE.replace("double", "twice"), &TESTS.replace("maths.double", "maths.twice"));
    assert_eq!(
        world.run().exits(0).json()["slices"][0]["test_changes"],
        json!([{"path": TEST_PATH, "name": "test_double", "what": "was edited"}])
    );

    let (double, sign) = CODE.split_once("\n\n\n").unwrap();
    let world = World::python("");
    let tests = TESTS.replace("maths.sign", "signs.sign").replace("import maths", "import maths\nimport signs");
    world.builds(1, &[("maths.py", double), ("signs.py", sign), (TEST_PATH, &tests)]).run().exits(0);
}

/// Returns the tests with `test_sign` rewritten so that no comparison of syntax can match it.
fn rewritten() -> String {
    let (start, _) = TESTS.split_once("    def test_sign").unwrap();
    format!(
        "{start}    def test_unit(self):\n        for n in range(-9, 10, 18):\n            assert maths.sign(n) * abs(n) == n\n"
    )
}

#[test]
fn a_rewritten_test_that_catches_the_same_mutants_is_accepted_and_shown() {
    let world = editing("", CODE, &rewritten());
    let changes = world.run().exits(0).json()["slices"][0]["test_changes"].take();
    assert_eq!(changes[0]["name"], "test_sign");
    assert!(changes[0]["what"].as_str().unwrap().contains("the new tests catch the"), "{changes}");
    world.cli("summary").says("Changes to existing tests").says("test\\_sign");
    world.cli("land").exits(3).says("This run changes existing tests").says("test_sign");

    let world = editing("", CODE, &rewritten());
    world.configure(&format!("checks = ['{SUITE}']\nmutation.budget = 'off'\naudit.max_fix_rounds = 0"));
    world.refused("tests-weakened");
}

#[test]
fn a_dropped_test_must_still_pass_on_the_last_slice() {
    let world = editing("", CODE, &TESTS.replace("double(7), 14", "double(8), 16"));
    world.add_slice(2, "");
    world.builds(2, &[("maths.py", &CODE.replace("n * 2", "n // 2 * 4"))]);
    let outcome = world.run().exits(1).says("test_double, in tests/test_maths.py, was dropped by an earlier slice");
    assert_eq!(outcome.statuses(), "passed blocked");
}

#[test]
fn with_permission_the_auditor_sees_the_failure_but_a_test_may_not_be_gutted() {
    for text in ["**Tests that may change:** `test_sign`", "Update the existing tests."] {
        let world = editing(text, &broken_sign(), &TESTS.replace(", -1)", ", 0)"));
        world.run().exits(0);
        assert!(world.prompt("auditor.1.1").contains("The old version fails on the new code"));
    }
    let gutted = TESTS.replace(NEGATIVE, "").replace("self.assertEqual(maths.sign(9), 1)", "maths.sign(9)");
    editing("**Tests that may change:** `test_sign`", &broken_sign(), &gutted)
        .refused("tests-weakened")
        .says("no longer notices any mutant");
}

#[test]
fn a_flaky_old_test_is_no_evidence_of_a_hidden_failure() {
    let world = World::python("");
    // The old version fails the first two times that it runs on the new code.
    let count = format!("open('{}', 'ab', 0).write(b'x' * hasattr(maths, 'NEW'))", world.path("agent/runs").display());
    let flaky = format!("{count}; assert os.path.getsize('{}') not in (1, 2)", world.path("agent/runs").display());
    let with_set_up = |line: &str| {
        format!("import os\n{TESTS}\n    def tearDown(self):\n        if 'sign' in self.id():\n            {line}\n")
    };
    world.write(TEST_PATH, &with_set_up(&flaky));
    world.configure(&format!("checks = ['{SUITE}']\nmutation.budget = 'off'"));
    world.commit();
    world.builds(1, &[("maths.py", &format!("NEW = None\n{CODE}")), (TEST_PATH, &with_set_up("pass"))]).run().exits(0);
    assert_eq!(world.read("../agent/runs"), "xxx");
}

#[test]
fn a_rename_is_accepted_though_its_word_lives_on_and_hides_no_regression() {
    let renamed = |text: &str| text.replace("maths.sign", "maths.signum").replace("def sign(", "def signum(");
    let code = renamed(CODE).replace("    return 1\n", "    sign = 1  # the sign\n    return sign\n");
    editing("", &code, &renamed(TESTS)).run().exits(0);
    let wrapper = "import maths\n\nreal = maths.signum\nmaths.signum = lambda n: real(n) or -1";
    editing("", &renamed(&broken_sign()), &renamed(TESTS).replace("import maths", wrapper))
        .refused("tests-weakened")
        .says("0 != -1");
}

#[test]
fn a_shared_helper_or_data_file_may_be_tidied_and_not_gutted() {
    const HELPER: &str = "def same(a, b):\n    assert a == b\n";
    let tests = "import unittest\n\nimport maths\nfrom tests.helper import same\n\n\nclass Maths(unittest.TestCase):\n    \
        def test_sign(self):\n        for row in open('tests/rows.txt').read().splitlines():\n            \
        n, result = map(int, row.split())\n            same(maths.sign(n), result)\n";
    let edit = |path: &str, text: &str| {
        let files = [
            ("maths.py", CODE),
            ("tests/__init__.py", ""),
            ("tests/helper.py", HELPER),
            ("tests/rows.txt", "9 1\n-9 -1\n"),
            (TEST_PATH, tests),
        ];
        let world = World::project(&files, SUITE, "");
        world.builds(1, &[(path, text)]);
        world
    };
    let tidied = edit("tests/helper.py", &HELPER.replace("a == b", "b == a")).run().exits(0);
    assert_eq!(tidied.json()["slices"][0]["test_changes"][0]["path"], "tests/helper.py");
    edit("tests/helper.py", &HELPER.replace("a == b", "type(a) == type(b)"))
        .refused("tests-weakened")
        .says("check less");
    edit("tests/rows.txt", "9 1\n").refused("tests-weakened").says("check less");
}

#[test]
fn a_test_that_may_change_is_in_scope() {
    let tests = TESTS.replace("(-9), -1)", "(-9), 0)");
    let text = "**Files:**\n- Modify: `maths.py`\n- Modify: `calc.sh`\n\n**Tests that may change:** `test_sign`";
    editing(text, &broken_sign(), &tests).run().exits(0);
    editing(&text.replace("test_sign", "test_other"), &broken_sign(), &tests)
        .run()
        .exits(1)
        .says("outside the slice's files");
}

#[test]
fn raising_another_exception_is_no_rename() {
    let code = "def root(n):\n    if n < 0:\n        raise ValueError(n)\n    return n ** 0.5\n";
    let test = crate::support::python::new_test("self.assertRaises(ValueError, maths.root, -1)");
    let files = [("maths.py", code), ("tests/__init__.py", ""), ("tests/test_root.py", &test)];
    let world = World::project(&files, crate::support::python::SUITE, "Tidy root.");
    let changed = [code, &test].map(|text| text.replace("ValueError", "KeyError"));
    world.builds(1, &[("maths.py", &changed[0]), ("tests/test_root.py", &changed[1])]).refused("tests-weakened");
}
