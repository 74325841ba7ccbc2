//! The events of runs.

use jiff::Timestamp;
use planproof_model::run::{Event, Input};
use rusqlite::{OptionalExtension, TransactionBehavior, params};
use serde::{Deserialize, Serialize};

use crate::{IN_THIS_WORK_TREE, Journal, Result};

/// An event, and the time at which it was recorded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub at: Timestamp,
    #[serde(flatten)]
    pub event: Event,
}

/// The SQL condition for a run of a deleted work tree, whose plan also has an open run in this one, which is `?2`.
const IS_SHADOWED: &str = "(coalesce(work_tree, ?2) != ?2 AND EXISTS \
                           (SELECT 1 FROM runs AS own WHERE own.plan = runs.plan AND own.work_tree = ?2 AND own.is_settled = 0))";

/// How long a run stays unsettled after its last event, since a merge by hand may still be undone.
const SETTLING_SECONDS: i64 = 14 * 24 * 3600;

impl Journal {
    /// Appends the events in one transaction. A `Started` event creates the run.
    pub fn append(&self, run: &str, events: &[Event], at: Timestamp) -> Result<()> {
        self.write(run, None, events.iter().map(|event| Entry { at, event: event.clone() }))
    }

    /// Replaces all but the run's first `kept` entries with `entries`, which were recorded on another machine.
    pub fn replace_entries_after(&self, run: &str, kept: usize, entries: &[Entry]) -> Result<()> {
        self.write(run, u32::try_from(kept).ok(), entries.iter().cloned())
    }

    fn write(&self, run: &str, kept: Option<u32>, entries: impl Iterator<Item = Entry>) -> Result<()> {
        let mut db = self.db()?;
        let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if let Some(kept) = kept {
            transaction.execute("DELETE FROM events WHERE run = ?1 AND seq > ?2", params![run, kept])?;
        }
        let (mut updated, mut has_ended) = (0, false);
        for entry in entries {
            updated = updated.max(entry.at.as_second());
            has_ended |= matches!(entry.event, Event::Input(Input::Ended { .. }));
            if let Event::Input(Input::Started { metadata, .. }) = &entry.event {
                transaction.execute(
                    "INSERT INTO runs (id, plan, branch, touched) VALUES (?1, ?2, ?3, 0)",
                    [run, &metadata.plan, &metadata.branch],
                )?;
            }
            // Copied entries were redacted at their source, and must stay equal to the originals.
            let entry = if kept.is_some() {
                serde_json::to_string(&entry)?
            } else {
                crate::to_redacted_json(&entry, Event::UNREDACTED_FIELDS)?
            };
            let insert = "INSERT INTO events SELECT ?1, coalesce(max(seq), 0) + 1, ?2 FROM events WHERE run = ?1";
            transaction.prepare_cached(insert)?.execute(params![run, entry])?;
        }
        let touch = "UPDATE runs SET touched = (SELECT max(touched) + 1 FROM runs), updated = max(updated, ?2), \
                     is_settled = ?3 WHERE id = ?1";
        transaction.prepare_cached(touch)?.execute(params![run, updated, has_ended])?;
        // A run without a work tree is claimed by the first work tree that appends to it.
        let claim = format!("UPDATE runs SET work_tree = ?2 WHERE id = ?3 AND {IN_THIS_WORK_TREE}");
        transaction.prepare_cached(&claim)?.execute([&self.other_work_trees, &self.work_tree, run])?;
        Ok(transaction.commit()?)
    }

    /// Returns the name of the work tree that owns the run. For an unknown run, returns this work tree's.
    pub fn work_tree_of(&self, run: &str) -> Result<String> {
        let query = format!("SELECT work_tree FROM runs WHERE id = ?2 AND NOT {IN_THIS_WORK_TREE}");
        let other = self.db()?.query_row(&query, [&self.other_work_trees, run], |row| row.get(0)).optional()?;
        Ok(other.unwrap_or_else(|| self.work_tree.clone()))
    }

    /// Returns a run's entries in order. An unknown run has none.
    pub fn entries(&self, run: &str) -> Result<Vec<Entry>> {
        self.entries_after(run, 0, u32::MAX)
    }

