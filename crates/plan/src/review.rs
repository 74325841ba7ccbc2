//! Where a plan stands with a person.

use planproof_model::approval::Trigger;
use planproof_model::paths::Pattern;
use planproof_model::run::{Approval, Run, SliceStatus};
use planproof_model::{Change, FileAction};
use planproof_project::{Project, Result};
use planproof_store::Review;

use crate::PlanFile;

/// What the slices that are not yet done say that they will change, each file once. Globs are matched with `files`.
pub fn planned_changes(project: &Project, plan: &PlanFile, files: &[String]) -> Vec<Change> {
    let files: Vec<_> = files.iter().map(|path| project.dir.from_repo(path)).collect();
    let mut changes: Vec<Change> = Vec::new();
    let mut places = std::collections::HashMap::new();
    for listed in plan
        .plan
        .due()
        .flat_map(|slice| &slice.files)
        .chain(plan.plan.files.iter().filter(|_| plan.plan.due().next().is_some()))
    {
        let pattern = Pattern::new(&listed.path);
        let existing = files.iter().filter(|path| listed.action != FileAction::Create && pattern.matches(path));
        let mut paths: Vec<_> = existing.cloned().collect();
        let action =
            if paths.is_empty() && listed.action == FileAction::Modify { FileAction::Create } else { listed.action };
        paths.extend(paths.is_empty().then(|| listed.path.clone()));
        for path in paths {
            let place = *places.entry(path.clone()).or_insert(changes.len());
            match changes.get_mut(place) {
                Some(earlier) if action == FileAction::Delete => earlier.action = action,
                Some(_) => {}
                None => changes.push(Change::new(action, path)),
            }
        }
    }
    changes
}

/// Where the plan's present text stands, given the rules that it sets off.
pub fn standing(project: &Project, plan: &PlanFile, triggers: &[Trigger]) -> Result<Approval> {
    let done = plan.done();
    let holds = |review: &Review| review.digest == plan.digest() && review.done.iter().all(|id| done.contains(id));
    Ok(match project.journal.last_review(&plan.path)? {
        Some(review) if holds(&review) && review.approved => Approval::Granted,
        Some(review) if holds(&review) => Approval::Rejected,
        // Someone said no once, so an edit alone does not start the plan.
        Some(review) if !review.approved => Approval::Needed,
        _ if triggers.is_empty() => Approval::NotNeeded,
        _ => Approval::Needed,
    })
}

/// The slices whose changes a person's answer is about. With none, it is about the plan.
pub fn held_slices(run: &Run, plan: &PlanFile, approved: bool) -> Vec<String> {
    let is_current = run.ending.is_none() && run.config.text == plan.text;
    let held = run.slices.iter().filter(|state| {
        is_current && state.status() == SliceStatus::Waiting && !(approved && state.awaits_confirmation())
    });
    held.map(|state| state.slice.id.clone()).collect()
}

pub fn record(project: &Project, plan: &PlanFile, approved: bool, note: &str) -> Result<()> {
    let by = project.caller.clone().unwrap_or_else(|| project.repo.identity().unwrap_or_default());
    let review = Review {
        approved,
        digest: plan.digest(),
        done: plan.done(),
        by,
        note: note.to_owned(),
        at: jiff::Timestamp::now(),
    };
    Ok(project.journal.add_review(&plan.path, &review)?)
}

pub fn was_approved(project: &Project, plan: &str) -> Result<bool> {
    Ok(project.journal.last_review(plan)?.is_some_and(|review| review.approved))
}

/// Whether a person's last word on any text of the plan was no.
pub fn was_rejected(project: &Project, plan: &str) -> Result<bool> {
    Ok(project.journal.last_review(plan)?.is_some_and(|review| !review.approved && !review.digest.is_empty()))
}

/// Has the plan at this path wait for a person, whatever the policy says of it. A rejection stays one.
pub fn void(project: &Project, plan: &str, why: &str) -> Result<()> {
    if was_rejected(project, plan)? {
        return Ok(());
    }
    let (by, at) = (project.repo.identity().unwrap_or_default(), jiff::Timestamp::now());
    let review = Review { approved: false, digest: String::new(), done: Vec::new(), by, note: why.to_owned(), at };
    Ok(project.journal.add_review(plan, &review)?)
}
