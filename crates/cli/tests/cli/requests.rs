//! `do` and `followup`.

use serde_json::json;

use crate::support::{Outcome, PLAN, PLANPROOF, SUB, World, one_slice, report, say, slice, two_slices};

fn with_text(world: &World, args: &[&str]) -> Outcome {
    Outcome::of(world.command(PLANPROOF).args(args).arg("--json"))
}

#[test]
fn a_request_is_one_commit_in_two_calls_and_its_run_id_stands_for_a_plan() {
    let world = World::new("");
    let request = "Add sub to calc.sh. It must work for `touch ran` exits 0.\n\n### Slice 2: Not a slice\n";
    world.agent("builder.1", &[&say(&json!({"blocked": "Which way round?"})), SUB]);
    let blocked = with_text(&world, &["do", request]).exits(1).json();
    let id = blocked["run"].as_str().unwrap();
    assert_eq!((&blocked["plan"], &blocked["branch"]), (&json!(id), &json!("planproof/add-sub-to-calc-sh")));
    assert_eq!(with_text(&world, &["do", request]).exits(1).json()["run"], id);
    assert_eq!(world.cli(&format!("run {id} --hint a-b --json")).exits(0).statuses(), "passed");
    assert_eq!(world.calls(), "builder.1 builder.1 auditor.1");
    assert!(!world.prompt("builder.1.1").contains(".git/"));
    world.snapshot("request_commit", &world.git("log --format=%B --name-only main..planproof/add-sub-to-calc-sh"));
    assert_eq!(world.git("status --porcelain"), "");

    world.cli(&format!("land {id} --yes")).exits(0);
    assert_eq!(world.cli("run --json").exits(0).json()["run"], id, "a request that has landed is not built again");
    world.adds_a_line("1");
    assert_ne!(with_text(&world, &["do", request]).exits(0).json()["run"], id);
}

#[test]
fn a_request_that_cannot_be_taken_starts_nothing() {
    let world = World::new("");
    with_text(&world, &["do", " \n\u{feff}. "]).exits(2).says("the request is empty");
    with_text(&world, &["do", &"word ".repeat(21_000)]).exits(2).says("longer than 100 kB");
    with_text(&world, &["do", &format!("Use gh{}", "p_4Xq9TzLm2Vb7Kd1Rw8Ys5Hn3Cf6Ja0Pe4UgB")])
        .exits(2)
        .says("has a credential");
    world.cli("status").exits(2).says("no plan has been run");
    assert_eq!(with_text(&world, &["do", "Delete `README.md`."]).exits(3).json()["waiting"]["for"], "approval");
    assert_eq!(world.calls(), "");
}

#[test]
fn the_interactive_agent_can_take_a_request_and_then_its_follow_up() {
    let world = World::new("");
    world.configure("roles.auditor = 'scripted'");
    world.adds_a_line("followup-1");
    let work = |asked: Outcome, script: &str| {
        let id = asked.exits(3).json()["run"].as_str().unwrap().to_owned();
        let task = world.cli(&format!("next {id} --json")).exits(0).json();
        world.sh(&format!("cd {} && {script}", task["tree"]));
        assert_eq!(world.cli(&format!("submit {id} --json")).exits(0).json()["status"], "completed");
    };
    work(world.cli("do Subtract --next --json"), SUB);
    work(world.cli("followup --text Explain --json"), "echo '# followup-1' >>calc.sh");
    assert_eq!(world.calls(), "auditor.1 auditor.followup-1");
}

#[test]
fn a_follow_up_must_keep_the_slices_working_and_one_that_fails_can_be_replaced() {
    let world = World::new(&two_slices());
    world.configure("audit.max_fix_rounds = 0");
    world.run().exits(0);
    world.agent("builder.followup-1", &["sed -i /^sub/d calc.sh"]).adds_a_line("followup-2");
    assert_eq!(world.cli("followup --text Shorten --json").exits(1).reasons(2), "earlier-slice-broken");
    assert_eq!(world.git("rev-list --count main..planproof/calc"), "2");
    world.sh(&format!("rm {PLAN}"));
    let done = world.cli("followup --text Explain --json").exits(0).says("is dropped");
    assert_eq!(done.statuses(), "passed passed left-out passed");
    assert_eq!(world.git("show --format=%s --name-only planproof/calc"), "Explain\n\ncalc.sh");

    world.git(&format!("checkout {PLAN}"));
    world.write(PLAN, &(two_slices() + &slice(3, "add", 9)));
    world.adds_a_line("3");
    assert_eq!(world.run().exits(0).statuses(), "passed passed passed left-out passed");
    world.cli("verify --base main --head planproof/calc --receipts").exits(0);
}

