//! A run's events and figures in words, the same for the terminal and the dashboard.
//!
//! Internal to planproof: this crate has no stable API.

pub mod events;
pub mod page;
pub mod units;
