use planproof_git::{Entry, Repo, Result};

use planproof_model::paths::ProjectDir;
use planproof_model::{Change, FileAction, Oid};

use crate::{FileChange, Text};

/// A commit to be judged against its parent.
#[derive(Debug)]
pub struct Candidate<'a> {
    pub repo: &'a Repo,
    pub project: &'a ProjectDir,
    pub parent: &'a Oid,
    pub commit: &'a Oid,
    /// The plan's path in the repository. That file is ours, and counts as no one's work.
    pub plan: &'a str,
}

impl Candidate<'_> {
    /// What changed, with paths from the project's root.
    pub fn entries(&self) -> Result<Vec<Entry>> {
        let mut entries = self.repo.changes(self.parent, self.commit)?;
        entries.retain(|entry| entry.change.path != self.plan);
        for entry in &mut entries {
            entry.change.path = self.project.from_repo(&entry.change.path);
        }
        Ok(entries)
    }

    pub fn changes(&self) -> Result<Vec<Change>> {
        Ok(self.entries()?.into_iter().map(|entry| entry.change).collect())
    }

    /// The text of each changed file. Past a budget for them all, a file counts as too large.
    pub fn load(&self, changes: &[Change]) -> Result<Vec<FileChange>> {
        let mut left: usize = 128 << 20;
        let mut read = |commit: &Oid, path: &str, exists: bool| -> Result<Text> {
            let text = match (exists, left) {
                (false, _) => Text::Absent,
                (true, 0) => Text::Huge,
                _ => self.text(commit, path)?,
            };
            left = left.saturating_sub(text.whole().map_or(0, str::len));
            Ok(text)
        };
        let mut files = Vec::new();
        for Change { path, action, .. } in changes {
            let (old, new) = (
                read(self.parent, path, *action != FileAction::Create)?,
                read(self.commit, path, *action != FileAction::Delete)?,
            );
            files.push(FileChange { path: path.clone(), old, new });
        }
        Ok(files)
    }

    /// A file as the candidate has it, by its path from the project's root.
    pub fn new_text(&self, path: &str) -> Result<Text> {
        self.text(self.commit, path)
    }

    fn text(&self, commit: &Oid, path: &str) -> Result<Text> {
        let bytes =
            self.project.to_repo(path).map_or(Ok(None), |path| self.repo.read(commit, &path, FILE_LIMIT + 1))?;
        Ok(match bytes {
            None => Text::Absent,
            Some(bytes) if bytes.len() > FILE_LIMIT => Text::Huge,
            Some(bytes) if bytes.iter().take(8000).any(|byte| *byte == 0) => Text::Binary,
            Some(bytes) => Text::Whole(String::from_utf8_lossy(&bytes).into_owned()),
        })
    }
}

/// The largest file that a gate reads.
const FILE_LIMIT: usize = 4 << 20;
