//! Cleans up ignored files in the proof tree.
//!
//! Files that proven code generated are kept, so that builds stay warm. Files that a rejected attempt generated are
//! removed, because they could make the next attempt pass.

use std::collections::HashSet;

use fs_err as fs;
use planproof_git::remove;
use planproof_model::TreeId;
use planproof_model::paths::{file_name, on_disk};
use planproof_project::Result;

use super::Lease;

/// The state file with the id of the git tree that commands last ran on.
const LAST_TREE_FILE: &str = "last-tree";
/// The state file with the ignored paths that may be kept, separated by NUL.
const TRUSTED_FILE: &str = "trusted";
/// Folders that are always kept: their tools keep them in sync with the sources, and they are slow to rebuild.
const CACHES: [&str; 4] = ["node_modules", ".venv", "target", ".gradle"];

impl Lease<'_> {
    /// Removes the ignored files that an unproven attempt left behind. Call this before checking out `next`.
    ///
    /// `proven` is the git tree of the run's tip.
    pub fn remove_unproven_output(&self, proven: &TreeId, next: &TreeId) -> Result<()> {
        let last = std::fs::read_to_string(self.state_file(LAST_TREE_FILE)).unwrap_or_default();
        if last == next.as_str() {
            return Ok(());
        }
        if last == proven.as_str() {
            self.trust_ignored()?;
        } else if !last.is_empty() {
            let trusted = std::fs::read_to_string(self.state_file(TRUSTED_FILE)).unwrap_or_default();
            let trusted: HashSet<_> = trusted.split('\0').collect();
            let is_cache = |path: &str| {
                CACHES.contains(&file_name(path.trim_end_matches('/')))
                    || self.tree.root.join(on_disk(path)).join("CACHEDIR.TAG").exists()
            };
            let ignored = self.tree.ignored()?;
            let kept: Vec<_> =
                ignored.iter().filter(|path| trusted.contains(path.as_str()) || is_cache(path)).collect();
            // Git also lists a folder that contains only ignored files. Skip it if any of them must be kept.
            for path in ignored.iter().filter(|path| !kept.iter().any(|kept| kept.starts_with(*path))) {
                remove(&self.tree.root.join(on_disk(path.trim_end_matches('/'))))?;
            }
        }
        Ok(fs::write(self.state_file(LAST_TREE_FILE), next.as_str())?)
    }

    /// Records the tree's current ignored paths as safe to keep.
    pub(super) fn trust_ignored(&self) -> Result<()> {
        Ok(fs::write(self.state_file(TRUSTED_FILE), self.tree.ignored()?.join("\0"))?)
    }
}
