//! Evidence that does not come from the builder: the tester and the final review.

use serde_json::json;

use crate::support::python::{CODE, TRIPLE, new_test};
use crate::support::{Outcome, PLAN, PLANPROOF, World, report, say, slice, two_slices};

const COMMAND: &str = "python3 -m unittest tests.test_withheld";
const WRONG: &str = "\n\ndef triple(n):\n    return abs(n) * 3  # the body\n";

/// Returns a tester's script that writes `text`, and keeps what it could see.
fn tester(world: &World, text: &str, command: &str) -> String {
    world.write("../agent/withheld", text);
    let agent = world.path("agent");
    format!(
        "cat maths.py tests/*.py >{0}/seen; cp {0}/withheld tests/test_withheld.py; {1}",
        agent.display(),
        say(&json!({ "command": command }))
    )
}

/// Returns a project whose builder adds `code`, and whose tester expects `triple(-2)` to be `expected`.
fn with_tester(code: &str, expected: i32) -> World {
    let world = World::python("Add triple.");
    world.configure(&format!("checks = ['{}']\nroles.tester = 'scripted'", crate::support::python::SUITE));
    let own_test = new_test("self.assertEqual(maths.triple(5), 15)");
    world.builds(1, &[("maths.py", &format!("{CODE}{code}")), ("tests/test_new.py", &own_test)]);
    world.agent(
        "tester.1",
        &[&tester(&world, &new_test(&format!("self.assertEqual(maths.triple(-2), {expected})")), COMMAND)],
    );
    world
}

fn status(outcome: &Outcome) -> String {
    outcome.json()["slices"][0]["independent_tests"].as_str().unwrap().to_owned()
}

#[test]
fn withheld_tests_catch_green_but_wrong_code_also_across_kills() {
    let world = with_tester(WRONG, -6);
    world.agent("fixer.1", &["! test -e tests/test_withheld.py && sed -i 's/abs(n)/n/' maths.py"]);
    let run = || Outcome::of(world.command(PLANPROOF).args(["run", PLAN, "--yes"]).env("PLANPROOF_CRASH_AT", "5"));
    assert!((8..40).contains(&(0..40).take_while(|_| run().code.is_none()).count()));
    let outcome = world.run().exits(0);
    assert_eq!((outcome.reasons(0), status(&outcome)), ("independent-test-failed".into(), "passed".into()));
    assert_eq!(
        (world.calls().as_str(), &outcome.json()["cost"]["calls"]),
        ("builder.1 tester.1 fixer.1 auditor.1", &json!(4))
    );
    let seen = world.prompt("tester.1.1") + &world.read("../agent/seen");
    assert!(seen.contains("def triple(n)") && !seen.contains("the body") && !seen.contains("triple(5)"), "{seen}");
    assert!(world.prompt("fixer.1.1").contains("6 != -6"));
    assert!(!world.git("ls-tree -r planproof/calc").contains("withheld"));
}

#[test]
fn an_edited_slice_gets_new_tests() {
    let world = with_tester(TRIPLE, 6);
    assert_eq!(world.run().exits(1).reasons(0), "independent-test-failed stalled");
    world.write(PLAN, &world.read(PLAN).replace("Add triple.", "Add triple, which keeps the sign."));
    world.agent("tester.1", &[&tester(&world, &new_test("self.assertEqual(maths.triple(-2), -6)"), COMMAND)]);
    let outcome = world.run().exits(0);
    assert_eq!((status(&outcome).as_str(), &outcome.json()["cost"]["calls"]), ("passed", &json!(5)));
}

#[test]
fn the_auditor_rules_on_disputed_tests() {
    for is_met in [true, false] {
        let world = with_tester(TRIPLE, 6);
        let dispute = json!({"dispute": {"findings": ["independent-test-failed:tests"], "reason": "The sign stays."}});
        let mut audit = report("# slice 1");
        (audit["criteria"][0]["id"], audit["criteria"][0]["met"]) = ("dispute-1".into(), is_met.into());
        audit["criteria"][1]["id"] = "1".into();
        world.agent("fixer.1", &[&say(&dispute)]).agent("auditor.1", &[&say(&audit)]);
        let outcome = world.run().exits(i32::from(!is_met));
        assert_eq!(status(&outcome), if is_met { "discarded" } else { "none" });
        assert!(world.prompt("auditor.1.1").contains("class New(unittest.TestCase):"));
    }
}

