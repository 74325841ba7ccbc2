//! A slice that planproof adds when an edit leaves no slice to prove the plan as a whole.
//!
//! That happens if the last unfinished slice is removed, or if a check or a plan-wide criterion is added after it passed.

use super::{Run, RunConfig};
use crate::{CheckRun, Slice, SliceKind};

impl Run {
    /// Returns `config`, with a closing slice if the run would otherwise be complete without having proven it.
    pub fn with_closing_slice(&self, mut config: RunConfig) -> RunConfig {
        let has_passed = |slice: &Slice| self.slice(&slice.id).is_some_and(|state| state.commit.is_some());
        if self.passed().is_empty() || !config.plan.due().all(has_passed) {
            return config;
        }
        let open = self.slices.iter().find(|state| state.slice.purpose == SliceKind::Closing && !state.is_done());
        let is_edited = config.plan != self.config.plan || config.checks != self.config.checks;
        if !(is_edited || open.is_some()) || self.is_tip_proven_for(&config) {
            return config;
        }
        let is_free =
            |id: &String| config.plan.slice(id).is_none() && self.slice(id).is_none_or(|state| state.commit.is_none());
        let mut ids = std::iter::once("end".to_owned())
            .chain((2..self.slices.len() + config.plan.slices.len() + 3).map(|number| format!("end-{number}")));
        let slice = Slice {
            id: ids.find(is_free).unwrap_or_default(),
            title: "Verify the plan as a whole".to_owned(),
            text: "All slices are built. The project's checks, and every command and criterion of the plan, must hold."
                .to_owned(),
            purpose: SliceKind::Closing,
            ..Slice::default()
        };
        config.plan.slices.push(slice);
        config
    }

    /// Whether the last slice that passed was proven in a fresh tree, with these checks and plan-wide requirements.
    fn is_tip_proven_for(&self, config: &RunConfig) -> bool {
        let passed = self.passed();
        let Some(facts) = passed.last().and_then(|state| self.facts(state)) else { return false };
        let Some(last) = passed.iter().rfind(|state| !state.slice.purpose.is_added()) else { return false };
        let required = config.plan.with_plan_wide_items(&Slice::default(), true);
        let has_criteria = required
            .criteria
            .iter()
            .all(|required| last.slice.criteria.iter().any(|proven| proven.text == required.text));
        let mut files = required.files.iter().filter(|file| file.action != crate::FileAction::Modify);
        facts.remarks.is_fresh
            && has_criteria
            && files.all(|required| last.slice.files.iter().any(|proven| proven.path == required.path))
            && config.checks.iter().all(|check| CheckRun::find(facts.after, check).is_some())
    }
}
