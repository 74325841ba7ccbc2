//! `planproof mend`: fixing a stuck slice's attempt by hand, in a separate work tree.
//!
//! The next `run` puts the edited attempt through the same gates as any other.

use std::path::PathBuf;

use planproof_model::run::{Run, SliceState};
use planproof_model::{CommitId, Snapshot, TreeId};
use planproof_project::files::write_atomically;
use planproof_project::history::run_ref_prefix;
use planproof_project::{Code, Error, ErrorKind, Invocation, Project, Result};
use planproof_workspace::expiry::{UNPOOLED_TREE_PREFIX, remove_if_idle};
use planproof_workspace::trees::{Contents, Destination, Lease, Shell};
use serde::{Deserialize, Serialize};

/// The file beside the work tree that records its initial [`TreeContents`].
const CONTENTS_NOTE: &str = "mending";

/// A work tree that is ready to be edited.
#[derive(Debug, Serialize)]
pub struct MendTree {
    pub slice: String,
    /// The project's root directory inside the work tree.
    pub tree: PathBuf,
}

/// A git tree, and the commit that it is based on. Stored as JSON.
#[derive(Serialize, Deserialize)]
struct TreeContents {
    parent: CommitId,
    tree: TreeId,
}

/// Checks out the last attempt of `slice`, or of the first that is blocked, or else the first that waits.
///
/// Edits that the run has not seen yet are kept.
pub fn open(invocation: &Invocation<'_>, run: &Run, slice: Option<&str>) -> Result<MendTree> {
    let Invocation { project, observer, .. } = *invocation;
    let is_match =
        |state: &&SliceState| run.ending.is_none() && state.is_stuck() && slice.is_none_or(|id| id == state.slice.id);
    let stuck = run.slices.iter().filter(is_match).filter_map(|state| Some((state, state.attempts.last()?)));
    let found = stuck.min_by_key(|(state, _)| !state.held_by().is_empty());
    let (state, attempt) = found.ok_or_else(|| {
        Error::input(Code::RunState, "no such slice of this run is blocked")
            .hint("`planproof status` shows the state of the run")
    })?;
    let lease = lease(project, run, state)?;
    if new_edits(&lease, state)?.is_none() {
        let refs = project.repo.branches_and_tags()?;
        let scratch = planproof_git::Scratch { branch: &run.metadata.branch, head: &attempt.parent, refs: &refs };
        planproof_git::remove(&lease.state_file(CONTENTS_NOTE))?;
        lease.fill(Contents { commit: &attempt.work.commit, scratch, slice: Some(&state.slice) })?;
        let logs = project.home.logs().join(&run.metadata.id).join("mend");
        if let Some(failed) = lease.set_up(&mut Shell::new(invocation, &lease, logs, false))? {
            observer.warn(&format!("set-up failed there: `{}` {}", failed.command, failed.ending));
        }
        let initial = TreeContents { parent: attempt.parent.clone(), tree: attempt.work.tree.clone() };
        write_atomically(&lease.state_file(CONTENTS_NOTE), &serde_json::to_vec(&initial)?)?;
    }
    Ok(MendTree { slice: state.slice.id.clone(), tree: lease.root().components().collect() })
}

/// Commits a person's edits to the slice's attempt. Returns `None` if there are none that the run has not seen.
pub(crate) fn commit_edits(project: &Project, run: &Run, state: &SliceState) -> Result<Option<Snapshot>> {
    if !tree_folder(project, run, state).exists() {
        return Ok(None);
    }
    let Some(TreeContents { parent, tree }) = new_edits(&lease(project, run, state)?, state)? else { return Ok(None) };
    let reference = format!("{}mended-{}", run_ref_prefix(&run.metadata.id), tree.short());
    Destination { reference, parent, message: format!("Slice {}, fixed by hand", state.slice.id) }
        .store(project, tree)
        .map(Some)
}

/// Deletes the folder in which the slice can be edited, since the run will not look there again.
///
/// Fails if it has edits that the run has not judged.
pub fn close(project: &Project, run: &Run, slice: &str) -> Result<()> {
    let Some(state) = run.slice(slice) else { return Ok(()) };
    let folder = tree_folder(project, run, state);
    if !folder.exists() {
        return Ok(());
    }
    if new_edits(&lease(project, run, state)?, state)?.is_some() {
        let message = format!("slice {slice} has edits by hand that the run has not judged; nothing was done");
        let resume = crate::marker::resume_command(project, run);
        return Err(Error::input(Code::Stale, message)
            .hint(format!("`{resume}` judges them; to drop them, delete {}", folder.display())));
    }
    remove_if_idle(&folder)?;
    Ok(())
}

pub(crate) fn tree_folder(project: &Project, run: &Run, state: &SliceState) -> PathBuf {
    project.home.trees().join(format!("{UNPOOLED_TREE_PREFIX}{}-{}", run.metadata.id, state.slice.id))
}

fn lease<'p>(project: &'p Project, run: &Run, state: &SliceState) -> Result<Lease<'p>> {
    Lease::try_acquire_at(project, &tree_folder(project, run, state))?.ok_or_else(|| {
        Error::new(
            ErrorKind::Waiting,
            Code::RunHeld,
            "another process is setting up the work tree for `planproof mend`",
        )
        .hint("wait for it to finish")
    })
}

/// Returns the work tree's current contents, unless they are unedited or the run has already seen them.
fn new_edits(lease: &Lease<'_>, state: &SliceState) -> Result<Option<TreeContents>> {
    let Some(initial) = std::fs::read(lease.state_file(CONTENTS_NOTE))
        .ok()
        .and_then(|bytes| serde_json::from_slice::<TreeContents>(&bytes).ok())
    else {
        return Ok(None);
    };
    let tree = lease.tree.snapshot(&[])?;
    if tree == initial.tree || state.hand_edited_trees.contains(&tree) {
        return Ok(None);
    }
    Ok(Some(TreeContents { parent: initial.parent, tree }))
}
