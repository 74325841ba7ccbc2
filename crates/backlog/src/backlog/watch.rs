//! The backlog for a process that stays: read once, and again whenever its file has changed.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use planproof_model::backlog::Item;
use planproof_model::files::CONFIG_FILE;
use planproof_project::config::Config;
use planproof_project::{Code, Error, Project, Result};

use super::{Store, no_item};

/// The inode, size and time of change of the backlog and of the configuration, if they are there.
type Stamp = [Option<(u64, u64, i64, i64)>; 2];

#[derive(Debug, Default)]
pub struct Watch {
    latest: RwLock<Option<Arc<Snapshot>>>,
    reading: Mutex<()>,
}

#[derive(Debug)]
pub struct Snapshot {
    /// The file, as the user would type it.
    pub file: String,
    /// Best first.
    pub items: Vec<Item>,
    pub warnings: Vec<String>,
    places: HashMap<String, usize>,
    stamp: Stamp,
}

impl Watch {
    /// The last one that was read, if the file is as it was. This does not block.
    pub fn current(&self, project: &Project) -> Option<Arc<Snapshot>> {
        let now = stamp(&Store::new(project), project);
        self.latest.read().unwrap_or_else(PoisonError::into_inner).clone().filter(|latest| latest.stamp == now)
    }

    pub fn read(&self, project: &Project) -> Result<Arc<Snapshot>> {
        let _turn = self.reading.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(current) = self.current(project) {
            return Ok(current);
        }
        let store = Store::new(project);
        // First, so that a change during the reading makes it stale.
        let stamp = stamp(&store, project);
        require_same_place(project)?;
        let (backlog, warnings) = store.read()?;
        let mut items = backlog.items;
        items.sort_by_key(|item| item.status);
        let places = items.iter().enumerate().rev().map(|(index, item)| (item.id.clone(), index)).collect();
        let snapshot = Arc::new(Snapshot { file: store.shown(), items, warnings, places, stamp });
        *self.latest.write().unwrap_or_else(PoisonError::into_inner) = Some(Arc::clone(&snapshot));
        Ok(snapshot)
    }
}

impl Snapshot {
    /// The item with this id, in any letter case, or with just this number.
    pub fn get(&self, id: &str) -> Result<&Item> {
        let name = id.to_uppercase();
        let by_number =
            || self.places.get(&format!("BACKLOG-{:03}", name.trim_start_matches("BACKLOG-").parse::<u64>().ok()?));
        self.places.get(&name).or_else(by_number).map(|index| &self.items[*index]).ok_or_else(|| no_item(id))
    }
}

fn stamp(store: &Store<'_>, project: &Project) -> Stamp {
    [&store.path, CONFIG_FILE].map(|path| {
        project.root.join(path).metadata().ok().map(|meta| (meta.ino(), meta.len(), meta.ctime(), meta.ctime_nsec()))
    })
}

/// Fails if the configuration has moved the backlog since the project was opened, or there would be two.
pub(super) fn require_same_place(project: &Project) -> Result<()> {
    if Config::load(&project.root.join(CONFIG_FILE), CONFIG_FILE)?.paths.backlog == project.config.paths.backlog {
        return Ok(());
    }
    Err(Error::input(Code::Config, "paths.backlog has changed since the server started").hint("start it again"))
}
