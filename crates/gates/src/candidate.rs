use planproof_git::{Entry, Repo, Result};
use planproof_model::paths::ProjectDir;
use planproof_model::{Change, Oid};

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

    /// The start of a file of the candidate, by its path from the project's root.
    pub(crate) fn read(&self, path: &str, limit: usize) -> Result<Option<Vec<u8>>> {
        self.project.to_repo(path).map_or(Ok(None), |path| self.repo.read(self.commit, &path, limit))
    }
}
