//! The commands for getting started.
//!
//! [`init::init`] writes the detected configuration, [`doctor::diagnose`] checks everything that a run needs, and
//! [`demo::create`] makes a sample repository. They return data and never print: rendering is the caller's job.
//!
//! Internal to planproof: this crate has no stable API.

pub mod demo;
pub mod doctor;
pub mod init;
