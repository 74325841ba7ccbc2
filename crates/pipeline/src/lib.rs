//! The steps around a run: triage, planning, unattended cycles, their schedule, and overviews.
//!
//! - [`triage`] updates the backlog from a scan.
//! - [`planning`] turns an idea or a backlog item into a plan.
//! - [`cycle`] triages, plans one item and builds one plan. [`schedule`] has the system's scheduler run cycles.
//! - [`inbox`] lists what waits for a person, [`ledger`] what was built and spent, and [`stages`] a plan's history.
//! - [`overview`], [`plan_sheet`] and [`measures`] collect the data for the dashboard and for `planproof report`.
//!
//! An agent's reply is never trusted: its citations are checked, and a draft plan is validated before it is saved.
//! The reply is kept until its result is written, so a repeated command does not repeat the agent call.
//! Nothing in this crate uses the terminal.
//!
//! Internal to planproof: this crate has no stable API.

#[macro_use]
extern crate planproof_markdown;

pub mod cycle;
pub mod inbox;
pub mod ledger;
pub mod measures;
pub mod overview;
pub mod plan_sheet;
pub mod planning;
pub mod schedule;
pub mod stages;
pub mod standing;
pub mod triage;
