//! The history of each ticket. Its present state is in the backlog alone.

use jiff::Timestamp;
use planproof_model::backlog::State;
use rusqlite::TransactionBehavior;
use serde::{Deserialize, Serialize};

use crate::{Journal, Result};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Move {
    /// Absent when the ticket is made.
    pub from: Option<State>,
    pub to: State,
    pub by: String,
    pub why: String,
    pub at: Timestamp,
}

impl Journal {
    /// Each is an item's id, and its move.
    pub fn add_moves(&self, backlog: &str, moves: &[(String, Move)]) -> Result<()> {
        let mut db = self.db();
        let change = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for (item, one) in moves {
            let stored = crate::stored(one, &["from", "to", "at"])?;
            change.prepare_cached("INSERT INTO moves VALUES (?1, ?2, ?3)")?.execute([backlog, item, &stored])?;
        }
        Ok(change.commit()?)
    }

    /// Oldest first.
    pub fn moves(&self, backlog: &str, item: &str) -> Result<Vec<Move>> {
        let db = self.db();
        let mut query = db.prepare_cached("SELECT move FROM moves WHERE backlog = ?1 AND item = ?2 ORDER BY rowid")?;
        let rows = query.query_map([backlog, item], |row| row.get::<_, String>(0))?;
        rows.map(|row| Ok(serde_json::from_str(&row?)?)).collect()
    }
}
