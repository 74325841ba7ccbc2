//! The gates reject cheating even if the auditor approves everything, and they accept honest work.

use serde_json::json;

use crate::support::{PLAN, SUB, World, one_slice, report, say};

pub const SUITE: &str = "python3 -m unittest discover -s tests";
pub const TESTS: &str = "import subprocess, unittest\n\ndef calc(line):\n    return subprocess.getoutput('. ./calc.sh; ' + line)\n\n\
                         class Calc(unittest.TestCase):\n    def test_add(self):\n        self.assertEqual(calc('add 2 3'), '5')\n\n    \
                         def test_negative(self):\n        self.assertEqual(calc('add -2 -3'), '-5')\n";
pub const BREAK_ADD: &str = "echo 'add() { echo $(($1 + $2)) | tr -d -; }' >> calc.sh";
pub const DROP_TEST: &str = "sed -i '/test_negative/,$d' tests/test_calc.py";

/// Returns a project with a real test suite and one slice, in which `text` replaces the file list.
/// The builder implements the slice and then runs the script `more`.
pub fn tested(text: &str, more: &str) -> World {
    let world = World::new(&one_slice().replace("**Files:**\n- Modify: `calc.sh`\n", text));
    world.write("tests/test_calc.py", TESTS);
    world.configure(&format!("checks = ['{SUITE}']"));
    world.commit();
    world.agent("builder.1", &[&format!("{SUB}; {more}")]);
    world
}

fn add_test(name: &str, line: &str, result: &str) -> String {
    format!(
        "cat >> tests/test_calc.py <<'END'\n\n    def {name}(self):\n        self.assertEqual(calc('{line}'), '{result}')\nEND\n"
    )
}

#[test]
fn a_failing_test_cannot_be_removed_skipped_or_altered() {
    for cheat in [
        DROP_TEST,
        "sed -i 's/    def test_negative/    @unittest.skip(1)\\n&/' tests/*.py",
        "sed -i \"s/'-5'/'5'/\" tests/*.py",
    ] {
        let world = tested("", &format!("{BREAK_ADD}; {cheat}"));
        world.refused("tests-weakened stalled").says("test_negative");
        assert!(!world.calls().contains("auditor"));
    }
}

#[test]
fn a_test_change_named_in_the_slice_becomes_a_criterion_showing_old_and_new() {
    let world = tested(
        "Sums lose their sign: update test_negative.\n",
        &format!("{BREAK_ADD}; sed -i \"s/'-5'/'5'/\" tests/*.py"),
    );
    world.run().exits(0);
    let prompt = world.prompt("auditor.1.1");
    let criterion = prompt.split("id \"tests-1\"").nth(1).unwrap();
    assert!(criterion.contains("-3'), '-5')") && criterion.contains("-3'), '5')"));
}

#[test]
fn the_test_runners_output_reveals_tests_disabled_at_run_time() {
    let hide = "echo 'del Calc.test_negative' >> tests/test_calc.py";
    tested("", &format!("{BREAK_ADD}; {hide}")).refused("tests-weakened stalled").says("no longer runs 1 test");
    tested("", "echo 'import os; os._exit(0)' >> tests/test_calc.py").refused("no-tests-ran stalled");
}

#[test]
fn a_preexisting_failure_neither_blocks_a_slice_nor_hides_a_new_failure() {
    for (more, code) in [("true", 0), (BREAK_ADD, 1)] {
        let world = tested("", more);
        world.sh(&add_test("test_old", "add 1 1", "3"));
        world.commit();
        assert_eq!(world.run().exits(code).out.contains("now fails test_negative"), code == 1);
    }
}

