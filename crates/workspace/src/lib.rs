//! The work trees in which agents and checks run.
//!
//! A [`trees::Lease`] gives a process exclusive use of one tree. It checks out a commit, runs set-up, confines programs
//! in the sandbox, and stores the tree's files as an attempt. A [`trees::Shell`] runs checks and hooks in that tree.
//! [`preflight`] checks the machine first, and [`expiry`] removes unused trees and logs.
//!
//! An agent's edits survive a crash: the next lease of the tree commits them. This crate does not read plan files or
//! call agents.
//!
//! Internal to planproof: this crate has no stable API.

pub mod disk_use;
pub mod expiry;
pub mod preflight;
pub mod trees;
