//! Measures the disk usage of a repository's work trees and logs.
//!
//! Sizes are cached, so that `status` stays fast as runs accumulate.

use std::collections::HashMap;
use std::path::Path;
use std::time::SystemTime;

use planproof_model::run::Run;
use planproof_project::{Project, home};
use serde::Serialize;

use crate::trees;

/// The disk usage of the whole repository's work trees and logs, in bytes.
#[derive(Clone, Debug, Serialize)]
pub struct DiskUse {
    pub trees: u64,
    pub logs: u64,
}

impl DiskUse {
    /// Measures the repository's disk usage. `run` is the run whose logs may still be growing.
    pub fn measure(project: &Project, run: &Run) -> Self {
        let trees = total_size(&project.home.trees(), trees::last_used, |_| false);
        Self { trees, logs: total_log_size(project, run) }
    }
}

/// Returns the size of all runs' logs, and updates the cache.
///
/// The logs of `run` are always measured, because they can grow without changing their folder's modification time.
pub fn total_log_size(project: &Project, run: &Run) -> u64 {
    total_size(&project.home.logs(), |folder| folder.metadata().ok()?.modified().ok(), |name| name == run.metadata.id)
}

/// Returns the total size of a folder's entries.
///
/// An entry's cached size is reused unless its `last_used` time has changed. Entries that are `is_live` are not cached.
fn total_size(folder: &Path, last_used: fn(&Path) -> Option<SystemTime>, is_live: impl Fn(&str) -> bool) -> u64 {
    /// Maps an entry's name to its time of last use and its size.
    type SizeCache = HashMap<String, (Option<SystemTime>, u64)>;
    let cache_file = folder.with_extension("sizes");
    let cached: SizeCache =
        std::fs::read(&cache_file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
    let mut current = SizeCache::new();
    let mut live_size = 0;
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        let name = entry.file_name().to_string_lossy().into_owned();
        if is_live(&name) {
            live_size += home::size(&path);
            continue;
        }
        let used_at = last_used(&path);
        let size = match cached.get(&name) {
            Some((cached_at, size)) if *cached_at == used_at => *size,
            _ => home::size(&path),
        };
        current.insert(name, (used_at, size));
    }
    if current != cached {
        // A failed write is harmless: the entries are measured again next time.
        let _ =
            serde_json::to_vec(&current).map(|bytes| planproof_project::files::write_atomically(&cache_file, &bytes));
    }
    live_size + current.values().map(|(_, size)| size).sum::<u64>()
}
