//! The use cases of planproof. They perform what the model decides.
//!
//! Internal to planproof: this crate has no stable API.

#[macro_use]
extern crate planproof_markdown;

pub mod activity;
pub mod backlog;
pub mod budget;
mod calling;
pub mod clean;
mod config;
pub mod confirm;
mod consult;
mod crash;
mod credentials;
pub mod cycle;
pub mod demo;
mod detect;
pub mod disk_use;
pub mod doctor;
mod driver;
mod error;
pub mod estimate;
pub mod fleet;
mod gh;
mod history;
mod home;
mod inert;
pub mod init;
pub mod inside;
pub mod landing;
mod local;
mod marks;
pub mod measures;
pub mod mend;
mod message;
mod notify;
pub mod overview;
mod perform;
mod places;
pub mod plan_check;
mod plan_file;
pub mod plan_sheet;
pub mod plan_view;
pub mod planning;
mod project;
mod prompts;
pub mod proof;
pub mod proposal;
mod readiness;
mod receipt;
mod records;
pub mod report;
mod review;
mod roles;
pub mod scan;
pub mod schedule;
pub mod summary;
mod tickets;
mod trees;
pub mod triage;
pub mod verify;
pub mod waive;
mod web;

pub use config::config_schema;
pub use driver::{Driver, Observer, Reviewed, Session, StartOptions};
pub use error::{Code, Error, ErrorKind, Result};
pub use history::{Entry, History};
pub use local::Local;
pub use plan_file::PlanFile;
pub use planproof_exec::Cancel;
pub use project::Project;
pub use roles::{RoleChoice, Roles};
pub use tickets::Claim;

use sha2::{Digest, Sha256};

/// A digest of several texts, in hexadecimal.
fn digest<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let hash = parts.into_iter().fold(Sha256::new(), |hash, part| hash.chain_update(part).chain_update([0])).finalize();
    hash.iter().flat_map(|byte| [byte >> 4, byte & 15]).filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}

/// A time as records give it.
fn time_text(at: jiff::Timestamp) -> String {
    at.strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}

/// The text as one word of a shell command.
pub fn shell_word(text: &str) -> String {
    shlex::try_quote(text).map_or_else(|_| text.replace('\0', ""), Into::into)
}

/// The candidate that `word` is most likely a misspelling of.
fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let scored =
        candidates.into_iter().map(|candidate| (strsim::jaro_winkler(&word.to_lowercase(), candidate), candidate));
    scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, candidate)| candidate)
}
