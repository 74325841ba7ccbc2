//! The backlog: its items, their link to plans, and the scans that find work for it.
//!
//! `backlog::Store` is the only writer of the backlog's file. This crate knows a plan only by its path.
//!
//! Internal to planproof: this crate has no stable API.

#[macro_use]
extern crate planproof_markdown;

pub mod backlog;
pub mod scan;
pub mod tickets;
