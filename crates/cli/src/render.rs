//! Turning the engine's results into pages.

pub mod diagnostics;
mod markdown;
pub mod plan;
pub mod proposal;
pub mod report;
pub mod story;
pub mod summary;
pub mod units;
pub mod verification;
