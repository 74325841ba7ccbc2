//! The usage of each agent call, for the daily budget.

use jiff::Timestamp;
use planproof_model::Call;
use rusqlite::params;

use crate::{Journal, Result};

impl Journal {
    pub fn add_call(&self, call: &Call, at: Timestamp) -> Result<()> {
        self.db()
            .execute("INSERT INTO calls VALUES (?1, ?2)", params![at.as_second(), serde_json::to_string(call)?])?;
        Ok(())
    }

    pub fn calls_since(&self, start: Timestamp) -> Result<Vec<Call>> {
        let db = self.db();
        let mut query = db.prepare_cached("SELECT call FROM calls WHERE at >= ?1")?;
        let rows = query.query_map([start.as_second()], |row| row.get::<_, String>(0))?;
        rows.map(|row| Ok(serde_json::from_str(&row?)?)).collect()
    }
}
