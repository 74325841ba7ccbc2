//! Continuing from a blocked slice. Passed slices stay passed.

use crate::support::{MUL, PLAN, World, one_slice, slice, two_slices};

/// Slice 1 has passed, and slice 2 is blocked for a stray edit.
fn blocked() -> World {
    let world = World::new(&two_slices());
    world.agent("builder.2", &[&format!("{MUL}; echo mul >> README.md"), "git restore --source=HEAD README.md"]);
    assert_eq!(world.run().exits(1).statuses(), "passed blocked");
    world
}

/// Requires the run to complete with these further calls.
#[track_caller]
fn completes(world: &World, command: &str, calls: &str) {
    assert_eq!(world.cli(command).exits(0).statuses(), "passed passed");
    assert_eq!(world.calls(), format!("builder.1 auditor.1 builder.2 fixer.2 {calls}"));
    assert_eq!(world.git("log --format=%s --grep=Planproof planproof/calc"), "Add mul\nAdd sub");
}

#[test]
fn running_again_makes_no_agent_call_until_something_changes() {
    let world = blocked();
    world.snapshot("blocked", &world.cli("run PLAN").exits(1).to_string());
    completes(&world, "run --retry --json", "builder.2 auditor.2");
}

#[test]
fn after_an_edit_to_the_plan_the_attempt_is_judged_again() {
    let world = blocked();
    let edited = one_slice() + &slice(2, "mul", 18).replace("`calc.sh`\n", "`calc.sh`, `README.md`\n");
    world.write(PLAN, &edited);
    world.commit();
    completes(&world, "run PLAN --json", "auditor.2");
    assert!(world.proven(PLAN).contains("`README.md`"));
}

#[test]
fn a_hint_reaches_the_builder_and_not_the_auditor() {
    let world = blocked();
    completes(&world, "run PLAN --json --hint leave-the-readme", "builder.2 auditor.2");
    let prompt = world.prompt("builder.2.2");
    assert!(prompt.contains("leave-the-readme") && prompt.contains("README.md was modified"));
    assert!(!world.prompt("auditor.2.1").contains("leave-the-readme"));
}

#[test]
fn an_attempt_fixed_by_hand_goes_through_the_same_gates() {
    let world = blocked();
    let tree = world.cli("mend").exits(0).out.trim().to_owned();
    world.sh(&format!("cd {tree} && git restore --source=HEAD README.md && echo '# by hand' >> calc.sh"));
    world.cli("clean").exits(0);
    assert_eq!(world.cli("mend").exits(0).out.trim(), tree);
    completes(&world, "run PLAN --json", "auditor.2");
    assert!(world.proven("calc.sh").ends_with("# by hand"));
}

#[test]
fn a_passed_slice_cannot_be_swapped_for_another() {
    let world = blocked();
    world.write(PLAN, &format!("# P\n\n{}{}", slice(1, "div", 2), slice(2, "mul", 18)));
    world.run().exits(2).says("slice 1 passed as \"Add sub\"").says("--restart");
}

#[test]
fn a_restart_leaves_the_old_commits_on_their_branch() {
    let world = blocked();
    world.agent("builder.2", &[MUL]);
    assert_eq!(world.cli("run PLAN --restart --json").exits(0).json()["branch"], "planproof/calc-2");
    assert_eq!(world.git("log --format=%s main..planproof/calc"), "Add sub");
}

#[test]
fn a_completed_run_is_not_repeated_but_runs_added_slices() {
    let world = World::new(&one_slice());
    let first = world.run().exits(0).json();
    assert_eq!(world.run().exits(0).json(), first);
    world.write(PLAN, &two_slices());
    assert_eq!(world.run().exits(0).json()["run"], first["run"]);
    assert_eq!(world.calls(), "builder.1 auditor.1 builder.2 auditor.2");
}

#[test]
fn a_run_without_agent_calls_restarts_from_the_new_head() {
    let world = World::new(&one_slice());
    world.configure("checks = ['./lint']");
    world.run().exits(4);
    world.write_program("lint", "true");
    world.commit();
    let result = world.run().exits(0).json();
    assert_eq!([&result["base"], &result["branch"]], [world.git("rev-parse HEAD").as_str(), "planproof/calc"]);
}

#[test]
fn a_blocked_slices_edits_are_kept_when_an_independent_slice_commits() {
    let world = World::new(&two_slices().replace("Add mul\n", "Add mul\n**Depends on:** none\n"));
    let remove_conflict_markers = "sed -i '/^[<=>]\\{7\\}/d' calc.sh";
    world.agent(
        "builder.1",
        &[&format!("{}; echo '{{\"blocked\": \"unsure\"}}'", crate::support::SUB), remove_conflict_markers],
    );
    assert_eq!(world.run().exits(1).statuses(), "blocked passed");
    world.cli("run PLAN --hint go-on").exits(0);
    assert!(world.prompt("builder.1.2").contains("conflicts with later commits in calc.sh"));
    assert_eq!(world.proven("calc.sh").lines().count(), 3);
}
