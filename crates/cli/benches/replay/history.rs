//! Chooses the commits to replay, and writes each one as a plan.

use std::io;
use std::path::Path;

use crate::git;

pub struct Commit {
    pub id: String,
    pub subject: String,
    body: String,
    /// The plan's word for the action, and the path.
    files: Vec<(&'static str, String)>,
}

impl Commit {
    pub fn read(repository: &Path, id: &str) -> io::Result<Self> {
        let message = git(repository, &["log", "-1", "--no-show-signature", "--format=%s%n%b", id])?;
        let (subject, body) = message.split_once('\n').unwrap_or_default();
        let changes = git(repository, &["diff-tree", "-r", "-z", "--no-commit-id", "--name-status", id])?;
        let fields: Vec<&str> = changes.split('\0').collect();
        let files = fields.chunks_exact(2).map(|pair| (action(pair[0]), pair[1].to_owned())).collect();
        Ok(Self { id: id.to_owned(), subject: subject.to_owned(), body: body.trim().to_owned(), files })
    }

    pub fn short_id(&self) -> &str {
        &self.id[..10]
    }

    /// The changed files that are code, and not tests.
    pub fn sources(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|(_, path)| path.as_str()).filter(|path| is_source(path))
    }

    /// The message's body is quoted, so that its headings do not end the slice.
    pub fn plan(&self) -> String {
        let mut lines = vec![format!("# Plan: Replay {}\n\n### Slice 1: {}\n", self.short_id(), self.subject)];
        lines.extend(self.body.lines().map(|line| format!("> {line}")));
        lines.push("\n**Files:**".to_owned());
        lines.extend(self.files.iter().map(|(action, path)| format!("- {action}: `{path}`")));
        lines.join("\n") + "\n"
    }
}

/// Returns the latest `count` commits that have one parent and change a source file, before the latest `skip` such
/// commits. The oldest comes first.
pub fn latest(repository: &Path, skip: usize, count: usize) -> io::Result<Vec<Commit>> {
    let mut commits = Vec::new();
    for id in git(repository, &["rev-list", "--date-order", "--no-merges", "--min-parents=1", "HEAD"])?.lines() {
        if commits.len() == skip.saturating_add(count) {
            break;
        }
        let commit = Commit::read(repository, id)?;
        if commit.sources().next().is_some() {
            commits.push(commit);
        }
    }
    Ok(commits.into_iter().skip(skip).rev().collect())
}

fn action(status: &str) -> &'static str {
    match status {
        "A" => "Create",
        "D" => "Delete",
        _ => "Modify",
    }
}

fn is_source(path: &str) -> bool {
    const CODE: [&str; 12] = ["py", "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "go", "rs", "java"];
    const NOT_SOURCE: [&str; 8] = ["test", "tests", "spec", "testdata", "conftest", "benches", "examples", "docs"];
    let (stem, extension) = path.rsplit_once('.').unwrap_or_default();
    let is_other = stem.split(['/', '.', '_', '-']).any(|word| NOT_SOURCE.contains(&word));
    CODE.contains(&extension) && !is_other && !path.contains(".config.")
}
