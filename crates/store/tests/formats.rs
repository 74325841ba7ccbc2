//! Journals of earlier formats keep opening, whole.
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
    assert_eq!(run.slices[1].proof().unwrap().1, Some(97));
    assert!(matches!(run.ending, Some(Ending::RolledBack { .. })));
    assert!(journal.last_review(&run.origin.plan).unwrap().unwrap().approved);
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
}
