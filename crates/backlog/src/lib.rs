//! The backlog: its items, their link to plans, and the scans that find work for it.
//!
//! - [`backlog`] lists, adds and changes items, in the checkout or on a ticket server.
//! - [`tickets`] links an item to its plan, moves it between states, and claims it for one process.
//! - [`scan`] scans the checkout or a commit for dead ends, and keeps the list of dismissed findings.
//!
//! [`backlog::Store`] is the only writer of the backlog file. This crate knows a plan only by its path.
//!
//! Internal to planproof: this crate has no stable API.

#[macro_use]
extern crate planproof_markdown;

pub mod backlog;
pub mod scan;
pub mod tickets;
