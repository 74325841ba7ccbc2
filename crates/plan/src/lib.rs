//! A plan before it runs: loading it, checking it, the proposal, and its approval.
//!
//! [`PlanFile`] is a plan as the user's file has it. `marks` writes a run's progress into that text. Nothing here runs a
//! command or calls an agent.
//!
//! Internal to planproof: this crate has no stable API.

pub mod estimate;
pub mod marks;
pub mod plan_check;
pub mod plan_file;
pub mod plan_view;
pub mod proposal;
pub mod review;
mod runs;

pub use plan_file::PlanFile;
pub use runs::find_run;
