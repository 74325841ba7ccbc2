//! A run stays tied to its plan, and a backlog id to its item, when files are edited or replaced.

use serde_json::json;

use crate::support::planner::draft;
use crate::support::{MUL, PLAN, SUB, World, one_slice, say, slice, two_slices};

const BACKLOG: &str = "docs/BACKLOG.md";

fn other_plan() -> String {
    format!("# Plan: Products\n\n{}", slice(1, "mul", 18).replace("Add mul", "Add sub"))
}

fn build_other_plan(world: &World) {
    world.write(PLAN, &other_plan());
    world.agent("builder.1", &[MUL]).agent("auditor.1", &[&say(&crate::support::report("mul()"))]);
}

#[test]
fn a_new_plan_at_an_old_path_gets_a_run_of_its_own_and_none_of_the_old_marks() {
    let world = World::new(&one_slice());
    let first = world.run().exits(0).json()["run"].as_str().unwrap().to_owned();
    build_other_plan(&world);
    world.run().exits(0).says("holds another plan now");
    assert!(world.git("show planproof/calc-2:calc.sh").contains("mul()"));
    world.cli(&format!("land {first} --yes")).exits(0);
    assert_eq!(world.read(PLAN), other_plan());
}

#[test]
fn a_slice_inserted_before_a_passed_one_is_not_mistaken_for_it() {
    let world = World::new(&one_slice());
    world.run().exits(0);
    world.write(PLAN, &format!("# Plan: Arithmetic\n\n{}{}", slice(1, "mul", 18), slice(2, "sub", 3)));
    world.run().exits(2).says("slice 1 passed as \"Add sub\", and now asks for something else");
}

#[test]
fn a_slice_inserted_before_a_blocked_one_does_not_inherit_its_attempt() {
    let steps = |names: &[&str]| {
        names.iter().zip(1..).map(|(name, n)| format!("## Step {n}: Write {name}\n\n")).collect::<Vec<_>>().concat()
    };
    let world = World::new(&steps(&["sub"]));
    world.agent("builder.1", &[&format!("{SUB}; {}", say(&json!({"blocked": "It needs mul."})))]);
    world.run().exits(1);
    world.write(PLAN, &steps(&["mul", "sub"]));
    world.agent("builder.1", &[MUL]).agent("auditor.1", &[&say(&crate::support::report("mul()"))]);
    world.cli("run PLAN --yes --slice 1").exits(0);
    assert!(!world.proven("calc.sh").contains("sub()"));
}

#[test]
fn plans_at_the_same_path_in_different_work_trees_are_separate() {
    let mut world = World::new(&two_slices());
    world.git("worktree add -qb side ../side");
    world.run().exits(0);
    world.cwd = world.path("side");
    build_other_plan(&world);
    assert!(!world.run().exits(0).err.contains("another plan"));
    world.cli("land PLAN --yes").exits(0).says("1 slice on side");
    world.cwd = world.path("repo");
    world.cli("land PLAN --yes").exits(0).says("2 slices on main");
}

#[test]
fn the_run_of_a_deleted_work_tree_does_not_hide_this_ones() {
    let mut world = World::new(&two_slices());
    world.git("worktree add -qb side ../side");
    let own = world.run().exits(0).json()["run"].take();
    world.cwd = world.path("side");
    build_other_plan(&world);
    let orphan = world.run().exits(0).json()["run"].take();
    world.cwd = world.path("repo");
    world.git("worktree remove --force ../side");
    let listed = || world.cli("status --inbox --json").exits(0).json()["needs"][0]["run"].take();
    assert_eq!(listed(), own);
    world.cli("land --yes").exits(0).says("2 slices on main");
    assert_eq!(listed(), orphan);
}

#[test]
fn an_id_is_not_reused_after_a_restore_or_in_another_work_tree() {
    let mut world = World::new(&one_slice());
    let add = |world: &World| world.cli("backlog add Idea --json").exits(0).json()["id"].as_str().unwrap().to_owned();
    assert_eq!(add(&world), "BACKLOG-001");
    world.commit();
    assert_eq!(add(&world), "BACKLOG-002");
    world.sh("git checkout -q . && git worktree add -q ../side");
    assert_eq!(add(&world), "BACKLOG-003");
    world.cwd = world.path("side");
    assert_eq!(add(&world), "BACKLOG-004");
    world.write(BACKLOG, "### BACKLOG-007: By hand\n");
    world.cli("backlog list").exits(0);
    world.git("checkout -q .");
    assert_eq!(add(&world), "BACKLOG-008");
}

#[test]
fn an_item_without_an_id_keeps_the_one_that_was_shown() {
    let world = World::new(&one_slice());
    world.write(BACKLOG, "## Ready to plan\n\n### First\n\n### Second\n");
    assert_eq!(world.cli("backlog show 2 --json").exits(0).json()["title"], "Second");
    world.write(BACKLOG, &world.read(BACKLOG).replace("### First", "### Third\n\n### First"));
    assert_eq!(world.cli("backlog set 2 --status retired --json").exits(0).json()["title"], "Second");
    assert!(world.read(BACKLOG).contains("### BACKLOG-003: Third\n\n### BACKLOG-001: First"));
}

#[test]
fn a_cycle_builds_no_ticket_that_was_moved_back_after_its_approval() {
    let world = World::planned();
    world.cli("approve BACKLOG-001").exits(0);
    world.cli("backlog set 1 --state PLANNING").exits(0);
    world.cli("cycle --yes").exits(3).says("moved back to PLANNING");
    assert!(!world.calls().contains("builder"));
    world.cli("approve BACKLOG-001").exits(0);
    world.cli("cycle").exits(0);
    assert!(world.calls().contains("builder"));
}

#[test]
fn a_cycle_takes_no_item_that_is_struck_out_or_under_an_unknown_heading_and_says_so() {
    let world = World::planning(&[&draft()]);
    let ready = "- **Status:** ready-to-plan";
    world.write(
        BACKLOG,
        &format!(
            "# Backlog\n\n## Ready to plan\n\n### ~~BACKLOG-001: A~~\n\n## Won't do\n\n### BACKLOG-002: B\n{ready}\n"
        ),
    );
    world
        .cli("cycle --yes")
        .says("BACKLOG.md:5: this item is struck out")
        .says("BACKLOG.md:9: this item is under \"Won't do\"");
    assert_eq!(world.calls(), "");
}
