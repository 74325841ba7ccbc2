//! Finds where values appear in a test, a command or a document.
//!
//! It reads plain text, so a test may be in any language, and may keep its cases in a table or in a data file.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use planproof_model::text::head;
use regex::Regex;

use super::values::Value;
use crate::pattern;

/// The most places of one value that are tried as the middle of a test case.
const ANCHOR_LIMIT: usize = 500;
/// The most matches that are read from one text. Values that overlap could otherwise match at every byte, many times.
const MATCH_LIMIT: usize = 1 << 20;
const ARGUMENTS_LIMIT: usize = 400;

static NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u:\b)[0-9][0-9_]*(\.[0-9]+)?[0-9A-Za-z_]*"));
static GROUPED_NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u:\b)[0-9]{1,3}(,[0-9]{3})+(\.[0-9]+)?"));
static LITERAL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#""((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|(-?[0-9][\w.]*)|(\w+[!=]?)"#));

/// The values and function names to search for.
pub struct Search<'a> {
    wanted: HashSet<&'a str>,
    texts: Vec<&'a str>,
    automaton: Option<AhoCorasick>,
}

impl<'a> Search<'a> {
    pub fn new(wanted: impl Iterator<Item = &'a str>) -> Self {
        let wanted: HashSet<_> = wanted.filter(|text| !text.is_empty()).collect();
        let texts: Vec<_> = wanted.iter().copied().collect();
        let automaton = AhoCorasick::builder().ascii_case_insensitive(true).build(&texts).ok();
        Self { wanted, texts, automaton }
    }

    pub fn scan<'t>(&self, text: &'t str) -> Occurrences<'a, 't> {
        let mut offsets: HashMap<&str, Vec<usize>> = HashMap::new();
        let is_word_at = |offset: Option<usize>| {
            let byte = offset.and_then(|offset| text.as_bytes().get(offset));
            byte.is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
        };
        for found in self.automaton.iter().flat_map(|automaton| automaton.find_overlapping_iter(text)).take(MATCH_LIMIT)
        {
            if !is_word_at(found.start().checked_sub(1)) && !is_word_at(Some(found.end())) {
                offsets.entry(self.texts[found.pattern()]).or_default().push(found.start());
            }
        }
        // A number can be written in several ways.
        for found in NUMBER.find_iter(text).chain(GROUPED_NUMBER.find_iter(text)) {
            let number = Value::number(&found.as_str().replace(',', ""));
            if let Some(wanted) = number.and_then(|number| self.wanted.get(number.unsigned())) {
                offsets.entry(wanted).or_default().push(found.start());
            }
        }
        let line_ends: Vec<_> = text.match_indices('\n').map(|(offset, _)| offset).collect();
        let located = |mut offsets: Vec<usize>| {
            offsets.sort_unstable();
            offsets.dedup();
            let line_of = |offset| line_ends.partition_point(|end| *end < offset) + 1;
            offsets.into_iter().map(|offset| Place { offset, line: line_of(offset) }).collect()
        };
        Occurrences { text, places: offsets.into_iter().map(|(wanted, offsets)| (wanted, located(offsets))).collect() }
    }
}

#[derive(Clone, Copy)]
struct Place {
    offset: usize,
    line: usize,
}

/// The places in one text of what a [`Search`] looks for.
pub struct Occurrences<'a, 't> {
    text: &'t str,
    places: HashMap<&'a str, Vec<Place>>,
}

/// A call that passes arguments.
pub struct Call {
    pub line: usize,
    /// The values of the arguments, or none unless all are literals.
    pub literals: Vec<Value>,
}

impl Occurrences<'_, '_> {
    fn places(&self, text: &str) -> &[Place] {
        self.places.get(text).map_or(&[], Vec::as_slice)
    }

    pub fn contains(&self, text: &str) -> bool {
        text.is_empty() || !self.places(text).is_empty()
    }

    /// Returns whether every text is at most `distance` lines from `line`.
    pub fn are_near(&self, texts: &[&str], line: usize, distance: usize) -> bool {
        texts.iter().filter(|text| !text.is_empty()).all(|text| {
            let places = self.places(text);
            let first = places.partition_point(|place| place.line + distance < line);
            places.get(first).is_some_and(|place| place.line <= line + distance)
        })
    }

    /// Returns a line with one of the texts that has all the others at most `distance` lines away.
    pub fn line_with_all(&self, texts: &[&str], distance: usize) -> Option<usize> {
        let all_places = texts.iter().filter(|text| !text.is_empty()).map(|text| self.places(text));
        let rarest = all_places.min_by_key(|places| places.len())?;
        rarest.iter().take(ANCHOR_LIMIT).map(|place| place.line).find(|line| self.are_near(texts, *line, distance))
    }

    /// Returns whether the value appears as a literal, and not only as a word of a name, a comment or a longer string.
    pub fn has_literal(&self, value: &Value) -> bool {
        let Value::Text(text) = value else { return true };
        let is_quoted = |place: &Place| {
            let before = self.text.get(..place.offset).unwrap_or_default();
            before.ends_with(['"', '\'', '`']) && self.text[place.offset..].starts_with(text.as_str())
        };
        text.is_empty() || self.places(text).iter().take(ANCHOR_LIMIT).any(is_quoted)
    }

    pub fn calls(&self, function: &str) -> Vec<Call> {
        let call = |place: &Place| {
            let rest = self.text.get(place.offset..)?.strip_prefix(function)?.strip_prefix('(')?;
            let rest = head(rest, ARGUMENTS_LIMIT);
            let mut depth = 1;
            let end = rest.find(|character| {
                depth += i32::from(character == '(') - i32::from(character == ')');
                depth == 0
            });
            let arguments = rest[..end.unwrap_or(rest.len())].trim();
            if arguments.is_empty() {
                return None;
            }
            Some(Call { line: place.line, literals: literals(arguments).unwrap_or_default() })
        };
        self.places(function).iter().take(ANCHOR_LIMIT).filter_map(call).collect()
    }
}

fn literals(arguments: &str) -> Option<Vec<Value>> {
    let mut found = Vec::new();
    for captures in LITERAL.captures_iter(arguments) {
        if let Some(text) = captures.get(1).or(captures.get(2)) {
            found.push(Value::Text(text.as_str().to_owned()));
        } else if let Some(number) = captures.get(3) {
            found.push(Value::number(number.as_str())?);
        } else if !captures[0].ends_with(['!', '=']) {
            // Any word but the name of a macro or of a keyword argument.
            return None;
        }
    }
    Some(found)
}
