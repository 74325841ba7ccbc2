//! A cache of the parsed backlog for long-running processes. It is reloaded whenever the file changes.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use planproof_model::backlog::Item;
use planproof_model::files::CONFIG_FILE;
use planproof_project::config::Config;
use planproof_project::{Code, Error, Project, Result};

use super::{Store, no_item};

/// The inode, size and ctime of the backlog file and of the configuration file. `None` for a missing file.
type FileStamps = [Option<(u64, u64, i64, i64)>; 2];

#[derive(Debug, Default)]
pub struct BacklogCache {
    latest: RwLock<Option<Arc<Snapshot>>>,
    reading: Mutex<()>,
}

#[derive(Debug)]
pub struct Snapshot {
    /// The backlog's path, formatted for display.
    pub file: String,
    /// Highest-ranked first.
    pub items: Vec<Item>,
    pub warnings: Vec<String>,
    index_by_id: HashMap<String, usize>,
    stamp: FileStamps,
}

impl BacklogCache {
    /// Returns the cached snapshot if the files are unchanged. Does not wait for a reload that is in progress.
    pub fn current(&self, project: &Project) -> Option<Arc<Snapshot>> {
        let now = stamp(&Store::new(project), project);
        self.latest.read().unwrap_or_else(PoisonError::into_inner).clone().filter(|latest| latest.stamp == now)
    }

    /// Returns an up-to-date snapshot, reloading the backlog if needed.
    pub fn read(&self, project: &Project) -> Result<Arc<Snapshot>> {
        let _lock = self.reading.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(current) = self.current(project) {
            return Ok(current);
        }
        let store = Store::new(project);
        // Take the stamp first, so that a change during the read invalidates the snapshot.
        let stamp = stamp(&store, project);
        ensure_path_unchanged(project)?;
        let (backlog, warnings) = store.read()?;
        let mut items = backlog.items;
        items.sort_by_key(|item| item.status);
        let index_by_id = items.iter().enumerate().rev().map(|(index, item)| (item.id.clone(), index)).collect();
        let snapshot = Arc::new(Snapshot { file: store.shown(), items, warnings, index_by_id, stamp });
        *self.latest.write().unwrap_or_else(PoisonError::into_inner) = Some(Arc::clone(&snapshot));
        Ok(snapshot)
    }
}

impl Snapshot {
    /// Returns the item with this id, ignoring case. The number alone is accepted too.
    pub fn get(&self, id: &str) -> Result<&Item> {
        let name = id.to_uppercase();
        let by_number = || {
            self.index_by_id.get(&format!("BACKLOG-{:03}", name.trim_start_matches("BACKLOG-").parse::<u64>().ok()?))
        };
        self.index_by_id.get(&name).or_else(by_number).map(|index| &self.items[*index]).ok_or_else(|| no_item(id))
    }
}

fn stamp(store: &Store<'_>, project: &Project) -> FileStamps {
    [&store.path, CONFIG_FILE].map(|path| {
        project.root.join(path).metadata().ok().map(|meta| (meta.ino(), meta.len(), meta.ctime(), meta.ctime_nsec()))
    })
}

/// Fails if `paths.backlog` has changed since the project was opened. Continuing would create a second backlog.
pub(super) fn ensure_path_unchanged(project: &Project) -> Result<()> {
    if Config::load(&project.root.join(CONFIG_FILE), CONFIG_FILE)?.paths.backlog == project.config.paths.backlog {
        return Ok(());
    }
    Err(Error::input(Code::Config, "paths.backlog has changed since the server started").hint("restart the server"))
}
