//! Finds credentials in text, and keeps them out of all that planproof stores, prints, serves, commits or pushes.
//!
//! [`find`] knows a credential by its format or its context. [`redact`] hides what `find` finds, and also every value
//! that the process has been told to [`remember`]. The remembered values belong to the process, like a logger's
//! filter, so that no way out for text can be left with an older list.
//!
//! Internal to planproof: this crate has no stable API.

mod assignments;
mod find;
mod known;
mod random;
mod redact;

pub use find::{Found, Guesses, find};
pub use known::{Fingerprint, forget, remember};
pub use redact::{redact, redact_json, redact_json_except, redact_value, without_escapes};

/// Compiles a pattern that is written in this crate.
fn pattern(source: &str) -> regex::Regex {
    #[expect(clippy::unwrap_used, reason = "the patterns are fixed, and the tests compile each")]
    regex::Regex::new(source).unwrap()
}
