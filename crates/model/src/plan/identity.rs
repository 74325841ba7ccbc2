//! Telling whether two slices are the same work. An id or a file's path says nothing of that: both get reused.

use super::{Plan, Slice};

impl Plan {
    /// Whether a proof of `built`, a slice of `earlier`, still holds for this plan's `slice`.
    pub fn is_proven_by(&self, slice: &Slice, earlier: &Plan, built: &Slice) -> bool {
        let has_title = slice.title.eq_ignore_ascii_case(&built.title);
        let has_body = slice.body().eq(built.body());
        if has_title && has_body {
            return true;
        }
        // An edit to its words is harmless only where criteria say what the work is, and they ask for no more.
        let asks_no_more = slice.own_criteria().next().is_some()
            && slice.own_criteria().all(|text| built.own_criteria().any(|old| old == text))
            && slice.own_files().all(|file| built.own_files().any(|old| old.path == file.path));
        asks_no_more && ((has_title && self.title == earlier.title) || (has_body && slice.has_words_of(built)))
    }
}

impl Slice {
    /// Whether this is other work than `old`, and not an edit of it. Attempts at the one are then no start on the other.
    pub fn replaces(&self, old: &Self) -> bool {
        let has_files = self.own_files().map(|file| &file.path).eq(old.own_files().map(|file| &file.path));
        let has_criteria = self.own_criteria().next().is_some() && self.has_criteria_of(old);
        !(self.has_words_of(old) || (has_files && has_criteria && self.body().eq(old.body())))
    }

    /// Whether the two ask for the same, wherever they stand in the file.
    pub fn has_criteria_of(&self, other: &Self) -> bool {
        self.own_criteria().eq(other.own_criteria())
    }

    fn own_criteria(&self) -> impl Iterator<Item = &str> {
        self.criteria.iter().filter(|criterion| !criterion.is_plan_wide()).map(|criterion| criterion.text.as_str())
    }

    /// The words below its heading, without the boxes and the status that mark progress.
    fn body(&self) -> impl Iterator<Item = &str> {
        let lines = self.text.lines().skip(1).filter(|line| !line.contains("**Status:**"));
        lines.flat_map(str::split_whitespace).filter(|word| !["[", "]", "[x]", "[X]", "---"].contains(word))
    }

    /// Whether one title has all the words of the other.
    fn has_words_of(&self, other: &Self) -> bool {
        let words = |slice: &Self| {
            let words = slice.title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
            words.map(str::to_lowercase).collect::<std::collections::BTreeSet<_>>()
        };
        let (own, others) = (words(self), words(other));
        own.is_subset(&others) || others.is_subset(&own)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Criterion;

    fn slice(title: &str, prose: &str, criteria: &[&str]) -> Slice {
        let text = format!("## {title}\n{prose}\n{}", criteria.join("\n"));
        let criteria = criteria.iter().map(|text| Criterion { text: (*text).into(), ..Criterion::default() }).collect();
        Slice { title: title.into(), text, criteria, ..Slice::default() }
    }

    #[test]
    fn a_proof_outlasts_only_edits_that_ask_for_nothing_new() {
        let (plan, built) = (Plan::default(), slice("Add sub", "- [ ] Subtract.", &["a", "b"]));
        for (now, holds) in [
            (slice("Add sub", "- [x]  Subtract.\n**Status:** done", &["a", "b"]), true),
            (slice("Add sub", "Take away.", &["a"]), true),
            (slice("Add sub to calc", "- [ ] Subtract.", &["a", "b"]), true),
            (slice("Add sub", "- [ ] Subtract.", &["a", "b", "c"]), false),
            (slice("Add mul", "- [ ] Subtract.", &["a", "b"]), false),
            (slice("Add sub", "Take away.", &[]), false),
        ] {
            assert_eq!(plan.is_proven_by(&now, &plan, &built), holds, "{}", now.text);
        }
        let other = Plan { title: "Another".into(), ..Plan::default() };
        assert!(!other.is_proven_by(&slice("Add sub", "Something else.", &["a", "b"]), &plan, &built));
    }

    #[test]
    fn a_slice_is_replaced_by_other_work_and_not_by_an_edit() {
        let old = slice("Add sub", "", &["a"]);
        let now = [slice("Add sub", "More.", &["b"]), slice("Subtract", "", &["a"]), slice("Add div", "", &["b"])];
        assert_eq!(now.map(|now| now.replaces(&old)), [false, false, true]);
    }
}
