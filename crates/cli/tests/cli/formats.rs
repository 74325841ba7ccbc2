//! What an earlier version wrote keeps working. The files beside this one are never written again.

use crate::support::World;
use crate::support::planner::{ITEM_PLAN, draft};

#[test]
fn a_journal_a_backlog_and_an_approved_plan_of_version_0_1_go_on() {
    let world = World::planning(&[&draft()]);
    world.configure("approval.files_modified = 1");
    let load = "import sqlite3, sys; sqlite3.connect('.git/planproof/journal.db').executescript(sys.stdin.read())";
    let from = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/formats/0.1");
    world.sh(&format!("cp '{from}/BACKLOG.md' docs; cp '{from}/PLAN-BACKLOG-001.md' docs/plans; mkdir .git/planproof"));
    world.sh(&format!("python3 -c \"{load}\" <'{from}/journal.sql'"));

    let past = world.cli("status PLAN --json").exits(0);
    assert_eq!((past.statuses().as_str(), past.reasons(0).as_str()), ("passed", "check-failed"));
    assert_eq!(world.ticket(1), "planned TASKING");
    // Without `--yes`, so the stored approval must still fit the stored text.
    world.cli("run BACKLOG-001").exits(0);
    assert!(world.read(ITEM_PLAN).contains("**Feedback:** Where?"));
}
