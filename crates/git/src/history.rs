//! Queries that a scan makes about the repository's history and ignore rules.

use std::path::Path;

use planproof_model::CommitId;
use planproof_model::paths::to_bytes;

use crate::command::path_records;
use crate::{Repo, Result};

impl Repo {
    /// Returns every change to a file at or below `paths` in the history of `commit`.
    ///
    /// Each change is the author time in Unix seconds, and the file's path.
    pub fn file_change_times(&self, commit: &CommitId, paths: &[String]) -> Result<Vec<(i64, String)>> {
        let mut input = format!("{commit}\n--\n");
        for path in paths.iter().filter(|path| !path.contains('\n')) {
            input.extend([":(top,literal)", path, "\n"]);
        }
        let options = [
            "--stdin",
            "-z",
            "--format=%x01%at",
            "--name-only",
            "--no-renames",
            "--no-show-signature",
            "--no-follow",
            "--root",
        ];
        let mut touches = Vec::new();
        let mut time = 0;
        for record in self.git("log").args(options).input(&to_bytes(&input)).paths()? {
            match record.strip_prefix('\u{1}') {
                Some(seconds) => time = seconds.trim().parse().unwrap_or(0),
                None => touches.push((time, record.trim_start_matches('\n').to_owned())),
            }
        }
        Ok(touches)
    }

    /// Returns the newest commit in the first-parent history of `commit` that is not later than this Unix time.
    pub fn commit_before(&self, commit: &CommitId, seconds: i64) -> Result<Option<CommitId>> {
        let found = self
            .git("rev-list")
            .args(["-1", "--first-parent", &format!("--min-age={seconds}"), commit.as_str()])
            .text()?;
        let id = found.trim();
        Ok(if id.is_empty() { None } else { Some(CommitId::new(id)) })
    }

    /// Writes the commit's files to `folder`. A later call with the same `index` writes only the differences.
    pub fn export(&self, commit: &CommitId, folder: &Path, index: &Path) -> Result<()> {
        let git = self
            .git("read-tree")
            .env("GIT_INDEX_FILE", index)
            .env("GIT_WORK_TREE", folder)
            .env("GIT_DIR", &self.common_dir);
        git.env("GIT_LFS_SKIP_SMUDGE", "1")
            .args(["--reset", "-u", "--no-sparse-checkout", "--no-recurse-submodules", commit.as_str()])
            .run()
    }

    /// Returns the paths that match an ignore rule, whether or not they exist.
    pub fn ignored_among(&self, paths: &[String]) -> Result<Vec<String>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        // Each path is also tried with a trailing slash, to match rules that apply only to folders.
        let input: String =
            paths.iter().filter(|path| !path.is_empty()).flat_map(|path| ["./", path, "\0./", path, "/\0"]).collect();
        let input = to_bytes(&input);
        let output = self
            .git("check-ignore")
            .args(["--stdin", "-z", "--no-index"])
            .input(&input)
            .output(&[0, 1, 128], usize::MAX)?;
        Ok(path_records(&output.stdout)
            .map(|path| path.trim_start_matches("./").trim_end_matches('/').to_owned())
            .collect())
    }
}
