//! Slices that are added to a run and are not in its plan: the final review, follow-ups, and merges of the target.
//!
//! Each comes after all slices of the plan and all earlier additions. An edit to the plan leaves them alone.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Merge, Run, SliceState};
use crate::files::is_test;
use crate::{Slice, SliceKind};

/// An added slice. Stored as JSON.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Addition {
    pub slice: Slice,
    /// Text that agents are shown as data, such as a log. Unlike the slice's text, it orders and permits nothing.
    pub attachment: String,
    /// The test files that the run has changed. The slice may change what the run's own tests in them expect.
    #[serde(rename = "files")]
    pub run_tests: Vec<String>,
    pub merge: Option<Merge>,
    /// The keys of what the slice answers: deductions, mutants, or a pull request's comments and checks.
    pub feedback: Vec<String>,
}

impl Run {
    /// Returns the addition for a follow-up whose slice has no id yet.
    pub fn follow_up(&self, slice: Slice) -> Addition {
        let id = self.unused_id((1..).map(|number| format!("followup-{number}")));
        Addition { slice: Slice { id, ..slice }, run_tests: self.changed_tests(), ..Addition::default() }
    }

    /// Returns the final review, if the plan's slices are all built and no review has seen the last of them.
    pub(super) fn due_final_review(&self) -> Option<Addition> {
        if !self.config.final_review || !self.config.has_auditor || !self.planned().all(SliceState::is_built) {
            return None;
        }
        let built = self.built();
        let is_review = |state: &SliceState| state.slice.purpose == SliceKind::FinalReview;
        let has_changes = |state: &SliceState| self.facts(state).is_some_and(|facts| !facts.changes.is_empty());
        let mut unseen = built.iter().rev().take_while(|state| !is_review(state));
        if self.slices.iter().any(|state| !state.is_built())
            || !unseen.any(|state| !state.slice.purpose.is_added() && has_changes(state))
        {
            return None;
        }
        let ids = std::iter::once("final".to_owned()).chain((2..).map(|number| format!("final-{number}")));
        let slice = Slice {
            id: self.unused_id(ids),
            title: "Review the whole branch".to_owned(),
            text: "All slices of the plan are built, and each has passed on its own. Together they must be one \
                   correct change that does what the plan asks."
                .to_owned(),
            purpose: SliceKind::FinalReview,
            ..Slice::default()
        };
        Some(Addition { slice, run_tests: self.changed_tests(), ..Addition::default() })
    }

    /// Returns the slices that come from the plan.
    pub fn planned(&self) -> impl Iterator<Item = &SliceState> {
        self.slices.iter().filter(|state| !state.slice.purpose.is_added())
    }

    /// Returns the follow-up or sync that has neither passed nor been dropped.
    pub fn open_request(&self) -> Option<&SliceState> {
        let mut added = self.slices.iter().rev().take_while(|state| state.slice.purpose.is_added());
        added.find(|state| state.slice.purpose.can_be_dropped() && !state.is_done())
    }

    /// Returns whether every slice before the added one is built.
    pub(super) fn is_turn_of(&self, added: &SliceState) -> bool {
        self.slices.iter().take_while(|state| state.slice.id != added.slice.id).all(SliceState::is_built)
    }

    /// Returns the files that the built slices have changed.
    pub(super) fn changed_files(&self) -> impl Iterator<Item = &String> {
        let facts = self.built().into_iter().filter_map(|state| self.facts(state));
        facts.flat_map(|facts| facts.changes).map(|change| &change.path).unique()
    }

    fn changed_tests(&self) -> Vec<String> {
        self.changed_files().filter(|path| is_test(path)).cloned().collect()
    }

    pub(super) fn unused_id(&self, mut ids: impl Iterator<Item = String>) -> String {
        ids.find(|id| self.slice(id).is_none()).unwrap_or_default()
    }
}

impl SliceState {
    pub(super) fn added(addition: &Addition) -> Self {
        Self { slice: addition.slice.clone(), addition: Some(Box::new(addition.clone())), ..Self::default() }
    }

    /// Returns whether the slice has passed with a commit of its own. A final review that finds nothing has none.
    pub fn has_own_commit(&self) -> bool {
        let is_unchanged = self.last_inspection().is_some_and(|inspection| inspection.changes.is_empty());
        self.commit.is_some() && !(self.slice.purpose == SliceKind::FinalReview && is_unchanged)
    }
}
