//! Git, by subprocess.
//!
//! Internal to planproof: this crate has no stable API.

mod checkout;
mod command;
mod diff;
mod folder;
mod helpers;
mod history;
mod notes;
mod objects;
mod refs;
mod remote;
mod repo;
mod scratch;
mod submodules;
mod tree;
mod work_trees;

pub use checkout::FileStatus;
pub use command::{Error, Failure, Result};
pub use diff::{Blob, Entry, Hunk, Kind, Patch};
pub use folder::remove;
pub use notes::{LogEntry, NOTES_REF};
pub use objects::{Author, Merge};
pub use refs::{Branch, Ref, RefEdit};
pub use remote::ORIGIN;
pub use repo::{MINIMUM_VERSION, Repo, version};
pub use scratch::Scratch;
pub use tree::{Strays, TREE_VARIABLE, Tree, ignore_rule};
