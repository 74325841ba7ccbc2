//! A run as a Temporal workflow. The rules are the run machine's and the work is the engine's: this only schedules.
//!
//! Internal to planproof: this crate has no stable API.

mod connection;
mod worker;
mod workflow;

pub use connection::connect;
pub use worker::work;
