//! A run follows the plan as the user last wrote it, and discloses what was dropped.

use crate::support::{PLAN, SUB, World, one_slice, slice, two_slices};

/// Returns a world whose first builder also runs `edit` in the user's checkout.
fn editing_while_building(plan: &str, edit: &str) -> World {
    let world = World::new(plan);
    world.configure("sandbox.mode = 'off'");
    world.commit();
    world.agent("builder.1", &[&format!("{SUB}; cd {} && {edit}", world.cwd.display()), SUB]);
    world
}

fn edits(world: &World) -> Vec<String> {
    let edits = world.cli("status --json").json()["plan_edits"].clone();
    edits
        .as_array()
        .unwrap()
        .iter()
        .map(|edit| format!("{}: {}", edit["slice"].as_str().unwrap(), edit["what"].as_str().unwrap()))
        .collect()
}

#[test]
fn a_slice_that_is_added_during_the_run_is_built() {
    let world = editing_while_building(&one_slice(), &format!("cp ../longer.md {PLAN}"));
    world.write("../longer.md", &two_slices());
    assert_eq!(world.run().exits(0).says("has been edited").statuses(), "passed passed");
    assert_eq!(world.calls(), "builder.1 auditor.1 builder.2 auditor.2");
    assert_eq!(edits(&world), [""; 0]);
}

#[test]
fn an_edit_during_the_run_voids_its_approval() {
    let world = editing_while_building(&one_slice(), &format!("cp ../longer.md {PLAN}"));
    world.write(
        "../longer.md",
        &two_slices().replace("Add mul\n**Files:**\n", "Add mul\n**Files:**\n- Delete: `README.md`\n"),
    );
    assert_eq!(world.run().exits(3).json()["waiting"]["for"], "approval");
    assert_eq!(world.calls(), "builder.1");
}

#[test]
fn a_plan_that_is_missing_unreadable_or_on_another_branch_has_not_been_edited() {
    let switch = format!("git switch -qc other && sed -i s/mul/div/g {PLAN}");
    for edit in [&format!("rm {PLAN}"), &format!("echo > {PLAN}"), &switch] {
        let world = editing_while_building(&two_slices(), edit);
        assert_eq!(world.run().exits(0).statuses(), "passed passed", "{edit}");
    }
}

#[test]
fn what_was_dropped_after_the_start_is_in_the_result_and_the_summary_until_it_is_restored() {
    let strict =
        one_slice().trim_end().to_owned() + "\n- `grep -q Subtraction README.md` exits 0\n\n" + &slice(2, "mul", 18);
    let world = World::new(&strict);
    world.run().exits(1);
    world.write(PLAN, &strict.replace("- Modify: `calc.sh`", "- Modify: `calc.sh`\n- Modify: `test.sh`"));
    world.run().exits(1);
    assert_eq!(edits(&world)[0], "1: `test.sh` was added to the files that may change");
    world.write(PLAN, &one_slice());
    world.run().exits(0);
    let expected = [
        "1: a criterion was changed or removed: `grep -q Subtraction README.md` exits 0",
        "2: the slice \"Add mul\" was removed",
    ];
    assert_eq!(edits(&world), expected);
    world.cli("summary").says("grep -q Subtraction");
}

#[test]
fn a_resumed_run_keeps_the_agents_that_it_was_given() {
    let world = World::new(&two_slices());
    world.configure("roles.default = 'other'\nagents.other.command = ['sh', '-c', 'exit 1']");
    world.cli("run PLAN --yes --agent scripted --slice 1").exits(0);
    world.run().exits(0);
    world.cli("run PLAN --yes --restart").exits(1);
}

#[test]
fn no_criterion_or_command_is_dropped_in_silence() {
    let long = format!("- `test -n {}` exits 0\n", "x".repeat(4200));
    let world = World::new(&format!(
        "{}\n- Nothing is printed\n- None of the files grows\n- N/A\n{long}",
        one_slice().trim_end()
    ));
    let shown = world.cli("plan show PLAN --json").exits(0).json();
    assert_eq!(shown["slices"][0]["criteria"].as_array().unwrap().len(), 5);
    world.cli("run PLAN --dry-run").exits(0).says("longer than 4000 bytes");
}

#[test]
fn a_criterion_that_is_added_during_the_audit_is_proven_before_the_commit() {
    let world = editing_while_building(&one_slice(), "true");
    let edit = format!(
        "sed -i 's/^- sub takes/- `grep -q Subtraction README.md` exits 0\\n&/' {}/{PLAN}",
        world.cwd.display()
    );
    world.agent("auditor.1", &[&format!("{edit}\n{}", crate::support::say(&crate::support::report("sub()")))]);
    world.agent("builder.1", &[SUB, "true"]);
    world.refused("check-failed stalled").says("grep -q Subtraction");
}

#[test]
fn what_is_asked_of_the_whole_plan_is_proven_even_if_no_slice_is_left() {
    let criterion = "## Success Criteria\n- `grep -q Subtraction README.md` exits 0\n";
    for first_version in [two_slices() + criterion, one_slice()] {
        let world = World::new(&first_version);
        let _ = world.run();
        world.write(PLAN, &(one_slice() + criterion));
        assert_eq!(world.run().exits(1).statuses(), "passed blocked");
        world
            .agent("builder.end", &["echo Subtraction >> README.md"])
            .agent("auditor.end", &[&crate::support::say(&crate::support::report("sub()"))]);
        assert_eq!(world.cli("run PLAN --yes --json --hint Write").exits(0).statuses(), "passed passed");
        assert_eq!(world.run().exits(0).statuses(), "passed passed");
        world.cli("land --yes").exits(0);
    }
}

#[test]
fn a_check_that_is_added_after_the_last_slice_runs_without_an_agent_call() {
    let world = World::new(&one_slice());
    world.run().exits(0);
    world.configure("checks = ['sh test.sh', 'grep -q sub calc.sh']");
    world.run().exits(0).says("grep -q sub calc.sh");
    assert_eq!(world.calls(), "builder.1 auditor.1");
}
