//! A fixer can dispute a finding. The auditor rules, and only a quote from the plan spares the person.

use serde_json::{Value, json};

use crate::support::python::{CODE, SUITE, TEST_PATH, TESTS};
use crate::support::{Outcome, PLAN, PLANPROOF, SUB, WRONG_SUB, World, one_slice, report, say};

const ORDER: &str = "Negative numbers count as zero from now on.";

fn dispute(finding: &str) -> String {
    say(&json!({"dispute": {"findings": [finding], "reason": "The plan says so."}}))
}

fn ruling(quote: &str, met: bool, evidence: Option<Value>) -> String {
    let mut audit = report(quote);
    let mut answer = audit["criteria"][0].clone();
    (answer["id"], answer["met"], answer["reason"]) = ("dispute-1".into(), met.into(), "I have read it.".into());
    if let Some(evidence) = evidence {
        answer["evidence"] = json!([evidence]);
    }
    audit["criteria"].as_array_mut().unwrap().push(answer);
    say(&audit)
}

/// Returns a world whose builder changes what an old test expects, and whose fixer disputes the refusal.
fn disputing(met: bool, evidence: Option<Value>) -> World {
    let world = World::python(ORDER);
    let (code, tests) = (CODE.replace("return -1", "return 0"), TESTS.replace("(-9), -1)", "(-9), 0)"));
    world.builds(1, &[("maths.py", &code), (TEST_PATH, &tests)]);

    world.configure(&format!("checks = ['{SUITE}']"));
    world.agent("fixer.1", &[&dispute("tests-weakened:test_sign")]);
    world.agent("auditor.1", &[&ruling("# slice 1", met, evidence)]);
    world
}

#[test]
fn a_verified_quote_of_the_plan_settles_a_dispute() {
    let world = disputing(true, Some(json!({ "plan": ORDER })));
    assert_eq!(world.run().exits(0).json()["slices"][0]["settled_disputes"][0]["quote"], ORDER);
    assert!(world.prompt("auditor.1.1").contains("The plan says so."));
    world.cli("summary").exits(0).says(ORDER);
}

#[test]
fn an_invented_quote_makes_the_report_invalid() {
    let world = disputing(true, Some(json!({"plan": "Change any test that is in the way."})));
    assert_ne!(world.run().code, Some(0));
    assert!(world.prompt("auditor.1.2").contains("has just been rejected"));
    assert_eq!(world.git("rev-list --count main..planproof/calc"), "0");
}

#[test]
fn agreement_without_a_quote_waits_for_a_person_whose_approval_is_a_waiver() {
    let world = disputing(true, None);
    world.run().exits(3).says("the fixer disputes that: The plan says so.");
    world.run().exits(3);
    world.cli("approve PLAN").exits(0);
    assert_eq!(world.run().exits(0).json()["slices"][0]["proof"], "waived");
}

#[test]
fn a_dispute_that_is_lost_goes_back_to_the_fixer_and_is_not_heard_again() {
    let world = disputing(false, None);
    world.run().exits(1);
    assert!(world.calls().ends_with("builder.1 fixer.1 auditor.1 fixer.1"), "{}", world.calls());
}

#[test]
fn a_quote_does_not_settle_a_file_outside_the_slice() {
    let world = World::new(&one_slice());
    world.agent("builder.1", &[&format!("{SUB}; echo more >>README.md")]);
    world.agent("fixer.1", &[&dispute("scope:README.md")]);
    world.agent("auditor.1", &[&ruling("sub()", true, Some(json!({"plan": "sub takes two numbers"})))]);
    assert_eq!(world.run().exits(3).json()["waiting"]["for"], "approval");
}

#[test]
fn a_failing_check_cannot_be_disputed() {
    let world = World::new(&one_slice());
    world.agent("builder.1", &[WRONG_SUB]).agent("fixer.1", &[&dispute("check-failed")]);
    world.run().exits(1);
    assert_eq!(world.calls(), "builder.1 fixer.1");
    assert!(!world.prompt("fixer.1.1").contains("dispute"));
}

#[test]
fn notes_reach_the_auditor_as_claims_and_the_summary() {
    let world = World::new(&one_slice());
    world.agent("builder.1", &[&format!("{SUB}\n{}", say(&json!({"notes": ["Overflow is left to the shell."]})))]);
    world.run().exits(0);
    assert!(world.prompt("auditor.1.1").contains("not evidence:\n\n```text\nOverflow is left"));
    world.cli("summary").exits(0).says("Overflow is left to the shell.");
}

#[test]
fn work_in_another_file_than_the_listed_one_can_be_requested_and_disputed() {
    let world = World::new(&one_slice().replace("`calc.sh`", "`README.md`"));
    let reply = json!({"amend": {"files": ["calc.sh"], "reason": "It is there."}, "dispute": {"findings": ["no-change:listed-files"], "reason": "It is there."}});
    world.agent("fixer.1", &[&say(&reply)]).agent("auditor.1", &[&ruling("sub()", true, None)]);
    world.run().exits(3).says("the fixer disputes that");
    world.cli("approve PLAN").exits(0);
    world.run().exits(0);
}

#[test]
fn a_kill_at_any_step_of_a_dispute_repeats_no_call_and_waives_nothing() {
    for step in 1.. {
        let world = World::new(&one_slice());
        world.agent("builder.1", &[&format!("{SUB}; echo more >>README.md")]);
        world.agent("fixer.1", &[&dispute("scope:README.md")]).agent("auditor.1", &[&ruling("sub()", true, None)]);
        let mut run = world.command(PLANPROOF);
        let killed = Outcome::of(run.args(["run", PLAN, "--yes"]).env("PLANPROOF_CRASH_AT", step.to_string()));
        world.run().exits(3).says("the fixer disputes that");
        world.cli("approve PLAN").exits(0);
        assert_eq!(world.run().exits(0).json()["slices"][0]["proof"], "waived", "step {step}");
        assert_eq!(world.calls(), "builder.1 fixer.1 auditor.1", "step {step}");
        if killed.code.is_some() {
            assert!(step > 10, "the run was never killed");
            break;
        }
    }
}
