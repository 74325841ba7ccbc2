//! The user's checkout: reading its status and index, and the few writes that planproof makes to it.

use std::path::PathBuf;

use planproof_model::{CommitId, paths};

use crate::command::{Git, literal_pathspec, literal_pathspec_list};
use crate::{Blob, Repo, Result};

/// How a file differs from HEAD.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileStatus {
    /// The index differs from HEAD.
    pub is_staged: bool,
    /// The file differs from the index, or is untracked.
    pub is_unstaged: bool,
}

impl Repo {
    /// Returns the tracked files that a sparse checkout leaves off the disk.
    pub fn sparse_paths(&self) -> Result<Vec<String>> {
        let records = self.git("ls-files").args(["-z", "-t"]).paths()?;
        Ok(records.iter().filter_map(|record| record.strip_prefix("S ")).map(str::to_owned).collect())
    }

    /// Returns the checkout's ignored files. A folder that is ignored as a whole is one path, which ends in a slash.
    pub fn ignored_paths(&self) -> Result<Vec<String>> {
        self.git("ls-files").args(["-z", "--others", "--ignored", "--exclude-standard", "--directory"]).paths()
    }

    /// Returns the paths that differ from HEAD or are untracked.
    pub fn uncommitted(&self) -> Result<Vec<String>> {
        let records = self.git("status").args(STATUS_OPTIONS).paths()?;
        Ok(records.iter().filter_map(|record| record.get(3..)).map(str::to_owned).collect())
    }

    /// Returns how a file differs from HEAD, or `None` if it does not.
    pub fn file_status(&self, path: &str) -> Result<Option<FileStatus>> {
        let records = self.git("status").args(STATUS_OPTIONS).args(["--"]).args([literal_pathspec(path)]).paths()?;
        if records.is_empty() {
            return Ok(None);
        }
        // A file that was removed from the index but still exists has two records.
        let is_staged = records.iter().any(|record| !record.starts_with([' ', '?']));
        let is_unstaged = records.iter().any(|record| record.get(1..2) != Some(" "));
        Ok(Some(FileStatus { is_staged, is_unstaged }))
    }

    /// Returns the tracked files, and the untracked files that are not ignored.
    pub fn unignored_files(&self) -> Result<Vec<String>> {
        self.git("ls-files").args(["-z", "--cached", "--others", "--exclude-standard"]).paths()
    }

    /// Returns whether git ignores the path. A tracked file is never ignored.
    pub fn ignores(&self, path: &str) -> Result<bool> {
        let input = paths::to_bytes(&format!("./{path}\0"));
        let output = self.git("check-ignore").args(["-z", "--stdin"]).input(&input).output(&[0, 1], usize::MAX)?;
        Ok(output.status.success())
    }

    /// Returns the path of the index's lock file, if it exists.
    pub fn index_lock(&self) -> Option<PathBuf> {
        let lock = self.git_dir.join("index.lock");
        if lock.exists() { Some(lock) } else { None }
    }

    /// Returns the name of the unfinished merge, rebase, cherry-pick or revert, if there is one.
    pub fn operation_in_progress(&self) -> Option<&'static str> {
        let markers = [
            ("MERGE_HEAD", "merge"),
            ("rebase-merge", "rebase"),
            ("rebase-apply", "rebase"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
        ];
        markers.into_iter().find(|(file, _)| self.git_dir.join(file).exists()).map(|(_, operation)| operation)
    }

    /// Fast-forwards the checked-out branch. Git does not touch a file whose index entry already matches `to`.
    pub fn fast_forward(&self, to: &CommitId) -> Result<()> {
        let options =
            ["--ff-only", "--no-overwrite-ignore", "--no-autostash", "--no-squash", "--commit", "-q", to.as_str()];
        // The user's hooks run, as they do for any merge.
        Git::new(&self.top, &[], "merge").args(options).run()
    }

    /// Restores one file from `commit`, both in the index and on disk.
    pub fn restore(&self, commit: &CommitId, path: &str) -> Result<()> {
        self.git("checkout").args(["-q", commit.as_str(), "--"]).args([literal_pathspec(path)]).run()
    }

