//! How much disk a repository's trees and logs take. Sizes are remembered, so that history does not slow `status`.

use std::collections::HashMap;
use std::path::Path;
use std::time::SystemTime;

use planproof_model::run::Run;
use planproof_project::{Project, home};
use serde::Serialize;

use crate::trees;

/// In bytes, for the whole repository.
#[derive(Clone, Debug, Serialize)]
pub struct DiskUse {
    pub trees: u64,
    pub logs: u64,
}

impl DiskUse {
    pub fn measure(project: &Project, run: &Run) -> Self {
        let trees = sizes(&project.home.trees(), trees::last_used, |_| false);
        Self { trees, logs: of_logs(project, run) }
    }
}

/// Those of this run may grow without their folder's time changing.
pub fn of_logs(project: &Project, run: &Run) -> u64 {
    sizes(&project.home.logs(), |folder| folder.metadata().ok()?.modified().ok(), |name| name == run.metadata.id)
}

/// Adds up what a folder holds, measuring again only what has been used since it was last measured.
fn sizes(folder: &Path, used: fn(&Path) -> Option<SystemTime>, is_live: impl Fn(&str) -> bool) -> u64 {
    type Ledger = HashMap<String, (Option<SystemTime>, u64)>;
    let file = folder.with_extension("sizes");
    let known: Ledger =
        std::fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
    let (mut now, mut live) = (Ledger::new(), 0);
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
        if is_live(&name) {
            live += home::size(&path);
            continue;
        }
        let at = used(&path);
        let size =
            known.get(&name).filter(|(then, _)| *then == at).map_or_else(|| home::size(&path), |(_, size)| *size);
        now.insert(name, (at, size));
    }
    if now != known {
        // Without it they are only measured again.
        let _ = serde_json::to_vec(&now).map(|bytes| planproof_project::files::write_whole(&file, &bytes));
    }
    live + now.values().map(|(_, size)| size).sum::<u64>()
}
