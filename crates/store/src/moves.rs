//! The history of each ticket. Its current state is stored only in the backlog.

use jiff::Timestamp;
use planproof_model::backlog::State;
use rusqlite::TransactionBehavior;
use serde::{Deserialize, Serialize};

use crate::{Journal, Result};

/// One change of a ticket's state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Move {
    /// `None` for the move that creates the ticket.
    pub from: Option<State>,
    pub to: State,
    pub by: String,
    pub why: String,
    pub at: Timestamp,
}

impl Journal {
    /// Stores moves in one transaction. Each is paired with its item's id.
    pub fn add_moves(&self, backlog: &str, moves: &[(String, Move)]) -> Result<()> {
        let mut db = self.db()?;
        let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for (item, one) in moves {
            let stored = crate::to_redacted_json(one, &["from", "to", "at"])?;
            transaction.prepare_cached("INSERT INTO moves VALUES (?1, ?2, ?3)")?.execute([backlog, item, &stored])?;
        }
        Ok(transaction.commit()?)
    }

    /// Returns an item's moves, oldest first.
    pub fn moves(&self, backlog: &str, item: &str) -> Result<Vec<Move>> {
        let db = self.db()?;
        let mut query = db.prepare_cached("SELECT move FROM moves WHERE backlog = ?1 AND item = ?2 ORDER BY rowid")?;
        let rows = query.query_map([backlog, item], |row| row.get::<_, String>(0))?;
        rows.map(|row| Ok(serde_json::from_str(&row?)?)).collect()
    }
}
