//! Runs a plan as a Temporal workflow.
//!
//! [`connect`] gives a client its connection to the server, and [`work`] is the main loop of a worker.
//!
//! This crate only schedules: `planproof-model` has the rules, and `planproof-remote` does the work. The names of the
//! workflow and its activity are stored in histories, and never change.
//!
//! Internal to planproof: this crate has no stable API.

mod connection;
mod worker;
mod workflow;

pub use connection::connect;
pub use worker::work;
