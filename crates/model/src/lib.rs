//! The types and rules of planproof. No I/O and no clock.
//!
//! Internal to planproof: this crate has no stable API.

pub mod approval;
pub mod audit;
pub mod backlog;
mod call;
mod change;
mod check;
pub mod dead_end;
pub mod encoding;
pub mod files;
mod finding;
mod ids;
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
pub use plan::{Choices, Criterion, Document, Plan, PlannedFile, Purpose, Slice, Standing, commands_of};
