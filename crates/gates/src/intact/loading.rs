//! Loads the changed files that can affect tests. Other files are not read, so they do not count against any limit.

use planproof_git::{Entry, Result};
use planproof_model::files;

use super::{is_snapshot, languages, runner_setup};
use crate::{Candidate, FileChange, Text};

/// The maximum size of the text of each [`Class`], old and new together.
const CLASS_LIMIT: usize = 32 << 20;

/// The role of a file. Each class has its own size limit.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    RunnerSetup,
    Tests,
    Code,
    TestData,
}

/// Reads the relevant files, sorted by path.
///
/// A file that exceeds a limit becomes [`Text::TooLarge`]. Existing files are read first, since only they can lose a test.
pub fn load(candidate: &Candidate<'_>, entries: &[Entry]) -> Result<Vec<FileChange>> {
    let mut wanted: Vec<_> = entries.iter().filter_map(|entry| Some((entry, class_of(&entry.change.path)?))).collect();
    wanted.sort_by_key(|(entry, _)| entry.old.is_none());
    let mut budget = [CLASS_LIMIT; 4];
    let mut files = Vec::new();
    for (entry, class) in wanted {
        let (old, new) = (candidate.text(entry.old.as_ref())?, candidate.text(entry.new.as_ref())?);
        let left =
            budget[class as usize].checked_sub([&old, &new].into_iter().filter_map(Text::whole).map(str::len).sum());
        let change = FileChange { path: entry.change.path.clone(), old, new };
        budget[class as usize] = left.unwrap_or(budget[class as usize]);
        files.push(if left.is_some() { change } else { change.as_too_large() });
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(files)
}

fn class_of(path: &str) -> Option<Class> {
    let is_code = languages::of(path).is_some();
    if is_code && languages::may_hold_tests(path, [&Text::Absent; 2]) {
        Some(Class::Tests)
    } else if runner_setup::reads(path) {
        Some(Class::RunnerSetup)
    } else if is_code || (languages::is_other_language(path) && !files::is_test(path)) {
        Some(Class::Code)
    } else if files::is_test(path) || is_snapshot(path) {
        Some(Class::TestData)
    } else {
        None
    }
}
