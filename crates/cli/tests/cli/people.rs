//! Manual steps wait for confirmation, and optional work is left out unless it is requested.

use crate::support::{PLAN, SUB, World};

#[test]
fn a_manual_step_holds_its_slice_until_it_is_confirmed() {
    let world =
        World::new("### Task 1: Sub\n- [ ] Add sub\n- [ ] Check it on a phone\n### Task 2: Mul\n- [ ] Add mul\n");
    let waiting = world.run().exits(3);
    assert_eq!(
        (waiting.statuses().as_str(), &waiting.json()["waiting"]["command"]),
        ("waiting waiting", &format!("planproof confirm {PLAN}").into())
    );
    assert!(!world.prompt("auditor.1.1").contains("id \"2\""), "the auditor was asked about a phone");
    // Neither an approval nor --yes is a confirmation.
    world.cli("approve PLAN").exits(0);
    world.run().exits(3);
    assert_eq!(world.git("rev-list --count main..planproof/calc"), "0");
    world.snapshot("waiting-for-a-person", &world.cli("status").out);

    world.cli("confirm --slice 2").exits(2).says("slices that wait for a person: 1");
    world.cli("confirm PLAN --note readable").exits(0).says("Check it on a phone");
    world.run().exits(0);
    assert_eq!(world.calls(), "builder.1 auditor.1 builder.2 auditor.2");
    assert!(world.proven(PLAN).contains("- [x] Check it on a phone"));
    assert!(world.git("log -1 planproof/calc~").contains("Planproof-Confirmed-By: Test"));
    world.cli("summary").says("confirmed by Test").says("readable");
    world.cli("confirm").exits(2).says("no step");
}

#[test]
fn a_rejected_manual_step_goes_to_the_fixer_and_needs_confirmation_again() {
    let world = World::new("### Task 1: Sub\n- [ ] Add sub\n- [ ] Manually verify the output\n");
    world.agent("fixer.1", &["echo '# clearer' >> calc.sh"]);
    world.run().exits(3);
    world.cli("reject PLAN --reason unreadable").exits(0);
    assert_eq!(world.run().exits(3).json()["waiting"]["for"], "confirmation");
    assert!(world.prompt("fixer.1.1").contains("unreadable"));
}

#[test]
fn a_fully_manual_slice_makes_no_agent_call() {
    let world = World::new("- [ ] 1. Ask the user which sign to use\n- [ ] 2. Add mul\n");
    world.run().exits(3);
    assert_eq!(world.calls(), "builder.2 auditor.2");
    world.cli("confirm").exits(0);
    assert_eq!(world.run().exits(0).json()["slices"][0]["proof"], "confirmed");
    assert_eq!(
        (world.calls().as_str(), world.git("rev-list --count main..planproof/calc").as_str()),
        ("builder.2 auditor.2", "2")
    );
    world.cli("verify PLAN --base main --head planproof/calc --auditor none").says("manual step, not verified");
}

const WITH_EXTRAS: &str = "- [ ] 1. Add sub\n- [ ]* 1.1 Handle fractions\n- [ ]* 2. Add mul\n";

#[test]
fn optional_work_is_left_out_and_stays_open() {
    let world = World::new(WITH_EXTRAS);
    assert_eq!(world.run().exits(0).statuses(), "passed left-out");
    assert_eq!(world.proven(PLAN), "- [x] 1. Add sub\n- [ ]* 1.1 Handle fractions\n- [ ]* 2. Add mul");
    assert!(
        world
            .prompt("builder.1.1")
            .contains("were not requested, and are not part of the slice:\n\n- 1.1 Handle fractions")
    );
    assert_eq!(world.cli("run PLAN --slice 2 --json").exits(0).statuses(), "passed passed");
    assert!(world.proven(PLAN).contains("- [ ]* 1.1"));
}

#[test]
fn optional_work_is_done_when_it_is_asked_for_even_later() {
    let world = World::new(&WITH_EXTRAS.replace("[ ] 1.", "[x] 1."));
    world.agent("builder.1", &[SUB]);
    world.cli("run PLAN --optional --slice 1").exits(0);
    assert_eq!(world.run().exits(0).statuses(), "passed passed", "a resumed run keeps the choice");
    assert!(!world.proven(PLAN).contains("[ ]"));
}
