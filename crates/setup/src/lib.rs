//! Getting started: `init`, `doctor` and `demo`.
//!
//! Internal to planproof: this crate has no stable API.

pub mod demo;
pub mod doctor;
pub mod init;
