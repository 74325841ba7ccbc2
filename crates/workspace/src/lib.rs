//! The work trees in which agents and checks run.
//!
//! A `trees::Lease` is one tree that a process has to itself. It fills the tree with a commit, runs set-up, confines
//! programs in the sandbox, and stores the tree's files as an attempt. This crate knows no plan and no agent.
//!
//! Internal to planproof: this crate has no stable API.

pub mod disk_use;
pub mod expiry;
pub mod preflight;
pub mod trees;
