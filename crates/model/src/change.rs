//! Git ids, and what one commit changes against another.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The id of a git object, in hexadecimal.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Oid(String);

impl Oid {
    pub fn new(hex: impl Into<String>) -> Self {
        Self(hex.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn short(&self) -> &str {
        crate::text::head(&self.0, 10)
    }
}

impl fmt::Display for Oid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A commit with its tree. Two attempts are the same work when their trees are equal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    pub commit: Oid,
    pub tree: Oid,
}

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

/// One changed file. The path is relative to the project's root; a binary file counts no lines.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub path: String,
    pub action: FileAction,
    pub added: u64,
    pub removed: u64,
    /// It was deleted, and the same bytes were created elsewhere.
    #[serde(default)]
    pub moved: bool,
}

impl Change {
    /// The old place of a test file that was moved, which is no loss.
    pub fn is_moved_test(&self) -> bool {
        self.moved && crate::files::is_test(&self.path)
    }

    /// A change whose line counts are not known.
    pub fn new(action: FileAction, path: impl Into<String>) -> Self {
        Self { path: path.into(), action, added: 0, removed: 0, moved: false }
    }
}
