//! Runs a plan, and lands the result.
//!
//! The run machine in `model` decides which actions to take. This crate performs them:
//!
//! - [`drivers`] starts or resumes a run, passes its actions to [`perform`], and journals the outcomes.
//! - [`answers`] has the commands that let a person unblock a slice.
//! - [`additions`] gives a finished run a follow-up or a merge, and [`watch`] takes those from its pull request.
//! - [`views`] reports on a run without changing it.
//! - [`landing`] moves the user's branch, or opens pull requests.
//! - [`follow`] keeps a run's ticket and records up to date.
//!
//! Code that appends to a run's journal must hold the plan's [`lock`]. Every action is safe to repeat after a crash.
//!
//! Internal to planproof: this crate has no stable API.

#[macro_use]
extern crate planproof_markdown;

pub mod additions;
pub mod answers;
pub mod clean;
pub mod commits;
pub mod drivers;
pub mod follow;
pub mod landing;
pub mod lock;
pub mod marker;
pub mod notify;
pub mod perform;
pub mod proof_tree;
mod run_branch;
pub mod views;
pub mod watch;
