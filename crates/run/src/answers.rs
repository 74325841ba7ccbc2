//! The commands that let a person unblock a slice: `confirm`, `mend` and `waive`.

pub(crate) mod inbox;
pub mod mend;
pub mod question;
pub mod unblock;
pub mod waive;
