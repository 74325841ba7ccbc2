//! The events of runs.

use jiff::Timestamp;
use planproof_model::run::{Event, Input};
use rusqlite::{OptionalExtension, TransactionBehavior, params};
use serde::{Deserialize, Serialize};

use crate::{IS_OWN, Journal, Result};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub at: Timestamp,
    #[serde(flatten)]
    pub event: Event,
}

impl Journal {
    /// Appends all of the events, or none. The start of a run creates it.
    pub fn append(&self, run: &str, events: &[Event], at: Timestamp) -> Result<()> {
        self.write(run, None, events.iter().map(|event| Entry { at, event: event.clone() }))
    }

    /// Puts entries that were made elsewhere in place of all but the first `kept`.
    pub fn copy_in(&self, run: &str, kept: usize, entries: &[Entry]) -> Result<()> {
        self.write(run, u32::try_from(kept).ok(), entries.iter().cloned())
    }

    fn write(&self, run: &str, kept: Option<u32>, entries: impl Iterator<Item = Entry>) -> Result<()> {
        let mut db = self.db();
        let change = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if let Some(kept) = kept {
            change.execute("DELETE FROM events WHERE run = ?1 AND seq > ?2", params![run, kept])?;
        }
        for entry in entries {
            if let Event::Input(Input::Started { metadata, .. }) = &entry.event {
                change.execute(
                    "INSERT INTO runs VALUES (?1, ?2, ?3, 0, NULL)",
                    [run, &metadata.plan, &metadata.branch],
                )?;
            }
            // A copy has been redacted where it was made, and must stay equal to its original.
            let entry =
                if kept.is_some() { serde_json::to_string(&entry)? } else { crate::stored(&entry, Event::VERBATIM)? };
            let insert = "INSERT INTO events SELECT ?1, coalesce(max(seq), 0) + 1, ?2 FROM events WHERE run = ?1";
            change.prepare_cached(insert)?.execute(params![run, entry])?;
        }
        change
            .prepare_cached("UPDATE runs SET touched = (SELECT max(touched) + 1 FROM runs) WHERE id = ?1")?
            .execute([run])?;
        // A run that belongs to no work tree goes to the first that adds to it.
        let claim = format!("UPDATE runs SET work_tree = ?2 WHERE id = ?3 AND {IS_OWN}");
        change.prepare_cached(&claim)?.execute([&self.other_work_trees, &self.work_tree, run])?;
        Ok(change.commit()?)
    }

    /// The work tree whose plan the run is of. For an unknown run, this one.
    pub fn work_tree_of(&self, run: &str) -> Result<String> {
        let query = format!("SELECT work_tree FROM runs WHERE id = ?2 AND NOT {IS_OWN}");
        let other = self.db().query_row(&query, [&self.other_work_trees, run], |row| row.get(0)).optional()?;
        Ok(other.unwrap_or_else(|| self.work_tree.clone()))
    }

    /// A run's entries in order; none for an unknown run.
    pub fn entries(&self, run: &str) -> Result<Vec<Entry>> {
        self.entries_after(run, 0, u32::MAX)
    }

    /// Up to `limit` entries, without the first `known`.
    pub fn entries_after(&self, run: &str, known: u32, limit: u32) -> Result<Vec<Entry>> {
        let db = self.db();
        let mut query =
            db.prepare_cached("SELECT entry FROM events WHERE run = ?1 AND seq > ?2 ORDER BY seq LIMIT ?3")?;
        let rows = query.query_map(params![run, known, limit], |row| row.get::<_, String>(0))?;
        rows.map(|row| Ok(serde_json::from_str(&row?)?)).collect()
    }

    /// The run that was last worked on: in this work tree, or else in any.
    pub fn latest_run(&self) -> Result<Option<String>> {
        let query = format!("SELECT id FROM runs ORDER BY {IS_OWN} DESC, touched DESC LIMIT 1");
        Ok(self.db().query_row(&query, [&self.other_work_trees], |row| row.get(0)).optional()?)
    }

    /// The plan's newest run.
    pub fn latest_run_of(&self, plan: &str) -> Result<Option<String>> {
        let query = format!("SELECT id FROM runs WHERE plan = ?2 AND {IS_OWN} ORDER BY rowid DESC LIMIT 1");
        Ok(self.db().query_row(&query, [&self.other_work_trees, plan], |row| row.get(0)).optional()?)
    }

    /// Whether a run of another plan has this branch, or is to have it.
    pub fn is_branch_taken(&self, branch: &str, plan: &str) -> Result<bool> {
        let query = format!("SELECT 1 FROM runs WHERE branch = ?2 AND NOT (plan = ?3 AND {IS_OWN})");
        Ok(self.db().prepare(&query)?.exists([&self.other_work_trees, branch, plan])?)
    }

    /// The path of each plan that has been run.
    pub fn plans(&self) -> Result<Vec<String>> {
        let db = self.db();
        let mut query = db.prepare(&format!("SELECT DISTINCT plan FROM runs WHERE {IS_OWN}"))?;
        Ok(query.query_map([&self.other_work_trees], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
    }

    /// All runs, oldest first.
    pub fn runs(&self) -> Result<Vec<String>> {
        let db = self.db();
        let mut query = db.prepare("SELECT id FROM runs ORDER BY rowid")?;
        Ok(query.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
    }
}
