//! Adds and removes the marks that show a run's progress in its plan.

use planproof_markdown::{Progress, decode, mark_done, read_plan, unmark};
use planproof_model::encoding::encode;
use planproof_model::run::{Run, SliceState};
use planproof_model::{Criterion, CriterionStatus};

/// The done marks that a run has earned.
pub struct Marks<'a> {
    run: &'a Run,
    progress: Progress,
}

impl<'a> Marks<'a> {
    /// Returns the marks for the slices that have passed, and for `next`, which is about to pass.
    pub fn of(run: &'a Run, next: Option<&SliceState>) -> Self {
        // `next` is committed only after the slices that it is built on.
        let earlier = if next.is_some() { run.built() } else { run.passed() };
        let passed = earlier.into_iter().chain(next).map(|state| &state.slice);
        let passed: Vec<_> = passed.filter(|slice| !slice.purpose.is_added()).collect();
        let has_optional = |criteria: &[Criterion], is_plan_wide: bool| {
            criteria.iter().any(|one| one.standing == CriterionStatus::Optional && one.is_plan_wide() == is_plan_wide)
        };
        let ids = passed
            .iter()
            .flat_map(|slice| slice.written_ids().iter().map(|id| (id.clone(), has_optional(&slice.criteria, false))));
        let is_done = |state: &SliceState| {
            state.is_done() || next.is_some_and(|next| next.slice.id == state.slice.id || state.is_built())
        };
        let progress = Progress {
            slices: ids.collect(),
            plan_wide: passed.iter().rfind(|slice| slice.closes).map(|slice| has_optional(&slice.criteria, true)),
            is_complete: run.planned().all(is_done),
        };
        Self { run, progress }
    }

    /// Returns the plan's file as the run read it, with the marks added.
    pub fn marked(&self) -> Vec<u8> {
        encode(&mark_done(&self.run.config.text, &self.progress), self.run.config.encoding)
    }

    /// Adds the marks to any version of the plan's file. Only slices that still match the proven ones are marked.
    pub fn add_to(&self, file: &[u8]) -> Vec<u8> {
        edit_text(file, |text| mark_done(text, &self.progress_in(text)))
    }

    /// Removes this run's marks from any version of the plan's file.
    pub fn remove_from(&self, file: &[u8]) -> Vec<u8> {
        edit_text(file, |text| {
            let unmarked = unmark(text, &self.run.config.text, &self.progress);
            let own = self.progress_in(&unmarked);
            if own.slices.len() == self.progress.slices.len() {
                unmarked
            } else {
                unmark(text, &self.run.config.text, &own)
            }
        })
    }

    /// Returns the part of the progress that applies to `text`. After an edit, a slice id may refer to different work.
    fn progress_in(&self, text: &str) -> Progress {
        let [then, now] =
            [&self.run.config.text, text].map(|text| read_plan(text).map(|reading| reading.plan).unwrap_or_default());
        let is_same = |id: &str| then.slice(id).zip(now.slice(id)).is_some_and(|(old, new)| new.is_proven_by(old));
        let mut progress = self.progress.clone();
        progress.slices.retain(|id, _| is_same(id));
        if !now.due().all(|slice| is_same(&slice.id)) {
            progress.plan_wide = None;
            progress.is_complete = false;
        }
        if !now.criteria.iter().all(|new| then.criteria.iter().any(|old| old.text == new.text)) {
            progress.plan_wide = None;
        }
        progress
    }
}

/// Applies `edit` to a file's text and keeps its encoding. A file that cannot be decoded is returned unchanged.
fn edit_text(file: &[u8], edit: impl Fn(&str) -> String) -> Vec<u8> {
    decode(file).map_or_else(|_| file.to_vec(), |(text, encoding)| encode(&edit(&text), encoding))
}
