//! The work tree that `next` gives to an interactive agent, and the record of which action it is for.

use std::path::PathBuf;

use planproof_model::run::{Action, Run};
use planproof_project::{Project, Result};
use planproof_workspace::expiry::UNPOOLED_TREE_PREFIX;
use planproof_workspace::trees::state_file_in;
use serde::{Deserialize, Serialize};

/// The file beside the work tree that holds an [`Assignment`].
pub const ASSIGNMENT_NOTE: &str = "handed";

/// The action that the work tree was last prepared for. Stored as JSON.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    pub action: u32,
    /// The auditor that was chosen for `next`, which later commands reuse.
    pub auditor: Option<String>,
}

/// Returns the work tree's folder. It holds edits between two commands, so it is never in the pool.
pub fn tree_folder(project: &Project, run: &Run) -> PathBuf {
    project.home.trees().join(format!("{UNPOOLED_TREE_PREFIX}{}", run.metadata.id))
}

pub fn read(project: &Project, run: &Run) -> Option<Assignment> {
    serde_json::from_slice(&std::fs::read(state_file_in(&tree_folder(project, run), ASSIGNMENT_NOTE)).ok()?).ok()
}

/// Deletes the assignment of `action`. Call this when an agent that planproof starts takes over the action.
pub fn withdraw(project: &Project, run: &Run, action: &Action) -> Result<()> {
    if read(project, run).is_some_and(|assignment| assignment.action == action.id) {
        planproof_git::remove(&state_file_in(&tree_folder(project, run), ASSIGNMENT_NOTE))?;
    }
    Ok(())
}
