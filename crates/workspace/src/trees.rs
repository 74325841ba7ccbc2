//! The pool of work trees. They are reused across slices and runs, so that build caches stay warm.

mod contents;
mod hooks;
mod leftovers;
mod sandbox;
mod set_up;
mod shell;

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use fs_err as fs;
use planproof_git::{Author, TREE_VARIABLE, Tree, remove};
use planproof_model::{CommitId, Snapshot, TreeId};
use planproof_project::files::write_whole;
use planproof_project::history::run_of_ref;
use planproof_project::project::Part;
use planproof_project::{Error, Project, Result, credentials, home};
use serde::{Deserialize, Serialize};

pub use self::contents::{Contents, by_products_file, copies};
pub use self::sandbox::{Access, is_sandboxed, lacks_sandbox};
pub use self::shell::Shell;

/// Our own files for a tree, beside it.
const STATE: &str = ".planproof";
/// Exists while a tree is leased. Found at the start of a lease, it tells of a crash.
const BUSY: &str = "busy";
/// Says where edits that no commit holds yet belong.
const UNFINISHED: &str = "unfinished";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Agents work here.
    Job,
    /// Checks and hooks run here.
    Proof,
}

/// A tree that this process has to itself.
#[derive(Debug)]
pub struct Lease<'p> {
    project: &'p Project,
    pub tree: Tree,
    state: PathBuf,
    slot: usize,
    /// The tree object for which set-up was last found in order.
    set_up_for: Mutex<Option<TreeId>>,
    _lock: File,
}

/// Where a tree's edits are to be kept.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Destination {
    pub reference: String,
    pub parent: CommitId,
    pub message: String,
}

impl<'p> Lease<'p> {
    /// The first tree for this purpose that is free, or a new one.
    pub fn take(project: &'p Project, purpose: Purpose) -> Result<Self> {
        let (name, offset) = if purpose == Purpose::Proof { ("proof", 0) } else { ("job", 1) };
        let mut number = 0;
        loop {
            if let Some(lease) = Self::try_at(project, &project.home.trees().join(format!("{name}-{number}")))? {
                return Ok(Self::with_slot(lease, number * 2 + offset));
            }
            number += 1;
        }
    }

    /// The tree in this folder, unless it is in use. What a crash left in it is put right first.
    pub fn try_at(project: &'p Project, folder: &Path) -> Result<Option<Self>> {
        let Some(lock) = try_lock(folder)? else { return Ok(None) };
        let (state, root) = (folder.join(STATE), root_in(folder, project));
        if state.join(BUSY).exists() {
            planproof_exec::kill_marked_processes(TREE_VARIABLE, root.as_os_str());
        }
        let tree = Tree::open(project.repo.clone(), root, state.clone())?;
        fs::write(state.join(BUSY), "")?;
        let lease = Self { project, tree, state, slot: 0, set_up_for: Mutex::default(), _lock: lock };
        let unfinished = std::fs::read(lease.state.join(UNFINISHED)).ok();
        if let Some(destination) = unfinished.and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
            // Files that git cannot store have been set aside, and their call will be made again.
            lease.keep(&destination, &[])?.ok();
        }
        Ok(Some(lease))
    }

    fn with_slot(mut self, slot: usize) -> Self {
        self.slot = slot;
        self
    }

    /// A file of our own that belongs to this tree.
    pub fn note(&self, name: &str) -> PathBuf {
        self.state.join(name)
    }

    /// The project's root in this tree.
    pub fn root(&self) -> PathBuf {
        self.tree.root.join(self.project.dir.as_str())
    }

    /// From now on the tree's edits are kept, whatever happens to this process.
    pub fn promise(&self, destination: &Destination) -> Result<()> {
        write_whole(&self.state.join(UNFINISHED), &serde_json::to_vec(destination)?)
    }

    /// Commits the tree's files to their destination. `forced` paths are taken even if they are ignored.
    ///
    /// If git refuses the files, they are moved out of the way, and the inner error says why and where to.
    pub fn keep(&self, destination: &Destination, forced: &[&str]) -> Result<std::result::Result<Snapshot, String>> {
        let kept = match self.tree.snapshot(forced).map_err(Error::from) {
            Ok(tree) => Ok(destination.store(self.project, tree)?),

            Err(error) if error.git_failure() == Some(planproof_git::Failure::Refused) => {
                let aside = self.project.home.logs().join(format!("unstorable-{}", fastrand::u32(..)));
                fs::create_dir_all(self.project.home.logs())?;
                fs::rename(&self.tree.root, &aside)?;
                remove(&self.state)?;
                fs::create_dir_all(&self.state)?;
                fs::write(self.state.join(BUSY), "")?;
                Err(format!(
                    "left files that git cannot store, so all its edits were moved to {}\n{error}",
                    aside.display()
                ))
            }
            Err(error) => return Err(error),
        };
        remove(&self.state.join(UNFINISHED))?;
        Ok(kept)
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        // A supervisor that was killed leaves processes behind, and these are what the mark is for.
        planproof_exec::kill_marked_processes(TREE_VARIABLE, self.tree.root.as_os_str());
        // If this fails, the next lease looks for leftovers in vain.
        let _ = remove(&self.state.join(BUSY));
        let _ = self.remove_temporary();
    }
}

