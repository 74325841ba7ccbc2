//! A changed file, with its text before and after.

use std::collections::HashMap;

#[derive(Clone, Debug)]
pub struct FileChange {
    pub path: String,
    pub old: Text,
    pub new: Text,
}

impl FileChange {
    /// The change without its texts.
    pub(crate) fn too_large(&self) -> Self {
        let [old, new] =
            [&self.old, &self.new].map(|text| if *text == Text::Absent { Text::Absent } else { Text::Huge });
        Self { path: self.path.clone(), old, new }
    }

    pub fn lost_lines(&self) -> Vec<&str> {
        lines_without(self.old.whole().unwrap_or_default(), self.new.whole().unwrap_or_default())
    }

    pub fn gained_lines(&self) -> Vec<&str> {
        lines_without(self.new.whole().unwrap_or_default(), self.old.whole().unwrap_or_default())
    }
}

/// The lines of `these` that `those` lack, indentation and order aside.
pub fn lines_without<'a>(these: &'a str, those: &str) -> Vec<&'a str> {
    let mut spare: HashMap<&str, usize> = HashMap::new();
    those.lines().for_each(|line| *spare.entry(line.trim()).or_default() += 1);
    let is_new = |line: &&str| spare.get_mut(*line).filter(|left| **left > 0).map(|left| *left -= 1).is_none();
    these.lines().map(str::trim).filter(|line| !line.is_empty()).filter(is_new).collect()
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Text {
    Whole(String),
    Absent,
    Binary,
    Huge,
}

impl Text {
    pub fn whole(&self) -> Option<&str> {
        if let Self::Whole(text) = self { Some(text) } else { None }
    }

    /// The file is there, and its text is not.
    pub fn is_unread(&self) -> bool {
        matches!(self, Self::Binary | Self::Huge)
    }
}
