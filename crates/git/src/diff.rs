//! Differences between two commits.

use std::ops::Range;

use planproof_model::{Change, FileAction, Oid};

use crate::command::{literal, records};
use crate::helpers::Job;
use crate::{Repo, Result};

/// What a path is after a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File,
    Link,
    Submodule,
}

/// One changed path, counted from the repository's top. A rename is a deletion and a creation.
#[derive(Clone, Debug)]
pub struct Entry {
    pub change: Change,
    pub kind: Kind,
}

/// Line numbers in the old file and in the new.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    pub removed: Range<usize>,
    pub added: Range<usize>,
}

impl Repo {
    pub fn changes(&self, from: &Oid, to: &Oid) -> Result<Vec<Entry>> {
        let options = ["--raw", "--numstat", "-z", "--no-renames"];
        let records: Vec<_> = records(&self.difference(Job::Changes, &options, (from, to), usize::MAX)?.0).collect();
        // First ":MODE MODE ID ID STATUS" and a path for each file, then "ADDED\tREMOVED\tPATH" for each.
        let (raw, counts) = records.split_at(records.len() / 3 * 2);
        let id = |header: &String, index| header.split(' ').nth(index).map(str::to_owned);
        let created: std::collections::HashSet<_> =
            raw.iter().step_by(2).filter(|header| header.ends_with('A')).map(|header| id(header, 3)).collect();
        let entries = raw.as_chunks().0.iter().zip(counts).map(|([header, path], counts)| {
            let mut numbers = counts.split('\t').map(|number| number.parse().unwrap_or(0));
            let action = match header.chars().last() {
                Some('A') => FileAction::Create,
                Some('D') => FileAction::Delete,
                _ => FileAction::Modify,
            };
            let kind = match header.split(' ').nth(1) {
                Some("120000") => Kind::Link,
                Some("160000") => Kind::Submodule,
                _ => Kind::File,
            };
            let (added, removed) = (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0));
            Entry {
                change: Change {
                    path: path.clone(),
                    action,
                    added,
                    removed,
                    moved: action == FileAction::Delete && created.contains(&id(header, 2)),
                },
                kind,
            }
        });
        Ok(entries.collect())
    }

    /// The patch without the `omitted` paths, and whether it was cut at `limit` bytes.
    pub fn patch(&self, from: &Oid, to: &Oid, omitted: &[String], limit: usize) -> Result<(String, bool)> {
        let exclusions: Vec<_> = omitted.iter().map(|path| format!(":(top,literal,exclude){path}")).collect();
        let options: Vec<_> = ["-p", "-M", "--"].into_iter().chain(exclusions.iter().map(String::as_str)).collect();
        let (patch, is_cut) = self.difference(Job::Patches, &options, (from, to), limit)?;
        Ok((String::from_utf8_lossy(&patch).into_owned(), is_cut))
    }

    /// The changed stretches of one file.
    pub fn hunks(&self, from: &Oid, to: &Oid, path: &str) -> Result<Vec<Hunk>> {
        const LIMIT: usize = 8 << 20;
        // All of a new file is added, which spares a call of git.
        if self.object(&format!("{}:{path}", self.tree_of(from)?), LIMIT)?.is_none()
            && let Some(new) = self.read(to, path, LIMIT)?.filter(|new| !new.is_empty())
        {
            return Ok(vec![Hunk { removed: 0..0, added: 1..1 + new.split_inclusive(|byte| *byte == b'\n').count() }]);
        }
        let options =
            ["-r", "--ignore-submodules=none", "-U0", "--text", from.as_str(), to.as_str(), "--", &literal(path)];
        let output = self.git("diff-tree").args(options).output(&[0], LIMIT)?.stdout;
        let range = |text: &str| {
            let (start, length) = text.split_once(',').unwrap_or((text, "1"));
            let start: usize = start.parse().ok()?;
            Some(start..start + length.parse::<usize>().ok()?)
        };
        let hunk = |line: &str| {
            let (old, new) = line.strip_prefix("@@ -")?.split_once(" @@")?.0.split_once(" +")?;
            Some(Hunk { removed: range(old)?, added: range(new)? })
        };
        Ok(String::from_utf8_lossy(&output).lines().filter_map(hunk).collect())
    }
}

#[cfg(test)]
mod tests {
    use planproof_model::Snapshot;

    use super::*;

    #[test]
    fn a_new_file_has_the_hunks_that_git_gives_an_empty_one_that_is_filled() {
        let (_folder, repo, Snapshot { tree: base, .. }) = Repo::sample(&[("empty", "")]);
        for (text, count) in [("", 0), ("a", 1), ("a\n", 1), ("a\r\n\n\0b", 1)] {
            let hunks = |path| repo.hunks(&base, &repo.with_file(&base, path, text.as_bytes()).unwrap(), path).unwrap();
            assert_eq!((hunks("new").len(), hunks("new")), (count, hunks("empty")), "{text:?}");
        }
    }
}
