//! A person's answers to a slice that is stuck.

pub mod confirm;
pub mod mend;
pub mod waive;