#[test]
fn a_follow_up_needs_a_finished_run_that_has_not_landed() {
    let world = World::new(&two_slices());
    world.cli("run PLAN --yes --slice 1").exits(0);
    world.cli("followup --text More").exits(2).says("slice 2 has not passed");
    let mut running = {
        world.agent("builder.2", &[&world.nap(), crate::support::MUL]);
        world.start()
    };
    crate::support::wait_for("the builder", || world.sleepers() == 1);
    world.cli("followup --text More").exits(3).says("still going on");
    world.cli("stop").exits(0);
    running.wait().unwrap();
    world.run().exits(0);
    world.cli("followup --text .").exits(2).says("the request is empty");
    world.cli("followup --deduction 1").exits(2).says("no deduction 1");
    world.agent("builder.followup-1", &[&say(&json!({"blocked": "No."}))]);
    world.cli("followup --text More").exits(1);
    world.cli("land --yes").exits(0).says("landing drops it");
    assert_eq!(world.cli("status --json").json()["status"], "completed");
    world.cli("followup --text More").exits(2).says("has landed on main");
    world.cli("sync").exits(2).says("has landed on main");
}

#[test]
fn the_summary_leads_with_what_to_review_and_its_commands_work() {
    let world = World::new(&one_slice());
    let mut audit = report("sub()");
    let evidence = audit["criteria"][0]["evidence"].clone();
    audit["deductions"] = json!([{"points": 3, "dimension": "accuracy", "finding": "sub has no comment.", "fix": "Add one.", "evidence": evidence}]);
    world
        .agent("auditor.1", &[&say(&audit)])
        .agent("builder.1", &[&format!("{SUB}; {}", say(&json!({"notes": ["Whole numbers only."]})))]);
    world.run().exits(0);
    let summary = world.cli("summary").exits(0).out;
    world.snapshot("to_review", summary.split("## Slices").next().unwrap());

    world.adds_a_line("followup-1");
    let command = world.cli("summary --json").json()["review"][0]["command"].take();
    world.cli(command.as_str().unwrap().trim_start_matches("planproof ")).exits(0);
    assert!(
        ["sub has no comment.", "Add one."].iter().all(|words| world.prompt("builder.followup-1.1").contains(words))
    );
    assert_eq!(world.cli("summary --json").json()["review"][0]["kind"], "note");
}

#[test]
fn a_follow_up_may_change_what_the_runs_own_tests_expect_and_can_answer_mutants() {
    use crate::support::python::{CODE, new_test};
    let world = World::python("Add clamp.");
    let clamp =
        |limit: u32| format!("{CODE}\n\ndef clamp(n):\n    if n < 0:\n        return 0\n    return min(n, {limit})\n");
    let test = |limit: u32| new_test(&format!("self.assertEqual(maths.clamp(70), {limit})"));
    world.builds(1, &[("maths.py", &clamp(50)), ("tests/test_new.py", &test(50))]).run().exits(0);

    let follow_up = |number: u32, files: &[(&str, &str)], flags: &str| {
        world.builds(100 + number, files);
        for role in ["builder", "auditor"] {
            world.sh(&format!("mv ../agent/steps/{role}.{} ../agent/steps/{role}.followup-{number}", 100 + number));
        }
        world.cli(&format!("followup {flags} --json")).exits(0).json()
    };
    let result = follow_up(1, &[("maths.py", &clamp(60)), ("tests/test_new.py", &test(60))], "--text Raise-the-limit");
    assert_eq!(result["slices"][1]["test_changes"][0]["name"], "test_new");
    follow_up(2, &[("tests/test_low.py", &new_test("self.assertEqual(maths.clamp(-4), 0)"))], "--mutants");
    assert!(world.prompt("builder.followup-2.1").contains("- maths.py:"));
    world.cli("followup --mutants").exits(2).says("no mutant has survived");

    let review = world.cli("summary --json").json()["review"].take();
    let diff = world.cli(review[0]["command"].as_str().unwrap().trim_start_matches("planproof ")).exits(0).out;
    assert!(diff.contains("+        self.assertEqual(maths.clamp(70), 60)") && !diff.contains("min(n"), "{diff}");
    world.snapshot("diff_stat", &world.cli("diff --stat -- tests *.sh").exits(0).out);
    world.cli("diff -- nothing").exits(2).says("no change to nothing");
}

#[test]
fn a_follow_up_may_not_change_an_older_test_in_a_file_that_the_run_added_to() {
    use crate::support::python::{CODE, TEST_PATH, TESTS, TRIPLE};
    let world = World::python("Add triple.");
    let tests = format!("{TESTS}\n    def test_triple(self):\n        self.assertEqual(maths.triple(5), 15)\n");
    world.builds(1, &[("maths.py", &format!("{CODE}{TRIPLE}")), (TEST_PATH, &tests)]).run().exits(0);
    world.agent(
        "builder.followup-1",
        &[&format!("sed -i 's/n \\* 2/n * 4/' maths.py; sed -i 's/, 14/, 28/' {TEST_PATH}")],
    );
    assert_eq!(world.cli("followup --text Explain --json").exits(1).reasons(1), "tests-weakened");
}

#[test]
fn a_follow_up_that_was_interrupted_or_changes_nothing_leaves_no_commit() {
    let world = World::new(&one_slice());
    world.run().exits(0);
    Outcome::of(world.command(PLANPROOF).args(["followup", "--text", "Mistake"]).env("PLANPROOF_CRASH_AT", "3"));
    assert_eq!(world.cli("followup --text Nothing --json").exits(1).statuses(), "passed left-out blocked");
    assert_eq!(world.git("rev-list --count main..planproof/calc"), "1");
}
