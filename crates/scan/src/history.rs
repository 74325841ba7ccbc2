//! Looks up when files were added and last changed, with one git call for all of them.

use std::collections::HashMap;

use crate::{Scan, Survey};

pub struct History<'s> {
    survey: &'s Survey<'s>,
    /// The Unix times of each path's first and last change.
    times: HashMap<String, (i64, i64)>,
}

impl<'s> History<'s> {
    /// Reads the history of these files and folders. Problems are added to the scan's notes.
    pub fn of<'p>(survey: &'s Survey<'s>, paths: impl Iterator<Item = &'p str>, scan: &mut Scan) -> Self {
        let tree = &survey.tree;
        let mut history = Self { survey, times: HashMap::new() };
        let paths: Vec<_> = paths.filter_map(|path| tree.project.to_repo(path)).collect();
        let Some(commit) = &tree.commit else { return history };
        if paths.is_empty() {
            return history;
        }
        match tree.repo.file_change_times(commit, &paths) {
            Ok(touches) => {
                for (at, path) in touches {
                    let times = history.times.entry(tree.project.from_repo(&path)).or_insert((at, at));
                    *times = (times.0.min(at), times.1.max(at));
                }
            }
            Err(error) => {
                scan.notes.push(format!("the history could not be read, so nothing counts as stale: {error}"));
            }
        }
        if tree.repo.common_dir.join("shallow").exists() {
            scan.notes
                .push("this clone is shallow, so files older than its first commit may not count as stale".to_owned());
        }
        history
    }

    /// Returns the Unix time of the file's first commit.
    pub fn added(&self, path: &str) -> Option<i64> {
        self.times.get(path).map(|times| times.0)
    }

    /// Returns the date of the file's last commit, if that is before the stale cutoff and it has no local changes.
    pub(crate) fn stale_since(&self, path: &str) -> Option<jiff::civil::Date> {
        let last = self.times.get(path)?.1;
        let is_stale = last < self.survey.tree.stale_before.as_second() && !self.survey.is_uncommitted(path);
        if !is_stale {
            return None;
        }
        Some(jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::from_second(last).ok()?).date())
    }
}
