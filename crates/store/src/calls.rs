//! The usage of each agent call, for the daily budget and for reports.

use jiff::Timestamp;
use planproof_model::Call;
use rusqlite::params;

use crate::{Journal, Result};

impl Journal {
    pub fn add_call(&self, call: &Call, at: Timestamp) -> Result<()> {
        self.db()?
            .execute("INSERT INTO calls VALUES (?1, ?2)", params![at.as_second(), serde_json::to_string(call)?])?;
        Ok(())
    }

    pub fn calls_since(&self, start: Timestamp) -> Result<Vec<Call>> {
        Ok(self.dated_calls_since(start)?.into_iter().map(|(_, call)| call).collect())
    }

    pub fn dated_calls_since(&self, start: Timestamp) -> Result<Vec<(Timestamp, Call)>> {
        let db = self.db()?;
        let mut query = db.prepare_cached("SELECT at, call FROM calls WHERE at >= ?1")?;
        let rows = query.query_map([start.as_second()], |row| Ok((row.get(0)?, row.get::<_, String>(1)?)))?;
        rows.map(|row| {
            let (seconds, call) = row?;
            Ok((Timestamp::from_second(seconds).unwrap_or(start), serde_json::from_str(&call)?))
        })
        .collect()
    }
}
