//! The pool of work trees. They are reused across slices and runs, so that build caches stay warm.

mod caches;
mod contents;
mod environment;
mod hooks;
mod leftovers;
mod local_files;
mod mutant_file;
mod sandbox;
mod services;
mod set_up;
mod shell;

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use fs_err as fs;
use planproof_git::{Author, TREE_VARIABLE, Tree, remove};
use planproof_model::{CommitId, Snapshot, TreeId};
use planproof_project::files::write_atomically;
use planproof_project::history::run_of_ref;
use planproof_project::project::ProcessRole;
use planproof_project::{Error, Project, Result, credentials, home};
use serde::{Deserialize, Serialize};

pub use self::contents::{Contents, by_products_file};
pub use self::local_files::{copies, small_ignored_files};
pub use self::sandbox::{Access, is_sandboxed, lacks_sandbox, writable_caches};
pub use self::services::ServiceFailure;
pub use self::shell::Shell;

/// The folder beside a tree that holds planproof's state files for it.
const STATE_FOLDER: &str = ".planproof";
/// Exists while a tree is leased. If it exists when a lease starts, the previous holder crashed.
const BUSY_FILE: &str = "busy";
/// Holds the [`Destination`] of edits that are not committed yet.
const UNFINISHED_FILE: &str = "unfinished";
/// The `PLANPROOF_SLOT` of a tree for a person or an interactive agent. The pool's trees count up from 0.
const UNPOOLED_SLOT: usize = 99;

/// The kind of a pooled work tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TreeKind {
    /// Agents work here.
    Job,
    /// Checks and hooks run here.
    Proof,
}

/// Exclusive use of one work tree. Dropping the lease kills any processes left in the tree, and unlocks it.
#[derive(Debug)]
pub struct Lease<'p> {
    project: &'p Project,
    pub tree: Tree,
    state_folder: PathBuf,
    /// The value of `PLANPROOF_SLOT`, which differs between the pooled trees of a repository.
    slot: usize,
    /// The git tree for which set-up was last known to be up to date.
    setup_valid_for: Mutex<Option<TreeId>>,

    _lock: File,
}

/// The ref, parent and message of the commit that stores a tree's edits.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Destination {
    pub reference: String,
    pub parent: CommitId,
    pub message: String,
}

impl<'p> Lease<'p> {
    /// Leases the first free pooled tree of this kind, creating one if all are in use.
    pub fn take(project: &'p Project, kind: TreeKind) -> Result<Self> {
        // Proof trees get the even slots, and job trees the odd ones.
        let (name, offset) = match kind {
            TreeKind::Proof => ("proof", 0),
            TreeKind::Job => ("job", 1),
        };
        let mut number = 0;
        loop {
            if let Some(lease) = Self::try_acquire_at(project, &project.home.trees().join(format!("{name}-{number}")))?
            {
                return Ok(Self::with_slot(lease, number * 2 + offset));
            }
            number += 1;
        }
    }

    /// Leases the tree in `folder`, or returns `None` if it is in use.
    ///
    /// If the previous holder crashed, this kills its processes and commits its edits.
    pub fn try_acquire_at(project: &'p Project, folder: &Path) -> Result<Option<Self>> {
        project.home.make_trees_folder()?;
        let Some(lock) = try_lock(folder)? else { return Ok(None) };
        let state_folder = folder.join(STATE_FOLDER);
        let root = root_in(folder, project);
        if state_folder.join(BUSY_FILE).exists() {
            planproof_exec::kill_marked_processes(TREE_VARIABLE, root.as_os_str());
        }
        let tree = Tree::open(project.repo.clone(), root, state_folder.clone())?;
        fs::write(state_folder.join(BUSY_FILE), "")?;
        let lease =
            Self { project, tree, state_folder, slot: UNPOOLED_SLOT, setup_valid_for: Mutex::default(), _lock: lock };
        lease.link_neighbours()?;
        let unfinished = std::fs::read(lease.state_folder.join(UNFINISHED_FILE)).ok();
        if let Some(destination) = unfinished.and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
            // Ignore files that git cannot store: they were moved aside, and the agent call will be repeated.
            if let Ok(stored) = lease.store_files(&destination, &[])? {
                // The agent may have damaged its scratch repository, and its other edits count more than a stash.
                if let Ok(tree) = lease.tree.with_stashes(stored.tree.clone(), &destination.parent)
                    && tree != stored.tree
                {
                    destination.store(project, tree)?;
                }
            }
            remove(&lease.state_folder.join(UNFINISHED_FILE))?;
        }
        lease.write_python_hook()?;
        Ok(Some(lease))
    }

    fn with_slot(mut self, slot: usize) -> Self {
        self.slot = slot;
        self
    }

    /// Returns the path of the state file `name` for this tree. The file is outside the tree.
    pub fn state_file(&self, name: &str) -> PathBuf {
        self.state_folder.join(name)
    }

    /// Returns the project's root in this tree.
    pub fn root(&self) -> PathBuf {
        self.tree.root.join(self.project.dir.as_str())
    }

    /// Records where the tree's edits belong, so that the next lease commits them if this process crashes.
    pub fn set_recovery_destination(&self, destination: &Destination) -> Result<()> {
        write_atomically(&self.state_folder.join(UNFINISHED_FILE), &serde_json::to_vec(destination)?)
    }

    /// Commits the tree's files to `destination`. The `forced` paths are included even if git ignores them.
    ///
    /// If git cannot store the files, the tree is moved to the logs folder. The inner error then gives the reason and
    /// the new location.
    pub fn commit_to_destination(
        &self,
        destination: &Destination,
        forced: &[&str],
    ) -> Result<std::result::Result<Snapshot, String>> {
        let stored = self.store_files(destination, forced)?;
        remove(&self.state_folder.join(UNFINISHED_FILE))?;
        Ok(stored)
    }

    fn store_files(&self, destination: &Destination, forced: &[&str]) -> Result<std::result::Result<Snapshot, String>> {
        let stored = match self.tree.snapshot(forced).map_err(Error::from) {
            Ok(tree) => Ok(destination.store(self.project, tree)?),
            Err(error) if error.git_failure() == Some(planproof_git::Failure::Refused) => {
                let aside = self.project.home.logs().join(format!("unstorable-{}", fastrand::u32(..)));
                fs::create_dir_all(self.project.home.logs())?;
                fs::rename(&self.tree.root, &aside)?;
                remove(&self.state_folder)?;
                fs::create_dir_all(&self.state_folder)?;
                fs::write(self.state_folder.join(BUSY_FILE), "")?;
                self.write_python_hook()?;
                Err(format!(
                    "left files that git cannot store, so all its edits were moved to {}\n{error}",
                    aside.display()
                ))
            }
            Err(error) => return Err(error),
        };
        Ok(stored)
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        // A killed supervisor leaves processes behind. They are found by the variable in their environment.
        planproof_exec::kill_marked_processes(TREE_VARIABLE, self.tree.root.as_os_str());
        // If this fails, the next lease only makes an unnecessary search for leftover processes.
        let _ = remove(&self.state_folder.join(BUSY_FILE));
        let _ = self.remove_temp_dir();
    }
}

