//! Queries that a scan makes about the repository's history and ignore rules.

use std::collections::HashMap;
use std::path::Path;

use planproof_model::CommitId;
use planproof_model::paths::to_bytes;

use crate::checkout::STATUS_OPTIONS;
use crate::command::{literal_pathspec, path_records};
use crate::{Repo, Result};

/// The most paths that are passed as arguments. For more, git is asked about all files.
const ARGUMENT_LIMIT: usize = 200;

/// The commit that added a file.
#[derive(Clone, Debug)]
pub struct Addition {
    pub commit: CommitId,
    pub parent: Option<CommitId>,
}

impl Repo {
    /// Returns the files at or below `paths` that a commit of `revision` has changed since this Unix time.
    ///
    /// The author's time counts, so a rebase does not make a change recent. Older history is not read.
    pub fn changed_since(&self, revision: &str, seconds: i64, paths: &[String]) -> Result<Vec<String>> {
        let changes =
            self.changes_in_log(revision, paths, &["--format=%x01%at", &format!("--max-age={}", seconds.max(0))])?;
        let recent = changes.into_iter().filter(|(time, _)| time.parse().is_ok_and(|time: i64| time >= seconds));
        Ok(recent.map(|(_, path)| path).collect())
    }

    /// Returns the latest commit of `revision` that added each file. History is read only as far as is needed.
    pub fn additions(&self, revision: &str, paths: &[String]) -> Result<HashMap<String, Addition>> {
        let mut found = HashMap::new();
        let mut open = paths.to_vec();
        // A file that was added twice uses up another file's share of the commits, which is then asked for again.
        while !open.is_empty() {
            let options = ["--format=%x01%H %P", "--diff-filter=A", &format!("--max-count={}", open.len())];
            for (ids, path) in self.changes_in_log(revision, &open, &options)? {
                let mut ids = ids.split_whitespace().map(CommitId::new);
                if let Some(commit) = ids.next() {
                    found.entry(path).or_insert(Addition { commit, parent: ids.next() });
                }
            }
            if open.extract_if(.., |path| found.contains_key(path)).count() == 0 {
                break;
            }
        }
        Ok(found)
    }

    /// Returns each change to `paths`: the text that the format in `options` gives its commit, and the file's path.
    fn changes_in_log(&self, revision: &str, paths: &[String], options: &[&str]) -> Result<Vec<(String, String)>> {
        let mut input = format!("{revision}\n--\n");
        for path in paths.iter().filter(|path| !path.contains('\n')) {
            input.extend([":(top,literal)", path, "\n"]);
        }
        let fixed = ["--stdin", "-z", "--name-only", "--no-renames", "--no-show-signature", "--no-follow", "--root"];
        let mut changes = Vec::new();
        let mut commit = String::new();
        for record in self.git("log").args(fixed).args(options).input(&to_bytes(&input)).paths()? {
            match record.strip_prefix('\u{1}') {
                Some(text) => text.trim().clone_into(&mut commit),
                None => changes.push((commit.clone(), record.trim_start_matches('\n').to_owned())),
            }
        }
        Ok(changes)
    }

    /// Returns those of the files that the commit has.
    pub fn files_among(&self, commit: &CommitId, paths: &[String]) -> Result<Vec<String>> {
        let git = self.git("ls-tree").args(["-z", "-r", "--name-only", "--full-tree", commit.as_str(), "--"]);
        git.args(paths.iter().map(|path| literal_pathspec(path))).paths()
    }

    /// Returns at least the files at or below `paths` that have uncommitted changes or are untracked.
    pub fn uncommitted_among(&self, paths: &[String]) -> Result<Vec<String>> {
        let asked = if paths.len() <= ARGUMENT_LIMIT { paths } else { &[] };
        let git = self.git("status").args(STATUS_OPTIONS).args(["--"]);
        let records = git.args(asked.iter().map(|path| literal_pathspec(path))).paths()?;
        Ok(records.iter().filter_map(|record| record.get(3..)).map(str::to_owned).collect())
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

    /// Returns the paths that match an ignore rule, whether or not they exist. A folder needs a final slash.
    pub fn ignored_among(&self, paths: &[String]) -> Result<Vec<String>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let input: String = paths.iter().filter(|path| !path.is_empty()).flat_map(|path| ["./", path, "\0"]).collect();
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
