//! Mending a stuck slice's attempt by hand, in a tree of its own. The next `run` puts it through the same gates.

use std::path::PathBuf;

use planproof_model::run::{Run, SliceState};
use planproof_model::{CommitId, Snapshot, TreeId};
use planproof_project::files::write_whole;
use planproof_project::history::refs_of;
use planproof_project::{Code, Error, ErrorKind, Invocation, Project, Result};
use planproof_workspace::expiry::KEPT_PREFIX;
use planproof_workspace::trees::{Contents, Destination, Lease, Shell};
use serde::{Deserialize, Serialize};

const ORIGIN: &str = "mending";

#[derive(Debug, Serialize)]
pub struct Mending {
    pub slice: String,
    /// The project's root in the tree to edit.
    pub tree: PathBuf,
}

/// What a tree for mending was filled with.
#[derive(Serialize, Deserialize)]
struct Origin {
    parent: CommitId,
    tree: TreeId,
}

/// Lays out the last attempt at the slice, or at the first one that is stuck. Edits that are already there stay.
pub fn open(invocation: &Invocation<'_>, run: &Run, slice: Option<&str>) -> Result<Mending> {
    let Invocation { project, observer, .. } = *invocation;
    let is_meant =
        |state: &&SliceState| run.ending.is_none() && state.is_stuck() && slice.is_none_or(|id| id == state.slice.id);
    let found = run.slices.iter().filter(is_meant).find_map(|state| Some((state, state.attempts.last()?)));
    let (state, attempt) = found.ok_or_else(|| {
        Error::input(Code::RunState, "no such slice of this run is blocked")
            .hint("`planproof status` shows where it stands")
    })?;
    let lease = lease(project, run, state)?;
    if edits(&lease, state)?.is_none() {
        let refs = project.repo.shared_refs()?;
        let scratch = planproof_git::Scratch { branch: &run.metadata.branch, head: &attempt.parent, refs: &refs };
        planproof_git::remove(&lease.note(ORIGIN))?;
        lease.fill(Contents { commit: &attempt.work.commit, scratch, slice: Some(&state.slice) })?;
        let logs = project.home.logs().join(&run.metadata.id).join("mend");
        if let Some(failed) = lease.set_up(&mut Shell::new(invocation, &lease, logs, false))? {
            observer.warn(&format!("set-up failed there: `{}` {}", failed.command, failed.ending));
        }
        let origin = Origin { parent: attempt.parent.clone(), tree: attempt.work.tree.clone() };
        write_whole(&lease.note(ORIGIN), &serde_json::to_vec(&origin)?)?;
    }
    Ok(Mending { slice: state.slice.id.clone(), tree: lease.root().components().collect() })
}

/// Commits a person's edits to the slice's attempt, if there are any that the run has not seen.
pub fn take(project: &Project, run: &Run, state: &SliceState) -> Result<Option<Snapshot>> {
    if !folder(project, run, state).exists() {
        return Ok(None);
    }
    let Some(Origin { parent, tree }) = edits(&lease(project, run, state)?, state)? else { return Ok(None) };
    let reference = format!("{}mended-{}", refs_of(&run.metadata.id), tree.short());
    Destination { reference, parent, message: format!("Slice {}, mended by hand", state.slice.id) }
        .store(project, tree)
        .map(Some)
}

pub fn folder(project: &Project, run: &Run, state: &SliceState) -> PathBuf {
    project.home.trees().join(format!("{KEPT_PREFIX}{}-{}", run.metadata.id, state.slice.id))
}

fn lease<'p>(project: &'p Project, run: &Run, state: &SliceState) -> Result<Lease<'p>> {
    Lease::try_at(project, &folder(project, run, state))?.ok_or_else(|| {
        Error::new(ErrorKind::Waiting, Code::RunHeld, "another process is setting up the tree for mending")
            .hint("wait for it to finish")
    })
}

/// The tree's files as they are now, if that is news.
fn edits(lease: &Lease<'_>, state: &SliceState) -> Result<Option<Origin>> {
    let Some(origin) =
        std::fs::read(lease.note(ORIGIN)).ok().and_then(|bytes| serde_json::from_slice::<Origin>(&bytes).ok())
    else {
        return Ok(None);
    };
    let tree = lease.tree.snapshot(&[])?;
    Ok((tree != origin.tree && !state.mends.contains(&tree)).then_some(Origin { parent: origin.parent, tree }))
}
