//! Prepares a plan for a run: loads it, checks it, builds the proposal and records its approval.
//!
//! [`PlanFile`] is a plan loaded from the user's file. [`plan_check`] finds problems in it, [`proposal`] summarizes it
//! for a person, and [`review`] stores that person's answer. [`marks`] writes a run's progress into the plan's text.
//! [`pin`] lets a person correct how the plan is read.
//! Nothing in this crate runs a plan's commands or calls an agent.
//!
//! Internal to planproof: this crate has no stable API.

pub mod estimate;
pub mod marks;
pub mod pin;
pub mod plan_check;
pub mod plan_file;
pub mod plan_view;
pub mod proposal;
pub mod review;
mod runs;

pub use plan_file::PlanFile;
pub use runs::find_run;
