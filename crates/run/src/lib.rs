//! Running a plan, and landing the result.
//!
//! The run machine in `model` decides. A driver in `drivers` gives its actions to `perform`, and journals the outcomes.
//! `views` reports on a run, `answers` takes a person's word, and `landing` moves the user's branch. Whatever adds to a
//! run holds its `lock`.
//!
//! Internal to planproof: this crate has no stable API.

#[macro_use]
extern crate planproof_markdown;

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
