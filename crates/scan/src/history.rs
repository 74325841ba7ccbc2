//! When files were added and last changed. One call of git answers for all of them.

use std::collections::HashMap;

use crate::{Scan, Survey};

pub struct History<'s> {
    survey: &'s Survey<'s>,
    /// For each path, when it first and last changed, in seconds.
    times: HashMap<String, (i64, i64)>,
}

impl<'s> History<'s> {
    /// Of these files and folders.
    pub fn of<'p>(survey: &'s Survey<'s>, paths: impl Iterator<Item = &'p str>, scan: &mut Scan) -> Self {
        let (tree, mut history) = (&survey.tree, Self { survey, times: HashMap::new() });
        let paths: Vec<_> = paths.filter_map(|path| tree.project.to_repo(path)).collect();
        let Some(commit) = tree.commit.as_ref().filter(|_| !paths.is_empty()) else { return history };
        match tree.repo.touches(commit, &paths) {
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
            scan.notes.push(
                "this clone is shallow, so what is older than its first commit may not count as stale".to_owned(),
            );
        }
        history
    }

    pub fn added(&self, path: &str) -> Option<i64> {
        self.times.get(path).map(|times| times.0)
    }

    /// The day of its last change, if that is long ago.
    pub fn stale_since(&self, path: &str) -> Option<jiff::civil::Date> {
        let last = self.times.get(path)?.1;
        let is_stale = last < self.survey.tree.stale_before.as_second() && !self.survey.is_uncommitted(path);
        Some(jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::from_second(last).ok().filter(|_| is_stale)?).date())
    }
}
