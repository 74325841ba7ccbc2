//! A backlog item and its records follow the build.

use crate::support::planner::{ITEM_PLAN, draft};
use crate::support::{SUB, WRONG_SUB, World, say};

#[test]
fn a_ticket_goes_from_intake_to_done_and_a_rollback_reopens_it() {
    let mut world = World::planned();
    world.cli("run").exits(3).says("planproof approve BACKLOG-001");
    world.cli("approve BACKLOG-001").exits(0);
    world.set_env("AGENT_ID", "night");
    assert!(!world.cli("run").exits(0).err.contains("ncommitted"));
    assert_eq!(world.ticket(1), "completed REVIEW");
    world.snapshot("built_item", &world.sh(&format!("head -5 {ITEM_PLAN}; cat docs/plans/BACKLOG-001/TEST_LOG_*")));
    world.write("notes.txt", "mine");
    world.git("add notes.txt");
    world.cli("land --yes").exits(0);
    assert_eq!(
        (world.git("status --porcelain").as_str(), world.ticket(1).as_str()),
        ("A  notes.txt", "completed DONE")
    );
    assert_eq!(world.git("log -2 --format=%s"), "Record the build of BACKLOG-001\nAdd sub");
    assert!(world.read(ITEM_PLAN).contains("**Status:** done"));
    assert_eq!(world.cli("scan --json").json()["findings"], serde_json::json!([]));
    world.cli("plan new 1").exits(2).says("is in DONE");
    world.cli("plan revise BACKLOG-001 --feedback More").exits(2).says("is in DONE");

    world.cli("rollback --yes").exits(0);
    assert_eq!(
        (world.git("status --porcelain").as_str(), world.ticket(1).as_str()),
        ("A  notes.txt", "ready-to-plan INTAKE")
    );
    let history = world.cli("backlog show 1 --json").json()["history"].take();
    let step =
        |one: &serde_json::Value| format!("{} {}", one["to"].as_str().unwrap(), &one["by"].as_str().unwrap()[..4]);
    assert_eq!(
        history.as_array().unwrap().iter().map(step).collect::<Vec<_>>().join(", "),
        "INTAKE Test, RESEARCH Test, PLANNING Test, TASKING Test, IMPLEMENTATION nigh, REVIEW nigh, DONE nigh, INTAKE nigh"
    );
    world.cli("cycle").exits(3);
    assert!(world.prompt("planner..2").contains("rolled back") && world.read(ITEM_PLAN).contains("_Revision: 2_"));
}

#[test]
fn a_failure_is_recorded_once_and_cleared_by_the_fix() {
    let world = World::planned();
    world.write("KNOWN_ISSUES.md", "# Issues\n\n- Sums overflow\n");
    world.agent("builder.1", &[WRONG_SUB]).cli("run BACKLOG-001 --yes").exits(1);
    let calls = world.calls();
    world.cli("run BACKLOG-001").exits(1);
    assert_eq!(world.calls(), calls, "the front matter that a run writes does not count as an edit");
    world.cli("run BACKLOG-001 --retry").exits(1);
    let records = format!("head -5 {ITEM_PLAN}; cat KNOWN_ISSUES.md docs/incidents/*; ls docs/plans/BACKLOG-001");
    world.snapshot("blocked_item", &world.sh(&records));
    assert_eq!(world.ticket(1), "blocked BLOCKED");
    assert_eq!(world.cli("triage --agent none --json").json()["open_items"], 2, "the write-up has become an item");

    world.agent("fixer.1", &[SUB]).cli("run BACKLOG-001 --hint Minus").exits(0);
    assert_eq!(world.read("KNOWN_ISSUES.md"), "# Issues\n\n- Sums overflow\n");
    assert!(!world.cwd.join("docs/incidents").exists() && !world.read(ITEM_PLAN).contains("blocked_reason"));
    world.cli("plan new 2").exits(0);
    assert!(world.prompt("planner..2").contains("was refused for check-failed"));
}

#[test]
fn uncommitted_records_do_not_block_landing_a_run_that_changes_the_same_files() {
    let world =
        World::planning(&[&draft().replace("- Modify: `calc.sh`", "- Modify: `calc.sh`\n- Modify: `KNOWN_ISSUES.md`")]);
    world.write("KNOWN_ISSUES.md", "# Issues\n\n- No minus\n- Two\n- Three\n");
    world.commit();
    world.agent("builder.1", &[&format!("{SUB}; sed -i /minus/d KNOWN_ISSUES.md")]).cli("plan new One").exits(0);
    world.cli("run BACKLOG-001 --yes").exits(0);
    world.agent("builder.1", &["true"]).cli("plan new Two").exits(0);
    world.cli("run BACKLOG-002 --yes").exits(1);
    world.cli("land BACKLOG-001 --yes").exits(0);
    let issues = world.read("KNOWN_ISSUES.md");
    assert!(!issues.contains("minus") && issues.contains("BACKLOG-002 is blocked"));
    assert_eq!(world.git("status --porcelain"), "");
}

#[test]
fn a_transition_that_is_not_allowed_is_refused_and_a_status_moves_the_state() {
    let world = World::planned();
    world.cli("backlog set 1 --state done").exits(2).says("is in PLANNING, and cannot go to DONE");
    world.cli("backlog set 1 --state blocked --reason Later").exits(0);
    world.write("docs/BACKLOG.md", &world.read("docs/BACKLOG.md").replace("Status:** blocked", "Status:** retired"));
    for command in ["run BACKLOG-001 --yes", "approve BACKLOG-001", "plan new 1"] {
        world.cli(command).exits(2).says("is in FAILED");
    }
    world.cli("backlog set 1 --status planned").exits(0);
    world.cli("backlog show 1").says("an edit of the file").says("Later");
    world.cli("approve BACKLOG-001").exits(0);
    world.cli("reject BACKLOG-001").exits(0);
    assert_eq!(world.ticket(1), "planned PLANNING");
}

#[test]
fn run_takes_the_oldest_approved_plan_and_a_merge_by_hand_is_noticed() {
    let world = World::planned();
    for idea in ["Second", "Third"] {
        world.cli(&format!("plan new {idea}")).exits(0);
    }
    for id in ["BACKLOG-003", "BACKLOG-002"] {
        world.cli(&format!("approve {id}")).exits(0);
    }
    assert_eq!(world.cli("run --json").exits(0).json()["branch"], "planproof/plan-backlog-002");
    world.sh("rm docs/plans/PLAN-BACKLOG-002.md && git merge -q --squash planproof/plan-backlog-002 && git commit -qm Squashed");
    world.cli("triage").exits(0);
    assert_eq!(world.ticket(2), "completed DONE");
}

#[test]
fn a_blocked_plan_that_is_revised_and_approved_is_built_again() {
    let world = World::planned();
    world.agent("builder.1", &[&say(&r#"{"blocked": "Unclear."}"#)]).cli("cycle --yes").exits(1);
    world.cli("cycle --yes").exits(0).says("no plan is ready");
    world
        .agent("builder.1", &[SUB])
        .agent("fixer.1", &[SUB])
        .cli("plan revise BACKLOG-001 --feedback Clearer")
        .exits(0);
    world.cli("approve BACKLOG-001").exits(0);
    world.cli("cycle").exits(0);
    assert_eq!(world.ticket(1), "completed REVIEW");
}
