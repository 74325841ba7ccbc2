//! The journal: an SQLite database of run events, ticket history, plan reviews and agent usage.
//!
//! [`Journal::open`] opens and migrates it, and each module adds the methods for one kind of data. Migrations are only
//! appended, and a journal with a newer format is refused unchanged. Credentials are redacted from events, moves and
//! reviews before they are stored.
//!
//! Internal to planproof: this crate has no stable API.

mod calls;
mod item_numbers;
mod moves;
mod records;
mod reviews;
mod runs;
mod stage_results;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rusqlite::Connection;
use rusqlite::config::DbConfig;
use rusqlite_migration::{M, Migrations};

pub use moves::Move;
pub use reviews::Review;
pub use runs::Entry;
pub use stage_results::StageResult;

/// The position in this list is the format's version. Append to it; never change an entry.
const MIGRATIONS: &[M<'_>] = &[
    M::up(include_str!("../migrations/1.sql")),
    M::up(include_str!("../migrations/2.sql")),
    M::up(include_str!("../migrations/3.sql")),
    M::up(include_str!("../migrations/4.sql")),
    M::up(include_str!("../migrations/5.sql")),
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

/// A connection to a repository's journal. All of the repository's work trees share one journal.
#[derive(Debug)]
pub struct Journal {
    db: Mutex<Connection>,
    /// An in-memory journal gets its tables on first use. That takes milliseconds, and some commands never need them.
    lacks_tables: AtomicBool,
    /// See [`Journal::identity`].
    identity: String,
    /// Git's name for this work tree. The main work tree's is empty.
    work_tree: String,
    /// The names of the repository's other work trees, as JSON. Rows of a deleted work tree belong to all work trees.
    other_work_trees: String,
}

/// The SQL condition for a row that belongs to this work tree. `?1` is [`Journal::other_work_trees`].
const IN_THIS_WORK_TREE: &str = "(work_tree IS NULL OR work_tree NOT IN (SELECT value FROM json_each(?1)))";

/// Serializes a value for storage, and redacts credentials everywhere except under the `verbatim` keys.
fn to_redacted_json(value: &impl serde::Serialize, verbatim: &[&str]) -> Result<String> {
    Ok(planproof_secrets::redact_json_except(serde_json::to_string(value)?, verbatim)?)
}

impl Journal {
    /// Opens the journal, creating or migrating it if needed.
    pub fn open(path: &Path) -> Result<Self> {
        // Keep two processes from creating or migrating the file at the same time.
        let lock = std::fs::File::create(path.with_extension("lock"))?;
        lock.lock()?;
        let mut db = Connection::open(path)?;
        db.busy_timeout(Duration::from_secs(30))?;
        // Without this, SQLite plans a query again for each set of bound values.
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        let found = db.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize;
        if found > MIGRATIONS.len() {
            return Err(Error::TooNew { path: path.to_owned(), found });
        }
        db.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;")?;
        Migrations::from_slice(MIGRATIONS).to_latest(&mut db)?;
        let identity = db.query_row("SELECT id FROM journal", [], |row| row.get(0))?;
        Ok(Self::from_connection(db, identity))
    }

    /// Opens a temporary copy of the journal, for a read-only repository. Writes to the copy are discarded.
    pub fn open_copy(path: &Path) -> Result<Self> {
        let folder =
            tempfile::Builder::new().permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700)).tempdir()?;
        let copy = folder.path().join("journal.db");
        for extension in ["db", "db-wal"].into_iter().filter(|extension| path.with_extension(extension).exists()) {
            std::fs::write(copy.with_extension(extension), std::fs::read(path.with_extension(extension))?)?;
        }
        // The folder is deleted on return, but the files stay readable while they are open.
        Self::open(&copy)
    }

    fn from_connection(db: Connection, identity: String) -> Self {
        Self {
            db: db.into(),
            lacks_tables: false.into(),
            identity,
            work_tree: String::new(),
            other_work_trees: "[]".to_owned(),
        }
    }

    /// Scopes plans, reviews and records to the work tree `name`. `others` are the repository's other work trees.
    pub fn in_work_tree(self, name: String, others: &[String]) -> Result<Self> {
        Ok(Self { work_tree: name, other_work_trees: serde_json::to_string(others)?, ..self })
    }

    pub fn is_in_memory(&self) -> bool {
        self.db.lock().unwrap_or_else(PoisonError::into_inner).path().is_none_or(str::is_empty)
    }

    /// Creates an empty journal in memory.
    pub fn in_memory() -> Result<Self> {
        let db = Connection::open_in_memory()?;
        let identity = db.query_row("SELECT lower(hex(randomblob(8)))", [], |row| row.get(0))?;
        Ok(Self { lacks_tables: true.into(), ..Self::from_connection(db, identity) })
    }

    /// Makes later writes survive a power loss. By default they survive only a crash.
    pub fn sync_each_write(&self) -> Result<()> {
        Ok(self.db()?.pragma_update(None, "synchronous", "FULL")?)
    }

    fn db(&self) -> Result<MutexGuard<'_, Connection>> {
        let mut db = self.db.lock().unwrap_or_else(PoisonError::into_inner);
        if self.lacks_tables.swap(false, Ordering::Relaxed) {
            Migrations::from_slice(MIGRATIONS).to_latest(&mut db)?;
        }
        Ok(db)
    }

    /// Returns the random id that distinguishes this journal from that of an earlier repository at the same path.
    pub fn identity(&self) -> &str {
        &self.identity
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
