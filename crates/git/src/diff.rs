//! Diffs between two commits or trees.

use std::ops::Range;

use planproof_model::{Change, FileAction, ObjectId, TreeIsh, encoding};
use serde::{Deserialize, Serialize};

use crate::command::{literal_pathspec, path_records};
use crate::helpers::HelperKind;
use crate::{Repo, Result};

/// The type of a tree entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TreeEntryKind {
    File,
    Link,
    Submodule,
}

/// One changed path, relative to the repository's root. A rename appears as a deletion and a creation.
#[derive(Clone, Debug)]
pub struct Entry {
    pub change: Change,
    /// `None` for a file that was created.
    pub old: Option<Blob>,
    /// `None` for a file that was deleted.
    pub new: Option<Blob>,
}

/// The mode and id of one path in a tree or the index. For a submodule, the id is that of its commit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blob {
    /// In octal, as git prints it.
    pub mode: String,
    pub id: ObjectId,
}

impl Blob {
    /// Builds a blob from git's output. Returns `None` for mode `000000`, which means that the file is absent.
    pub(crate) fn parse(mode: &str, id: &str) -> Option<Self> {
        if mode == "000000" { None } else { Some(Self { mode: mode.to_owned(), id: ObjectId::new(id) }) }
    }

    pub fn kind(&self) -> TreeEntryKind {
        match self.mode.as_str() {
            "120000" => TreeEntryKind::Link,
            "160000" => TreeEntryKind::Submodule,
            _ => TreeEntryKind::File,
        }
    }
}

/// A unified diff.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Patch {
    pub text: String,
    /// The diff was truncated, so `text` is only its start.
    pub is_cut: bool,
}

/// One changed region of a file: the line numbers removed from the old version and added in the new, from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    pub removed: Range<usize>,
    pub added: Range<usize>,
}

impl Repo {
    /// Returns the changed paths with their line counts.
    pub fn changes(&self, from: &impl TreeIsh, to: &impl TreeIsh) -> Result<Vec<Entry>> {
        let options = ["--raw", "--numstat", "-z", "--no-renames"];
        let records: Vec<_> =
            path_records(&self.diff_tree(HelperKind::Changes, &options, from, to, usize::MAX)?.bytes).collect();
        // First ":MODE MODE ID ID STATUS" and a path for each file, then "ADDED\tREMOVED\tPATH" for each.
        let (raw, counts) = records.split_at(records.len() / 3 * 2);
        let entry = |([header, path], counts): (&[String; 2], &String)| {
            let words: Vec<_> = header.trim_start_matches(':').split(' ').collect();
            let side = |index: usize| Blob::parse(words.get(index)?, words.get(index + 2)?);
            let (old, new) = (side(0), side(1));
            let action = match (&old, &new) {
                (None, _) => FileAction::Create,
                (_, None) => FileAction::Delete,
                _ => FileAction::Modify,
            };
            let mut numbers = counts.split('\t').map(|number| number.parse().unwrap_or(0));
            let (added, removed) = (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0));
            Entry { change: Change { path: path.clone(), action, added, removed, moved: false }, old, new }
        };
        let mut entries: Vec<_> = raw.as_chunks().0.iter().zip(counts).map(entry).collect();
        let created: std::collections::HashSet<_> = entries
            .iter()
            .filter(|entry| entry.old.is_none())
            .filter_map(|entry| Some(entry.new.clone()?.id))
            .collect();
        for entry in entries.iter_mut().filter(|entry| entry.new.is_none()) {
            entry.change.moved = entry.old.as_ref().is_some_and(|old| created.contains(&old.id));
        }
        Ok(entries)
    }

    /// Returns the patch without the `omitted` paths, truncated at `limit` bytes.
    pub fn patch(&self, from: &impl TreeIsh, to: &impl TreeIsh, omitted: &[String], limit: usize) -> Result<Patch> {
        let exclusions: Vec<_> = omitted.iter().map(|path| format!(":(top,literal,exclude){path}")).collect();
        let options: Vec<_> = ["-p", "-M", "--"].into_iter().chain(exclusions.iter().map(String::as_str)).collect();
        let output = self.diff_tree(HelperKind::Patches, &options, from, to, limit)?;
        Ok(Patch { text: encoding::decode(&output.bytes).text.into_owned(), is_cut: output.is_cut })
    }

    /// Returns the patch of these files, truncated at `limit` bytes.
    pub fn patch_of_files(
        &self,
        from: &impl TreeIsh,
        to: &impl TreeIsh,
        paths: &[String],
        limit: usize,
    ) -> Result<Patch> {
        let mut patch = Patch { text: String::new(), is_cut: false };
        // A command line has a limited length.
        for paths in paths.chunks(500) {
            let options = ["-r", "-p", "-M", "--ignore-submodules=none", &from.to_string(), &to.to_string(), "--"];
            let git = self.git("diff-tree").args(options);
            let output = git
                .args(paths.iter().map(|path| literal_pathspec(path)))
                .output(&[0], limit.saturating_sub(patch.text.len()))?;
            patch.text.push_str(&encoding::decode(&output.stdout).text);
            patch.is_cut |= output.truncated;
        }
        Ok(patch)
    }

    /// Returns the changed regions of one file.
    pub fn hunks(&self, from: &impl TreeIsh, to: &impl TreeIsh, path: &str) -> Result<Vec<Hunk>> {
        const LIMIT: usize = 8 << 20;
        // Every line of a new file is added, so no git process is needed.
        if self.read(&self.tree_of(from)?, path, LIMIT)?.is_none()
            && let Some(new) = self.read(to, path, LIMIT)?.filter(|new| !new.is_empty())
        {
            return Ok(vec![Hunk { removed: 1..1, added: 1..1 + new.split_inclusive(|byte| *byte == b'\n').count() }]);
        }
        // Without context, git may match other lines than in the patch that an auditor reads.
        let options = ["-r", "--ignore-submodules=none", "-U3", "--text", &from.to_string(), &to.to_string(), "--"];
        let output = self.git("diff-tree").args(options).args([literal_pathspec(path)]).output(&[0], LIMIT)?.stdout;
        Ok(changed_regions(&String::from_utf8_lossy(&output)))
    }
}

