//! A run's progress, as it is written into its plan.

use planproof_markdown::{Progress, decode, mark_done, read_plan, unmark};
use planproof_model::encoding::encode;
use planproof_model::run::{Run, SliceState};
use planproof_model::{Criterion, Standing};

pub struct Marks<'a> {
    run: &'a Run,
    progress: Progress,
}

impl<'a> Marks<'a> {
    /// Of the slices that have passed, and of one that is about to.
    pub fn of(run: &'a Run, next: Option<&SliceState>) -> Self {
        let passed: Vec<_> = run.passed().into_iter().chain(next).map(|state| &state.slice).collect();
        let has_optional = |criteria: &[Criterion], is_plan_wide: bool| {
            criteria.iter().any(|one| one.standing == Standing::Optional && one.is_plan_wide() == is_plan_wide)
        };
        let ids = passed
            .iter()
            .flat_map(|slice| slice.written_ids().iter().map(|id| (id.clone(), has_optional(&slice.criteria, false))));
        let is_done = |state: &SliceState| state.is_done() || next.is_some_and(|next| next.slice.id == state.slice.id);
        let progress = Progress {
            slices: ids.collect(),
            plan_wide: passed.iter().rfind(|slice| slice.closes).map(|slice| has_optional(&slice.criteria, true)),
            is_complete: run.slices.iter().all(is_done),
        };
        Self { run, progress }
    }

    /// The plan's file as the run read it, with the marks.
    pub fn marked(&self) -> Vec<u8> {
        encode(&mark_done(&self.run.config.text, &self.progress), self.run.config.encoding)
    }

    /// Any version of the plan's file, with the marks on the slices that are still the proven ones.
    pub fn add_to(&self, file: &[u8]) -> Vec<u8> {
        edited(file, |text| mark_done(text, &self.progress_in(text)))
    }

    pub fn take_from(&self, file: &[u8]) -> Vec<u8> {
        edited(file, |text| {
            let unmarked = unmark(text, &self.run.config.text, &self.progress);
            let own = self.progress_in(&unmarked);
            if own.slices.len() == self.progress.slices.len() {
                unmarked
            } else {
                unmark(text, &self.run.config.text, &own)
            }
        })
    }

    /// The part of the progress that holds for this text. Its ids may stand for other work by now.
    fn progress_in(&self, text: &str) -> Progress {
        let [then, now] =
            [&self.run.config.text, text].map(|text| read_plan(text).map(|reading| reading.plan).unwrap_or_default());
        let is_same = |id: &str| then.slice(id).zip(now.slice(id)).is_some_and(|(old, new)| new.is_proven_by(old));
        let mut progress = self.progress.clone();
        progress.slices.retain(|id, _| is_same(id));
        if !now.due().all(|slice| is_same(&slice.id)) {
            (progress.plan_wide, progress.is_complete) = (None, false);
        }
        if !now.criteria.iter().all(|new| then.criteria.iter().any(|old| old.text == new.text)) {
            progress.plan_wide = None;
        }
        progress
    }
}

/// A file that is no longer text stays as it is.
fn edited(file: &[u8], edit: impl Fn(&str) -> String) -> Vec<u8> {
    decode(file).map_or_else(|_| file.to_vec(), |(text, encoding)| encode(&edit(&text), encoding))
}
