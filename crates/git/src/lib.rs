//! Git operations, performed by running the `git` program.
//!
//! - [`Repo`] is the user's repository: its checkout, refs, objects, notes and remote. Start with [`Repo::discover`].
//! - [`Tree`] is a work tree outside the checkout, in which agents and checks run. Its own `.git` is a throwaway
//!   [`Scratch`] repository, whose configuration and hooks this crate never uses.
//!
//! The user's hooks run only in [`Repo::fast_forward`], [`Repo::commit_only`], [`Repo::push`] and [`Repo::create`].
//! Paths in a repository are strings in which invalid UTF-8 is escaped (see [`planproof_model::paths`]).
//!
//! Internal to planproof: this crate has no stable API.

mod checkout;
mod command;
mod diff;
mod folder;
mod helpers;
mod history;
mod hooks;
mod notes;
mod objects;
mod refs;
mod remote;
mod repo;
mod scratch;
mod staging;
mod stash;
mod submodules;
mod tree;
mod work_trees;

pub use checkout::FileStatus;
pub use command::{Error, Failure, Result};
pub use diff::{Blob, Entry, Hunk, Patch, TreeEntryKind};
pub use folder::remove;
pub use history::Addition;
pub use notes::LogEntry;
pub use objects::{Author, Merge};
pub use refs::{Branch, Ref, RefEdit};
pub use remote::ORIGIN;
pub use repo::{MINIMUM_VERSION, Repo, version};
pub use scratch::Scratch;
pub use tree::{DirtyFiles, TREE_VARIABLE, Tree, ignore_rule};
