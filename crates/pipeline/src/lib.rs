//! The steps around a run: triage, planning, unattended cycles and their schedule, and the overviews of them all.
//!
//! A `cycle` takes a backlog item through `triage` and `planning` to a run.
//!
//! Internal to planproof: this crate has no stable API.

#[macro_use]
extern crate planproof_markdown;

pub mod cycle;
pub mod measures;
pub mod overview;
pub mod plan_sheet;
pub mod planning;
pub mod schedule;
pub mod triage;
