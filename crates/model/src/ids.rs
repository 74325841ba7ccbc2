//! The ids of git objects. Each kind has its own type, so that a tree cannot be passed where a commit is expected.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! git_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn new(hex: impl Into<String>) -> Self {
                Self(hex.into())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }

            /// Returns the abbreviated id, for messages.
            pub fn short(&self) -> &str {
                crate::text::head(&self.0, 10)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
}

git_id! {
    /// The id of a commit, in hexadecimal.
    CommitId
}

git_id! {
    /// The id of a tree object, in hexadecimal. Equal ids mean equal files.
    TreeId
}

git_id! {
    /// The id of an object whose kind varies: a blob or a submodule's commit in a tree, or the target of a tag.
    ObjectId
}

/// A commit or a tree, for operations that only read files.
pub trait TreeIsh: fmt::Display {}

impl TreeIsh for CommitId {}

impl TreeIsh for TreeId {}

/// A commit with its tree. Two attempts are the same work when their trees are equal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    pub commit: CommitId,
    pub tree: TreeId,
}
