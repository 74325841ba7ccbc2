//! The types and rules of planproof.
//!
//! - [`Plan`] and [`Slice`] describe the work, and [`approval`] decides which changes need a person.
//! - [`run::Run`] is the state machine that takes each slice through building, checking, auditing and committing.
//! - [`audit`] verifies an auditor's citations, and [`verdict`] decides whether a slice is proven.
//! - [`dead_end`] and [`backlog`] hold scan results and the rules of triage.
//!
//! Nothing here does I/O or reads the clock. Types that appear in a [`run::Event`] are stored as JSON, so their
//! serialized form may only gain fields, each with a default.
//!
//! Internal to planproof: this crate has no stable API.

pub mod approval;
pub mod audit;
pub mod backlog;
mod call;
mod change;
mod check;
pub mod dead_end;
pub mod dispute;
pub mod encoding;
pub mod files;
mod finding;
mod ids;
pub mod mutation;
pub mod paths;
mod plan;
pub mod run;
pub mod strength;
pub mod text;
pub mod unattended;
pub mod verdict;

pub use call::{Call, Reply, Role, Usage};
pub use change::{Change, FileAction};
pub use check::{CheckRun, CheckStatus, TestReport};
pub use encoding::Encoding;
pub use finding::{Confirmation, Finding, Location, Reason, Subject, Waiver};
pub use ids::{CommitId, ObjectId, Snapshot, TreeId, TreeIsh};
pub use plan::{Choices, Criterion, CriterionStatus, Document, Plan, PlannedFile, Slice, SliceKind, commands_of};
