//! A pin: a plan's reading in a file beside the plan, which a person can edit and which then overrides the reader.
//!
//! The slices, their text and their progress still come from the plan. The pin decides everything else about them.
//! Each section of a pin has a fingerprint of the text that it was read from, so it cannot outlive that text unnoticed.

mod apply;
mod fit;
mod format;
mod write;

use std::path::{Path, PathBuf};

use planproof_markdown::SIZE_LIMIT;
use planproof_model::CommitId;
use planproof_model::files::PIN_EXTENSION;
use planproof_project::config::parse_toml;
use planproof_project::files::{decoded, read_text};
use planproof_project::{Code, Error, Project, Result};

pub(crate) use self::apply::Strictness;
use self::format::Document;
pub use self::write::{Pinned, write};

/// A pin repeats the plan's criteria, with quotes and keys around them.
const PIN_SIZE_LIMIT: usize = 2 * SIZE_LIMIT;

/// A parsed pin.
#[derive(Clone, Debug)]
pub struct Pin {
    /// The path as the user would type it.
    pub shown: String,
    /// The text that `document` was parsed from.
    pub text: String,
    document: Document,
}

/// Returns the path of the plan's pin, whether or not it exists.
pub fn path_for(plan: impl AsRef<Path>) -> PathBuf {
    plan.as_ref().with_extension(PIN_EXTENSION)
}

impl Pin {
    /// Reads the pin of the plan in `file`, if it has one. `shown` is the plan's path as the user would type it.
    pub(crate) fn beside(file: &Path, shown: &str) -> Result<Option<Self>> {
        let (file, shown) = (path_for(file), path_for(shown).display().to_string());
        if file.symlink_metadata().is_err() {
            return Ok(None);
        }
        Self::parse(&read_text(&file, &shown, PIN_SIZE_LIMIT as u64, Code::Plan)?, shown).map(Some)
    }

    /// Reads the pin that a commit has for the plan at `path` in the repository.
    pub(crate) fn in_commit(project: &Project, commit: &CommitId, path: &str) -> Result<Option<Self>> {
        let path = path_for(path).display().to_string();
        let Some(bytes) = project.repo.read(commit, &path, PIN_SIZE_LIMIT)? else { return Ok(None) };
        let shown = project.shown(&path);
        Self::parse(decoded(&bytes, &shown, Code::Plan)?.0.trim_start_matches('\u{feff}'), shown).map(Some)
    }

    fn parse(text: &str, shown: String) -> Result<Self> {
        let (document, text) = parse_toml(text, &shown, Code::Plan, &[])?;
        Ok(Self { shown, text: text.into_owned(), document })
    }

    /// Returns the number of the line that has this byte offset.
    fn line_at(&self, offset: usize) -> usize {
        self.text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
    }

    fn error_at(&self, offset: usize, message: &str) -> Error {
        Error::input(Code::Plan, format!("{}:{}: {message}", self.shown, self.line_at(offset)))
    }
}
