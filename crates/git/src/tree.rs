//! A work tree outside the user's checkout.
//!
//! Files are checked out and stored through the user's git folder, with a private index kept outside the tree.

use std::ffi::{OsStr, OsString};
use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use fs_err as fs;
use planproof_model::paths::{from_bytes, on_disk, to_bytes};
use planproof_model::{CommitId, TreeId};

use crate::command::{Git, literal_pathspec};
use crate::folder::make_writable;
use crate::{Repo, Result, remove};

/// An environment variable set to the tree's root for every process in it, to find those that survive a crash.
pub const TREE_VARIABLE: &str = "PLANPROOF_TREE";

/// Overrides for the user's settings that would be wrong for a different work tree and index.
const OVERRIDES: [&str; 7] = [
    "core.fsmonitor=false",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "core.untrackedCache=false",
    "core.ignoreStat=false",
    "core.safecrlf=false",
    "submodule.recurse=false",
];

/// A folder into which commits are checked out, and from which tree objects are stored.
#[derive(Debug)]
pub struct Tree {
    pub(crate) repo: Repo,
    pub root: PathBuf,
    /// The folder that holds the private index and ignore rules.
    pub(crate) state: PathBuf,
    cached: Mutex<CachedState>,
}

/// The tree's last known state, which lets `check_out` skip files that are already in place.
#[derive(Debug, Default)]
struct CachedState {
    /// The tree object that the private index holds.
    staged: Option<TreeId>,
    /// The files on disk are known to match the index.
    is_clean: bool,
}

/// The files in a tree that differ from its index. Ignored files are not included.
#[derive(Debug, Default)]
pub struct DirtyFiles {
    pub modified: Vec<PathBuf>,
    pub untracked: Vec<PathBuf>,
}

impl Tree {
    /// Opens or creates a tree. The caller must have exclusive use of it, because a stale index lock is removed.
    pub fn open(repo: Repo, root: PathBuf, state: PathBuf) -> Result<Self> {
        fs::create_dir_all(&state)?;
        remove(&state.join("index.lock"))?;
        let tree = Self { repo, root, state, cached: Mutex::default() };
        tree.ensure_folders(Path::new(""))?;
        Ok(tree)
    }

    /// Sets the extra ignore patterns, replacing earlier ones. The project's own ignore rules take precedence.
    pub fn exclude(&self, patterns: &[String]) -> Result<()> {
        let rules = [to_bytes(&patterns.join("\n")), self.repo.personal_excludes()].join(&b'\n');
        let file = self.state.join("exclude");
        if std::fs::read(&file).is_ok_and(|old| old == rules) {
            return Ok(());
        }
        self.mark_maybe_dirty();
        Ok(fs::write(file, rules)?)
    }

    /// Forces the next checkout to examine the files. Call this before anything else may write to the tree.
    pub fn mark_maybe_dirty(&self) {
        self.cached().is_clean = false;
    }

    /// Returns the tree object that was last checked out or stored.
    pub fn staged(&self) -> Option<TreeId> {
        self.cached().staged.clone()
    }

    fn cached(&self) -> MutexGuard<'_, CachedState> {
        self.cached.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Appends to the extra ignore patterns.
    pub fn exclude_more(&self, patterns: &[String]) -> Result<()> {
        let mut rules = fs::OpenOptions::new().append(true).create(true).open(self.state.join("exclude"))?;
        Ok(rules.write_all(&to_bytes(&format!("\n{}", patterns.join("\n"))))?)
    }

    /// Makes the files match `commit`, and keeps ignored files. Returns the submodules whose commit is missing.
    pub fn check_out(&self, commit: &CommitId) -> Result<Vec<String>> {
        let wanted = Some(self.repo.tree_of(commit)?);
        let cached = std::mem::take(&mut *self.cached());
        if !(cached.is_clean && cached.staged == wanted) {
            self.ensure_folders(Path::new(""))?;
            self.retry_with_writable_folders(|| {
                self.git("read-tree").args(["--reset", "-u", commit.as_str()]).run()?;
                self.remove_untracked(&self.dirty_files()?)
            })?;
        }
        *self.cached() = CachedState { staged: wanted, is_clean: true };
        self.check_out_submodules()
    }

