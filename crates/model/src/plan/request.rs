//! Work that is asked for in a few words instead of a plan. The text is never parsed, so nothing in it is run.

use super::{Plan, Slice, SliceKind};
use crate::text::one_line;

/// The longest title that is made from a request. With a commit type before it, it fits commitlint's limit.
const TITLE_LIMIT: usize = 88;

impl Plan {
    /// Returns the plan of `planproof do`: one slice, which may change any file.
    pub fn for_request(text: &str) -> Self {
        let slice = Slice { id: "1".to_owned(), line: 1, ..Slice::for_request(text, SliceKind::Request) };
        Self { title: slice.title.clone(), slices: vec![slice], ..Self::default() }
    }

    pub fn is_request(&self) -> bool {
        self.slices.first().is_some_and(|slice| slice.purpose == SliceKind::Request)
    }
}

impl Slice {
    /// Returns a slice without an id, whose title is the start of `text`.
    pub fn for_request(text: &str, purpose: SliceKind) -> Self {
        Self { title: title_of(text), text: text.trim().to_owned(), purpose, ..Self::default() }
    }
}

/// Returns the first sentence, cut after a whole word if it is too long.
fn title_of(text: &str) -> String {
    let line = one_line(text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default(), usize::MAX);
    let mut ends = line.match_indices(". ").map(|(at, _)| at);
    let end = ends.find(|at| line[at + 2..].starts_with(char::is_uppercase)).unwrap_or(line.len());
    let sentence = line[..end].trim_end_matches('.');
    let title = one_line(if sentence.is_empty() { &line } else { sentence }, TITLE_LIMIT);
    match title.strip_suffix('…').and_then(|cut| cut.rsplit_once(' ')) {
        Some((words, _)) if title != sentence => format!("{}…", words.trim_end_matches([',', ';', ':'])),
        _ => title,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_title_is_the_first_sentence() {
        assert_eq!(title_of("\nAdd sub(a, b) to calc.py.\nKeep add."), "Add sub(a, b) to calc.py");
        assert_eq!(title_of("Accept units, e.g. km. Reject the rest."), "Accept units, e.g. km");
        assert_eq!(title_of(&"word, ".repeat(20)), "word, ".repeat(13) + "word…");
        assert_eq!(title_of("..."), "...");
    }
}
