//! Makes a landing or a rollback safe to interrupt at any step.
//!
//! The transaction is saved before anything changes. Moving the branch is the commit point: the next `land` or
//! `rollback` finishes a transaction that has passed it, and undoes one that has not. The user's uncommitted edits
//! stay in their file throughout.

use std::collections::{HashMap, HashSet};
use std::fs::{File, TryLockError};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use planproof_git::{Blob, Entry, Repo, TreeEntryKind};
use planproof_model::CommitId;
use planproof_model::paths::on_disk;
use planproof_plan::marks::Marks;
use planproof_project::records::write_durably;
use planproof_project::{Error, History, Invocation, Project, Result, crash};
use serde::{Deserialize, Serialize};

use super::target::Target;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Direction {
    Land,
    RollBack,
}

/// A move of `branch` from one commit to another. Stored as JSON until it is closed.
#[derive(Debug, Serialize, Deserialize)]
pub struct Transaction {
    pub run: String,
    pub direction: Direction,
    pub branch: String,
    pub from: CommitId,
    pub to: CommitId,
    pub edited_plan: Option<EditedPlan>,
}

/// A plan with uncommitted edits. The index gets the new version before the merge, so git does not touch the file.
#[derive(Debug, Serialize, Deserialize)]
pub struct EditedPlan {
    path: String,
    /// The plan's index entry before the transaction.
    in_index: Option<Blob>,
    is_staged: bool,
}

