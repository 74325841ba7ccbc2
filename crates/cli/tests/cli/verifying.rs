//! `verify` on arbitrary branches, and on the receipts of planproof's own commits.

use crate::cheating::{BREAK_ADD, DROP_TEST, tested};
use crate::support::{MUL, Outcome, PLAN, PLANPROOF, SUB, World, report, say, two_slices};

fn on_branch(world: &World, script: &str) {
    world.sh(&format!("git switch -qC work main; {script}"));
    world.commit();
}

#[test]
fn a_branch_is_judged_with_or_without_a_plan() {
    let world = tested("", "true");
    on_branch(&world, SUB);
    assert_eq!(world.cli("verify PLAN --base main --json").exits(0).json()["slices"][0]["proof"], "commands");
    world.cli("verify --base main").exits(0).says("passes the gates");
    assert_eq!(world.calls(), "auditor.1");
    on_branch(&world, "echo more >> README.md");
    assert_eq!(world.cli("verify PLAN --base main --json").exits(1).reasons(0), "check-failed");
    assert_eq!(world.git("for-each-ref --format='%(refname)'"), "refs/heads/main\nrefs/heads/work");
    world.cli("verify --base nowhere").exits(2);
}

#[test]
fn a_branch_cannot_change_the_rules_or_the_plan_that_judge_it() {
    let world = tested("", "true");
    on_branch(&world, &format!("{BREAK_ADD}; echo 'checks = []' > planproof.toml"));
    assert_eq!(world.cli("verify --base main --json").exits(1).reasons(0), "scope");
    assert_eq!(world.cli("verify --base main --waive scope:planproof.toml --json").exits(1).reasons(0), "check-failed");
    on_branch(&world, &format!("{SUB}; {DROP_TEST}; echo '- Drop test_negative' >> {PLAN}"));
    assert_eq!(world.cli("verify PLAN --base main --json").exits(1).reasons(0), "tests-weakened");
}

#[test]
fn several_slices_are_proven_together() {
    let world = World::new(&two_slices());
    world.agent("auditor.all", &[&say(&report("mul()"))]);
    on_branch(&world, SUB);
    world.cli("verify PLAN --base main").exits(1);
    world.cli("verify PLAN --base main --slice 1").exits(0);
    on_branch(&world, &format!("{SUB}; {MUL}"));
    assert_eq!(world.cli("verify PLAN --base main --json").exits(0).statuses(), "passed passed");
}

#[test]
fn github_gets_annotations_and_a_report() {
    let mut world = tested("", "true");
    on_branch(&world, DROP_TEST);
    world.set_env("GITHUB_ACTIONS", "true");
    let outcome = world.cli("verify --base main --report ../report.md").exits(1);
    world.snapshot("verify", &format!("{outcome}\n--- report\n{}", world.read("../report.md")));
}

#[test]
fn receipts_are_checked_from_a_fresh_clone() {
    let mut world = World::new(&two_slices());
    world.run().exits(0);
    world.git("clone -q . ../clone");
    world.cwd = world.path("clone");
    world.git("switch -q planproof/calc");
    let receipts = world.cli("verify --base main --receipts --json").exits(0).json()["receipts"].clone();
    assert_eq!([&receipts[0]["found"], &receipts[1]["found"]], [true, true]);

    world.sh("git notes --ref planproof-origin show | sed 's/mul()/div()/' | git notes --ref planproof add -F -");
    world.cli("verify --base main").exits(1).says("does not hold `div()`");
    world.sh("echo '# later' >> calc.sh; git commit -qa --amend --no-edit");
    world.cli("verify --base main").exits(1).says("was changed after it was proven");
}

#[test]
fn a_credential_that_a_later_commit_removes_is_still_found() {
    let world = tested("", "true");
    on_branch(&world, &format!("echo {} > key", crate::cheating::token()));
    world.sh("rm key; echo more >> README.md");
    world.commit();
    assert_eq!(world.cli("verify --base main --json").exits(1).reasons(0), "secret");
}

#[test]
fn the_github_action_passes_its_inputs_on() {
    let world = tested("", "true");
    std::os::unix::fs::symlink(PLANPROOF, world.path("bin/planproof")).unwrap();
    let step = |inputs: [&str; 3]| {
        let mut step = world.command(concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/verify-action"));
        step.envs([
            ("GITHUB_ACTIONS", "true"),
            ("GITHUB_STEP_SUMMARY", "../summary.md"),
            ("HEAD", "work"),
            ("RECEIPTS", "false"),
        ]);
        Outcome::of(step.envs(["BASE", "PLAN", "AUDITOR"].into_iter().zip(inputs)))
    };
    on_branch(&world, DROP_TEST);
    step(["", "", ""]).exits(2).says("give the action a base");
    step(["main", "", ""]).exits(1).says("::error file=");
    assert!(world.read("../summary.md").contains("tests-weakened"));
    on_branch(&world, SUB);
    step(["main", PLAN, "none"]).exits(1).says("needs an auditor");
    step(["main", PLAN, ""]).exits(0);
}
