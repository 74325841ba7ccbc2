//! A run as a Temporal workflow. This crate only schedules: `model` has the rules, and `remote` does the work.
//!
//! Internal to planproof: this crate has no stable API.

mod connection;
mod worker;
mod workflow;

pub use connection::connect;
pub use worker::work;