    /// Lists the modified and untracked files. Cache folders are added to the ignore patterns instead.
    pub fn dirty_files(&self) -> Result<DirtyFiles> {
        let listing =
            self.git("ls-files").args(["-z", "-t", "--modified", "--others", "--exclude-standard"]).bytes()?;
        let mut dirty_files = DirtyFiles::default();
        for (tag, path) in listing.split(|byte| *byte == 0).filter_map(|record| record.split_at_checked(2)) {
            let list = if tag == b"? " { &mut dirty_files.untracked } else { &mut dirty_files.modified };
            list.push(OsStr::from_bytes(path).into());
        }
        // `CACHEDIR.TAG` marks a folder as a cache, such as Cargo's `target`, even if the project does not ignore it.
        let tags = dirty_files.untracked.iter().filter(|path| path.ends_with("CACHEDIR.TAG"));
        let caches: Vec<_> =
            tags.filter_map(|tag| tag.parent()).filter(|c| c.file_name().is_some()).map(Path::to_owned).collect();
        for cache in caches {
            self.exclude_more(&[ignore_rule(&from_bytes(cache.as_os_str().as_bytes()))])?;
            dirty_files.untracked.retain(|path| !path.starts_with(&cache));
        }
        Ok(dirty_files)
    }

    /// Lists the ignored files. A folder that is ignored as a whole is listed as one path.
    pub fn ignored(&self) -> Result<Vec<String>> {
        self.git("ls-files").args(["-z", "--others", "--ignored", "--exclude-standard", "--directory"]).paths()
    }

    /// Returns all that a clone would not have, also in submodules: untracked files, ignored files and empty folders.
    ///
    /// A folder without tracked files is one path.
    pub fn untracked_or_ignored(&self) -> Result<Vec<PathBuf>> {
        let listed = self.git("ls-files").args(["-z", "--others", "--directory"]).paths()?;
        let mut paths: Vec<_> = listed.iter().map(|path| self.root.join(on_disk(path.trim_end_matches('/')))).collect();
        for submodule in self.submodules()? {
            paths.extend(submodule.tree.untracked_or_ignored()?);
        }
        Ok(paths)
    }

    /// Returns whether this tree's disk keeps the executable bit, although the disk of the user's checkout does not.
    fn has_file_modes(&self) -> bool {
        let is_plain = |meta: std::fs::Metadata| meta.mode() & 0o100 == 0;
        self.repo.config("core.filemode") == Some("false") && self.state.join("exclude").metadata().is_ok_and(is_plain)
    }

    /// Restores the modified files, and removes the untracked ones.
    pub fn undo(&self, dirty_files: &DirtyFiles) -> Result<()> {
        self.retry_with_writable_folders(|| {
            self.remove_untracked(dirty_files)?;
            if !dirty_files.modified.is_empty() {
                self.git("checkout-index").args(["--all", "--force", "--index"]).run()?;
            }
            Ok(())
        })?;
        // Restoring an ignore file can reveal more untracked files, so the tree is known clean only if nothing changed.
        self.cached().is_clean = dirty_files.modified.is_empty() && dirty_files.untracked.is_empty();
        Ok(())
    }

    /// Stores the files as a tree object. `forced` paths are included even if they are ignored.
    pub fn snapshot(&self, forced: &[&str]) -> Result<TreeId> {
        *self.cached() = CachedState::default();
        self.ensure_folders(Path::new(""))?;
        // A nested repository, which git lists as a folder, would be stored as a gitlink without its files.
        loop {
            let untracked = self.dirty_files()?.untracked;
            let nested = untracked.iter().filter(|path| path.as_os_str().as_bytes().ends_with(b"/"));
            let folders: Vec<_> =
                nested.map(|path| self.root.join(path).join(".git")).filter(|git| git.exists()).collect();
            if folders.is_empty() {
                break;
            }
            folders.iter().try_for_each(|folder| remove(folder))?;
        }
        self.stage("--all")?;
        self.stage_submodule_edits()?;
        self.add_forced(forced)?;
        let tree = self.git("write-tree").text().map(TreeId::new)?;
        *self.cached() = CachedState { staged: Some(tree.clone()), is_clean: true };
        Ok(tree)
    }

    /// Stores a commit hook's result as a tree object: its changes to tracked files, and the new files that it staged.
    pub fn snapshot_staged(&self) -> Result<TreeId> {
        *self.cached() = CachedState::default();
        let ours: std::collections::HashSet<_> = self.git("ls-files").args(["-z"]).paths()?.into_iter().collect();
        let staged = self.git("ls-files").env("GIT_INDEX_FILE", self.root.join(".git/index")).args(["-z"]).paths()?;
        let new = staged.iter().filter(|path| !ours.contains(*path) && self.root.join(on_disk(path)).is_file());
        self.stage("--update")?;
        self.add_forced(&new.map(String::as_str).collect::<Vec<_>>())?;
        self.git("write-tree").text().map(TreeId::new)
    }

