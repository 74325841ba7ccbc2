//! What the checks show on the base commit, before any agent is called.

use crate::support::{PLAN, SUB, World, one_slice, report, say, two_slices};

const BREAK_ADD: &str = "sed -i 's/$1 + $2/0/' calc.sh";

/// Returns a world whose check prints a TAP report of `add` and one more test, which is `second`.
fn with_suite(second: &str) -> World {
    let world = World::new(&one_slice());
    let test = |number: u32, name: &str, condition: &str| {
        format!("if {condition}; then echo 'ok {number} - {name}'; else echo 'not ok {number} - {name}'; code=1; fi\n")
    };
    let tests = test(1, "adds", "[ $(add 2 3) = 5 ]") + &test(2, "second", second);
    world.write("test.sh", &format!(". ./calc.sh; code=0; echo 1..2\n{tests}exit $code\n"));
    world.commit();
    world
}

#[test]
fn a_red_suite_that_cannot_be_read_stops_the_run_whatever_a_title_says() {
    let world = World::new(&one_slice().replace("Add sub", "Fix the tests"));
    world.configure("checks = ['sh scripts/test']");
    world.write("scripts/test", "echo 'socket path is too long'; exit 1\n");
    world.commit();
    world.run().exits(4).says("socket path is too long");
    assert_eq!(world.calls(), "");
}

#[test]
fn a_red_linter_may_stay_red_but_not_get_worse() {
    let worse = "; echo '# TODO' >> calc.sh";
    for (flags, edit, says) in [
        ("-Hn", "", "passed"),
        ("-Hn", worse, "problems in calc.sh"),
        ("-h", "", "passed"),
        ("-h", worse, "problems in its output"),
    ] {
        let world = World::new(&one_slice());
        world.write("old.sh", "# TODO\n");
        world.configure(&format!("checks = ['! grep {flags} TODO *.sh']"));
        world.commit();
        world.agent("builder.1", &[&format!("{SUB}{edit}")]);
        world.run().exits(i32::from(edit == worse)).says(says);
    }
}

#[test]
fn a_red_linter_may_not_trade_one_error_for_another() {
    // With both old errors gone, the new ones may be those of a tool that was not reached before.
    for (edit, code, says) in
        [("s/name a/name b/", 0, "passed"), ("s/F401/F821/", 1, "in calc.sh: F821"), ("s/[EF].01/W605/", 0, "passed")]
    {
        let world = World::new(&one_slice());
        let calc = world.read("calc.sh");
        world.write("calc.sh", &format!("{calc}#! F401 name a\n#! E501 too long\n"));
        world.configure(r#"checks = ["sed -n 's/^#! /calc.sh:1: /p' calc.sh; false"]"#);
        world.commit();
        world.agent("builder.1", &[&format!("{SUB}; sed \"{edit}\" calc.sh > new; mv new calc.sh")]);
        world.run().exits(code).says(says);
    }
}

#[test]
fn a_long_log_does_not_hide_a_new_failure() {
    let world = with_suite("yes 'a line of the log' | head -c 5000000; echo; false");
    world.agent("builder.1", &[&format!("{SUB}; {BREAK_ADD}")]);
    world.refused("check-failed stalled").says("now fails adds");
}

#[test]
fn a_test_that_needs_an_ignored_file_stops_the_run_until_it_is_copied() {
    let world = with_suite("grep -q RATE rate.local");
    world.write("rate.local", "RATE=4\n");
    world.write("unused.local", "x\n");
    world.run().exits(4).says("copy = [\"rate.local\"]");
    assert_eq!(world.calls(), "");
    world.configure("copy = ['*.local']");
    world.run().exits(0);
}

#[test]
fn a_test_that_the_sandbox_denies_a_write_stops_the_run_and_names_the_path() {
    for path in ["$HOME/.history", "../home/.history"] {
        let world = with_suite(&format!("touch {path}"));
        let shown = path.replace("$HOME", &world.path("home").display().to_string());
        world.run().exits(4).says(&format!("write {shown}")).says("sandbox.writable");
        assert_eq!(world.calls(), "");
    }
}

#[test]
fn a_check_that_fails_on_the_plan_stops_the_run() {
    let world = World::new(&one_slice());
    world.configure("checks = [\"! grep -rn --include='*.md' ' $' .\"]");
    world.commit();
    world.write(PLAN, &one_slice().replace("more.", "more. "));
    world.run().exits(2).says("no agent may edit");
    assert_eq!(world.calls(), "");
}

#[test]
fn a_red_baseline_is_not_run_again_for_each_session() {
    let world = with_suite("echo >> $HOME/../agent/suite-runs; false");
    world.write(PLAN, &two_slices());
    world.commit();
    let runs = || std::fs::read_to_string(world.path("agent/suite-runs")).unwrap().len();
    world.cli("run PLAN --yes --slice 1").exits(0);
    let before = runs();
    world.run().exits(0);
    assert_eq!(runs(), before + 1);
}

#[test]
fn an_auditor_may_cite_a_check_that_has_not_got_worse() {
    let world = with_suite("false");
    let mut audit = report("sub()");
    audit["criteria"][1]["evidence"].as_array_mut().unwrap().push(serde_json::json!({"command": "sh test.sh"}));
    world.agent("auditor.1", &[&say(&audit)]);
    world.run().exits(0);
    assert_eq!(world.calls(), "builder.1 auditor.1");
}

#[test]
fn an_empty_report_is_not_an_audit() {
    let world = World::new(&one_slice().replace("- sub takes two numbers\n", ""));
    world.agent("auditor.1", &["echo '{\"criteria\": []}'"]);
    world.refused("audit-invalid");
}

#[test]
fn verify_says_that_a_suite_is_still_red() {
    let world = with_suite("false");
    world.git("switch -qc change");
    world.sh(SUB);
    world.commit();
    world.cli("verify --base main").exits(0).says("`sh test.sh` fails on this branch");
}

#[test]
fn the_proposal_names_a_missing_program_and_promises_no_strength() {
    let world = World::new(&(one_slice() + "## Final Verification\n- `no-such-linter .` exits 0\n"));
    world.cli("run PLAN --dry-run").exits(0).says("no-such-linter is not installed").says("at best strong");
}
