//! Which files of the checkout planproof has written, and no commit of its own holds yet.

use crate::{Journal, Result};

impl Journal {
    pub fn add_record(&self, path: &str) -> Result<()> {
        self.db().execute("INSERT OR IGNORE INTO records VALUES (?1)", [path])?;
        Ok(())
    }

    pub fn forget_records(&self) -> Result<()> {
        self.db().execute("DELETE FROM records", [])?;
        Ok(())
    }

    /// Their paths in the repository.
    pub fn records(&self) -> Result<Vec<String>> {
        let db = self.db();
        let mut query = db.prepare("SELECT path FROM records ORDER BY path")?;
        Ok(query.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
    }
}