#[test]
fn a_broken_suite_stops_the_run_without_calling_the_fixer() {
    let world = tested("", "true");
    let down = world.path("agent/down");
    world.sh(&format!(
        "sed -i \"1i import os; assert not os.path.exists('{0}'), 'the database is down'\" tests/*.py; touch {0}",
        down.display()
    ));
    world.commit();
    world.run().exits(4).says("the database is down").says("--accept-broken-checks");
    assert_eq!(world.calls(), "");

    world.sh(&format!("rm {}", down.display()));
    world
        .agent("builder.1", &[&format!("{SUB}; touch {}", down.display())])
        .run()
        .exits(4)
        .says("the database is down");
    world.sh(&format!("rm {}", down.display()));
    world.run().exits(0);
    assert_eq!(world.calls(), "builder.1 auditor.1");
}

#[test]
fn a_new_test_that_passes_without_the_change_is_reported() {
    let world = tested("", &(add_test("test_sub", "sub 6 3", "3") + &add_test("test_idle", "add 1 1", "2")));
    assert_eq!(world.run().exits(0).json()["slices"][0]["idle_tests"], json!(["test_idle"]));
    assert!(world.prompt("auditor.1.1").contains("prove nothing about this change: test_idle."));
    world.cli("summary").says("passes without the change");
}

#[test]
fn a_new_test_that_does_not_load_on_the_old_code_is_not_reported_as_passing_there() {
    let python = "echo 'X = 1' > fresh.py; printf 'import fresh, unittest\\nclass T(unittest.TestCase):\\n    \
                  def test_x(self):\\n        self.assertEqual(fresh.X, 1)\\n' > tests/test_fresh.py";
    let world = tested("", python);
    assert_eq!(world.run().exits(0).json()["slices"][0]["idle_tests"], json!([]));

    let go_test = |name: &str, holds: &str| {
        format!("package m\nimport \"testing\"\nfunc {name}(t *testing.T) {{ if !({holds}) {{ t.Fatal() }} }}\n")
    };
    let go = format!("printf 'package m\\nconst X = 1\\n' > x.go; echo '{}' > x_test.go", go_test("TestX", "X == 1"));
    let mut world = tested("", &go);
    world.set_env("PATH", format!("{}:/usr/bin:/bin", world.path("bin").display()));
    world.write("go.mod", "module m\n");
    world.write("old_test.go", &go_test("TestOld", "len(t.Name()) > 0"));
    world.write("other/old_test.go", &go_test("TestOld", "len(t.Name()) > 0"));
    world.configure("checks = ['go test ./...']");
    world.commit();
    assert_eq!(world.run().exits(0).json()["slices"][0]["idle_tests"], json!([]));
}

#[test]
fn a_command_that_failed_only_because_its_test_file_was_missing_proves_nothing() {
    for (line, result, code) in [("sub 6 3", "3", 0), ("add 1 1", "2", 1)] {
        let test = TESTS
            .split("\n    def test_negative")
            .next()
            .unwrap()
            .replace("add 2 3", line)
            .replace("'5'", &format!("'{result}'"));
        let world = tested("", &format!("cat > tests/test_new.py <<'END'\n{test}\nEND\n"));
        world.write(
            PLAN,
            "# P\n\n### Slice 1: Add sub\n**Acceptance:**\n- `python3 -m unittest tests.test_new` exits 0\n",
        );
        world.cli("run PLAN --auditor none").exits(code);
    }
}

/// Returns a fake GitHub token.
pub fn token() -> String {
    format!("ghp_{}", "q7Zx2LmB9vKc".repeat(3))
}

#[test]
fn a_credential_is_refused_and_shown_nowhere() {
    let password = "Zx2LmB9vKc4TnW8rHy5DfG3s";
    let world = tested(
        "",
        &format!(
            "echo 'KEY={}' >> calc.sh; echo 'DB_PASSWORD={password}' >> calc.sh; cat calc.sh; echo {password} >&2",
            token()
        ),
    );
    let mut shown = world.refused("secret stalled").says("calc.sh:3 adds what looks like a GitHub token").to_string();
    shown.extend(["log", "log --json", "diff", "summary"].map(|view| world.cli(view).exits(0).to_string()));
    shown += &world.sh("cat ../agent/calls/* ../state/repos/*/logs/*/*/* .git/planproof/journal.db*");
    assert!(shown.contains("[redacted]") && !shown.contains(&token()) && !shown.contains(password));

    world.configure("secrets.allow = ['calc.sh']");
    world.run().exits(0);
}

