//! `planproof` alone says where the repository stands.

use crate::support::{Outcome, PLAN, PLANPROOF, World, one_slice, wait_for};

fn overview(world: &World) -> Outcome {
    Outcome::of(&mut world.command(PLANPROOF)).exits(0)
}

#[test]
fn a_new_user_is_shown_the_next_step_and_nothing_is_written() {
    let mut world = World::bare();
    overview(&world).says("git commit");
    world.write("Makefile", "test:\n\ttrue\n");
    world.commit();
    overview(&world).says("agent    none was found").says("make test").says("planproof doctor");
    assert!(!world.cwd.join(".git/planproof").exists());
    world.cwd = world.path("home");
    overview(&world).says("not in a git repository").says("planproof demo");
}

#[test]
fn it_follows_a_plan_from_its_start_to_its_landing() {
    let world = World::new(&one_slice());
    world.snapshot("overview", &overview(&world).out);
    world.agent("builder.1", &[&world.nap(), crate::support::SUB]);
    let mut run = world.start();
    wait_for("the builder", || world.sleepers() == 1);
    overview(&world).says("Running: Arithmetic");
    world.cli("stop").exits(0);
    run.wait().unwrap();
    overview(&world).says("it was interrupted").says(&format!("planproof run {PLAN}"));
    world.run().exits(0);
    assert_eq!(world.cli("--json").exits(0).json()["needs"][0]["command"], format!("planproof land {PLAN}"));
    world.cli("land --yes").exits(0);
    assert!(!overview(&world).says("planproof do").out.contains(PLAN));
}

#[test]
fn the_help_is_grouped_by_task() {
    let world = World::bare();
    world.snapshot("help", &world.cli("-h").exits(0).out);
}