/// Returns each run of removed and added lines in the patch of one file.
fn changed_regions(patch: &str) -> Vec<Hunk> {
    let start = |range: &str| {
        let (start, length) = range.split_once(',').unwrap_or((range, "1"));
        // An empty range names the line before it.
        Some(start.parse::<usize>().ok()? + usize::from(length == "0"))
    };
    let header = |line: &str| {
        let (old, new) = line.strip_prefix("@@ -")?.split_once(" @@")?.0.split_once(" +")?;
        start(old).zip(start(new))
    };
    let mut hunks: Vec<Hunk> = Vec::new();
    // The numbers of the next line in the old file and in the new one.
    let mut next_lines: Option<(usize, usize)> = None;
    for line in patch.lines() {
        // A `diff` line starts another file, whose header lines are skipped until its first `@@` line.
        if line.starts_with(['@', 'd']) {
            next_lines = header(line);
            continue;
        }
        let Some((old, new)) = next_lines else { continue };
        let (removed_count, added_count): (usize, usize) = match line.bytes().next() {
            // "No newline at end of file"
            Some(b'\\') => continue,
            Some(b'-') => (1, 0),
            Some(b'+') => (0, 1),
            _ => {
                next_lines = Some((old + 1, new + 1));
                continue;
            }
        };
        let (removed, added) = (old..old + removed_count, new..new + added_count);
        next_lines = Some((removed.end, added.end));
        match hunks.last_mut() {
            Some(last) if (last.removed.end, last.added.end) == (old, new) => {
                (last.removed.end, last.added.end) = (removed.end, added.end);
            }
            _ => hunks.push(Hunk { removed, added }),
        }
    }
    hunks
}

#[cfg(test)]
mod tests {
    use planproof_model::Snapshot;

    use super::*;

    #[test]
    fn hunks_leave_out_the_context() {
        let (_folder, repo, Snapshot { tree: base, .. }) = Repo::sample(&[("a", "1\n2\n-- 3\n4\n5\n6")]);
        let edited = repo.with_file(&base, "a", b"1\n2\n++ 3\nnew\n4\n6").unwrap();
        let hunks = [Hunk { removed: 3..4, added: 3..5 }, Hunk { removed: 5..6, added: 6..6 }];
        assert_eq!(repo.hunks(&base, &edited, "a").unwrap(), hunks);
    }

    #[test]
    fn a_new_file_has_the_same_hunks_as_a_filled_empty_file() {
        let (_folder, repo, Snapshot { tree: base, .. }) = Repo::sample(&[("empty", "")]);
        for (text, count) in [("", 0), ("a", 1), ("a\n", 1), ("a\r\n\n\0b", 1)] {
            let hunks = |path| repo.hunks(&base, &repo.with_file(&base, path, text.as_bytes()).unwrap(), path).unwrap();
            assert_eq!((hunks("new").len(), hunks("new")), (count, hunks("empty")), "{text:?}");
        }
    }
}