    /// Commits the current content of these files, and nothing else that is staged. The user's hooks run.
    ///
    /// If the commit fails, the index is left unchanged.
    pub fn commit_only(&self, paths: &[String], message: &str) -> Result<()> {
        let from_input = ["--pathspec-from-file=-", "--pathspec-file-nul"];
        // `commit --only` accepts only paths that are in the index.
        let untracked =
            self.git("ls-files").args(["-z", "--others", "--"]).args(paths.iter().map(|path| literal_pathspec(path)));
        let untracked = untracked.paths()?;
        if !untracked.is_empty() {
            self.git("add")
                .args(["--intent-to-add"])
                .args(from_input)
                .input(&literal_pathspec_list(&untracked))
                .run()?;
        }
        let commit = Git::new(&self.top, &[], "commit").args(["-q", "--only", "-m", message]).args(from_input);
        commit.input(&literal_pathspec_list(paths)).run().inspect_err(|_| {
            let _ = self.set_index_entries(untracked.iter().map(|path| (path.as_str(), None)));
        })
    }

    pub fn stage(&self, path: &str) -> Result<()> {
        self.git("add").args(["--"]).args([literal_pathspec(path)]).run()
    }

    pub fn unstage(&self, path: &str) -> Result<()> {
        self.git("reset").args(["-q", "--"]).args([literal_pathspec(path)]).run()
    }

    /// Returns every path in the index with its mode and id.
    pub fn index_entries(&self) -> Result<Vec<(String, Blob)>> {
        let records = self.git("ls-files").args(["--stage", "-z"]).paths()?;
        let entry = |record: &String| {
            let (metadata, path) = record.split_once('\t')?;
            let mut words = metadata.split(' ');
            Some((path.to_owned(), Blob::parse(words.next()?, words.next()?)?))
        };
        Ok(records.iter().filter_map(entry).collect())
    }

    /// Atomically sets index entries, and removes those that are `None`. No file on disk changes.
    pub fn set_index_entries<'a>(&self, entries: impl IntoIterator<Item = (&'a str, Option<&'a Blob>)>) -> Result<()> {
        let no_id = "0".repeat(if self.config("extensions.objectformat") == Some("sha256") { 64 } else { 40 });
        let record = |(path, blob): (&str, Option<&Blob>)| match blob {
            Some(blob) => format!("{} {}\t{path}\0", blob.mode, blob.id),
            None => format!("0 {no_id}\t{path}\0"),
        };
        let input = paths::to_bytes(&entries.into_iter().map(record).collect::<String>());
        if input.is_empty() {
            return Ok(());
        }
        self.git("update-index").args(["--add", "--replace", "-z", "--index-info"]).input(&input).run()
    }

    /// Overwrites these files with their content in the index.
    pub fn write_from_index(&self, files: &[&str]) -> Result<()> {
        let input: Vec<u8> = files.iter().flat_map(|path| paths::to_bytes(path).into_iter().chain([0])).collect();
        self.git("checkout-index").args(["--force", "--index", "-z", "--stdin"]).input(&input).run()
    }

    /// Updates the index's cached file metadata, as `git status` would.
    pub fn refresh_index(&self) -> Result<()> {
        self.git("update-index").args(["-q", "--unmerged", "--refresh"]).output(&[0, 1], usize::MAX).map(drop)
    }

    /// Returns the bytes that checking out this blob at `path` would write, after line-ending conversion and filters.
    pub fn as_checked_out(&self, blob: &Blob, path: &str) -> Result<Vec<u8>> {
        if blob.kind() == crate::TreeEntryKind::Link {
            return self.blob(&blob.id, usize::MAX);
        }
        self.git("cat-file").args(["--filters", "--path"]).args([paths::on_disk(path)]).args([blob.id.as_str()]).bytes()
    }
}

pub(crate) const STATUS_OPTIONS: [&str; 4] = ["--porcelain", "-z", "--no-renames", "--untracked-files=all"];
