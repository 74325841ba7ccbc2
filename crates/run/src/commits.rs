//! What goes with a proven tree into git: its message and its receipt.

pub(crate) mod inert;
pub mod message;
pub mod receipt;
