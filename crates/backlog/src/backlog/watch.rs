//! A cache of the parsed backlog for long-running processes. It is reloaded whenever the file changes.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use planproof_model::backlog::{Item, State};
use planproof_model::files::CONFIG_FILE;
use planproof_project::config::Config;
use planproof_project::{Code, Error, Project, Result};

use super::{Store, no_item};

/// The inode, size and ctime of the backlog file and of the configuration file. `None` for a missing file.
type FileStamps = [Option<(u64, u64, i64, i64)>; 2];

#[derive(Debug)]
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
    /// The text under each item that is not a field, by id.
    free_texts: HashMap<String, String>,
    index_by_id: HashMap<String, usize>,
    indexes_by_state: HashMap<State, Vec<usize>>,
    stamp: FileStamps,
}

impl BacklogCache {
    /// Returns the process's cache. Once something has filled it, looking up a plan's ticket does not read the file.
    pub fn shared() -> &'static Self {
        static SHARED: BacklogCache = BacklogCache { latest: RwLock::new(None), reading: Mutex::new(()) };
        &SHARED
    }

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
        let mut free_texts = HashMap::new();
        let (backlog, warnings) = store.read_with(|file| free_texts = file.free_texts())?;
        let mut items = backlog.items;
        items.sort_by_key(|item| item.status);
        let index_by_id = items.iter().enumerate().rev().map(|(index, item)| (item.id.clone(), index)).collect();
        let mut indexes_by_state = HashMap::<_, Vec<_>>::new();
        for (index, item) in items.iter().enumerate() {
            indexes_by_state.entry(item.state()).or_default().push(index);
        }
        let file = store.shown();
        let snapshot = Arc::new(Snapshot { file, items, warnings, free_texts, index_by_id, indexes_by_state, stamp });
        *self.latest.write().unwrap_or_else(PoisonError::into_inner) = Some(Arc::clone(&snapshot));
        Ok(snapshot)
    }
}

impl Snapshot {
    /// Returns the item with this id, ignoring case. The number alone is accepted too.
    pub fn get(&self, id: &str) -> Result<&Item> {
        Ok(&self.items[self.index_of(id)?])
    }

    /// Returns the indexes of the items in this state, highest-ranked first.
    pub fn in_state(&self, state: State) -> &[usize] {
        self.indexes_by_state.get(&state).map_or(&[], Vec::as_slice)
    }

    pub fn free_text(&self, item: &Item) -> &str {
        self.free_texts.get(&item.id).map_or("", String::as_str)
    }

    /// Returns whether each word of `query` is in the item's id, title, fields or text, in any letter case.
    pub fn matches(&self, item: &Item, query: &str) -> bool {
        if query.trim().is_empty() {
            return true;
        }
        let values = item.fields.iter().map(|(_, value)| value.as_str());
        let parts: Vec<_> = [&item.id, &item.title, self.free_text(item)].into_iter().chain(values).collect();
        let text = parts.join("\n").to_lowercase();
        query.to_lowercase().split_whitespace().all(|word| text.contains(word))
    }

    /// Returns the item's rank among those with its status, counted from 1, and the reason for it.
    pub fn rank(&self, index: usize) -> (usize, String) {
        /// How many of the following items are searched for a higher score.
        const NEIGHBOURS: usize = 100;
        let item = &self.items[index];
        let rank = index - self.items.partition_point(|other| other.status < item.status) + 1;
        let mut below = self.items[index + 1..].iter().take(NEIGHBOURS).take_while(|other| other.status == item.status);
        let why = match (&item.ratings, below.find(|other| other.score() > item.score())) {
            _ if item.is_pinned() => "it is pinned, so it keeps its place".to_owned(),
            (None, _) => "it is not rated, so it keeps its place in the file".to_owned(),
            (Some(_), Some(higher)) => {
                format!("the order was set by hand: it is above {}, which scores {}", higher.id, higher.score())
            }
            (Some(ratings), None) => format!("its score is {}", ratings.sum()),
        };
        (rank, why)
    }

    /// Like [`Self::get`], and returns the index in `items`.
    pub fn index_of(&self, id: &str) -> Result<usize> {
        let name = id.to_uppercase();
        let by_number = || {
            self.index_by_id.get(&format!("BACKLOG-{:03}", name.trim_start_matches("BACKLOG-").parse::<u64>().ok()?))
        };
        self.index_by_id.get(&name).or_else(by_number).copied().ok_or_else(|| no_item(id))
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
