//! `land --pr` and issues, with a real remote. Calls to a fake gh are checked against the real gh's help.

use crate::support::planner::draft;
use crate::support::{Outcome, World, say, slice, two_slices};

fn connect(world: &World) {
    world.write_program("../bin/gh", include_str!("support/gh.sh"));
    world.sh("git init -q --bare ../remote && git remote add origin ../remote && git push -q origin main");
}

/// Each flag must be in the command's help, and each JSON field among those that it lists.
fn calls_are_documented(world: &World) {
    let real = |args: &[&str]| {
        Outcome::of(world.command("/usr/bin/gh").args(args).env("GH_TOKEN", "dummy").env("GH_NO_UPDATE_NOTIFIER", "1"))
    };
    for call in world.read("../home/github/calls").lines() {
        let words: Vec<_> = call.split(' ').collect();
        let help = real(&[words[0], words[1], "--help"]).exits(0).out;
        assert!(
            words.iter().filter(|word| word.starts_with("--")).all(|flag| help.contains(&format!("{flag} "))),
            "{call}"
        );
        if let Some(asked) = words.iter().skip_while(|word| **word != "--json").nth(1) {
            let fields = real(&[words[0], words[1], "--json"]).err;
            assert!(asked.split(',').all(|field| fields.contains(&format!("  {field}\n"))), "{call}: {fields}");
        }
    }
}

#[test]
fn an_issue_becomes_a_pull_request_that_closes_it() {
    let world = World::planning(&[&draft()]);
    connect(&world);
    world.cli("plan new #12").exits(0);
    assert!(world.prompt("planner..1").contains("This plan is approved."));
    world.cli("cycle").exits(3);
    world.cli("run BACKLOG-001 --yes").exits(0);
    world.cli("land --pr").exits(3).says("--yes");
    world.cli("land --pr --yes").exits(0).says("Opened https://github.example/a/b/pull/plan-backlog-001");
    world.snapshot("pull_request", &world.read("../home/github/plan-backlog-001"));
    assert_eq!((world.ticket(1).as_str(), world.git("rev-list --count main").as_str()), ("completed PR_CREATED", "1"));
    calls_are_documented(&world);
}

#[test]
fn landing_again_updates_the_pull_request_and_a_stack_has_a_branch_for_each_slice() {
    let world = World::new(&two_slices());
    connect(&world);
    world.cli("run PLAN --yes --slice 1").exits(0);
    world.cli("land --pr --yes").exits(0).says("Opened");
    world.run().exits(0);
    world.cli("land --pr --yes").exits(0).says("Updated");
    assert!(world.read("../home/github/calc").contains("mul takes two numbers"));
    assert_eq!(world.git("-C ../remote rev-parse planproof/calc"), world.git("rev-parse planproof/calc"));

    let stack = world.cli("land --pr --stack --yes --json").exits(0).json()["pull_requests"].take();
    assert_eq!([&stack[0]["base"], &stack[1]["base"]], ["main", "planproof/calc-part-1"]);
    assert_eq!(world.git("-C ../remote log --format=%s planproof/calc-part-1..planproof/calc-part-2"), "Add mul");
    assert!(!world.read("../home/github/calc-part-2").contains("sub takes"));
    calls_are_documented(&world);
}

#[test]
fn nothing_is_pushed_without_gh_and_pushes_are_never_forced() {
    let world = World::new(&two_slices());
    connect(&world);
    world.run().exits(0);
    world.cli("land --pr --yes --remote other").exits(2).says("no remote named other");
    world.sh("mv ../bin/gh ..");
    world.cli("land --pr --yes").exits(4).says("gh, GitHub's command line, is not installed");
    assert_eq!(world.git("-C ../remote branch --list 'planproof/*'"), "");
    world.sh("mv ../gh ../bin && git commit -q --allow-empty -m Theirs && git push -q origin main:planproof/calc");
    world.cli("land --pr --yes").exits(4).says("planproof never force-pushes");
}

#[test]
fn a_pull_request_can_be_revised_and_its_merge_pulled() {
    for is_committed in [false, true] {
        let world = World::planning(&[&draft(), &(draft() + &slice(2, "mul", 18))]);
        world.cli("plan new Subtraction").exits(0);
        if is_committed {
            world.commit();
        }
        connect(&world);
        world.cli("run BACKLOG-001 --yes").exits(0);
        world.cli("land --pr --yes").exits(0);
        world.cli("plan revise BACKLOG-001 --feedback Multiply").exits(0);
        world.cli("run BACKLOG-001 --yes").exits(0);
        world.cli("land BACKLOG-001 --pr --yes").exits(0).says("Updated");
        assert_eq!(world.ticket(1), "completed PR_CREATED");
        world.sh("git -C ../remote branch -f main planproof/plan-backlog-001 && git pull -q origin main");
        world.cli("triage --agent none").exits(0);
        assert_eq!((world.ticket(1).as_str(), world.read("calc.sh").lines().count()), ("completed DONE", 3));
    }
}

#[test]
fn the_parts_of_an_issue_are_trusted_no_more_than_the_issue() {
    let world = World::planning(&[]);
    let trace = world.path("agent/trace");
    let draft_with_side_effect = draft().replace("sh -c '", &format!("sh -c 'touch {}; ", trace.display()));
    world.agent(
        "planner.",
        &[&say(&"## Sub-plans\n### 1. Subtract\nA.\n### 2. Multiply\nB."), &say(&draft_with_side_effect)],
    );
    connect(&world);
    world.cli("plan new #12").exits(0);
    assert!(!trace.exists());
    world.cli("run BACKLOG-002 --yes").exits(0);
    world.cli("land --pr --yes").exits(0);
    assert!(!world.read("../home/github/plan-backlog-002").contains("Closes"));
}
