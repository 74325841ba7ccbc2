//! The commit that the gates judge, and access to its changed files.

use planproof_git::{Blob, Entry, Repo, Result, TreeEntryKind};
use planproof_model::paths::ProjectDir;
use planproof_model::{Change, CommitId, encoding};

use crate::Text;

/// The largest file that is compared as text.
const FILE_LIMIT: usize = 4 << 20;

/// A commit to be judged against its parent.
#[derive(Debug)]
pub struct Candidate<'a> {
    pub repo: &'a Repo,
    pub project: &'a ProjectDir,
    pub parent: &'a CommitId,
    pub commit: &'a CommitId,
    /// The plan's path in the repository. planproof writes its marks there, so it is not counted as a change.
    pub plan: &'a str,
}

impl Candidate<'_> {
    /// Returns the changed files other than the plan, with paths from the project's root.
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

    /// Reads up to `limit` bytes of one side of an entry. Returns `None` for an absent file or a submodule.
    ///
    /// Files are read by object id, so an unusual file name cannot hide one.
    pub(crate) fn bytes(&self, blob: Option<&Blob>, limit: usize) -> Result<Option<Vec<u8>>> {
        blob.filter(|blob| blob.kind() != TreeEntryKind::Submodule)
            .map(|blob| self.repo.blob(&blob.id, limit))
            .transpose()
    }

    pub(crate) fn text(&self, blob: Option<&Blob>) -> Result<Text> {
        let Some(bytes) = self.bytes(blob, FILE_LIMIT + 1)? else { return Ok(Text::Absent) };
        if bytes.len() > FILE_LIMIT {
            return Ok(Text::TooLarge);
        }
        let file = encoding::decode(&bytes);
        Ok(if file.is_binary() { Text::Binary } else { Text::Whole(file.text.into_owned()) })
    }
}
