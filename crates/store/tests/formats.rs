//! Journals in earlier formats must still open without losing data.
#![cfg(test)]

use planproof_model::Reason;
use planproof_model::backlog::State;
use planproof_model::run::{Ending, Run, RunStatus};
use planproof_store::Journal;

#[test]
fn format_1_opens_and_replays() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("journal.db");
    rusqlite::Connection::open(&path).unwrap().execute_batch(include_str!("format-1.sql")).unwrap();

    let journal = Journal::open(&path).unwrap();
    let entries = journal.entries(&journal.latest_run().unwrap().unwrap()).unwrap();
    let run = Run::replay(entries.iter().map(|entry| &entry.event)).unwrap();
    assert_eq!((run.status(), run.slices[1].reasons()), (RunStatus::Completed, vec![Reason::CheckFailed]));
    assert_eq!(run.slices[1].grade(), Some(97));
    assert!(matches!(run.ending, Some(Ending::RolledBack { .. })));
    assert!(journal.last_review(&run.metadata.plan).unwrap().unwrap().approved);

    let last = entries.last().unwrap().at;
    let later = last.checked_add(jiff::SignedDuration::from_secs(2)).unwrap();
    assert_eq!([last, later].map(|start| journal.runs_updated_since(start).unwrap().len()), [1, 0]);
    assert!(journal.unsettled_runs().unwrap().is_empty());
}

#[test]
fn format_2_opens_with_its_tickets() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("journal.db");
    rusqlite::Connection::open(&path).unwrap().execute_batch(include_str!("format-2.sql")).unwrap();

    let journal = Journal::open(&path).unwrap();
    let moves = journal.moves("docs/BACKLOG.md", "BACKLOG-001").unwrap();
    assert_eq!(
        (moves.len(), moves[1].from, moves[1].to, moves[1].why.as_str()),
        (2, Some(State::Intake), State::Blocked, "No key")
    );
    assert_eq!(journal.calls_since(jiff::Timestamp::UNIX_EPOCH).unwrap()[0].usage.micro_usd, 700);
    assert_eq!(journal.records().unwrap(), ["docs/BACKLOG.md"]);
    assert_eq!(journal.last_item_number("docs/BACKLOG.md").unwrap(), 1);
}

#[test]
fn a_run_without_a_work_tree_belongs_to_all_until_one_appends_to_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("journal.db");
    rusqlite::Connection::open(&path).unwrap().execute_batch(include_str!("format-1.sql")).unwrap();
    let open =
        |name: &str, other: &str| Journal::open(&path).unwrap().in_work_tree(name.into(), &[other.into()]).unwrap();

    let (main, side) = (open("", "side"), open("side", ""));
    let plan = &main.plans().unwrap()[0];
    let run = side.latest_run_of(plan).unwrap().unwrap();
    side.append(&run, &[], jiff::Timestamp::now()).unwrap();
    assert_eq!((main.latest_run_of(plan).unwrap(), main.work_tree_of(&run).unwrap()), (None, "side".into()));
    // Once that work tree is deleted, another work tree can resume its run.
    assert_eq!(open("", "another").latest_run_of(plan).unwrap(), Some(run));
}

#[test]
fn format_3_opens_with_its_work_trees_and_item_numbers() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("journal.db");
    rusqlite::Connection::open(&path).unwrap().execute_batch(include_str!("format-3.sql")).unwrap();

    let main = Journal::open(&path).unwrap().in_work_tree(String::new(), &["side".into()]).unwrap();
    assert_eq!((main.latest_run_of("plan.md").unwrap(), main.last_item_number("docs/BACKLOG.md").unwrap()), (None, 2));
    let entries = main.entries(&main.latest_run().unwrap().unwrap()).unwrap();
    let run = Run::replay(entries.iter().map(|entry| &entry.event)).unwrap();
    assert!(matches!(run.ending, Some(Ending::Landed { with_additions: Some(_), .. })));
}

#[test]
fn format_4_opens_with_a_slice_that_is_built_on_a_question() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("journal.db");
    rusqlite::Connection::open(&path).unwrap().execute_batch(include_str!("format-4.sql")).unwrap();

    let journal = Journal::open(&path).unwrap();
    let entries = journal.entries(&journal.latest_run().unwrap().unwrap()).unwrap();
    let run = Run::replay(entries.iter().map(|entry| &entry.event)).unwrap();
    assert_eq!((run.questions()[0].slice.as_str(), run.waits_behind(&run.slices[1])), ("1", Some("1")));
    assert_eq!(run.slices[0].agent_notes(), ["Nothing reads old."]);
    assert_eq!(journal.unsettled_runs().unwrap(), [run.metadata.id]);
}

#[test]
fn format_5_opens_with_independent_tests_a_review_a_dropped_follow_up_and_a_merge() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("journal.db");
    rusqlite::Connection::open(&path).unwrap().execute_batch(include_str!("format-5.sql")).unwrap();

    let journal = Journal::open(&path).unwrap();
    let entries = journal.entries(&journal.latest_run().unwrap().unwrap()).unwrap();
    let run = Run::replay(entries.iter().map(|entry| &entry.event)).unwrap();
    let slices: Vec<_> = run.slices.iter().map(|state| (state.slice.id.as_str(), state.has_own_commit())).collect();
    assert_eq!(slices, [("1", true), ("final", false), ("followup-1", false), ("sync-1", true)]);
    assert_eq!(run.slices[0].independent_status(), planproof_model::run::IndependentStatus::Passed);
    assert_ne!(*run.base(), run.metadata.base);
}
