//! Deciding whether two slices are the same work. Only their content counts, because ids and plan paths get reused.

use std::collections::HashSet;

use super::{Criterion, CriterionStatus, Slice};

impl Slice {
    /// Returns whether a proof of `built` holds for this slice, because it asks for nothing that `built` did not.
    ///
    /// Typos may be corrected, lines rewrapped, and lines deleted.
    pub fn is_proven_by(&self, built: &Self) -> bool {
        let old = built.body();
        let new = self.body();
        let is_pinned = self.pinned || built.pinned;
        if new == old && self.title == built.title && !is_pinned {
            return true;
        }
        let known: HashSet<_> = old.iter().collect();
        let has_body = is_same_except_typos(&new.concat(), &old.concat())
            || new.iter().all(|line| known.contains(line) || old.iter().any(|other| is_same_except_typos(line, other)));
        // Commands must match exactly, with no allowance for typos.
        let has_commands = self
            .criteria
            .iter()
            .filter(|one| !one.is_plan_wide() && one.command.is_some())
            .all(|one| built.criteria.iter().any(|old| old.command == one.command));
        let has_files = self.own_files().all(|file| built.own_files().any(|old| old.path == file.path));
        // If criteria define the work, the title may gain or lose words.
        let has_title = is_same_except_typos(&words(&self.title), &words(&built.title))
            || (self.own_criteria().next().is_some() && self.has_similar_title(built));
        has_body && has_commands && has_files && has_title && (!is_pinned || self.has_no_criterion_beyond(built))
    }

    /// Returns whether `built` already had each criterion that the auditor or a person must judge.
    fn has_no_criterion_beyond(&self, built: &Self) -> bool {
        let is_open = |one: &&Criterion| {
            !one.is_plan_wide() && one.standing == CriterionStatus::Due && (one.judged || one.manual)
        };
        self.criteria.iter().filter(is_open).all(|new| {
            built.criteria.iter().any(|old| {
                (old.judged, old.manual) == (new.judged, new.manual)
                    && is_same_except_typos(&words(&new.text), &words(&old.text))
            })
        })
    }

    /// Returns whether this is different work from `old`, rather than an edit. If so, attempts at `old` are useless.
    pub(crate) fn replaces(&self, old: &Self) -> bool {
        let has_files = self.own_files().map(|file| &file.path).eq(old.own_files().map(|file| &file.path));
        let has_criteria = self.own_criteria().next().is_some() && self.has_same_criteria(old);
        !(self.has_similar_title(old) || (has_files && has_criteria && self.body() == old.body()))
    }

    /// Returns whether both slices have the same criteria, ignoring their ids and line numbers.
    fn has_same_criteria(&self, other: &Self) -> bool {
        self.own_criteria().eq(other.own_criteria())
    }

    fn own_criteria(&self) -> impl Iterator<Item = &str> {
        self.criteria.iter().filter(|criterion| !criterion.is_plan_wide()).map(|criterion| criterion.text.as_str())
    }

    /// Returns the words of each line below the heading, without the checkboxes and the status that mark progress.
    fn body(&self) -> Vec<Vec<&str>> {
        let lines = self.text.lines().skip(1).filter(|line| !line.contains("**Status:**"));
        let words =
            lines.map(|line| line.split_whitespace().filter(|word| !["[", "]", "[x]", "[X]", "---"].contains(word)));
        words.map(Iterator::collect::<Vec<_>>).filter(|words| !words.is_empty()).collect()
    }

    /// Returns whether one title has all the words of the other.
    fn has_similar_title(&self, other: &Self) -> bool {
        let [own, others] =
            [self, other].map(|slice| words(&slice.title).into_iter().map(str::to_lowercase).collect::<HashSet<_>>());
        own.is_subset(&others) || others.is_subset(&own)
    }
}

fn words(title: &str) -> Vec<&str> {
    title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect()
}

/// Returns whether the words are equal except for typos: two swapped letters, or one wrong letter in a long word.
fn is_same_except_typos(new: &[&str], old: &[&str]) -> bool {
    let is_same = |(new, old): (&&str, &&str)| {
        let [new, old] = [new, old].map(|word| word.trim_end_matches(['.', ',', ';', ':']).to_lowercase());
        let is_prose = [&new, &old].iter().all(|word| word.len() < 40 && word.chars().all(char::is_alphabetic));
        new == old
            || (is_prose
                && strsim::osa_distance(&new, &old) == 1
                && (new.len() > 5 || strsim::levenshtein(&new, &old) == 2))
    };
    new.len() == old.len() && new.iter().zip(old).all(is_same)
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
    fn a_proof_survives_only_edits_that_ask_for_nothing_new() {
        let built = slice("Add subtracton", "- [ ] Take teh sub.", &["a", "b"]);
        for (now, holds) in [
            (slice("Add subtracton", "- [x]  Take\nteh sub.\n**Status:** done", &["a", "b"]), true),
            (slice("Add subtraction", "- [ ] Take the sub.", &["a", "b"]), true),
            (slice("Add subtracton, first", "- [ ] Take teh sub.", &["a"]), true),
            (slice("Add subtracton", "- [ ] Take teh sub.", &["a", "b", "c"]), false),
            (slice("Add subtracton", "- [ ] Take teh sum.", &["a", "b"]), false),
            (slice("Add subtracton", "- [ ] Take teh sub.\nRefuse strings.", &["a", "b"]), false),
            (slice("Add products", "- [ ] Take teh sub.", &["a", "b"]), false),
        ] {
            assert_eq!(now.is_proven_by(&built), holds, "{}", now.text);
        }
    }

    #[test]
    fn a_slice_is_replaced_by_other_work_and_not_by_an_edit() {
        let old = slice("Add sub", "", &["a"]);
        let now = [slice("Add sub", "More.", &["b"]), slice("Subtract", "", &["a"]), slice("Add div", "", &["b"])];
        assert_eq!(now.map(|now| now.replaces(&old)), [false, false, true]);
    }
}
