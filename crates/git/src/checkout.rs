//! The user's own checkout: reading its state, and the few writes that landing needs.

use std::path::PathBuf;

use planproof_model::Oid;

use crate::command::{Git, literal};
use crate::{Repo, Result};

impl Repo {
    /// The paths that differ from HEAD or are untracked.
    pub fn uncommitted(&self) -> Result<Vec<String>> {
        let records =
            self.git("status").args(["--porcelain", "-z", "--no-renames", "--untracked-files=all"]).records()?;
        Ok(records.iter().filter_map(|record| record.get(3..)).map(str::to_owned).collect())
    }

    /// The two letters that `git status --short` gives one file: for the index, then for the checkout.
    pub fn file_status(&self, path: &str) -> Result<Option<String>> {
        let options = ["--porcelain", "-z", "--no-renames", "--untracked-files=all", "--", &literal(path)];
        Ok(self.git("status").args(options).records()?.first().and_then(|record| record.get(..2)).map(str::to_owned))
    }

    /// The files that are tracked, or would be by `git add`.
    pub fn visible_files(&self) -> Result<Vec<String>> {
        self.git("ls-files").args(["-z", "--cached", "--others", "--exclude-standard"]).records()
    }

    pub fn ignores(&self, path: &str) -> Result<bool> {
        let asked = format!("./{path}\0");
        let output =
            self.git("check-ignore").args(["-z", "--stdin"]).input(asked.as_bytes()).output(&[0, 1], usize::MAX)?;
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

    /// Moves the checked-out branch forward. Git refuses if that would overwrite any file, even an ignored one.
    pub fn fast_forward(&self, to: &Oid) -> Result<()> {
        let options =
            ["--ff-only", "--no-overwrite-ignore", "--no-autostash", "--no-squash", "--commit", "-q", to.as_str()];
        // The user's hooks run, as they do for any merge.
        Git::new(&self.top, &[], "merge").args(options).run()
    }

    /// Gives one file, in the index and in the checkout, the content that it has in `commit`.
    pub fn restore(&self, commit: &Oid, path: &str) -> Result<()> {
        self.git("checkout").args(["-q", commit.as_str(), "--", &literal(path)]).run()
    }

    /// Commits these files as the checkout has them, and nothing else that is staged. The user's hooks run.
    pub fn commit_only(&self, paths: &[String], message: &str) -> Result<()> {
        let all: String = paths.iter().map(|path| literal(path) + "\0").collect();
        let from_input = ["--pathspec-from-file=-", "--pathspec-file-nul"];
        self.git("add").args(from_input).input(all.as_bytes()).run()?;
        let commit = Git::new(&self.top, &[], "commit").args(["-q", "--only", "-m", message]).args(from_input);
        commit
            .input(all.as_bytes())
            .run()
            .inspect_err(|_| drop(self.git("reset").args(from_input).input(all.as_bytes()).run()))
    }

    pub fn stage(&self, path: &str) -> Result<()> {
        self.git("add").args(["--", &literal(path)]).run()
    }

    pub fn unstage(&self, path: &str) -> Result<()> {
        self.git("reset").args(["-q", "--", &literal(path)]).run()
    }
}