/// Waits for the landing lock, then recovers any interrupted transaction. Dropping the file releases the lock.
pub fn lock_and_recover(invocation: &Invocation<'_>) -> Result<File> {
    let lock = invocation.project.repo.lock_file("landing")?;
    loop {
        match lock.try_lock() {
            Ok(()) => break,
            Err(TryLockError::Error(error)) => return Err(error.into()),
            Err(_) if invocation.cancel.is_requested() => return Err(Error::interrupted()),
            Err(_) => invocation.observer.activity("waiting for another landing"),
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    if let Some(earlier) = Transaction::unfinished(invocation.project) {
        earlier.recover(invocation.project)?;
    }
    Ok(lock)
}

impl Transaction {
    /// Returns the saved transaction, if one has not been closed.
    pub fn unfinished(project: &Project) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(transaction_file(project)).ok()?).ok()
    }

    pub fn save(&self, project: &Project) -> Result<()> {
        write_durably(&transaction_file(project), &serde_json::to_vec(self)?)
    }

    /// Deletes the saved transaction. Call this only after the journal and the records are up to date.
    pub fn close(project: &Project) -> Result<()> {
        Ok(planproof_git::remove(&transaction_file(project))?)
    }

    pub(crate) fn record_edited_plan(&mut self, project: &Project, path: &str, is_staged: bool) -> Result<()> {
        let in_index =
            project.repo.index_entries()?.into_iter().find(|(entry_path, _)| entry_path == path).map(|(_, blob)| blob);
        self.edited_plan = Some(EditedPlan { path: path.to_owned(), in_index, is_staged });
        Ok(())
    }

    /// Fast-forwards the checked-out branch. On failure, restores the checkout.
    pub fn merge(self, project: &Project) -> Result<()> {
        let repo = &project.repo;
        self.save(project)?;
        let merge = || {
            if let Some(EditedPlan { path, .. }) = &self.edited_plan {
                repo.set_index_entries([(path.as_str(), repo.entry(&self.to, path)?.as_ref())])?;
                crash::point();
            }
            repo.fast_forward(&self.to)
        };
        let merged = merge();
        crash::point();
        match merged {
            // The branch may have moved despite an error, if a hook that runs after the move was interrupted.
            Err(error) if project.head()?.commit != self.to => {
                // If this fails too, the transaction is still saved, and the first error is the one to report.
                let _ = self.recover(project);
                Err(error.into())
            }
            _ => self.finish(project),
        }
    }

    /// Finishes or undoes an interrupted transaction, depending on whether the branch has moved.
    fn recover(self, project: &Project) -> Result<()> {
        if project.repo.current_branch()?.as_ref() != Some(&self.branch) {
            return Ok(());
        }
        // This fails while git's lock files exist, as they do if a git process has outlived planproof.
        let head = Target::find(project, &self.branch)?.head;
        if head == self.to {
            self.finish(project)
        } else if head == self.from {
            self.undo(&project.repo)?;
            Self::close(project)
        } else if project.repo.is_ancestor(&self.to, &head)? {
            // The user has committed since, perhaps the plan without its marks.
            self.finish(project)
        } else {
            Ok(())
        }
    }

    /// Adds or removes the run's done marks in a plan that had uncommitted edits.
    fn finish(mut self, project: &Project) -> Result<()> {
        let Some(EditedPlan { path, is_staged, .. }) = self.edited_plan.take() else { return Ok(()) };
        let run = History::with_id(project, &self.run)?.run;
        let file = project.repo.top.join(&path);
        if file.is_file() {
            let marks = Marks::of(&run, None);
            let text = fs_err::read(&file)?;
            let marked = if self.direction == Direction::Land { marks.add_to(&text) } else { marks.remove_from(&text) };
            if marked != text {
                write_durably(&file, &marked)?;
            }
            if is_staged {
                project.repo.stage(&path)?;
            }
        }
        project.repo.refresh_index()?;
        self.save(project)
    }

    /// Restores the files and index entries that an interrupted merge has written.
    ///
    /// None of these files had uncommitted changes when the merge began. A file that was edited since is not touched.
    fn undo(&self, repo: &Repo) -> Result<()> {
        let index: HashMap<_, _> = repo.index_entries()?.into_iter().collect();
        let plan = self.edited_plan.as_ref();
        let uncommitted: HashSet<_> = repo.uncommitted()?.into_iter().collect();
        let mut touched = repo.changes(&self.from, &self.to)?;
        let is_new = |entry: &Entry| index.get(&entry.change.path) == entry.new.as_ref();
        let mut resets = Vec::new();
        if let Some(plan) =
            plan.filter(|plan| touched.iter().any(|entry| entry.change.path == plan.path && is_new(entry)))
        {
            resets.push((plan.path.as_str(), plan.in_index.as_ref()));
        }
        touched.retain(|entry| {
            uncommitted.contains(&entry.change.path)
                && (is_new(entry) || index.get(&entry.change.path) == entry.old.as_ref())
                && plan.is_none_or(|plan| plan.path != entry.change.path)
        });

        // Files first: until the index is reset, `git status` lists even those that it would ignore.
        for entry in &touched {
            let file = repo.top.join(on_disk(&entry.change.path));
            if is_written_by_git(repo, entry, &file)? {
                fs_err::remove_file(&file)?;
                // This stops at the first folder that holds anything else.
                let _ =
                    file.ancestors().skip(1).take_while(|folder| *folder != repo.top).try_for_each(std::fs::remove_dir);
            }
        }
        resets.extend(
            touched.iter().filter(|entry| is_new(entry)).map(|entry| (entry.change.path.as_str(), entry.old.as_ref())),
        );
        repo.set_index_entries(resets)?;
        crash::point();

        let is_missing = |entry: &&Entry| {
            let absence = repo.top.join(on_disk(&entry.change.path)).symlink_metadata().err();
            let was_file = entry.old.as_ref().is_some_and(|old| old.kind() != TreeEntryKind::Submodule);
            was_file && absence.is_some_and(|error| error.kind() == std::io::ErrorKind::NotFound)
        };
        repo.write_from_index(
            &touched.iter().filter(is_missing).map(|entry| entry.change.path.as_str()).collect::<Vec<_>>(),
        )?;
        Ok(repo.refresh_index()?)
    }
}

/// Returns whether the file holds the entry's old or new version, or whole blocks from the start of one.
///
/// An interrupted write leaves such a prefix.
fn is_written_by_git(repo: &Repo, entry: &Entry, file: &Path) -> Result<bool> {
    let content = match file.symlink_metadata() {
        Ok(meta) if meta.is_symlink() => fs_err::read_link(file)?.into_os_string().into_vec(),
        Ok(meta) if meta.is_file() => fs_err::read(file)?,
        _ => return Ok(false),
    };
    for version in [&entry.new, &entry.old].into_iter().flatten().filter(|blob| blob.kind() != TreeEntryKind::Submodule)
    {
        let expected = repo.as_checked_out(version, &entry.change.path)?;
        if expected == content || (content.len() % 4096 == 0 && expected.starts_with(&content)) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Returns the path of the saved transaction. Each work tree has its own.
fn transaction_file(project: &Project) -> PathBuf {
    project.repo.git_dir.join("planproof-landing.json")
}
