//! Keeping disk use bounded: by hand, and by age.

use std::path::Path;

use planproof_git::{RefEdit, remove};
use planproof_model::run::{Ending, Run, RunStatus};
use serde::Serialize;

use crate::history::{HeldRun, branch_ref, refs_of};
use crate::{History, Project, Result, home, local, mend, trees};

#[derive(Debug, Default, Serialize)]
pub struct Cleaned {
    pub trees: usize,
    pub attempts: usize,
    /// Branches whose commits have all landed.
    pub branches: Vec<String>,
    pub bytes: u64,
    /// Runs that can still be resumed, whose attempts and logs were left.
    pub kept: Vec<String>,
}

/// Removes the idle trees, and what these runs no longer need. Commits that have not landed always stay.
pub fn clean(project: &Project, observer: &dyn crate::Observer, runs: &[History], abandon: bool) -> Result<Cleaned> {
    let mut cleaned = Cleaned::default();
    trees::recover_all(project)?;
    for history in runs {
        let mut held = HeldRun::take(project, &history.run)?;
        if abandon && held.run.ending.is_none() {
            local::abandon(project, &mut held.run)?;
            crate::tickets::follow(project, observer, &held.run);
        }
        if held.run.ending.is_none() && held.run.status() != RunStatus::Completed {
            cleaned.kept.push(held.run.origin.id.clone());
            continue;
        }
        drop_refs(project, &held.run, &mut cleaned)?;
        cleaned.bytes += home::size(&history.logs(project));
        remove(&history.logs(project))?;
        remove_tree(&crate::inside::folder(project, &held.run), &mut cleaned)?;
        for state in &held.run.slices {
            remove_tree(&mend::folder(project, &held.run, state), &mut cleaned)?;
        }
    }
    for folder in trees::folders(&project.home).iter().filter(|folder| is_pooled(folder)) {
        remove_tree(folder, &mut cleaned)?;
    }
    if trees::folders(&project.home).is_empty() {
        remove(&trees::by_products_file(project))?;
    }
    Ok(cleaned)
}

/// Removes the pooled trees and the logs that have lain idle for `disk.keep`.
///
/// Another repository may be gone, so its trees go too, once they are older than its own `disk.keep`.
pub(crate) fn expire(project: &Project) -> Result<()> {
    let keep = project.config.disk.keep.0;
    fs_err::create_dir_all(project.home.path())?;
    if kept_for(&project.home) != Some(keep) {
        trees::write_whole(&project.home.path().join(KEEP_FILE), keep.as_millis().to_string().as_bytes())?;
    }
    let age = |time: Option<std::time::SystemTime>| time.and_then(|time| time.elapsed().ok());
    let is_old = |time| age(time) > Some(keep);
    for home in project.home.all() {
        let keep = kept_for(&home).unwrap_or(crate::config::Config::default().disk.keep.0);
        for folder in trees::folders(&home)
            .iter()
            .filter(|folder| is_pooled(folder) && age(trees::last_used(folder)) > Some(keep))
        {
            remove_tree(folder, &mut Cleaned::default())?;
        }
    }
    let logs = home::children(&project.home.logs());
    Ok(logs
        .iter()
        .filter(|run| is_old(run.metadata().and_then(|meta| meta.modified()).ok()))
        .try_for_each(|run| remove(run))?)
}

/// A repository's `disk.keep` in milliseconds, as of its last run.
const KEEP_FILE: &str = "keep";

fn kept_for(home: &home::Home) -> Option<std::time::Duration> {
    std::fs::read_to_string(home.path().join(KEEP_FILE)).ok()?.parse().ok().map(std::time::Duration::from_millis)
}

/// A tree for mending holds a person's work, and goes only with its run.
fn is_pooled(folder: &Path) -> bool {
    !folder.file_name().unwrap_or_default().to_string_lossy().starts_with(mend::PREFIX)
}

fn remove_tree(folder: &Path, cleaned: &mut Cleaned) -> Result<()> {
    let lock = if folder.exists() { trees::try_lock(folder)? } else { None };
    if lock.is_some() && !trees::has_unfinished_work(folder) {
        cleaned.trees += 1;
        cleaned.bytes += home::size(folder);
        trees::discard(folder)?;
    }
    Ok(())
}

fn drop_refs(project: &Project, run: &Run, cleaned: &mut Cleaned) -> Result<()> {
    // The target may have been reset or deleted since, which leaves the run's branch as the only one with the work.
    let has_landed = run.ending.as_ref().is_some_and(|ending| *ending != Ending::Abandoned)
        && project.repo.branches_holding(&run.tip.commit)?.iter().any(|name| *name != run.origin.branch);
    let mut refs = project.repo.refs(&refs_of(&run.origin.id))?;
    refs.retain(|(name, _)| !name.ends_with("/tip"));
    cleaned.attempts += refs.len();
    let branch = project.repo.branch(&run.origin.branch)?;
    if branch.is_some_and(|branch| has_landed && branch.commit == run.tip.commit && branch.checkout.is_none()) {
        // A later run of the plan may have taken the name over, and not moved it yet.
        let is_latest = History::of_plan(project, &run.origin.plan)?.is_some_and(|latest| {
            latest.run.origin.id == run.origin.id || latest.run.origin.branch != run.origin.branch
        });
        if is_latest {
            refs.push((branch_ref(&run.origin.branch), run.tip.commit.clone()));
            cleaned.branches.push(run.origin.branch.clone());
        }
    }
    let edits: Vec<_> = refs.iter().map(|(name, from)| RefEdit::Delete { name, from }).collect();
    Ok(project.repo.edit_refs(&edits, "clean")?)
}
