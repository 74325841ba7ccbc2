//! Git notes, which store receipts, and the commits that carry them.

use planproof_model::CommitId;

use crate::{Repo, Result};

const NOTES_REF: &str = "refs/notes/planproof";
/// The ref that the notes of `origin` are fetched into, so that local notes are never overwritten.
const FETCHED_REF: &str = "refs/notes/planproof-origin";

/// The ref in which notes are added to those of a remote, before they are pushed.
const OUTGOING_REF: &str = "refs/notes/planproof-outgoing";

/// A commit with its full message.
#[derive(Clone, Debug)]
pub struct LogEntry {
    pub commit: CommitId,
    pub message: String,
}

impl Repo {
    /// Attaches a note to the commit, replacing any earlier one.
    pub fn set_note(&self, commit: &CommitId, text: &str) -> Result<()> {
        // `git notes` updates its ref without compare-and-swap, so concurrent writers would lose notes.
        let _lock = self.lock("notes")?;
        let git = self.git("notes").args(["--ref", NOTES_REF, "add", "--force", "--file=-", commit.as_str()]);
        git.input(text.as_bytes()).run()
    }

    /// Returns the commit's local note, or else the note that was fetched from `origin`.
    pub fn note(&self, commit: &CommitId) -> Result<Option<String>> {
        let read_from = |notes| self.git("notes").args(["--ref", notes, "show", commit.as_str()]).optional_text();
        match read_from(NOTES_REF)? {
            Some(local) => Ok(Some(local)),
            None => read_from(FETCHED_REF),
        }
    }

    /// Fetches the notes of `origin`, which `git clone` does not do.
    pub fn fetch_notes(&self) -> Result<()> {
        let options =
            ["--quiet", "--no-tags", "--no-write-fetch-head", "origin", &format!("+{NOTES_REF}:{FETCHED_REF}")];
        self.git_without_prompts("fetch").args(options).run()
    }

    /// Adds the notes of these commits to those of `remote`. No other note leaves this clone, and none there is lost.
    pub fn push_notes(&self, remote: &str, commits: &[&CommitId]) -> Result<()> {
        let _lock = self.lock("outgoing-notes")?;
        // A push fails if someone else has pushed notes since the fetch.
        let push = || self.add_notes_and_push(remote, commits);
        push().or_else(|_| push()).or_else(|_| push())
    }

    fn add_notes_and_push(&self, remote: &str, commits: &[&CommitId]) -> Result<()> {
        let outgoing = || self.git("notes").args(["--ref", OUTGOING_REF]);
        if self.git_without_prompts("ls-remote").args(["--", remote, NOTES_REF]).text()?.is_empty() {
            self.git("update-ref").args(["-d", OUTGOING_REF]).run()?;
        } else {
            let options =
                ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap=", "--", remote];
            self.git_without_prompts("fetch").args(options).args([format!("+{NOTES_REF}:{OUTGOING_REF}")]).run()?;
        }
        let mut has_added = false;
        for commit in commits {
            if let Some(note) = self.note(commit)?
                && outgoing().args(["show", commit.as_str()]).optional_text()?.as_ref() != Some(&note)
            {
                outgoing().args(["add", "--force", "--file=-", commit.as_str()]).input(note.as_bytes()).run()?;
                has_added = true;
            }
        }
        if !has_added {
            return Ok(());
        }
        let options = ["--quiet", "--no-follow-tags", "--recurse-submodules=no", "--", remote];
        self.git_without_prompts("push").args(options).args([format!("{OUTGOING_REF}:{NOTES_REF}")]).run()
    }

    /// Returns the commits that `head` has and `base` lacks, oldest first. Merges are left out.
    pub fn commits_between(&self, base: &CommitId, head: &CommitId) -> Result<Vec<LogEntry>> {
        let options =
            ["--reverse", "--no-merges", "--no-commit-header", "--format=%H %B%x00", &format!("{base}..{head}"), "--"];
        let records = self.git("rev-list").args(options).records()?;
        Ok(records
            .iter()
            .filter_map(|record| record.trim_start().split_once(' '))
            .map(|(id, text)| LogEntry { commit: CommitId::new(id), message: text.to_owned() })
            .collect())
    }

    pub fn merge_base(&self, a: &CommitId, b: &CommitId) -> Result<Option<CommitId>> {
        Ok(self.git("merge-base").args([a.as_str(), b.as_str()]).optional_text()?.map(CommitId::new))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Author;

    #[test]
    fn concurrently_written_notes_are_all_kept() {
        let (_folder, repo, head) = Repo::sample(&[("a", "")]);
        let commit = |number: u32| repo.commit(&head.tree, &[], &number.to_string(), Author::Planproof).unwrap();
        let commits: Vec<_> = (0..24).map(commit).collect();
        std::thread::scope(|scope| {
            for commit in &commits {
                scope.spawn(|| repo.set_note(commit, "proof").unwrap());
            }
        });
        assert!(commits.iter().all(|commit| repo.note(commit).unwrap().is_some()));
    }
}
