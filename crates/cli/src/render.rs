//! Turning the engine's results into pages.

mod markdown;
pub mod proposal;
pub mod report;
pub mod story;
pub mod summary;
pub mod units;
pub mod verification;
