//! Allocates the numbers in backlog ids. No number is used twice, even if the backlog's file is edited or restored.

use std::collections::HashSet;

use rusqlite::{Connection, TransactionBehavior, params};

use crate::{Journal, Result};

impl Journal {
    /// Returns the highest number that has been allocated, or 0.
    pub fn last_item_number(&self, backlog: &str) -> Result<u64> {
        highest_number(&*self.db()?, backlog)
    }

    /// Returns a number for each of `keys`, which identify the items that have no id in the file.
    ///
    /// A key gets the same number as before, unless that number is now `in_file` for another item. New numbers are
    /// greater than `floor`.
    pub fn item_numbers(&self, backlog: &str, keys: &[&str], in_file: &HashSet<u64>, floor: u64) -> Result<Vec<u64>> {
        let mut db = self.db()?;
        let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let mut highest = highest_number(&transaction, backlog)?.max(floor);
        let mut numbers = Vec::new();
        for key in keys {
            let mut query =
                transaction.prepare_cached("SELECT number FROM item_numbers WHERE backlog = ?1 AND key = ?2")?;
            let known: Vec<i64> =
                query.query_map([backlog, key], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?;
            if let Some(number) = known.into_iter().map(i64::cast_unsigned).find(|number| !in_file.contains(number)) {
                numbers.push(number);
                continue;
            }
            highest = highest.saturating_add(1);
            transaction.prepare_cached("INSERT INTO item_numbers VALUES (?1, ?2, ?3)")?.execute(params![
                backlog,
                to_sql_integer(highest),
                key
            ])?;
            numbers.push(highest);
        }
        transaction.commit()?;
        Ok(numbers)
    }

    /// Reserves the numbers after `known`, up to and including `highest`.
    ///
    /// Returns false, and reserves nothing, if another process has allocated one of them since `known` was read.
    pub fn reserve_item_numbers(&self, backlog: &str, known: u64, highest: u64) -> Result<bool> {
        let mut db = self.db()?;
        let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let given = highest_number(&transaction, backlog)?;
        if highest > known && given > known {
            return Ok(false);
        }
        if highest > given {
            transaction.execute(
                "INSERT OR IGNORE INTO item_numbers VALUES (?1, ?2, NULL)",
                params![backlog, to_sql_integer(highest)],
            )?;
        }
        transaction.commit()?;
        Ok(true)
    }

    /// Forgets `keys` once their ids are in the file, so that a later item with the same key gets a new number.
    pub fn forget_item_keys(&self, backlog: &str, keys: &[&str]) -> Result<()> {
        let update =
            "UPDATE item_numbers SET key = NULL WHERE backlog = ?1 AND key IN (SELECT value FROM json_each(?2))";
        self.db()?.execute(update, [backlog, &serde_json::to_string(keys)?])?;
        Ok(())
    }
}

fn highest_number(db: &Connection, backlog: &str) -> Result<u64> {
    let mut query = db.prepare_cached("SELECT coalesce(max(number), 0) FROM item_numbers WHERE backlog = ?1")?;
    Ok(query.query_row([backlog], |row| row.get::<_, i64>(0))?.cast_unsigned())
}

/// Converts to SQLite's signed integer, saturating.
fn to_sql_integer(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}
