//! Formats a run's events and figures as text, so that the terminal and the dashboard word them the same way.
//!
//! [`events`] turns journal events into a [`page::Page`] of styled lines, and [`units`] formats times, costs and sizes.
//! A page does not know where it is shown: the caller must redact its text and escape it for the output.
//!
//! Internal to planproof: this crate has no stable API.

pub mod events;
pub mod page;
pub mod units;
