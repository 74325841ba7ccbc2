//! The ignored files in the proof tree.
//!
//! Between slices, the output of proven code stays, so that builds are incremental. The output of a refused attempt is
//! removed, or it could make the next attempt pass. [`Lease::make_fresh`] removes all that a clone would not have.

use std::collections::{BTreeSet, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use fs_err as fs;
use planproof_git::remove;
use planproof_model::TreeId;
use planproof_model::paths::on_disk;
use planproof_project::{Result, home};

use super::Lease;

/// The state file with the id of the tree that commands last ran on.
const LAST_TREE_FILE: &str = "last-tree";
/// The state file with the ignored paths that may stay.
const TRUSTED_FILE: &str = "trusted";
/// Folders that their tools keep in step with the sources, and that are slow to rebuild.
const CACHES: [&str; 5] = ["node_modules", ".venv", "target", ".gradle", "__pycache__"];

impl Lease<'_> {
    /// Removes the ignored files that unproven code has left. Call it before the tree is filled with `next`.
    ///
    /// `proven` is the tree of the run's tip.
    pub fn remove_unproven_output(&self, proven: &TreeId, next: &TreeId) -> Result<()> {
        let last = std::fs::read_to_string(self.state_file(LAST_TREE_FILE)).unwrap_or_default();
        if last == next.as_str() {
            return Ok(());
        }
        if last == proven.as_str() {
            self.trust_ignored()?;
        } else if !last.is_empty() {
            self.remove_untrusted_output()?;
        }
        Ok(fs::write(self.state_file(LAST_TREE_FILE), next.as_str())?)
    }

    /// Removes the ignored files, except for caches and what set-up or proven code has made.
    pub fn remove_untrusted_output(&self) -> Result<()> {
        let trusted = std::fs::read_to_string(self.state_file(TRUSTED_FILE)).unwrap_or_default();
        let trusted: HashSet<_> = trusted.split('\0').map(|path| self.tree.root.join(on_disk(path))).collect();
        for path in self.tree.untracked_or_ignored()? {
            remove_except(&path, &|path| trusted.contains(path) || is_cache(path))?;
        }
        Ok(())
    }

    /// Returns whether the build output in the tree is that of these files.
    pub fn last_ran_on(&self, tree: &TreeId) -> bool {
        std::fs::read_to_string(self.state_file(LAST_TREE_FILE)).is_ok_and(|last| last == tree.as_str())
    }

    /// Records that commands are about to run on files that no commit has, so that their output is never trusted.
    pub(super) fn mark_output_unproven(&self) -> Result<()> {
        Ok(fs::write(self.state_file(LAST_TREE_FILE), "none")?)
    }

    /// Removes all that a clone would not have, so that set-up runs again. Call it before the tree is filled.
    ///
    /// Cargo's intermediate files stay, since Cargo tracks their inputs. Its executables go: one whose source has been
    /// renamed would still run.
    pub fn make_fresh(&self) -> Result<()> {
        self.forget_set_up()?;
        remove(&self.state_file(TRUSTED_FILE))?;
        remove(&self.state_file(LAST_TREE_FILE))?;
        for path in self.tree.untracked_or_ignored()? {
            if is_cargo_target(&path) {
                cargo_executables(&path).iter().try_for_each(|executable| remove(executable))?;
            } else {
                remove(&path)?;
            }
        }
        Ok(())
    }

    /// Returns the ignored files and folders that a command may have built for other commands to use.
    pub fn build_output(&self) -> Result<BTreeSet<PathBuf>> {
        let mut output = BTreeSet::new();
        for path in self.tree.untracked_or_ignored()? {
            let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
            if is_cargo_target(&path) {
                output.extend(cargo_executables(&path));
            } else if (!is_cache(&path) || path.ends_with("target")) && (path.is_dir() || !is_hidden) {
                output.insert(path);
            }
        }
        Ok(output)
    }

    /// Records the present ignored files as ones that may stay.
    pub(super) fn trust_ignored(&self) -> Result<()> {
        Ok(fs::write(self.state_file(TRUSTED_FILE), self.tree.ignored()?.join("\0"))?)
    }
}

/// Returns whether the folder holds installed packages or a tool's cache.
pub(super) fn is_cache(path: &Path) -> bool {
    CACHES.iter().any(|name| path.ends_with(name)) || path.join("CACHEDIR.TAG").exists()
}

/// Removes the path, unless `is_kept` selects it. Its children that `is_kept` selects stay too. No link is followed.
fn remove_except(path: &Path, is_kept: &dyn Fn(&Path) -> bool) -> Result<()> {
    if is_kept(path) {
        return Ok(());
    }
    if path.is_dir() && !path.is_symlink() {
        // A folder without tracked files may hold a cache, such as `web/node_modules`.
        let children = home::children(path);
        if children.iter().any(|child| is_kept(child)) {
            return children.iter().filter(|child| !is_kept(child)).try_for_each(|child| Ok(remove(child)?));
        }
    }
    Ok(remove(path)?)
}

fn is_cargo_target(path: &Path) -> bool {
    !path.is_symlink() && path.join("CACHEDIR.TAG").exists() && path.join(".rustc_info.json").exists()
}

/// Returns the executables in each profile's folder, such as `target/debug/app`. Cargo links them again if they are current.
fn cargo_executables(target: &Path) -> Vec<PathBuf> {
    let profiles = home::children(target).into_iter().filter(|profile| !profile.is_symlink());
    let is_executable =
        |path: &PathBuf| path.symlink_metadata().is_ok_and(|meta| meta.is_file() && meta.mode() & 0o100 != 0);
    profiles.flat_map(|profile| home::children(&profile)).filter(is_executable).collect()
}
