//! Removes work trees and logs that are no longer used.

use std::path::Path;

use planproof_git::remove;
use planproof_project::{Project, Result, home};

use crate::trees;

/// The folder name prefix of trees that hold a person's or an interactive agent's work.
///
/// These trees never expire. They are removed only with their run.
pub const UNPOOLED_TREE_PREFIX: &str = "mend-";

/// Removes the pooled trees and the logs that have been idle for longer than `disk.keep`.
///
/// This includes the trees of other repositories, which may have been deleted. Each uses its own `disk.keep`.
pub fn expire(project: &Project) -> Result<()> {
    let keep = project.config.disk.keep.0;
    fs_err::create_dir_all(project.home.path())?;
    if stored_retention(&project.home) != Some(keep) {
        planproof_project::files::write_atomically(
            &project.home.path().join(KEEP_FILE),
            keep.as_millis().to_string().as_bytes(),
        )?;
    }
    let age = |time: Option<std::time::SystemTime>| time.and_then(|time| time.elapsed().ok());
    let is_old = |time| age(time) > Some(keep);
    for home in project.home.all() {
        let keep = stored_retention(&home).unwrap_or(planproof_project::config::Config::default().disk.keep.0);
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

/// The file that holds a repository's `disk.keep` in milliseconds, as of its last run.
const KEEP_FILE: &str = "keep";

fn stored_retention(home: &home::Home) -> Option<std::time::Duration> {
    std::fs::read_to_string(home.path().join(KEEP_FILE)).ok()?.parse().ok().map(std::time::Duration::from_millis)
}

/// Returns whether the tree in `folder` belongs to the shared pool, and not to one run.
pub fn is_pooled(folder: &Path) -> bool {
    !folder.file_name().unwrap_or_default().to_string_lossy().starts_with(UNPOOLED_TREE_PREFIX)
}

/// Removes a tree, unless it is in use or has uncommitted edits. Returns the bytes freed if it was removed.
pub fn remove_if_idle(folder: &Path) -> Result<Option<u64>> {
    let lock = if folder.exists() { trees::try_lock(folder)? } else { None };
    if lock.is_none() || trees::has_unfinished_work(folder) {
        return Ok(None);
    }
    let size = home::size(folder);
    trees::remove_tree(folder)?;
    Ok(Some(size))
}
