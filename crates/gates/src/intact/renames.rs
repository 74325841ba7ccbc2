//! Decides whether an edit to a test only follows a rename or a move in the code. It needs no parser.

use std::collections::HashSet;
use std::sync::LazyLock;

use planproof_model::files::is_test;
use regex::Regex;

use crate::{FileChange, pattern};

/// The identifiers that a file of the code had before the change, and no longer has.
pub struct RemovedIdentifiers<'a>(HashSet<&'a str>);

impl<'a> RemovedIdentifiers<'a> {
    pub fn of(changes: &'a [FileChange]) -> Self {
        let mut removed = HashSet::new();
        for change in changes.iter().filter(|change| !is_test(&change.path) && !change.new.is_unread()) {
            let kept: HashSet<_> = identifiers(change.new.whole().unwrap_or_default()).collect();
            removed.extend(identifiers(change.old.whole().unwrap_or_default()).filter(|name| !kept.contains(name)));
        }
        Self(removed)
    }

    /// Returns whether a test fails on a removed name that it uses, and its edit only follows that name.
    pub fn explain(&self, old: &str, new: &str, failure: &str) -> bool {
        let used: HashSet<_> = words(old).filter(|word| self.0.contains(word)).collect();
        words(failure).any(|word| used.contains(word)) && self.is_only_renamed(old, new)
    }

    /// Returns whether `new` differs from `old` only where a removed name was used.
    pub fn is_only_renamed(&self, old: &str, new: &str) -> bool {
        static TOKEN: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\pL_]\w*(?:(?:\.|::)[\pL_]\w*)*|\w+|[^\s,]"));
        let tokens = |text| TOKEN.find_iter(text).map(|token| token.as_str()).collect::<Vec<_>>();
        let uses_removed = |text: &str| words(text).any(|word| self.0.contains(word));
        let is_same = |(old, new): (&&str, &&str)| {
            old == new || (uses_removed(old) && new.starts_with(|c: char| c.is_alphabetic() || c == '_'))
        };
        let (old, new) = (tokens(old), tokens(new));
        // The new text may go on with more tests.
        old.len() <= new.len() && old.iter().zip(&new).all(is_same)
    }
}

/// Returns the words outside strings. A word in a string is a value, and changing it changes behaviour.
fn identifiers(code: &str) -> impl Iterator<Item = &str> {
    static STRING: LazyLock<Regex> = LazyLock::new(|| pattern(r#""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"#));
    // Rust's inline tests are not part of the code.
    STRING.split(code.split("#[cfg(test)]").next().unwrap_or(code)).flat_map(words)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| word.starts_with(|c: char| !c.is_ascii_digit()))
}
