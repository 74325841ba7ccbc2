//! Data written by earlier versions keeps working. The fixtures in `formats/` are never regenerated.

use std::collections::BTreeSet;
use std::fmt::Write;

use planproof_model::run::{Action, Event, Run, SliceState};
use serde_json::{Value, json};

use crate::support::World;
use crate::support::planner::{ITEM_PLAN, draft};

const FORMATS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/formats");

fn load_journal(world: &World, folder: &str) {
    let load = "import sqlite3, sys; sqlite3.connect('.git/planproof/journal.db').executescript(sys.stdin.read())";
    world.sh(&format!("mkdir .git/planproof; python3 -c \"{load}\" <'{FORMATS}/{folder}/journal.sql'"));
}

/// Restores the repository recorded by `scripts/record-formats`.
/// Fleet runs exist only on `origin`, as journal commits.
fn recorded() -> World {
    let (world, from) = (World::bare(), format!("{FORMATS}/0.1-runs"));
    world.sh(&format!("git fast-import --quiet <'{from}/repository.fast-export' && git reset -q --hard"));
    world.sh("git clone -q --mirror . ../origin && git remote add origin ../origin");
    load_journal(&world, "0.1-runs");
    // The names are the digests of fleet.md and stopped.md.
    let markers = std::fs::read_to_string(format!("{from}/fleet-markers.jsonl")).unwrap();
    for (name, marker) in ["854cfddd2b875362", "daa346e9558678a3"].iter().zip(markers.lines()) {
        let mut marker: Value = serde_json::from_str(marker).unwrap();
        marker["page"].take();
        world.write(&format!(".git/planproof/fleet/{name}"), &marker.to_string());
    }
    world.sh("touch -t 202001010000 .git/planproof/fleet/*");
    world
}

const RECORDED_PLANS: &str = "landed reverted abandoned blocked held approved amended mended waived manual parallel \
    revised interactive interrupted limited unapproved latin fleet stopped";

#[test]
fn every_recorded_run_replays_to_the_same_next_actions() {
    let (world, mut replayed, mut kinds) = (recorded(), String::new(), BTreeSet::new());
    for plan in RECORDED_PLANS.split(' ') {
        let entries = world.cli(&format!("log {plan}.md --json")).exits(0).json()["events"].take();
        let events: Vec<Event> = serde_json::from_value(entries.clone()).unwrap();
        for (index, entry) in entries.as_array().unwrap().iter().enumerate() {
            let kind = entry["event"].as_str().unwrap();
            kinds.insert(kind.to_owned());
            let run = Run::replay(&events[..=index]).unwrap();
            let slices: Vec<_> = run.slices.iter().map(SliceState::status).collect();
            let describe = |action: &Action| {
                (action.id, json!(action.task)["kind"].take(), action.task.slice().map(str::to_owned))
            };
            let actions: Vec<_> = run.actions().iter().map(describe).collect();
            let state = json!([run.status(), slices, actions, run.tip.commit.short()]);
            let _ = writeln!(replayed, "{plan} {kind} {state}");
        }
    }
    assert_eq!(kinds.len(), 19, "{kinds:?}");
    let expected = std::fs::read_to_string(format!("{FORMATS}/0.1-runs/next-actions.txt")).unwrap();
    for (now, then) in replayed.lines().zip(expected.lines()) {
        assert_eq!(now, then);
    }
    assert_eq!(replayed.len(), expected.len());
}

#[test]
fn every_unfinished_recorded_run_can_be_resumed() {
    let world = recorded();
    world.cli("approve held.md").exits(0);
    world.cli("confirm manual.md").exits(0);
    world.cli("approve unapproved.md").exits(0);
    // Each count is the total for the whole run, which shows that no recorded call is repeated.
    for (plan, calls) in
        [("held", 4), ("manual", 4), ("interactive", 4), ("interrupted", 2), ("limited", 2), ("stopped", 2)]
    {
        assert_eq!(world.cli(&format!("run {plan}.md --json")).exits(0).json()["cost"]["calls"], calls, "{plan}");
    }
    let hinted = ["run", "blocked.md", "--hint", "Go on."];
    crate::support::Outcome::of(world.command(crate::support::PLANPROOF).args(hinted)).exits(0);
    world.cli("run unapproved.md").exits(1).says("g20 was not created");
}

#[test]
fn every_recorded_receipt_verifies_and_its_run_lands() {
    let world = recorded();
    for (plan, commits) in
        [("approved", 1), ("amended", 1), ("mended", 1), ("waived", 1), ("parallel", 2), ("latin", 1), ("fleet", 2)]
    {
        world.cli(&format!("status {plan}.md")).exits(0);
        let checked = world.cli(&format!("verify --base main --head planproof/{plan} --receipts --json")).json();
        let receipts = checked["receipts"].as_array().unwrap_or_else(|| panic!("{plan}: {checked}"));
        assert_eq!(receipts.len(), commits, "{plan}: {checked}");
        assert!(receipts.iter().all(|one| one["found"] == true && one["faults"][0].is_null()), "{plan}: {checked}");
        world.cli(&format!("land {plan}.md --yes")).exits(0);
    }
    world.cli("rollback landed.md --yes").exits(0);
    assert_eq!(world.sh("ls f[0-9]* | tr '\\n' ' '; git status --short"), "f10 f13 f14 f21 f22 f23 f7 f8 f9");
}

#[test]
fn a_journal_a_backlog_and_an_approved_plan_of_version_0_1_still_work() {
    let world = World::planning(&[&draft()]);
    world.configure("approval.files_modified = 1");
    world.sh(&format!("cp '{FORMATS}/0.1/BACKLOG.md' docs; cp '{FORMATS}/0.1/PLAN-BACKLOG-001.md' docs/plans"));
    load_journal(&world, "0.1");

    let past = world.cli("status PLAN --json").exits(0);
    assert_eq!((past.statuses().as_str(), past.reasons(0).as_str()), ("passed", "check-failed"));
    assert_eq!(world.ticket(1), "planned TASKING");
    // Without `--yes`, so the stored approval must still match the stored text.
    world.cli("run BACKLOG-001").exits(0);
    assert!(world.read(ITEM_PLAN).contains("**Feedback:** Where?"));
}
