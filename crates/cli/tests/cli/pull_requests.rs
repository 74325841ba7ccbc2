//! `land --pr` and issues, with a real remote. Calls to a fake gh are checked against the real gh's help.

use crate::support::planner::draft;
use crate::support::{World, say, slice, two_slices};

#[test]
fn an_issue_becomes_a_pull_request_that_closes_it() {
    let world = World::planning(&[&draft()]);
    world.connect();
    world.cli("plan new #12").exits(0);
    assert!(world.prompt("planner..1").contains("This plan is approved."));
    world.cli("cycle").exits(3);
    world.cli("run BACKLOG-001 --yes").exits(0);
    world.cli("land --pr").exits(3).says("--yes");
    world.cli("land --pr --yes").exits(0).says("Opened https://github.example/a/plan-backlog-001/pull/1");
    world.snapshot("pull_request", &world.read("../home/github/plan-backlog-001"));
    assert_eq!((world.ticket(1).as_str(), world.git("rev-list --count main").as_str()), ("completed PR_CREATED", "1"));
    world.assert_gh_calls_are_documented();
}

#[test]
fn landing_again_updates_the_pull_request_and_a_stack_has_a_branch_for_each_slice() {
    let world = World::new(&two_slices());
    world.connect();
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
    world.assert_gh_calls_are_documented();
}

#[test]
fn nothing_is_pushed_without_gh_and_pushes_are_never_forced() {
    let world = World::new(&two_slices());
    world.connect();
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
        world.connect();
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
    world.connect();
    world.cli("plan new #12").exits(0);
    assert!(!trace.exists());
    world.cli("run BACKLOG-002 --yes").exits(0);
    world.cli("land --pr --yes").exits(0);
    assert!(!world.read("../home/github/plan-backlog-002").contains("Closes"));
}

#[test]
fn a_draft_has_the_plans_reasons_and_no_local_path_and_its_receipts_hold_in_a_clone() {
    let world = World::new(&two_slices());
    let plan = world.path("home/plan.md");
    let command = format!("`cd {} && sh test.sh` exits 0", world.cwd.display());
    world.write("../home/plan.md", &two_slices().replace("mul takes two numbers", &command));
    world.connect();
    // The remote has a receipt that this clone lacks, and this clone one that is not the run's.
    world.sh("git -C ../remote notes --ref planproof add -m theirs main && git notes --ref planproof add -m ours HEAD^{tree}");
    world.cli(&format!("run {} --yes", plan.display())).exits(0);
    world.cli("land --pr --draft --yes").exits(0);
    assert!(world.read("../home/github/calls").contains(" --draft"));
    let published = world.read("../home/github/arithmetic") + &world.git("log main..planproof/arithmetic");
    assert!(
        published.starts_with("Teach calc more.\n\n## To review") && published.contains("`cd . && sh test.sh`"),
        "{published}"
    );
    assert!(!published.contains(&world.path("").display().to_string()), "{published}");
    assert_eq!(world.git("-C ../remote notes --ref planproof list").lines().count(), 3);
    world.sh("git clone -q ../remote ../clone");
    let mut verify = world.command(crate::support::PLANPROOF);
    verify
        .current_dir(world.path("clone"))
        .args("verify --base main --head origin/planproof/arithmetic --receipts".split(' '));
    assert_eq!(crate::support::Outcome::of(&mut verify).exits(0).out.matches(" holds\n").count(), 2);
    world.assert_gh_calls_are_documented();
}
