//! The gates that a slice must pass, one per module.
//!
//! A gate looks only at git objects (through a [`Candidate`]) or at a command's result, never at what an agent claims.
//!
//! - [`changed`]: the slice's files were changed, created or deleted as planned.
//! - [`scope`]: no other file was changed.
//! - [`secrets`]: no credential was added.
//! - [`intact`]: no existing test was removed or weakened.
//! - [`hard_coding`]: no new code is written only to satisfy the tests.
//! - [`commands`]: the slice's commands pass, and the project's checks do not get worse.
//! - [`security`]: a change to access control adds a question for the auditor.
//!
//! [`output`] and [`reports`] read a command's output. [`citations`] reads the files that an auditor cites.
//! [`signatures`] reads what a tester is shown of a change.
//!
//! Internal to planproof: this crate has no stable API.

mod candidate;
pub mod changed;
pub mod citations;
pub mod commands;
mod file_change;
pub mod foreseen;
pub mod hard_coding;
pub mod intact;
mod orders;
pub mod output;
pub mod reports;
pub mod scope;
pub mod secrets;
pub mod security;
pub mod signatures;
pub mod syntax;

pub use candidate::Candidate;
use file_change::lines_without;
pub use file_change::{FileChange, Text};

/// Compiles a hard-coded regular expression. Panics if it is invalid.
fn pattern(source: &str) -> regex::Regex {
    #[expect(clippy::unwrap_used, reason = "the patterns are fixed, and the tests compile each")]
    regex::Regex::new(source).unwrap()
}
