//! Loads runs from the journal, and names their git refs.

use std::path::PathBuf;

use planproof_model::run::Run;

use crate::error::JOURNAL_HINT;
use crate::{Code, Error, Project, Result};
pub use planproof_store::Entry;

/// A run, with the journal entries that it was replayed from.
#[derive(Debug)]
pub struct History {
    pub run: Run,
    pub entries: Vec<Entry>,
}

impl History {
    /// Loads the run that was last worked on.
    pub fn latest(project: &Project) -> Result<Option<Self>> {
        project.journal.latest_run()?.map_or(Ok(None), |id| Self::load(project, &id))
    }

    /// Loads the newest run of the plan at this repository path.
    pub fn of_plan(project: &Project, plan: &str) -> Result<Option<Self>> {
        project.journal.latest_run_of(plan)?.map_or(Ok(None), |id| Self::load(project, &id))
    }

    /// Loads all runs, oldest first.
    pub fn all(project: &Project) -> Result<Vec<Self>> {
        project.journal.runs()?.iter().filter_map(|id| Self::load(project, id).transpose()).collect()
    }

    /// Loads one page of runs, newest first. Also returns the total number of runs.
    pub fn page(project: &Project, offset: usize, limit: usize) -> Result<(Vec<Self>, usize)> {
        let ids = project.journal.runs()?;
        let page = ids.iter().rev().skip(offset).take(limit).filter_map(|id| Self::load(project, id).transpose());
        Ok((page.collect::<Result<_>>()?, ids.len()))
    }

    /// Loads the run with this id, or fails if there is none.
    pub fn with_id(project: &Project, id: &str) -> Result<Self> {
        Self::load(project, id)?.ok_or_else(|| {
            Error::input(Code::NoRun, format!("there is no run {}", planproof_model::text::one_line(id, 60)))
                .hint("`planproof status --all` lists the runs")
        })
    }

    /// Returns up to `limit` of a run's entries, skipping the first `known`.
    pub fn entries_after(project: &Project, run: &Run, known: u32, limit: u32) -> Result<Vec<Entry>> {
        Ok(project.journal.entries_after(&run.metadata.id, known, limit)?)
    }

    /// Returns the folder of the run's prompts and output.
    pub fn logs(&self, project: &Project) -> PathBuf {
        project.home.logs().join(&self.run.metadata.id)
    }

    /// Loads the run with this id, or returns `None` if there is none.
    pub fn load(project: &Project, id: &str) -> Result<Option<Self>> {
        let entries = project.journal.entries(id)?;
        if entries.is_empty() {
            return Ok(None);
        }
        let run = Run::replay(entries.iter().map(|entry| &entry.event)).map_err(|invalid| {
            Error::environment(Code::Journal, format!("the journal's run {id} cannot be replayed: {invalid}"))
                .hint(JOURNAL_HINT)
        })?;
        Ok(Some(Self { run, entries }))
    }
}

/// Returns the prefix of the refs that hold a run's attempts.
pub fn run_ref_prefix(run: &str) -> String {
    format!("refs/planproof/{run}/")
}

/// Returns the id of the run that the ref `name` belongs to.
pub fn run_of_ref(name: &str) -> Option<&str> {
    name.strip_prefix("refs/planproof/")?.split('/').next()
}

pub fn branch_ref(branch: &str) -> String {
    format!("refs/heads/{branch}")
}
