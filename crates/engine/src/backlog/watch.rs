//! The backlog for a process that stays: read once, and again whenever its file has changed.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use planproof_model::backlog::Item;

use super::{Store, no_item};
use crate::{Project, Result};

/// The file's inode, size and time of change, if it is there.
type Stamp = Option<(u64, u64, i64, i64)>;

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
    let meta = project.root.join(&store.path).metadata().ok()?;
    Some((meta.ino(), meta.len(), meta.ctime(), meta.ctime_nsec()))
}
