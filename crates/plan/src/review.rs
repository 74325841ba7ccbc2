//! A plan's approval: what it would change, and whether a person has approved or rejected it.

use planproof_model::approval::Trigger;
use planproof_model::paths::Pattern;
use planproof_model::run::{Approval, OpenQuestion, Run};
use planproof_model::{Change, FileAction, Slice};
use planproof_project::{Project, Result};
use planproof_store::Review;

use crate::PlanFile;

/// Returns the changes that the remaining slices list or order in prose, one for each file. Globs are expanded against `files`.
pub(crate) fn planned_changes(project: &Project, plan: &PlanFile, files: &[String]) -> Vec<Change> {
    let files: Vec<_> = files.iter().map(|path| project.dir.from_repo(path)).collect();
    let mut changes: Vec<Change> = Vec::new();
    let mut places = std::collections::HashMap::new();
    let has_due_slices = plan.plan.due().next().is_some();
    let plan_wide: &[_] = if has_due_slices { &plan.plan.files } else { &[] };
    for listed in plan.plan.due().flat_map(|slice| &slice.files).chain(plan_wide) {
        let pattern = Pattern::new(&listed.path);
        let existing = files.iter().filter(|path| listed.action != FileAction::Create && pattern.matches(path));
        let mut paths: Vec<_> = existing.cloned().collect();
        let action =
            if paths.is_empty() && listed.action == FileAction::Modify { FileAction::Create } else { listed.action };
        if paths.is_empty() {
            paths.push(listed.path.clone());
        }
        for path in paths {
            let place = *places.entry(path.clone()).or_insert(changes.len());
            match changes.get_mut(place) {
                Some(earlier) if action == FileAction::Delete => earlier.action = action,
                Some(_) => {}
                None => changes.push(Change::new(action, path)),
            }
        }
    }
    let is_open = |slice: &Slice| slice.files.is_empty() && plan.plan.files.is_empty();
    for change in plan.plan.due().flat_map(|slice| planproof_gates::foreseen::changes(slice, is_open(slice), &files)) {
        let place = *places.entry(change.path.clone()).or_insert(changes.len());
        match changes.get_mut(place) {
            Some(earlier) if change.action == FileAction::Delete => earlier.action = change.action,
            Some(_) => {}
            None => changes.push(change),
        }
    }
    changes
}

/// Returns the approval status of the plan's current text. `triggers` are the approval rules that the plan matches.
pub(crate) fn approval_status(project: &Project, plan: &PlanFile, triggers: &[Trigger]) -> Result<Approval> {
    let done = plan.done();
    let holds = |review: &Review| review.digest == plan.digest() && review.done.iter().all(|id| done.contains(id));
    Ok(match project.journal.last_review(&plan.path)? {
        Some(review) if holds(&review) && review.approved => Approval::Granted,
        Some(review) if holds(&review) => Approval::Rejected,
        // After a rejection, an edit alone must not let the plan start.
        Some(review) if !review.approved => Approval::Needed,
        _ if triggers.is_empty() => Approval::NotNeeded,
        _ => Approval::Needed,
    })
}

/// Returns the run's open questions, unless the plan has been edited since. An answer then applies to the plan.
pub fn questions(run: &Run, plan: &PlanFile) -> Vec<OpenQuestion> {
    if plan.is_followed_by(run) { run.questions() } else { Vec::new() }
}

/// Stores an approval or a rejection of the plan's current text.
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

/// Returns whether the plan's latest review, of any version of its text, was an approval.
pub fn was_approved(project: &Project, plan: &str) -> Result<bool> {
    Ok(project.journal.last_review(plan)?.is_some_and(|review| review.approved))
}

/// Returns whether the plan's latest review, of any version of its text, was a rejection by a person.
pub fn was_rejected(project: &Project, plan: &str) -> Result<bool> {
    Ok(project.journal.last_review(plan)?.is_some_and(|review| !review.approved && !review.digest.is_empty()))
}

/// Makes the plan wait for a person's approval, whatever the policy says. An existing rejection is kept.
///
/// This is stored as a rejection with an empty digest, which matches no text.
pub fn require_approval(project: &Project, plan: &str, why: &str) -> Result<()> {
    if was_rejected(project, plan)? {
        return Ok(());
    }
    let by = project.repo.identity().unwrap_or_default();
    let at = jiff::Timestamp::now();
    let review = Review { approved: false, digest: String::new(), done: Vec::new(), by, note: why.to_owned(), at };
    Ok(project.journal.add_review(plan, &review)?)
}
