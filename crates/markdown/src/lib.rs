//! Reads plans and backlogs as people write them, and edits them without changing any other byte.
//!
//! [`read_plan`] parses a plan in any supported dialect. [`mark_done`] and [`unmark`] write and remove its progress
//! marks. [`backlog::BacklogFile`] reads and rewrites the backlog. [`blocks`], [`sections`] and [`inline`] parse any
//! markdown document.
//!
//! The crate does no I/O and must not panic on any text. An edit preserves the line endings and the byte-order mark.
//!
//! Internal to planproof: this crate has no stable API.

/// Concatenates its arguments into a regex that is compiled once, on first use.
///
/// Patterns are usually matched against lower-case text. `\b`, `\w` and `\d` are ASCII-only.
#[macro_export]
macro_rules! pattern {
    ($($source:expr),+ $(,)?) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| $crate::compile(&[$($source),+]));
        &*PATTERN
    }};
}

pub mod backlog;
pub mod blocks;
mod encoding;
pub mod inline;
mod lines;
mod names;
pub mod notice;
mod plan;
pub mod sections;

pub use encoding::decode;
pub use lines::check_length;
pub use plan::commands::NO_OUTPUT_FILTER;
pub use plan::commit::{commit_message, reasoning};
pub use plan::marks::{Progress, mark_done, unmark, without_marks};
pub use plan::shell::{Nature, nature_of, programs, with_straight_quotes};
pub use plan::unused::{Unused, UnusedKind};
pub use plan::{LINE_LIMIT, ParsedPlan, SIZE_LIMIT, lacks_slices, read_plan};
pub use plan::{frame, template};

/// An error or a warning about one line of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// The line number, counted from 1.
    pub line: usize,
    pub message: String,
    /// How to fix the problem.
    pub hint: String,
    pub kind: ProblemKind,
}

/// What a problem is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProblemKind {
    /// The file's structure, a plan's slices or its progress. A pin does not change those.
    Structure,
    /// How a slice's files, criteria or dependencies were read.
    Reading,
    /// Commands, paths or criteria that the reader passed over.
    Unused,
}

impl Problem {
    pub fn new(line: usize, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { line, message: message.into(), hint: hint.into(), kind: ProblemKind::Reading }
    }

    pub(crate) fn of_kind(self, kind: ProblemKind) -> Self {
        Self { kind, ..self }
    }
}

#[doc(hidden)]
pub fn compile(parts: &[&str]) -> regex::Regex {
    // The Unicode forms of these are slow to compile, and no pattern needs them.
    let ascii = [(r"\b", r"(?-u:\b)"), (r"\w", "[0-9A-Za-z_]"), (r"\d", "[0-9]")];
    let source = ascii.iter().fold(parts.concat(), |source, (class, plain)| source.replace(class, plain));
    #[expect(clippy::unwrap_used, reason = "the patterns are fixed, and the tests compile each")]
    regex::Regex::new(&source).unwrap()
}
