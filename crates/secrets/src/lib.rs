//! Finds credentials in text, and redacts them from everything that planproof stores, prints, serves, commits or
//! pushes.
//!
//! [`find()`] detects a credential by its format or its context. [`redact()`] hides those, and also every value that was
//! passed to [`remember`]. The remembered values are global to the process, like a logger's filter, so that no output
//! path can hold an outdated list.
//!
//! Internal to planproof: this crate has no stable API.

mod assignments;
mod find;
mod known;
mod random;
mod redact;

pub use find::{Found, Heuristics, find};
pub use known::{Fingerprint, forget, remember};
pub use redact::{redact, redact_json, redact_json_except, redact_value, without_escapes};

/// Compiles a hard-coded regular expression. Panics if it is invalid.
fn pattern(source: &str) -> regex::Regex {
    #[expect(clippy::unwrap_used, reason = "the patterns are fixed, and the tests compile each")]
    regex::Regex::new(source).unwrap()
}
