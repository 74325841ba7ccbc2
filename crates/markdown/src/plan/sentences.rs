//! Finds the sentence around a command or a path, since the sentence says what is meant by it.

use std::ops::Range;

use crate::inline;

/// The number of bytes that are read on each side. It keeps the cost of a long paragraph linear.
const REACH: usize = 400;

/// A block's text, prepared so that full stops inside code spans do not end a sentence.
pub struct Sentences<'a> {
    text: &'a str,
    /// The text in lower case, with each byte of a code span replaced by a backtick. Byte offsets are unchanged.
    masked: String,
}

impl<'a> Sentences<'a> {
    /// `names` are the ranges to treat like code spans.
    pub fn new(text: &'a str, names: impl IntoIterator<Item = Range<usize>>) -> Self {
        let mut masked = text.to_ascii_lowercase().replace('\n', " ").into_bytes();
        for range in inline::code_spans(text).into_iter().map(|(range, _)| range).chain(names) {
            masked[range].fill(b'`');
        }
        Self { text, masked: String::from_utf8_lossy(&masked).into_owned() }
    }

    fn start(&self, at: usize) -> usize {
        let from = self.masked.ceil_char_boundary(at.saturating_sub(REACH));
        let window = &self.masked[from..at];
        let stop = window.rmatch_indices(". ").find(|(stop, _)| !window[..*stop].ends_with("e.g"));
        self.text.ceil_char_boundary(stop.map_or(from, |(stop, _)| from + stop + 2)).min(at)
    }

    fn end(&self, at: usize) -> usize {
        let to = self.masked.floor_char_boundary(at + REACH);
        self.text.floor_char_boundary(self.masked[at..to].find(". ").map_or(to, |stop| at + stop)).max(at)
    }

    /// Returns the text from the start of the sentence up to `at`.
    pub fn before(&self, at: usize) -> &'a str {
        &self.text[self.start(at)..at]
    }

    /// Returns the text from `at` to the end of the sentence.
    pub fn after(&self, at: usize) -> &'a str {
        &self.text[at..self.end(at)]
    }

    /// Returns the words of the sentence before `at`, in lower case. A name is a run of backticks.
    pub fn words_before(&self, at: usize) -> Vec<&str> {
        words(&self.masked[self.start(at)..at])
    }

    pub fn words_after(&self, at: usize) -> Vec<&str> {
        words(&self.masked[at..self.end(at)])
    }
}

/// Returns the end of a text that introduces a list. Each item reads it again, so it must be short.
pub fn ending(lead: &str) -> &str {
    &lead[lead.ceil_char_boundary(lead.len().saturating_sub(REACH))..]
}

/// Returns the start of a text that introduces a list, limited like [`ending`].
pub fn opening(lead: &str) -> &str {
    planproof_model::text::head(lead, REACH)
}

/// Returns the text after the last full stop that a space follows.
pub fn last_sentence(text: &str) -> &str {
    text.rsplit(". ").next().unwrap_or_default()
}

fn words(text: &str) -> Vec<&str> {
    text.split(|c: char| !c.is_alphanumeric() && !"`'’".contains(c)).filter(|word| !word.is_empty()).collect()
}
