//! Ignored files in the proof tree. What proven code made stays, so that builds are warm. What an attempt that was
//! refused made must go, or it could prove the next one.

use std::collections::HashSet;

use fs_err as fs;
use planproof_git::remove;
use planproof_model::TreeId;
use planproof_model::paths::{file_name, on_disk};
use planproof_project::Result;

use super::Lease;

/// The tree that commands last ran on.
const LAST_TREE: &str = "last-tree";
/// The ignored paths that may stay.
const TRUSTED: &str = "trusted";
/// Folders that their tools keep true to the sources, and that are slow to make again.
const CACHES: [&str; 4] = ["node_modules", ".venv", "target", ".gradle"];

impl Lease<'_> {
    /// To be called before the tree is given `next`. `proven` is the tree of the run's tip.
    pub fn sweep(&self, proven: &TreeId, next: &TreeId) -> Result<()> {
        let last = std::fs::read_to_string(self.note(LAST_TREE)).unwrap_or_default();
        if last == next.as_str() {
            return Ok(());
        }
        if last == proven.as_str() {
            self.trust_ignored()?;
        } else if !last.is_empty() {
            let trusted = std::fs::read_to_string(self.note(TRUSTED)).unwrap_or_default();
            let trusted: HashSet<_> = trusted.split('\0').collect();
            let is_cache = |path: &str| {
                CACHES.contains(&file_name(path.trim_end_matches('/')))
                    || self.tree.root.join(on_disk(path)).join("CACHEDIR.TAG").exists()
            };
            let ignored = self.tree.ignored()?;
            let kept: Vec<_> =
                ignored.iter().filter(|path| trusted.contains(path.as_str()) || is_cache(path)).collect();
            // Git also lists a folder that holds nothing but ignored files, some of which may be wanted.
            for path in ignored.iter().filter(|path| !kept.iter().any(|kept| kept.starts_with(*path))) {
                remove(&self.tree.root.join(on_disk(path.trim_end_matches('/'))))?;
            }
        }
        Ok(fs::write(self.note(LAST_TREE), next.as_str())?)
    }

    pub(super) fn trust_ignored(&self) -> Result<()> {
        Ok(fs::write(self.note(TRUSTED), self.tree.ignored()?.join("\0"))?)
    }
}
