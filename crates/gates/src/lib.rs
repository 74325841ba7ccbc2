//! The gates that a slice must pass, one to a file. Each looks at git objects or at a command's result, and never
//! at what an agent says.
//!
//! Internal to planproof: this crate has no stable API.

mod candidate;
pub mod changed;
pub mod citations;
pub mod commands;
mod file_change;
pub mod intact;
pub mod output;
pub mod reports;
pub mod scope;
pub mod secrets;
pub mod security;

pub use candidate::Candidate;
use file_change::lines_without;
pub use file_change::{FileChange, Text};

/// Compiles a pattern that is written in this crate.
fn pattern(source: &str) -> regex::Regex {
    #[expect(clippy::unwrap_used, reason = "the patterns are fixed, and the tests compile each")]
    regex::Regex::new(source).unwrap()
}
