//! Fingerprints the parts of a plan's text, to tell whether a pin was made for them.

use std::collections::HashMap;

use planproof_markdown::frame::{RUN_KEYS, with_front_matter};
use planproof_markdown::{read_plan, without_marks};
use planproof_model::{Plan, Slice};
use planproof_project::digest;

/// The fingerprints of a plan. Progress marks, a run's status and white space do not change them.
pub struct Fingerprints {
    slices: HashMap<String, String>,
    /// The fingerprint of the text outside the slices.
    pub plan: String,
    whole: String,
}

impl Fingerprints {
    pub fn of(text: &str) -> Self {
        let removed: Vec<_> = RUN_KEYS.into_iter().chain(["status"]).map(|key| (key, None)).collect();
        let text = with_front_matter(&without_marks(text), &removed);
        let plan = read_plan(&text).map(|reading| reading.plan).unwrap_or_default();
        let slices = plan.slices.iter().map(|slice| (slice.id.clone(), fingerprint([slice.text.as_str()])));
        let contributing =
            plan.slices.iter().filter(|slice| adds_to_plan(&plan, slice)).map(|slice| slice.text.as_str());
        Self {
            slices: slices.collect(),
            plan: fingerprint(std::iter::once(plan.context.as_str()).chain(contributing)),
            whole: fingerprint([text.as_str()]),
        }
    }

    /// Returns the slice's fingerprint.
    ///
    /// A slice that is recognised only by its progress mark is not in the unmarked text. It gets that of the whole text.
    pub fn slice(&self, id: &str) -> &str {
        self.slices.get(id).unwrap_or(&self.whole)
    }
}

/// Returns the numbers of the slice's lines in the plan.
pub fn lines_of(slice: &Slice) -> std::ops::Range<usize> {
    slice.line..slice.line + slice.text.lines().count()
}

/// Returns whether any of the plan-wide files or criteria was read from the slice's text.
fn adds_to_plan(plan: &Plan, slice: &Slice) -> bool {
    let own = lines_of(slice);
    plan.files
        .iter()
        .map(|file| file.line)
        .chain(plan.criteria.iter().map(|one| one.line))
        .any(|line| own.contains(&line))
}

fn fingerprint<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    // Removing a run's status can leave an empty front matter, whose `---` lines must not count.
    let words = texts.into_iter().flat_map(str::split_whitespace).filter(|word| *word != "---");
    digest(words.map(str::as_bytes))[..12].to_owned()
}
