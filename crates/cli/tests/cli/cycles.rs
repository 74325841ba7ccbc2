//! `cycle`.

use std::process::Stdio;

use crate::support::planner::draft;
use crate::support::{PLANPROOF, SUB, World, say, wait_for};

fn with_items(drafts: &[&str], titles: &[&str]) -> World {
    let world = World::planning(drafts);
    for title in titles {
        world.cli(&format!("backlog add {title} --status ready")).exits(0);
    }
    world
}

#[test]
fn a_cycle_runs_no_model_written_command_until_it_is_approved() {
    let world = with_items(&[], &["One", "Two"]);
    let trace = world.path("agent/trace");
    world.agent(
        "planner.",
        &[&say(&draft().replace("sh -c '", &format!("sh -c 'test -z $(echo >{}); ", trace.display())))],
    );
    for _ in 0..2 {
        world.cli("cycle").exits(3).says("nobody has approved its command").says("planproof approve BACKLOG-001");
    }
    assert_eq!((world.calls().as_str(), trace.exists()), ("researcher. planner.", false));
    world.cli("approve BACKLOG-001").exits(0);
    world.snapshot("cycle", &world.cli("cycle").exits(0).out);
    assert_eq!((world.ticket(2).as_str(), world.git("rev-list --count main").as_str()), ("ready-to-plan INTAKE", "1"));
}

#[test]
fn allow_commands_approves_a_command_but_does_not_override_the_approval_policy() {
    for (policy, code) in [("", 0), ("approval.files_modified = 1", 3)] {
        let command = "sh -c '. ./calc.sh; test $(sub 6 3) = 3'";
        let world = with_items(&[&draft().replace(command, "grep -q sub calc.sh")], &["One"]);
        world.configure(&format!("cycle.allow_commands = ['grep -q *']\n{policy}"));
        world.cli("cycle").exits(code);
    }
}

#[test]
fn a_rejected_plan_is_not_approved_by_yes_and_does_not_block_other_plans() {
    let world = with_items(&[&draft()], &["One", "Two"]);
    world.cli("cycle --stage plan").exits(0);
    world.cli("reject BACKLOG-001").exits(0);
    world.cli("cycle --yes").exits(0);
    assert_eq!([world.ticket(1), world.ticket(2)], ["planned PLANNING", "completed REVIEW"]);
}

#[test]
fn when_nothing_is_ready_an_item_is_scoped_and_an_unplannable_one_is_blocked() {
    let world = World::planning(&["No.", "No.", "No.", &draft()]);
    for title in ["Vague", "Clearer"] {
        world.cli(&format!("backlog add {title}")).exits(0);
    }
    world.cli("cycle --yes").exits(1).says("planproof plan new BACKLOG-001");
    world.cli("cycle --yes").exits(0);
    assert_eq!([world.ticket(1), world.ticket(2)], ["blocked BLOCKED", "completed REVIEW"]);
    world.cli("backlog show 2").says("Add sub");
    world.cli("plan new 1").exits(0);
}

#[test]
fn a_failed_stage_does_not_stop_the_other_stages() {
    let world = World::planned();
    world.write(".planproof/dismissed.md/a", "");
    let cycle = world.cli("cycle --yes --json").exits(2).json();
    assert_eq!([0, 1, 2].map(|stage| cycle["stages"][stage]["status"].clone()), ["failed", "idle", "done"]);
}

#[test]
fn in_turn_runs_one_stage_per_cycle_and_research_may_wait_for_review() {
    let world = with_items(&[&draft()], &["One"]);
    world.configure("plan.review_research = true");
    for (stage, code) in [("triage", 0), ("plan", 3), ("build", 0), ("triage", 0), ("plan", 3)] {
        assert_eq!(world.cli("cycle --in-turn --json").exits(code).json()["stages"][0]["stage"], stage);
    }
    assert_eq!(world.calls(), "researcher.");
    world.cli("plan new 1").exits(0);
    assert_eq!(world.ticket(1), "planned PLANNING");
}

#[test]
fn overlapping_cycles_take_neither_the_same_item_nor_the_same_files() {
    let readme = "## Goal\nTell.\n### Slice 3: Tell\n**Files:**\n- Modify: `README.md`\n\n**Acceptance:**\n- `grep -q sub README.md` exits 0\n";
    let world = with_items(&[&draft(), &draft(), readme], &["One", "Two", "Three"]);
    for _ in 0..3 {
        world.cli("cycle --stage plan --yes").exits(0);
    }
    let go = world.path("agent/go");
    world.agent("builder.1", &[&format!("until [ -e {} ]; do sleep 0.05; done; {SUB}", go.display())]);
    world.agent("builder.3", &["echo sub >> README.md"]).agent(
        "auditor.3",
        &[&say(
            &r#"{"criteria": [{"id": "shown", "met": true, "evidence": [{"path": "README.md", "quote": "sub"}]}]}"#,
        )],
    );
    let mut first =
        world.command(PLANPROOF).args(["cycle", "--yes"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_for("the first build", || world.calls().contains("builder.1"));
    assert_eq!(world.ticket(1), "in-progress IMPLEMENTATION");
    world.cli("cycle --yes").exits(0).says("BACKLOG-003 is proven");
    world.cli("cycle --yes").exits(0).says("no plan is ready");
    world.cli("plan revise BACKLOG-001 --feedback Now").exits(3);
    first.kill().and_then(|()| first.wait()).unwrap();
    std::fs::write(go, "").unwrap();
    world.cli("cycle --yes").exits(0).says("BACKLOG-001 is proven");
}

#[test]
fn without_records_a_run_writes_nothing_and_is_not_built_twice() {
    let world = World::planning(&[&crate::support::planner::draft()]);
    world.write("planproof.toml", &format!("records = false\n{}", world.read("planproof.toml")));
    world.cli("plan new Subtraction").exits(0);
    world.commit();
    assert!(!world.cwd.join("docs/decisions").exists());
    world.cli("run BACKLOG-001 --yes").exits(0);
    assert_eq!(world.git("status --porcelain"), "");
    let calls = world.calls();
    world.cli("cycle --yes").says("no plan is ready to build");
    world.cli("land BACKLOG-001 --yes").exits(0);
    assert_eq!((world.git("log -1 --format=%s").as_str(), world.git("status --porcelain").as_str()), ("Add sub", ""));
    world.cli("cycle --yes").says("no plan is ready to build");
    assert_eq!(world.calls(), calls);
}