#[test]
fn a_tester_that_gives_nonsense_costs_no_fix_round() {
    let good = new_test("self.assertEqual(maths.triple(2), 6)");
    let cases = [
        (good.as_str(), "", "gave no command"),
        (&good, "false", "runs none of its tests"),
        (&good, "true", "runs none of its tests"),
        (&good, "python3 -m unittest tests.test_maths", "runs none of its tests"),
        (&good, "python3 -m unittest tests.test_other", "runs none of its tests"),
        (&good, "no-such-runner", "the tester's command `no-such-runner`"),
        ("def test(:\n", COMMAND, "does not parse"),
    ];
    for (text, command, why) in cases {
        let world = with_tester(TRIPLE, 0);
        world.agent("tester.1", &[&tester(&world, text, command)]);
        assert_eq!(status(&world.run().exits(0).says(why)), "none");
        assert_eq!(world.calls(), "builder.1 tester.1 auditor.1", "{command}");
    }
}

#[test]
fn the_interactive_agent_writes_the_tests_and_the_review_of_a_thorough_run() {
    let world = with_tester(TRIPLE, -6);
    world.configure("");
    world.sh("cp -r ../agent/steps/auditor.1 ../agent/steps/auditor.final");
    let mut steps = Vec::new();
    let mut task = world.cli("next PLAN --thorough --json").exits(0).json();
    while let (Some(role), Some(slice)) = (task["role"].as_str(), task["slice"].as_str()) {
        steps.push(format!("{role}.{slice}"));
        let script = world.path(&format!("agent/steps/{role}.{slice}/1"));
        world.sh(&format!("(cd {} && sh {}) | {PLANPROOF} submit {PLAN}", task["tree"], script.display()));
        task = world.cli("next PLAN --json").exits(0).json();
    }
    assert_eq!(steps, ["builder.1", "tester.1", "auditor.1", "auditor.final"]);
    assert_eq!(task["slices"][0]["independent_tests"], "passed");
}

pub fn with_final_review() -> World {
    let world = World::new(&two_slices());
    world.configure("audit.final_review = true");
    world.agent("auditor.final", &[&say(&report("sub()"))]);
    world
}

#[test]
fn a_final_review_that_finds_nothing_makes_no_commit_and_new_slices_get_another() {
    let world = with_final_review();
    let result = world.run().exits(0).json();
    assert_eq!((&result["slices"][2]["commit"], &result["slices"][2]["status"]), (&json!(null), &json!("passed")));
    let prompt = world.prompt("auditor.final.1");
    assert!(["+sub()", "+mul()", "mul takes two numbers"].iter().all(|words| prompt.contains(words)), "{prompt}");
    world.run().exits(0);

    world.write(PLAN, &(two_slices() + &slice(3, "add", 9)));
    world.agent("auditor.final-2", &[&say(&report("sub()"))]).adds_a_line("3");
    world.run().exits(0);
    assert!(world.calls().ends_with("auditor.2 auditor.final builder.3 auditor.3 auditor.final-2"));
    assert_eq!(world.git("rev-list --count main..planproof/calc"), "3");
    world.cli("verify --base main --head planproof/calc --receipts").exits(0);
}

#[test]
fn what_the_final_review_finds_is_fixed_in_one_more_commit_whose_receipt_holds() {
    let world = with_final_review();
    world.agent("builder.2", &[&format!("{}; sed -i 's/^add()/add ()/' calc.sh", crate::support::MUL)]);
    let mut refusal = report("sub()");
    let evidence = json!([{"path": "calc.sh", "line": 1, "quote": "add() {", "at": "base"}]);
    let deduction = |points| json!([{"points": points, "dimension": "scope", "finding": "The file has no header.", "fix": "", "evidence": evidence}]);
    refusal["deductions"] = deduction(20);
    let mut pass = report("sub()");
    pass["deductions"] = deduction(1);
    world.agent("auditor.final", &[&say(&refusal), &say(&pass)]).agent("fixer.final", &["echo '# Sums' >>calc.sh"]);
    assert_eq!(world.run().exits(0).reasons(2), "audit-failed");
    assert!(
        world
            .git("log -1 --format=%B planproof/calc")
            .starts_with("Fix what the final review found\n\n- The file has no header.\n")
    );
    world.cli("verify --base main --head planproof/calc --receipts").exits(0);
}

#[test]
fn the_final_review_is_done_while_a_question_is_open_and_again_after_a_rejection() {
    for answer in ["approve PLAN", "reject PLAN --reason No"] {
        let world = with_final_review();
        world.write(PLAN, &two_slices().replacen("**Files:**\n- Modify: `calc.sh`\n", "", 1));
        world
            .agent("builder.1", &[&format!("{}; rm README.md", crate::support::SUB)])
            .agent("fixer.1", &["git restore --source=HEAD README.md"]);
        world.run().exits(3);
        assert!(world.calls().ends_with("auditor.2 auditor.final"));
        world.cli(answer).exits(0);
        world.run().exits(0);
        assert_eq!(world.calls().matches("auditor.final").count(), if answer.starts_with("approve") { 1 } else { 2 });
        assert_eq!(world.git("rev-list --count main..planproof/calc"), "2");
    }
}
