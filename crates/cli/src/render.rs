//! Converts the results of commands into pages for the terminal.

pub mod backlog;
pub mod cycle;
pub mod diagnostics;
pub mod findings;
pub mod gaps;
pub mod inbox;
mod markdown;
pub mod measures;
pub mod plan;
pub mod planning;
pub mod proposal;
pub mod report;
pub mod summary;
pub mod verification;

pub use planproof_format::{events, units};
