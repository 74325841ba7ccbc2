//! The journal: what happened in each run and to each ticket, and what people said of each plan, in SQLite.
//!
//! Internal to planproof: this crate has no stable API.

mod calls;
mod item_numbers;
mod moves;
mod records;
mod reviews;
mod runs;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rusqlite::Connection;
use rusqlite::config::DbConfig;
use rusqlite_migration::{M, Migrations};

pub use moves::Move;
pub use reviews::Review;
pub use runs::Entry;

/// The position in this list is the format's version. Append to it; never change an entry.
const MIGRATIONS: &[M<'_>] = &[
    M::up(include_str!("../migrations/1.sql")),
    M::up(include_str!("../migrations/2.sql")),
    M::up(include_str!("../migrations/3.sql")),
];

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the journal {} has format {found}, and this planproof reads up to {}", path.display(), MIGRATIONS.len())]
    TooNew { path: PathBuf, found: usize },
    #[error("the journal cannot be used: {0}")]
    Sqlite(#[from] rusqlite::Error),
    #[error("the journal cannot be migrated: {0}")]
    Migration(#[from] rusqlite_migration::Error),
    #[error("the journal holds an entry that cannot be read: {0}")]
    Entry(#[from] serde_json::Error),
    #[error("the journal cannot be opened: {0}")]
    Io(#[from] std::io::Error),
}

impl Error {
    pub fn is_disk_full(&self) -> bool {
        match self {
            Self::Sqlite(error) | Self::Migration(rusqlite_migration::Error::RusqliteError { err: error, .. }) => {
                error.sqlite_error_code() == Some(rusqlite::ErrorCode::DiskFull)
            }
            Self::Io(error) => {
                matches!(error.kind(), std::io::ErrorKind::StorageFull | std::io::ErrorKind::QuotaExceeded)
            }
            _ => false,
        }
    }
}

#[derive(Debug)]
pub struct Journal {
    db: Mutex<Connection>,
    work_tree: String,
    /// The names of the repository's other work trees, as JSON. The rows of one that is gone count for all.
    other_work_trees: String,
}

/// The condition for a row that counts in this work tree. `?1` is [`Journal::other_work_trees`].
const IS_OWN: &str = "(work_tree IS NULL OR work_tree NOT IN (SELECT value FROM json_each(?1)))";

/// The JSON that is stored for a value: without credentials, except under the `verbatim` keys.
fn stored(value: &impl serde::Serialize, verbatim: &[&str]) -> Result<String> {
    Ok(planproof_secrets::redact_json_except(serde_json::to_string(value)?, verbatim)?)
}

impl Journal {
    pub fn open(path: &Path) -> Result<Self> {
        // Two processes that create or migrate the file at once would trip over each other.
        let turn = std::fs::File::create(path.with_extension("lock"))?;
        turn.lock()?;
        let mut db = Connection::open(path)?;
        db.busy_timeout(Duration::from_secs(30))?;
        // Or a query is planned anew for each value that it is given.
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        let found = db.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize;
        if found > MIGRATIONS.len() {
            return Err(Error::TooNew { path: path.to_owned(), found });
        }
        db.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;")?;
        Migrations::from_slice(MIGRATIONS).to_latest(&mut db)?;
        Ok(Self::of(db))
    }

    /// The journal as it is now, for a repository that cannot be written. What is added to it is lost.
    pub fn open_copy(path: &Path) -> Result<Self> {
        let folder =
            tempfile::Builder::new().permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700)).tempdir()?;
        let copy = folder.path().join("journal.db");
        for extension in ["db", "db-wal"].into_iter().filter(|extension| path.with_extension(extension).exists()) {
            std::fs::write(copy.with_extension(extension), std::fs::read(path.with_extension(extension))?)?;
        }
        // The files stay readable while they are open.
        Self::open(&copy)
    }

    fn of(db: Connection) -> Self {
        Self { db: db.into(), work_tree: String::new(), other_work_trees: "[]".to_owned() }
    }

    /// From now on plans, reviews and records are those of this work tree.
    pub fn in_work_tree(self, name: String, others: &[String]) -> Result<Self> {
        Ok(Self { work_tree: name, other_work_trees: serde_json::to_string(others)?, ..self })
    }

    pub fn is_in_memory(&self) -> bool {
        self.db().path().is_none_or(str::is_empty)
    }

    /// An empty journal that is kept nowhere.
    pub fn in_memory() -> Result<Self> {
        let mut db = Connection::open_in_memory()?;
        Migrations::from_slice(MIGRATIONS).to_latest(&mut db)?;
        Ok(Self::of(db))
    }

    /// From now on a write outlasts a loss of power too, and not only a crash.
    pub fn sync_each_write(&self) -> Result<()> {
        Ok(self.db().pragma_update(None, "synchronous", "FULL")?)
    }

    fn db(&self) -> MutexGuard<'_, Connection> {
        self.db.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A random word that tells this journal from that of an earlier repository at the same path.
    pub fn identity(&self) -> Result<String> {
        Ok(self.db().query_row("SELECT id FROM journal", [], |row| row.get(0))?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_journal_from_a_newer_version_is_refused_untouched() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal.db");
        Connection::open(&path).unwrap().pragma_update(None, "user_version", 99).unwrap();
        let before = std::fs::read(&path).unwrap();
        assert!(matches!(Journal::open(&path), Err(Error::TooNew { found: 99, .. })));
        assert_eq!(std::fs::read(&path).unwrap(), before);
    }
}