    /// Returns up to `limit` entries, skipping the first `known`.
    pub fn entries_after(&self, run: &str, known: u32, limit: u32) -> Result<Vec<Entry>> {
        let db = self.db()?;
        let mut query =
            db.prepare_cached("SELECT entry FROM events WHERE run = ?1 AND seq > ?2 ORDER BY seq LIMIT ?3")?;
        let rows = query.query_map(params![run, known, limit], |row| row.get::<_, String>(0))?;
        rows.map(|row| Ok(serde_json::from_str(&row?)?)).collect()
    }

    /// Returns the id of the most recently updated run, preferring the runs of this work tree.
    pub fn latest_run(&self) -> Result<Option<String>> {
        let query =
            format!("SELECT id FROM runs ORDER BY {IN_THIS_WORK_TREE} DESC, {IS_SHADOWED}, touched DESC LIMIT 1");
        Ok(self.db()?.query_row(&query, [&self.other_work_trees, &self.work_tree], |row| row.get(0)).optional()?)
    }

    /// Returns the id of the plan's newest run.
    pub fn latest_run_of(&self, plan: &str) -> Result<Option<String>> {
        let query = format!(
            "SELECT id FROM runs WHERE plan = ?3 AND {IN_THIS_WORK_TREE} ORDER BY {IS_SHADOWED}, rowid DESC LIMIT 1"
        );
        Ok(self
            .db()?
            .query_row(&query, [&self.other_work_trees, &self.work_tree, plan], |row| row.get(0))
            .optional()?)
    }

    /// Returns whether a run of another plan or work tree uses or has reserved this branch.
    pub fn is_branch_taken(&self, branch: &str, plan: &str) -> Result<bool> {
        let query = format!("SELECT 1 FROM runs WHERE branch = ?2 AND NOT (plan = ?3 AND {IN_THIS_WORK_TREE})");
        Ok(self.db()?.prepare(&query)?.exists([&self.other_work_trees, branch, plan])?)
    }

    /// Returns the path of each plan that has been run in this work tree.
    pub fn plans(&self) -> Result<Vec<String>> {
        let db = self.db()?;
        let mut query = db.prepare(&format!("SELECT DISTINCT plan FROM runs WHERE {IN_THIS_WORK_TREE}"))?;
        Ok(query.query_map([&self.other_work_trees], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
    }

    /// Returns the newest run of each plan of this work tree, oldest first, unless it has ended or been settled.
    pub fn unsettled_runs(&self) -> Result<Vec<String>> {
        let query = format!("SELECT id, plan FROM runs WHERE is_settled = 0 AND {IN_THIS_WORK_TREE} ORDER BY rowid");
        let open: Vec<(String, String)> = self
            .db()?
            .prepare_cached(&query)?
            .query_map([&self.other_work_trees], |row| Ok((row.get(0)?, row.get(1)?)))?
            .collect::<rusqlite::Result<_>>()?;
        let mut newest = Vec::new();
        for (id, plan) in open {
            if self.latest_run_of(&plan)?.as_ref() == Some(&id) {
                newest.push(id);
            }
        }
        Ok(newest)
    }

    /// Notes that the run needs nobody, although it has not ended. A recent run is left alone. Its next event undoes this.
    pub fn settle_run(&self, run: &str) -> Result<()> {
        let before = Timestamp::now().as_second() - SETTLING_SECONDS;
        self.db()?.execute("UPDATE runs SET is_settled = 1 WHERE id = ?1 AND updated < ?2", params![run, before])?;
        Ok(())
    }

    /// Returns the ids of the runs that have an event from `start` on.
    pub fn runs_updated_since(&self, start: Timestamp) -> Result<Vec<String>> {
        let db = self.db()?;
        let mut query = db.prepare_cached("SELECT id FROM runs WHERE updated >= ?1")?;
        Ok(query.query_map([start.as_second()], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
    }

    /// Returns the ids of all runs, oldest first.
    pub fn runs(&self) -> Result<Vec<String>> {
        let db = self.db()?;
        let mut query = db.prepare("SELECT id FROM runs ORDER BY rowid")?;
        Ok(query.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
    }
}
