//! Reading plans and backlogs as people write them, and changing them without touching any other byte.
//!
//! Internal to planproof: this crate has no stable API.

/// A pattern that is compiled once. It is matched with text in lower case, and its `\b` is ASCII's.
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
pub use plan::marks::{Progress, mark_done, unmark, without_marks};
pub use plan::shell::{Nature, nature_of, programs, with_straight_quotes};
pub use plan::{LINE_LIMIT, Reading, SIZE_LIMIT, lacks_slices, read_plan};
pub use plan::{frame, template};

/// Something wrong with a file, or likely to be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub line: usize,
    pub message: String,
    pub hint: String,
}

impl Problem {
    pub fn new(line: usize, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { line, message: message.into(), hint: hint.into() }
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
