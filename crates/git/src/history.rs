//! What a scan asks of the past.

use std::path::Path;

use planproof_model::CommitId;
use planproof_model::paths::to_bytes;

use crate::command::path_records;
use crate::{Repo, Result};

impl Repo {
    /// Each change to a file at or below these paths, with its author's time in seconds.
    pub fn touches(&self, commit: &CommitId, paths: &[String]) -> Result<Vec<(i64, String)>> {
        let mut input = format!("{commit}\n--\n");
        paths.iter().filter(|path| !path.contains('\n')).for_each(|path| input.extend([":(top,literal)", path, "\n"]));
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
        let (mut touches, mut time) = (Vec::new(), 0);
        for record in self.git("log").args(options).input(&to_bytes(&input)).paths()? {
            match record.strip_prefix('\u{1}') {
                Some(seconds) => time = seconds.trim().parse().unwrap_or(0),
                None => touches.push((time, record.trim_start_matches('\n').to_owned())),
            }
        }
        Ok(touches)
    }

    /// The commit that the branch of `commit` stood at, at this time.
    pub fn commit_before(&self, commit: &CommitId, seconds: i64) -> Result<Option<CommitId>> {
        let found = self
            .git("rev-list")
            .args(["-1", "--first-parent", &format!("--min-age={seconds}"), commit.as_str()])
            .text()?;
        Ok(Some(found.trim()).filter(|id| !id.is_empty()).map(CommitId::new))
    }

    /// Makes `folder` hold the commit's files. With the same `index` again, only what differs is written.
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

    /// Those of these paths that git would ignore, whether or not they exist.
    pub fn ignored_among(&self, paths: &[String]) -> Result<Vec<String>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        // With a slash, a path also matches a rule that is for folders only.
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
