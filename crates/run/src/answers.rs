//! The commands that let a person unblock a slice: `confirm`, `mend` and `waive`.

pub mod confirm;
pub mod mend;
pub mod waive;
