//! The files that differ between two commits.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FileAction {
    Create,
    Modify,
    Delete,
}

impl FileAction {
    pub const ALL: [Self; 3] = [Self::Create, Self::Modify, Self::Delete];

    pub fn verb(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Modify => "modify",
            Self::Delete => "delete",
        }
    }

    pub fn past(self) -> &'static str {
        match self {
            Self::Create => "created",
            Self::Modify => "modified",
            Self::Delete => "deleted",
        }
    }
}

/// One changed file. The path is relative to the project's root. The line counts of a binary file are zero.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub path: String,
    pub action: FileAction,
    pub added: u64,
    pub removed: u64,
    /// The file was deleted, and a file with the same content was created elsewhere.
    #[serde(default)]
    pub moved: bool,
}

impl Change {
    /// Returns whether this is the deletion of a test file that was only moved, so that no test is lost.
    pub fn is_moved_test(&self) -> bool {
        self.moved && crate::files::is_test(&self.path)
    }

    /// Creates a change whose line counts are unknown.
    pub fn new(action: FileAction, path: impl Into<String>) -> Self {
        Self { path: path.into(), action, added: 0, removed: 0, moved: false }
    }
}
