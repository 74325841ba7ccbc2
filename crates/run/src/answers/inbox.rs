//! The folder through which an answer reaches a run while another process drives it.
//!
//! Only the holder of the plan's lock appends to the journal, so of two contrary answers only one is accepted.

use std::path::PathBuf;

use fs_err as fs;
use planproof_model::run::{Input, Run};
use planproof_project::files::write_atomically;
use planproof_project::{Project, Result, home};

/// An answer that waits in the inbox.
pub struct PendingAnswer {
    file: PathBuf,
}

fn folder(project: &Project, run: &Run) -> PathBuf {
    project.state().join("answers").join(&run.metadata.id)
}

impl PendingAnswer {
    pub fn post(project: &Project, run: &Run, input: &Input) -> Result<Self> {
        let folder = folder(project, run);
        fs::create_dir_all(&folder)?;
        // The names sort by time.
        let file = folder.join(format!("{:020}-{}.json", jiff::Timestamp::now().as_nanosecond(), std::process::id()));
        let text = planproof_secrets::redact_json_except(
            serde_json::to_string(input)?,
            planproof_model::run::Event::UNREDACTED_FIELDS,
        )?;
        write_atomically(&file, text.as_bytes())?;
        Ok(Self { file })
    }

    /// Returns the run's waiting answers, oldest first.
    pub fn all(project: &Project, run: &Run) -> Vec<Self> {
        let mut files = home::children(&folder(project, run));
        files.retain(|file| file.extension().is_some_and(|ending| ending == "json"));
        files.sort();
        files.into_iter().map(|file| Self { file }).collect()
    }

    /// Returns `None` if the file is gone, or holds anything but a person's answer, advice, edit or waiver.
    pub fn read(&self) -> Option<Input> {
        let input: Input = serde_json::from_slice(&std::fs::read(&self.file).ok()?).ok()?;
        if input.unblocked_slice().is_some() || input.as_answer().is_some() { Some(input) } else { None }
    }

    pub fn is_waiting(&self) -> bool {
        self.file.exists()
    }

    /// Call this after the answer is in the journal. If it is read again after a crash, its question is gone.
    pub fn remove(&self) -> Result<()> {
        Ok(planproof_git::remove(&self.file)?)
    }
}
