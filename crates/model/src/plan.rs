//! A plan, as read from its file.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::FileAction;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    pub title: String,
    /// All that lies outside the slices: the goal, the approach, the risks.
    pub context: String,
    pub risks: Vec<String>,
    pub slices: Vec<Slice>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Slice {
    pub id: String,
    pub title: String,
    pub line: usize,
    /// The slice's section, verbatim.
    pub text: String,
    pub done: bool,
    /// With no files, the scope is open.
    pub files: Vec<PlannedFile>,
    pub criteria: Vec<Criterion>,
    pub depends_on: Vec<String>,
}

/// A file, folder or glob, relative to the project's root.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlannedFile {
    pub path: String,
    pub action: FileAction,
    pub line: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Criterion {
    pub id: String,
    pub text: String,
    pub command: Option<String>,
    /// It says something that no command settles, so the auditor must answer it.
    pub judged: bool,
}

impl Plan {
    pub fn slice(&self, id: &str) -> Option<&Slice> {
        self.slices.iter().find(|slice| slice.id == id)
    }

    /// The slice and all that it depends on, however indirectly.
    pub fn needed_for<'a>(&'a self, id: &'a str) -> BTreeSet<&'a str> {
        let mut needed = BTreeSet::new();
        let mut queue = vec![id];
        while let Some(id) = queue.pop() {
            if needed.insert(id) {
                queue.extend(self.slice(id).iter().flat_map(|slice| &slice.depends_on).map(String::as_str));
            }
        }
        needed
    }
}

impl Slice {
    /// The slice's own commands, each once.
    pub fn commands(&self) -> Vec<&str> {
        let mut seen = BTreeSet::new();
        self.criteria.iter().filter_map(|c| c.command.as_deref()).filter(|command| seen.insert(*command)).collect()
    }

    /// A slice such as "Run the whole suite", which may be right to change nothing.
    pub fn only_verifies(&self) -> bool {
        const VERBS: [&str; 10] =
            ["run", "rerun", "verify", "verification", "validate", "validation", "check", "confirm", "ensure", "final"];
        let title = self.title.to_lowercase();
        let first_word = title.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
        self.files.is_empty() && VERBS.contains(&first_word)
    }
}
