//! Removing work trees and logs that are no longer used.

use std::path::Path;

use planproof_git::remove;
use planproof_project::{Project, Result, home};

use crate::trees;

/// How the folders begin of the trees that hold a person's or an interactive agent's work. They go only with their run.
pub const KEPT_PREFIX: &str = "mend-";

/// Removes the pooled trees and the logs that have lain idle for `disk.keep`.
///
/// Another repository may be gone, so its trees go too, once they are older than its own `disk.keep`.
pub fn expire(project: &Project) -> Result<()> {
    let keep = project.config.disk.keep.0;
    fs_err::create_dir_all(project.home.path())?;
    if kept_for(&project.home) != Some(keep) {
        planproof_project::files::write_whole(
            &project.home.path().join(KEEP_FILE),
            keep.as_millis().to_string().as_bytes(),
        )?;
    }
    let age = |time: Option<std::time::SystemTime>| time.and_then(|time| time.elapsed().ok());
    let is_old = |time| age(time) > Some(keep);
    for home in project.home.all() {
        let keep = kept_for(&home).unwrap_or(planproof_project::config::Config::default().disk.keep.0);
        for folder in trees::folders(&home)
            .iter()
            .filter(|folder| is_pooled(folder) && age(trees::last_used(folder)) > Some(keep))
        {
            remove_if_idle(folder)?;
        }
    }
    let logs = home::children(&project.home.logs());
    Ok(logs
        .iter()
        .filter(|run| is_old(run.metadata().and_then(|meta| meta.modified()).ok()))
        .try_for_each(|run| remove(run))?)
}

/// A repository's `disk.keep` in milliseconds, as of its last run.
const KEEP_FILE: &str = "keep";

fn kept_for(home: &home::Home) -> Option<std::time::Duration> {
    std::fs::read_to_string(home.path().join(KEEP_FILE)).ok()?.parse().ok().map(std::time::Duration::from_millis)
}

pub fn is_pooled(folder: &Path) -> bool {
    !folder.file_name().unwrap_or_default().to_string_lossy().starts_with(KEPT_PREFIX)
}

/// Removes a tree, unless it is in use or has edits that no commit holds. Gives the bytes that were freed.
pub fn remove_if_idle(folder: &Path) -> Result<Option<u64>> {
    let lock = if folder.exists() { trees::try_lock(folder)? } else { None };
    if lock.is_none() || trees::has_unfinished_work(folder) {
        return Ok(None);
    }
    let size = home::size(folder);
    trees::discard(folder)?;
    Ok(Some(size))
}