impl Destination {
    /// Commits `tree` and points the destination's ref at the commit.
    ///
    /// Every attempt is stored through this function, which searches it for credentials. They are therefore known, and
    /// redacted, before anything about the attempt is written. On a fleet worker they are also removed from the commit.
    pub fn store(&self, project: &Project, mut tree: TreeId) -> Result<Snapshot> {
        let commit_tree = |tree: &TreeId| project.repo.commit(tree, &[&self.parent], &self.message, Author::Planproof);
        let mut commit = commit_tree(&tree)?;
        let caught = credentials::search_commit(project, &self.parent, &commit)?.credentials;
        if !caught.is_empty() {
            if let Some(run) = run_of_ref(&self.reference) {
                credentials::redact_logs(project, run)?;
            }
            if project.process_role == ProcessRole::Worker {
                tree = credentials::withhold(project, &self.parent, &tree, &caught)?;
                commit = commit_tree(&tree)?;
            }
        }
        project.repo.set_internal_ref(&self.reference, &commit)?;
        Ok(Snapshot { commit, tree })
    }
}

/// Recovers every unleased tree whose holder crashed: kills the leftover processes and commits the edits.
pub fn recover_all(project: &Project) -> Result<()> {
    let needs_recovery =
        |folder: &PathBuf| has_unfinished_work(folder) || folder.join(STATE_FOLDER).join(BUSY_FILE).exists();
    folders(&project.home)
        .into_iter()
        .filter(needs_recovery)
        .try_for_each(|folder| Lease::try_acquire_at(project, &folder).map(drop))
}

/// Returns the folders of a repository's trees.
pub fn folders(home: &home::Home) -> Vec<PathBuf> {
    home::children(&home.trees()).into_iter().filter(|path| path.is_dir()).collect()
}

/// Like [`Lease::state_file`], for the tree in `folder`, without leasing it.
pub fn state_file_in(folder: &Path, name: &str) -> PathBuf {
    folder.join(STATE_FOLDER).join(name)
}

/// Returns whether the tree in `folder` may have edits that are not committed yet.
pub(crate) fn has_unfinished_work(folder: &Path) -> bool {
    folder.join(STATE_FOLDER).join(UNFINISHED_FILE).exists()
}

/// Returns when the tree's last lease began or ended.
pub(crate) fn last_used(folder: &Path) -> Option<SystemTime> {
    folder.join(STATE_FOLDER).metadata().or_else(|_| folder.metadata()).and_then(|meta| meta.modified()).ok()
}

/// Locks the tree in `folder`, or returns `None` if it is already locked.
///
/// The lock file is beside the folder, so the lock stays valid while the folder is removed.
pub fn try_lock(folder: &Path) -> Result<Option<File>> {
    fs::create_dir_all(folder.parent().unwrap_or(folder))?;
    let lock = fs::File::create(folder.with_added_extension("lock"))?.into_parts().0;
    match lock.try_lock() {
        Ok(()) => Ok(Some(lock)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}

/// Returns the tree's root inside `folder`.
///
/// A new tree is named after the user's checkout, because some tools derive names from the folder's name.
fn root_in(folder: &Path, project: &Project) -> PathBuf {
    let existing = home::children(folder)
        .into_iter()
        .find(|path| path.is_dir() && !path.is_symlink() && !path.ends_with(STATE_FOLDER));
    let name = project.repo.top.file_name().filter(|name| *name != STATE_FOLDER).unwrap_or("work".as_ref());
    existing.unwrap_or_else(|| folder.join(name))
}

/// Removes a tree. The caller must hold its lock.
///
/// The state files are removed first, so that a half-removed tree is never trusted.
pub(crate) fn remove_tree(folder: &Path) -> Result<()> {
    remove(&folder.join(STATE_FOLDER))?;
    Ok(remove(folder)?)
}
