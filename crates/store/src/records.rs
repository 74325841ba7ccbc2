//! Which files of the checkout planproof has written, and no commit of its own holds yet.

use crate::{IS_OWN, Journal, Result};

impl Journal {
    pub fn add_record(&self, path: &str) -> Result<()> {
        self.db().execute("INSERT OR IGNORE INTO records VALUES (?1, ?2)", [path, &self.work_tree])?;
        Ok(())
    }

    pub fn forget_records(&self) -> Result<()> {
        self.db().execute(&format!("DELETE FROM records WHERE {IS_OWN}"), [&self.other_work_trees])?;
        Ok(())
    }

    /// Their paths in the repository.
    pub fn records(&self) -> Result<Vec<String>> {
        let db = self.db();
        let mut query = db.prepare(&format!("SELECT DISTINCT path FROM records WHERE {IS_OWN} ORDER BY path"))?;
        Ok(query.query_map([&self.other_work_trees], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
    }
}
