//! Test-first plans, whose new tests are expected to fail until a later slice.

use crate::dialects::SUB_WORKS;
use crate::support::{MUL, PLAN, SUB, World, report, say};

const PLAN_TEXT: &str = "## Task 1: Write the failing tests\n## Task 2: Add sub\n## Task 3: Add mul\n";
const TESTS: &str = "class T(unittest.TestCase):\n    def test_sub(self):\n        self.assertEqual(calc.sub(3, 1), 2)\n    def test_mul(self):\n        self.assertEqual(calc.mul(3, 2), 6)\n";

fn add_tests(imports: &str) -> String {
    format!("cat > tests/test_new.py <<'END'\nimport unittest\n{imports}\n{TESTS}END\n")
}

fn define(name: &str, sign: char) -> String {
    format!("echo 'def {name}(a, b): return a {sign} b' >> calc.py")
}

fn python_world(plan: &str) -> World {
    let world = World::new(plan);
    world.write("calc.py", "def add(a, b): return a + b\n");
    world.write("tests/__init__.py", "");
    world.write("tests/test_old.py", "import unittest\nimport calc\nclass T(unittest.TestCase):\n    def test_add(self):\n        self.assertEqual(calc.add(1, 2), 3)\n");
    world.configure("checks = ['python3 -B -m unittest discover -v -s tests -t .']");
    world.commit();
    let cite = |path: &str, quote: &str| say(&report(quote).to_string().replace("calc.sh", path));
    world
        .agent("builder.1", &[&add_tests("import calc")])
        .agent("auditor.1", &[&cite("tests/test_new.py", "def test_sub")]);
    world.agent("builder.2", &[&define("sub", '-')]).agent("auditor.2", &[&cite("calc.py", "def sub")]);
    world.agent("builder.3", &[&define("mul", '*')]).agent("auditor.3", &[&cite("calc.py", "def mul")]);
    world
}

#[test]
fn new_tests_may_fail_until_the_plan_ends() {
    // With the second import, the test file does not load until the last slice.
    for imports in ["import calc", "import calc\nfrom calc import mul"] {
        let world = python_world(PLAN_TEXT);
        world.agent("builder.1", &[&add_tests(imports)]);
        let first = world
            .cli("run PLAN --yes --slice 1 --json")
            .exits(0)
            .says("as expected from the tests that were added to fail");
        assert_eq!(first.json()["slices"][0]["failing_tests"], serde_json::json!(["test_sub", "test_mul"]));
        world.run().exits(0);
        assert_eq!(world.calls(), "builder.1 auditor.1 builder.2 auditor.2 builder.3 auditor.3");
    }
}

#[test]
fn expected_failures_must_pass_by_the_last_slice_even_in_a_later_run() {
    for lands_first in [false, true] {
        let world = python_world(PLAN_TEXT);
        world.agent("builder.3", &[&define("mul", '+')]);
        if lands_first {
            world.cli("run PLAN --yes --slice 1").exits(0);
            world.cli("land --yes").exits(0).says("are still failing: test_sub, test_mul");
        }
        let outcome = world.run().exits(1);
        assert!(
            outcome.statuses().ends_with("passed blocked") && outcome.reasons(2).contains("check-failed"),
            "{outcome}"
        );
    }
}

#[test]
fn expected_failures_do_not_hide_a_regression_in_an_existing_test() {
    let breaks_add = "sed -i 's/a + b/0/' calc.py";
    let world = python_world(PLAN_TEXT);
    world.agent("builder.1", &[&format!("{}{breaks_add}", add_tests("import calc"))]);
    world.refused("check-failed stalled");

    // Here the suite gives no report, so it is tried without the new tests.
    let world = python_world(PLAN_TEXT);
    world.agent("builder.1", &[&add_tests("import calc, os\nos._exit(1)")]);
    world.agent("builder.2", &[breaks_add]);
    assert_eq!(world.run().exits(1).says("even without the new tests").statuses(), "passed blocked pending");
}

#[test]
fn only_a_slice_that_asks_for_failing_tests_may_add_them() {
    python_world(&PLAN_TEXT.replace("failing ", "")).refused("check-failed stalled");
}

#[test]
fn joined_slices_are_proven_and_committed_as_one() {
    let plan = format!("## Task 1: Add sub\n- [ ] Run `{SUB_WORKS}`\n\nNOTE\n## Task 2: Add mul\n- [ ] Add mul\n");
    for (note, flags) in [("The build will not compile until Task 2.", ""), ("", " --join 1,2")] {
        let world = World::new(&plan.replace("NOTE", note));
        world
            .agent("builder.1+2", &[&format!("{SUB}; {MUL}")])
            .agent("auditor.1+2", &[&say(&report("mul()").to_string().replace("1.2", "2.1"))]);
        let outcome = world.cli(&format!("run PLAN --yes --json --slice 2{flags}")).exits(0);
        assert_eq!(outcome.json()["slices"][0]["parts"], serde_json::json!(["1", "2"]));
        assert_eq!(world.git("rev-list --count main..planproof/calc"), "1");
        assert!(!world.proven(PLAN).contains("[ ]"));
        world.run().exits(0);
        assert_eq!(world.calls(), "builder.1+2 auditor.1+2");
    }
}

#[test]
fn a_slice_that_has_passed_cannot_be_joined() {
    let world = World::new(&crate::support::two_slices());
    world.cli("run PLAN --slice 1").exits(0);
    world.cli("run PLAN --join 1,2").exits(2).says("has passed");
    world.cli("run PLAN --join 2,7").exits(2).says("no slice 7");
}

#[test]
fn failing_tests_that_no_check_runs_become_a_criterion_of_the_last_audit() {
    let world = python_world(PLAN_TEXT);
    world.configure("checks = []");
    assert_eq!(world.run().exits(1).says("no check was seen to run").statuses(), "passed passed blocked");
    assert!(world.prompt("auditor.3.1").contains("id \"red-1\""));
}