    /// Returns each tracked path with its index entry, as `MODE ID STAGE`.
    pub fn entries(&self) -> Result<Vec<(String, String)>> {
        let records = self.git("ls-files").args(["--stage", "-z"]).paths()?;
        let entries = records.iter().filter_map(|record| record.split_once('\t'));
        Ok(entries.map(|(content, path)| (path.to_owned(), content.to_owned())).collect())
    }

    /// Returns an ignore rule for each untracked file. If there are many, an untracked folder gets a single rule.
    pub fn rules_for_untracked(&self) -> Result<Vec<String>> {
        const MAX_FILE_RULES: usize = 200;
        let mut paths: Vec<_> =
            self.dirty_files()?.untracked.iter().map(|path| from_bytes(path.as_os_str().as_bytes())).collect();
        if paths.len() > MAX_FILE_RULES {
            let options = ["-z", "--others", "--exclude-standard", "--directory", "--no-empty-directory"];
            paths = self.git("ls-files").args(options).paths()?;
        }
        Ok(paths.iter().map(|path| ignore_rule(path)).collect())
    }

    /// Writes a file without following symlinks that an agent may have left. An executable file stays executable.
    pub fn place(&self, path: &str, bytes: &[u8]) -> Result<PathBuf> {
        self.mark_maybe_dirty();
        let path = on_disk(path);
        let file = self.root.join(&path);
        self.retry_with_writable_folders(|| {
            self.ensure_folders(path.parent().unwrap_or(Path::new("")))?;
            let is_executable = file.symlink_metadata().is_ok_and(|old| old.is_file() && old.mode() & 0o100 != 0);
            remove(&file)?;
            fs::write(&file, bytes)?;
            if is_executable {
                fs::set_permissions(&file, Permissions::from_mode(0o755))?;
            }
            Ok(())
        })?;
        Ok(file)
    }

    /// Runs `write`, and retries it with every folder writable, in case a check or an agent made one read-only.
    fn retry_with_writable_folders(&self, write: impl Fn() -> Result<()>) -> Result<()> {
        write().or_else(|error| if make_writable(&self.root).is_ok() { write() } else { Err(error) })
    }

    fn add_forced(&self, paths: &[&str]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        self.git("add").args(["--force", "--"]).args(paths.iter().map(|path| literal_pathspec(path))).run()
    }

    /// Removes the untracked files, and the folders that become empty.
    fn remove_untracked(&self, dirty_files: &DirtyFiles) -> Result<()> {
        for path in &dirty_files.untracked {
            remove(&self.root.join(path))?;
            let folders = path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
            for folder in folders {
                if std::fs::remove_dir(self.root.join(folder)).is_err() {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Creates the root and each folder down to `folder`, replacing any file or symlink in the way.
    fn ensure_folders(&self, folder: &Path) -> io::Result<()> {
        let mut steps: Vec<PathBuf> =
            folder.ancestors().map(|step| self.root.join(step).components().collect()).collect();
        while let Some(step) = steps.pop() {
            if !step.symlink_metadata().is_ok_and(|meta| meta.is_dir()) {
                remove(&step)?;
                fs::create_dir_all(step)?;
            }
        }
        Ok(())
    }

    /// Prepares a git command that uses this tree's files, its private index and the user's git folder.
    pub(crate) fn git<'a>(&self, name: &'static str) -> Git<'a> {
        let mut excludes = OsString::from("core.excludesFile=");
        excludes.push(self.state.join("exclude"));
        let without_hooks = self.repo.settings_without_hooks();
        let mut settings: Vec<_> =
            OVERRIDES.iter().map(OsStr::new).chain(without_hooks.iter().map(OsStr::new)).collect();
        settings.push(&excludes);
        if self.has_file_modes() {
            settings.push(OsStr::new("core.fileMode=true"));
        }
        Git::new(&self.root, &settings, name)
            .env("GIT_DIR", &self.repo.git_dir)
            .env("GIT_WORK_TREE", &self.root)
            .env("GIT_INDEX_FILE", self.state.join("index"))
            .env(TREE_VARIABLE, &self.root)
    }
}

/// Returns an ignore rule that matches only this path.
pub fn ignore_rule(path: &str) -> String {
    let mut rule = b"/".to_vec();
    for byte in to_bytes(path) {
        if b"\\*?[ ".contains(&byte) {
            rule.push(b'\\');
        }
        rule.push(if b"\r\n".contains(&byte) { b'?' } else { byte });
    }
    from_bytes(&rule)
}
