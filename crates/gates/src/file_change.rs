//! A changed file, with its text before and after.

use std::collections::HashMap;

/// One changed file. The path is relative to the project's root.
#[derive(Clone, Debug)]
pub struct FileChange {
    pub path: String,
    pub old: Text,
    pub new: Text,
}

impl FileChange {
    /// Returns a copy in which each side that exists is [`Text::TooLarge`].
    pub(crate) fn as_too_large(&self) -> Self {
        let [old, new] =
            [&self.old, &self.new].map(|text| if *text == Text::Absent { Text::Absent } else { Text::TooLarge });
        Self { path: self.path.clone(), old, new }
    }

    pub(crate) fn removed_lines(&self) -> Vec<&str> {
        lines_without(self.old.whole().unwrap_or_default(), self.new.whole().unwrap_or_default())
    }

    pub fn added_lines(&self) -> Vec<&str> {
        lines_without(self.new.whole().unwrap_or_default(), self.old.whole().unwrap_or_default())
    }
}

/// Returns the non-blank lines of `text` that `other` lacks, ignoring indentation and order. Duplicates count.
pub fn lines_without<'a>(text: &'a str, other: &str) -> Vec<&'a str> {
    let mut unmatched: HashMap<&str, usize> = HashMap::new();
    for line in other.lines() {
        *unmatched.entry(line.trim()).or_default() += 1;
    }
    let mut missing = Vec::new();
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        match unmatched.get_mut(line) {
            Some(count) if *count > 0 => *count -= 1,
            _ => missing.push(line),
        }
    }
    missing
}

/// The content of a file on one side of a change.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Text {
    /// The complete, decoded text.
    Whole(String),
    /// The file does not exist on this side.
    Absent,
    Binary,
    /// The file exceeds a size limit, and its text was not kept.
    TooLarge,
}

impl Text {
    pub fn whole(&self) -> Option<&str> {
        if let Self::Whole(text) = self { Some(text) } else { None }
    }

    /// Returns whether the file exists but its text is unavailable.
    pub(crate) fn is_unread(&self) -> bool {
        matches!(self, Self::Binary | Self::TooLarge)
    }
}
