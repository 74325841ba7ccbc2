//! The user's own checkout: reading its state, and the few writes that landing needs.

use std::path::PathBuf;

use planproof_model::{CommitId, paths};

use crate::command::{Git, literal, literal_list};
use crate::{Blob, Repo, Result};

/// How a file differs from HEAD.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileStatus {
    pub is_staged: bool,
    /// The file is not what the index has, or is untracked.
    pub is_unstaged: bool,
}

impl Repo {
    /// The paths that differ from HEAD or are untracked.
    pub fn uncommitted(&self) -> Result<Vec<String>> {
        let records = self.git("status").args(STATUS_OPTIONS).paths()?;
        Ok(records.iter().filter_map(|record| record.get(3..)).map(str::to_owned).collect())
    }

    /// `None` if the file is as HEAD has it.
    pub fn file_status(&self, path: &str) -> Result<Option<FileStatus>> {
        let records = self.git("status").args(STATUS_OPTIONS).args(["--"]).args([literal(path)]).paths()?;
        // A file that was taken out of the index has two records.
        let is_staged = records.iter().any(|record| !record.starts_with([' ', '?']));
        let is_unstaged = records.iter().any(|record| record.get(1..2) != Some(" "));
        Ok((!records.is_empty()).then_some(FileStatus { is_staged, is_unstaged }))
    }

    /// The files that are tracked, or would be by `git add`.
    pub fn visible_files(&self) -> Result<Vec<String>> {
        self.git("ls-files").args(["-z", "--cached", "--others", "--exclude-standard"]).paths()
    }

    pub fn ignores(&self, path: &str) -> Result<bool> {
        let asked = paths::to_bytes(&format!("./{path}\0"));
        let output = self.git("check-ignore").args(["-z", "--stdin"]).input(&asked).output(&[0, 1], usize::MAX)?;
        Ok(output.status.success())
    }

    pub fn index_lock(&self) -> Option<PathBuf> {
        Some(self.git_dir.join("index.lock")).filter(|lock| lock.exists())
    }

    /// The merge, rebase or the like that the checkout is in the middle of.
    pub fn operation_in_progress(&self) -> Option<&'static str> {
        let signs = [
            ("MERGE_HEAD", "merge"),
            ("rebase-merge", "rebase"),
            ("rebase-apply", "rebase"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
        ];
        signs.into_iter().find(|(file, _)| self.git_dir.join(file).exists()).map(|(_, operation)| operation)
    }

    /// Moves the checked-out branch forward. Git leaves a file alone if the index already has it as `to` does.
    pub fn fast_forward(&self, to: &CommitId) -> Result<()> {
        let options =
            ["--ff-only", "--no-overwrite-ignore", "--no-autostash", "--no-squash", "--commit", "-q", to.as_str()];
        // The user's hooks run, as they do for any merge.
        Git::new(&self.top, &[], "merge").args(options).run()
    }

    /// Gives one file, in the index and in the checkout, the content that it has in `commit`.
    pub fn restore(&self, commit: &CommitId, path: &str) -> Result<()> {
        self.git("checkout").args(["-q", commit.as_str(), "--"]).args([literal(path)]).run()
    }

    /// Commits these files as the checkout has them, and nothing else that is staged. The user's hooks run.
    /// If that fails, the index stays as it was.
    pub fn commit_only(&self, paths: &[String], message: &str) -> Result<()> {
        let from_input = ["--pathspec-from-file=-", "--pathspec-file-nul"];
        // `commit --only` takes only what the index knows of.
        let untracked =
            self.git("ls-files").args(["-z", "--others", "--"]).args(paths.iter().map(|path| literal(path)));
        let untracked = untracked.paths()?;
        if !untracked.is_empty() {
            self.git("add").args(["--intent-to-add"]).args(from_input).input(&literal_list(&untracked)).run()?;
        }
        let commit = Git::new(&self.top, &[], "commit").args(["-q", "--only", "-m", message]).args(from_input);
        commit.input(&literal_list(paths)).run().inspect_err(|_| {
            let _ = self.set_index_entries(untracked.iter().map(|path| (path.as_str(), None)));
        })
    }

    pub fn stage(&self, path: &str) -> Result<()> {
        self.git("add").args(["--"]).args([literal(path)]).run()
    }

    pub fn unstage(&self, path: &str) -> Result<()> {
        self.git("reset").args(["-q", "--"]).args([literal(path)]).run()
    }

    /// What the index has for each path.
    pub fn index_entries(&self) -> Result<Vec<(String, Blob)>> {
        let records = self.git("ls-files").args(["--stage", "-z"]).paths()?;
        let entry = |record: &String| {
            let (about, path) = record.split_once('\t')?;
            let mut words = about.split(' ');
            Some((path.to_owned(), Blob::parse(words.next()?, words.next()?)?))
        };
        Ok(records.iter().filter_map(entry).collect())
    }

    /// Sets or removes entries of the index, all or none, and touches no file.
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

    /// Writes these files as the index has them.
    pub fn write_from_index(&self, files: &[&str]) -> Result<()> {
        let input: Vec<u8> = files.iter().flat_map(|path| paths::to_bytes(path).into_iter().chain([0])).collect();
        self.git("checkout-index").args(["--force", "--index", "-z", "--stdin"]).input(&input).run()
    }

    /// Notes in the index which files are unchanged, as `git status` would.
    pub fn refresh_index(&self) -> Result<()> {
        self.git("update-index").args(["-q", "--unmerged", "--refresh"]).output(&[0, 1], usize::MAX).map(drop)
    }

    /// The bytes that a checkout of this blob would write at `path`, after line-end conversion and filters.
    pub fn as_checked_out(&self, blob: &Blob, path: &str) -> Result<Vec<u8>> {
        if blob.kind() == crate::Kind::Link {
            return self.blob(&blob.id, usize::MAX);
        }
        self.git("cat-file").args(["--filters", "--path"]).args([paths::on_disk(path)]).args([blob.id.as_str()]).bytes()
    }
}

const STATUS_OPTIONS: [&str; 4] = ["--porcelain", "-z", "--no-renames", "--untracked-files=all"];
