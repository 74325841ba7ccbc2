//! The tree that `next` hands to an interactive agent, and which action it is for.

use std::path::PathBuf;

use planproof_model::run::{Action, Run};
use planproof_project::{Project, Result};
use planproof_workspace::expiry::KEPT_PREFIX;
use planproof_workspace::trees::note_in;
use serde::{Deserialize, Serialize};

/// The file beside the tree that holds a [`Handed`].
pub const HANDED: &str = "handed";

/// What the tree was last filled for.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Handed {
    pub action: u32,
    pub auditor: Option<String>,
}

/// The tree holds work between two commands, so it is never in the pool.
pub fn folder(project: &Project, run: &Run) -> PathBuf {
    project.home.trees().join(format!("{KEPT_PREFIX}{}", run.metadata.id))
}

pub fn handed(project: &Project, run: &Run) -> Option<Handed> {
    serde_json::from_slice(&std::fs::read(note_in(&folder(project, run), HANDED)).ok()?).ok()
}

/// An agent that planproof starts has the action now, so the tree that was handed out for it is stale.
pub fn withdraw(project: &Project, run: &Run, action: &Action) -> Result<()> {
    if handed(project, run).is_some_and(|handed| handed.action == action.id) {
        planproof_git::remove(&note_in(&folder(project, run), HANDED))?;
    }
    Ok(())
}
