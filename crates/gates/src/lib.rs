//! The gates that a slice must pass, one to a file. Each looks at git objects or at a command's result, and never
//! at what an agent says.
//!
//! Internal to planproof: this crate has no stable API.

mod candidate;
pub mod changed;
pub mod citations;
pub mod commands;
pub mod output;
pub mod scope;

pub use candidate::Candidate;
