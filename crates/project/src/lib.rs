//! A project: its repository, configuration and journal, and the files that planproof reads and writes for it.
//!
//! Every use case starts from a [`Project`], mostly inside an [`Invocation`], and fails with an [`Error`]. Opening a project
//! starts no agent and fetches nothing. `records` is the only writer of the user's checkout, apart from a landing.
//!
//! Internal to planproof: this crate has no stable API.

#[macro_use]
extern crate planproof_markdown;

pub mod config;
pub mod crash;
pub mod credentials;
pub mod detect;
pub mod error;
pub mod files;
pub mod gh;
pub mod history;
pub mod home;
mod invocation;
pub mod places;
pub mod project;
pub mod records;
mod text;
pub mod variables;
pub mod web;

pub use config::config_schema;
pub use error::{Code, Error, ErrorKind, Result};
pub use history::{Entry, History};
pub use invocation::{Invocation, Observer};
pub use planproof_exec::Cancel;
pub use project::Project;
pub use text::{digest, nearest, shell_word, time_text};
