//! The numbers in backlog ids. None is given twice, whatever happens to the backlog's file.

use std::collections::HashSet;

use rusqlite::{Connection, TransactionBehavior, params};

use crate::{Journal, Result};

impl Journal {
    /// The highest number that has been given.
    pub fn last_item_number(&self, backlog: &str) -> Result<u64> {
        last(&self.db(), backlog)
    }

    /// A number for each item that has no id in the file. The same key gets the same number again, unless the file now has
    /// that number for another item. A new number is above `floor`.
    pub fn item_numbers(&self, backlog: &str, keys: &[&str], in_file: &HashSet<u64>, floor: u64) -> Result<Vec<u64>> {
        let mut db = self.db();
        let change = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let (mut highest, mut numbers) = (last(&change, backlog)?.max(floor), Vec::new());
        for key in keys {
            let mut query = change.prepare_cached("SELECT number FROM item_numbers WHERE backlog = ?1 AND key = ?2")?;
            let known: Vec<i64> =
                query.query_map([backlog, key], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?;
            if let Some(number) = known.into_iter().map(i64::cast_unsigned).find(|number| !in_file.contains(number)) {
                numbers.push(number);
                continue;
            }
            highest = highest.saturating_add(1);
            change.prepare_cached("INSERT INTO item_numbers VALUES (?1, ?2, ?3)")?.execute(params![
                backlog,
                stored(highest),
                key
            ])?;
            numbers.push(highest);
        }
        change.commit()?;
        Ok(numbers)
    }

    /// Notes that the numbers after `known` and up to `highest` are in use. False if another process has given one since.
    pub fn take_item_numbers(&self, backlog: &str, known: u64, highest: u64) -> Result<bool> {
        let mut db = self.db();
        let change = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let given = last(&change, backlog)?;
        if highest > known && given > known {
            return Ok(false);
        }
        if highest > given {
            change.execute(
                "INSERT OR IGNORE INTO item_numbers VALUES (?1, ?2, NULL)",
                params![backlog, stored(highest)],
            )?;
        }
        change.commit()?;
        Ok(true)
    }

    /// Once the file has these ids, a later item with the same key is another item.
    pub fn forget_item_keys(&self, backlog: &str, keys: &[&str]) -> Result<()> {
        let update =
            "UPDATE item_numbers SET key = NULL WHERE backlog = ?1 AND key IN (SELECT value FROM json_each(?2))";
        self.db().execute(update, [backlog, &serde_json::to_string(keys)?])?;
        Ok(())
    }
}

fn last(db: &Connection, backlog: &str) -> Result<u64> {
    let mut query = db.prepare_cached("SELECT coalesce(max(number), 0) FROM item_numbers WHERE backlog = ?1")?;
    Ok(query.query_row([backlog], |row| row.get::<_, i64>(0))?.cast_unsigned())
}

fn stored(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}
