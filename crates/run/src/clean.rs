//! `planproof clean`: removes the work trees, refs and logs that runs no longer need.

use std::path::Path;

use planproof_git::{Ref, RefEdit, remove};
use planproof_model::run::{Ending, Run, RunStatus};
use planproof_project::history::{branch_ref, run_ref_prefix};
use planproof_project::{History, Project, Result, home};
use planproof_workspace::trees;
use serde::Serialize;

use crate::answers::mend;
use crate::drivers::local;
use crate::follow;
use crate::lock::HeldRun;

/// What `clean` removed.
#[derive(Debug, Default, Serialize)]
pub struct CleanReport {
    pub trees: usize,
    pub attempts: usize,
    /// Branches whose commits have all landed.
    pub branches: Vec<String>,
    pub bytes: u64,
    /// Runs that can still be resumed. Their attempts and logs were not removed.
    pub kept: Vec<String>,
}

/// Removes idle work trees, and the attempts, logs and landed branches of those `runs` that are finished.
///
/// With `abandon`, runs that have not ended are abandoned first. Commits that have not landed are never removed.
pub fn clean(
    project: &Project,
    observer: &dyn planproof_project::Observer,
    runs: &[History],
    abandon: bool,
) -> Result<CleanReport> {
    let mut cleaned = CleanReport::default();
    trees::recover_all(project)?;
    for history in runs {
        let mut held = HeldRun::take(project, &history.run)?;
        if abandon && held.run.ending.is_none() {
            local::abandon(project, &mut held.run)?;
            follow::sync_ticket(project, observer, &held.run);
        }
        if held.run.ending.is_none() && held.run.status() != RunStatus::Completed {
            cleaned.kept.push(held.run.metadata.id.clone());
            continue;
        }
        delete_refs(project, &held.run, &mut cleaned)?;
        cleaned.bytes += home::size(&history.logs(project));
        remove(&history.logs(project))?;
        remove_tree(&crate::perform::assignment::tree_folder(project, &held.run), &mut cleaned)?;
        for state in &held.run.slices {
            remove_tree(&mend::tree_folder(project, &held.run, state), &mut cleaned)?;
        }
    }
    for folder in trees::folders(&project.home).iter().filter(|folder| planproof_workspace::expiry::is_pooled(folder)) {
        remove_tree(folder, &mut cleaned)?;
    }
    if trees::folders(&project.home).is_empty() {
        remove(&trees::by_products_file(project))?;
    }
    Ok(cleaned)
}

/// Deletes the run's attempt refs, and its branch if that has landed. The `tip` ref is kept.
fn delete_refs(project: &Project, run: &Run, cleaned: &mut CleanReport) -> Result<()> {
    // The target may have been reset or deleted since, which leaves the run's branch as the only one with the work.
    let landed = match &run.ending {
        Some(Ending::Abandoned) | None => None,
        // A squash or a rebase has landed the same changes in other commits.
        Some(Ending::Landed { with_additions: Some(range), .. }) => Some(&range.to),
        Some(_) => Some(&run.tip.commit),
    };
    let has_landed = match landed {
        Some(commit) if project.repo.has_commit(commit).unwrap_or(false) => {
            project.repo.branches_containing(commit)?.iter().any(|name| *name != run.metadata.branch)
        }
        _ => false,
    };
    let mut refs = project.repo.refs(&run_ref_prefix(&run.metadata.id))?;
    refs.retain(|reference| !reference.name.ends_with("/tip"));
    cleaned.attempts += refs.len();
    let branch = project.repo.branch(&run.metadata.branch)?;
    if branch.is_some_and(|branch| has_landed && branch.commit == run.tip.commit && branch.checkout.is_none()) {
        // A later run of the plan may use the same branch name, and not have moved the branch yet.
        let is_latest = History::of_plan(project, &run.metadata.plan)?.is_some_and(|latest| {
            latest.run.metadata.id == run.metadata.id || latest.run.metadata.branch != run.metadata.branch
        });
        if is_latest {
            refs.push(Ref { name: branch_ref(&run.metadata.branch), target: run.tip.commit.clone() });
            cleaned.branches.push(run.metadata.branch.clone());
        }
    }
    let edits: Vec<_> =
        refs.iter().map(|reference| RefEdit::Delete { name: &reference.name, from: &reference.target }).collect();
    Ok(project.repo.edit_refs(&edits, "clean")?)
}

fn remove_tree(folder: &Path, cleaned: &mut CleanReport) -> Result<()> {
    if let Some(bytes) = planproof_workspace::expiry::remove_if_idle(folder)? {
        cleaned.trees += 1;
        cleaned.bytes += bytes;
    }
    Ok(())
}