impl Destination {
    /// Every attempt is stored here, so its credentials are known before anything that speaks of it is written.
    pub fn store(&self, project: &Project, mut tree: TreeId) -> Result<Snapshot> {
        let make = |tree: &TreeId| project.repo.commit(tree, &[&self.parent], &self.message, Author::Planproof);
        let mut commit = make(&tree)?;
        let caught = credentials::search_commit(project, &self.parent, &commit)?.credentials;
        if !caught.is_empty() {
            run_of_ref(&self.reference).map_or(Ok(()), |run| credentials::scrub_logs(project, run))?;
            if project.part == Part::Worker {
                tree = credentials::withhold(project, &self.parent, &tree, &caught)?;
                commit = make(&tree)?;
            }
        }
        project.repo.keep(&self.reference, &commit)?;
        Ok(Snapshot { commit, tree })
    }
}

/// Ends the processes and keeps the edits that crashes have left in any free tree.
pub fn recover_all(project: &Project) -> Result<()> {
    let needs_it = |folder: &PathBuf| has_unfinished_work(folder) || folder.join(STATE).join(BUSY).exists();
    folders(&project.home).into_iter().filter(needs_it).try_for_each(|folder| Lease::try_at(project, &folder).map(drop))
}

/// The folders of a repository's trees.
pub fn folders(home: &home::Home) -> Vec<PathBuf> {
    home::children(&home.trees()).into_iter().filter(|path| path.is_dir()).collect()
}

/// What [`Lease::note`] gives for the tree in this folder.
pub fn note_in(folder: &Path, name: &str) -> PathBuf {
    folder.join(STATE).join(name)
}

pub fn has_unfinished_work(folder: &Path) -> bool {
    folder.join(STATE).join(UNFINISHED).exists()
}

/// When the tree's last lease began or ended.
pub fn last_used(folder: &Path) -> Option<SystemTime> {
    folder.join(STATE).metadata().or_else(|_| folder.metadata()).and_then(|meta| meta.modified()).ok()
}

/// The lock of the tree in this folder, unless it is held. It lies beside the folder, and so outlives it.
pub fn try_lock(folder: &Path) -> Result<Option<File>> {
    fs::create_dir_all(folder.parent().unwrap_or(folder))?;
    let lock = fs::File::create(folder.with_added_extension("lock"))?.into_parts().0;
    match lock.try_lock() {
        Ok(()) => Ok(Some(lock)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}

/// A tree has the name of the user's checkout, since tools name things after their folder.
fn root_in(folder: &Path, project: &Project) -> PathBuf {
    let existing = home::children(folder).into_iter().find(|path| path.is_dir() && !path.ends_with(STATE));
    let name = project.repo.top.file_name().filter(|name| *name != STATE).unwrap_or("work".as_ref());
    existing.unwrap_or_else(|| folder.join(name))
}

/// Removes a tree whose lock the caller holds. Its records go first, so that a half-removed tree is never trusted.
pub fn discard(folder: &Path) -> Result<()> {
    remove(&folder.join(STATE))?;
    Ok(remove(folder)?)
}
