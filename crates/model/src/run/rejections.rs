//! Keeps rejected work from returning unnoticed: in a fixer's attempt, or through a conflict in a slice that was built on it.

use super::{Run, SliceState};
use crate::approval::Trigger;
use crate::text::{abbreviated_list, one_line};
use crate::{Change, FileAction, Finding, Reason};

/// Work that a slice was built on, and that a person then rejected.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct RejectedBase {
    slice: String,
    note: String,
    /// The files that the rejected work changed.
    paths: Vec<String>,
    /// How many attempts the later slice had at the time.
    attempts: usize,
}

impl Run {
    pub(super) fn remember_rejection(&mut self, id: &str, note: &str) {
        let Some(rejected) = self.slice(id) else { return };
        let changes = self.facts(rejected).map(|facts| facts.changes.to_vec()).unwrap_or_default();
        let paths: Vec<_> = changes.iter().map(|change| change.path.clone()).collect();
        let below: Vec<_> =
            self.stack.iter().map(|stacked| &stacked.slice).take_while(|slice| *slice != id).cloned().collect();
        let is_stacked = rejected.is_stacked;
        for state in self.slices.iter_mut().filter(|state| !state.is_done() && !below.contains(&state.slice.id)) {
            if state.slice.id == id {
                let paths: Vec<_> = state.held_by().iter().flat_map(rejected_paths).cloned().collect();
                state
                    .approved_triggers
                    .retain(|approved| !rejected_paths(approved).iter().any(|path| paths.contains(path)));
                state.rejected_changes.extend(changes.iter().filter(|change| paths.contains(&change.path)).cloned());
            } else if is_stacked && state.opened_at_revision.is_some() {
                let attempts = state.attempts.len();
                state.rejected_bases.push(RejectedBase {
                    slice: id.into(),
                    note: note.into(),
                    paths: paths.clone(),
                    attempts,
                });
                state.approved_triggers.retain(|trigger| !matches!(trigger, Trigger::Conflict { .. }));
            }
        }
    }
}

/// Returns the files that a rejection of this trigger applies to. A count of new or edited files blames none of them.
fn rejected_paths(trigger: &Trigger) -> &[String] {
    match trigger {
        Trigger::Count { action: FileAction::Delete, paths, .. } => paths,
        Trigger::Path { path, .. } | Trigger::Rules { path } => std::slice::from_ref(path),
        _ => &[],
    }
}

impl SliceState {
    pub fn was_built_on_rejected_work(&self) -> bool {
        !self.rejected_bases.is_empty()
    }

    /// Returns a question for each change that may hold rejected work, whatever the policy says by now.
    pub(super) fn triggers_for_rejected_work(&self, changes: &[Change]) -> Vec<Trigger> {
        let trigger = |Change { path, action, .. }: &Change| {
            let is_rejected =
                self.rejected_changes.iter().any(|rejected| rejected.path == *path && rejected.action == *action);
            let is_approved = || self.approved_triggers.iter().any(|approved| rejected_paths(approved).contains(path));
            if is_rejected && !is_approved() {
                return Some(Trigger::Rejected { path: path.clone() });
            }
            let base = self.rejected_bases.iter().rev().find(|base| {
                let mut later = self.attempts.iter().skip(base.attempts);
                base.paths.contains(path) && later.any(|attempt| attempt.conflicts.contains(path))
            })?;
            Some(Trigger::Conflict { path: path.clone(), slice: base.slice.clone() })
        };
        changes.iter().filter_map(trigger).collect()
    }

    pub(super) fn conflict_finding(&self, conflicts: &[String]) -> Finding {
        let files = abbreviated_list(conflicts);
        if let Some(merge) = self.merge() {
            return Finding::new(Reason::CheckFailed, format!("the run conflicts with {} in {files}", merge.onto)).with_detail(
                "Resolve the conflict markers in those files. A file without any is binary, or was deleted on one side.",
            );
        }
        let is_cause = |base: &&RejectedBase| conflicts.iter().any(|path| base.paths.contains(path));
        let Some(RejectedBase { slice, note, .. }) = self.rejected_bases.iter().rev().find(is_cause) else {
            return Finding::new(Reason::CheckFailed, format!("the work conflicts with later commits in {files}"))
                .with_detail("Resolve the conflict markers in those files.");
        };
        let detail = format!(
            "This slice was built on a version of slice {slice} that a person rejected: {}\nHEAD has its replacement. Resolve \
             the conflicts, and keep none of the rejected version. A file without conflict markers was deleted on one side.",
            one_line(note, 2000)
        );
        Finding::new(
            Reason::CheckFailed,
            format!("the work conflicts with the new version of slice {slice} in {files}"),
        )
        .with_detail(detail)
    }
}
