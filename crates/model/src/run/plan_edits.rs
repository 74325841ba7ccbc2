//! What was changed in the plan, or removed from it, after the run began.
//!
//! A run is proven against the plan as the user last wrote it. The reader of the result must still learn what was dropped.

use itertools::Itertools;
use serde::Serialize;

use super::{Run, RunConfig};
use crate::text::{code_span, one_line};
use crate::{FileAction, Plan, Slice};

/// The `slice` of an edit to the plan's own criteria, or to the checks.
const WHOLE_PLAN: &str = "plan";

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct PlanEdit {
    pub slice: String,
    pub what: String,
}

/// The parts of earlier versions of the plan that the next version did not keep as they were.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Superseded {
    slices: Vec<Slice>,
    /// The plan's own criteria and files, in the form of a slice.
    whole_plan: Vec<Slice>,
    checks: Vec<String>,
}

impl Superseded {
    pub fn record(&mut self, old: &RunConfig, new: &RunConfig) {
        self.checks.extend(old.checks.iter().filter(|check| !new.checks.contains(check)).cloned());
        if old.plan == new.plan {
            return;
        }
        let has_same_pin = old.plan.pin == new.plan.pin;
        let is_kept = |slice: &Slice| {
            has_same_pin && new.plan.successor_of(slice).is_some_and(|new| new.is_due() && new.text == slice.text)
        };
        self.slices.extend(
            old.plan.due().filter(|slice| slice.purpose != crate::SliceKind::Closing && !is_kept(slice)).cloned(),
        );
        self.whole_plan.push(whole_plan(&old.plan));
    }
}

fn whole_plan(plan: &Plan) -> Slice {
    Slice { id: WHOLE_PLAN.to_owned(), criteria: plan.criteria.clone(), files: plan.files.clone(), ..Slice::default() }
}

impl Plan {
    /// Returns the slice that stands for `old` after an edit. Slices get renumbered, so the title counts before the id.
    pub(super) fn successor_of(&self, old: &Slice) -> Option<&Slice> {
        let with_id = self.slice(&old.id).or_else(|| self.slice_containing(old.written_ids().first()?));
        let same_title = with_id.into_iter().chain(&self.slices).find(|new| new.title == old.title);
        same_title.or(with_id.filter(|new| new.parts != old.parts || !new.replaces(old)))
    }
}

impl Run {
    /// Returns each difference from an earlier version of the plan that makes the present one easier to meet.
    pub fn plan_edits(&self) -> Vec<PlanEdit> {
        let mut edits = Vec::new();
        let mut add = |slice: &str, what: String| edits.push(PlanEdit { slice: slice.to_owned(), what });
        for old in &self.superseded.slices {
            let title = one_line(&old.title, 200);
            let has_passed = self.slice(&old.id).is_some_and(|state| state.commit.is_some());
            match self.config.plan.successor_of(old) {
                None => add(&old.id, format!("the slice \"{title}\" was removed")),
                Some(new) if new.done && has_passed => {}
                Some(new) if new.done => {
                    add(&old.id, format!("the slice \"{title}\" was marked done, and was not proven"));
                }
                Some(new) if new.optional => add(&old.id, format!("the slice \"{title}\" was made optional")),
                Some(new) => {
                    let mut losses = losses(old, new);
                    if old.pinned || new.pinned {
                        losses.extend(losses_by_pin(old, new));
                    }
                    if losses.is_empty() && new.parts == old.parts && !old.is_proven_by(new) {
                        losses.push(format!("the text of the slice \"{title}\" was changed"));
                    }
                    for what in losses {
                        add(&old.id, what);
                    }
                }
            }
        }
        for old in &self.superseded.whole_plan {
            for what in losses(old, &whole_plan(&self.config.plan)) {
                add(WHOLE_PLAN, what);
            }
        }
        for check in self.superseded.checks.iter().filter(|check| !self.config.checks.contains(check)) {
            add(WHOLE_PLAN, format!("the check {} was removed", code_span(check)));
        }
        for state in self.passed() {
            for command in state.slice.commands().into_iter().filter(|command| self.is_retired(command)) {
                add(
                    &state.slice.id,
                    format!("the command {} was retired by a waiver or a dispute", code_span(command)),
                );
            }
        }
        edits.into_iter().unique().collect()
    }
}

/// Describes the other ways in which a pin can ease a slice. Without a pin, each of them changes the slice's text.
fn losses_by_pin(old: &Slice, new: &Slice) -> Vec<String> {
    let added_tests = new.changeable_tests.iter().filter(|test| !old.changeable_tests.contains(test));
    let mut losses: Vec<_> =
        added_tests.map(|test| format!("{} was added to the tests that may change", code_span(test))).collect();
    if new.purpose != old.purpose && new.purpose != crate::SliceKind::Build {
        losses.push("the kind of the slice was changed".to_owned());
    }
    let deleted = new.files.iter().filter(|file| file.action == FileAction::Delete);
    for file in deleted.filter(|file| old.files.iter().any(|old| old.path == file.path && old.action != file.action)) {
        losses.push(format!("{} may now be deleted", code_span(&file.path)));
    }
    losses
}

/// Describes the criteria and the limits on files that `old` has and `new` lacks.
fn losses(old: &Slice, new: &Slice) -> Vec<String> {
    let mut losses = Vec::new();
    for criterion in &old.criteria {
        let text = one_line(&criterion.text, 400);
        match new.criteria.iter().find(|new| new.text == criterion.text) {
            Some(new) if new.manual && !criterion.manual => {
                losses.push(format!("a criterion is now left to a person: {text}"));
            }
            Some(new) if new.command == criterion.command && (new.judged || new.manual || !criterion.judged) => {}
            _ => losses.push(format!("a criterion was changed or removed: {text}")),
        }
    }
    for file in old.files.iter().filter(|file| file.action != FileAction::Modify) {
        if !new.files.iter().any(|new| new.path == file.path && new.action == file.action) {
            losses.push(format!("{} no longer has to be {}", code_span(&file.path), file.action.past()));
        }
    }
    if !old.files.is_empty() && new.parts == old.parts {
        let added = new.files.iter().filter(|file| old.files.iter().all(|old| old.path != file.path));
        losses.extend(added.map(|file| format!("{} was added to the files that may change", code_span(&file.path))));
        if new.files.is_empty() {
            losses.push("the list of files was removed, so any file may change".to_owned());
        }
    }
    losses
}
