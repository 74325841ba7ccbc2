//! A project: its repository, configuration and journal, and the files that planproof reads and writes for it.
//!
//! Every command starts from a [`Project`], usually inside an [`Invocation`], and fails with an [`Error`].
//! [`History`] loads runs from the journal, [`config`] defines `planproof.toml`, and [`home`] locates the work trees
//! and logs.
//!
//! Opening a project starts no agent and fetches nothing. The backlog, plans and records in the user's checkout are
//! written through [`records`]. Only `land`, `rollback` and `init` change the checkout in any other way.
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
pub use text::{digest, nearest, shell_quote, time_text};