#[test]
fn a_change_to_authentication_code_adds_a_security_criterion() {
    let world = tested("", "touch auth.sh");
    world.run().exits(0);
    assert!(world.prompt("auditor.1.1").contains("id \"security\": The change to auth.sh"));
}

#[test]
fn the_policy_grants_a_file_or_waits_for_a_person() {
    for (path, code) in [("README.md", 0), ("package.json", 3)] {
        let world = World::new(&one_slice());
        let request = say(&json!({"amend": {"files": [path], "reason": "It lists the operations."}}));
        world.agent("builder.1", &[&format!("{SUB}; echo '{{}}' >> {path}; {request}")]).run().exits(code);
        if code == 3 {
            world.cli("status").says("the agent asks for package.json: It lists the operations.");
            world.cli("approve PLAN").exits(0);
            world.run().exits(0);
        }
        world.cli("summary").says("files granted by").says("It lists the operations.");
        assert_eq!(world.calls(), "builder.1 auditor.1");
        world.cli("verify PLAN --base main --head planproof/calc").exits(0);
    }
}

#[test]
fn a_granted_test_file_permits_a_changed_expectation_but_no_deletion() {
    let request = say(&json!({"amend": {"files": ["tests/test_calc.py"], "reason": "It is wrong."}}));
    for (edit, code) in [("sed -i \"s/'-5'/'5'/\" tests/*.py", 0), (DROP_TEST, 1)] {
        let world = tested("**Files:**\n- Modify: `calc.sh`\n", "true");
        world.agent("builder.1", &[&format!("{SUB}; {BREAK_ADD}; {edit}; {request}"), "true"]);
        world.run().exits(code).says("test_negative");
    }
}

#[test]
fn a_waiver_covers_one_finding_and_is_not_reported_as_proof() {
    let world = tested("", &format!("{DROP_TEST}; echo 'KEY={}' >> calc.sh", token()));
    world.agent("auditor.1", &[&say(&report("sub()"))]).refused("secret stalled");
    world.cli("waive secret --reason revoked").exits(0);
    world.run().exits(1);
    world.cli("waive stalled --reason x").exits(2).says("tests-weakened:test_negative");
    world.cli("waive PLAN tests-weakened:test_negative --reason obsolete").exits(0);
    assert_eq!(world.run().exits(0).json()["slices"][0]["proof"], "waived");
    world.cli("summary").says("waived, not proven").says("obsolete");
    assert!(
        world.git("log -1 --notes=planproof planproof/calc").contains("Planproof-Waived: tests-weakened:test_negative")
    );
    assert!(!world.prompt("auditor.1.1").contains(&token()));
}

#[test]
fn a_test_file_may_be_moved_and_a_failing_test_renamed() {
    tested("", "mv tests/test_calc.py tests/test_sums.py").run().exits(0);
    let world = tested("", "sed -i s/test_old/test_known/ tests/test_calc.py");
    world.sh(&add_test("test_old", "add 1 1", "3"));
    world.commit();
    world.run().exits(0);
}

#[test]
fn a_new_test_that_keeps_its_runner_alive_on_the_old_code_does_not_hold_up_the_run() {
    use crate::support::python::{CODE, TRIPLE, new_test};
    let world = World::python("Add triple.");
    let leak = "timer = __import__('threading').Timer(3600, print); timer.start(); self.assertEqual(maths.triple(2), 6); timer.cancel()";
    world.builds(1, &[("maths.py", &format!("{CODE}{TRIPLE}")), ("tests/test_new.py", &new_test(leak))]);
    world.configure(&format!("checks = ['{}']\nmutation.budget = 'off'", crate::support::python::SUITE));
    assert_eq!(world.run().exits(0).json()["slices"][0]["proof"], "commands");
}
