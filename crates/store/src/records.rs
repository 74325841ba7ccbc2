//! Tracks records: the files that planproof has written in the checkout and has not yet committed.

use crate::{IN_THIS_WORK_TREE, Journal, Result};

impl Journal {
    pub fn add_record(&self, path: &str) -> Result<()> {
        self.db()?.execute("INSERT OR IGNORE INTO records VALUES (?1, ?2)", [path, &self.work_tree])?;
        Ok(())
    }

    pub fn forget_records(&self) -> Result<()> {
        self.db()?.execute(&format!("DELETE FROM records WHERE {IN_THIS_WORK_TREE}"), [&self.other_work_trees])?;
        Ok(())
    }

    /// Returns the paths of this work tree's records, relative to the repository's top.
    pub fn records(&self) -> Result<Vec<String>> {
        let db = self.db()?;
        let mut query =
            db.prepare(&format!("SELECT DISTINCT path FROM records WHERE {IN_THIS_WORK_TREE} ORDER BY path"))?;
        Ok(query.query_map([&self.other_work_trees], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
    }
}
