//! Reading plans, and marking their slices done without touching any other byte.
//!
//! Internal to planproof: this crate has no stable API.

mod criteria;
mod files;
mod inline;
mod lines;
mod marks;
mod outline;
mod plan;

pub use marks::{mark_done, unmark, without_marks};
pub use plan::{Reading, SIZE_LIMIT, read_plan};

/// Something wrong with a plan, or likely to be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub line: usize,
    pub message: String,
    pub hint: String,
}

impl Problem {
    fn new(line: usize, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { line, message: message.into(), hint: hint.into() }
    }
}
