//! Past and present runs, read from the journal.

use std::path::{Path, PathBuf};

use planproof_model::run::{Input, Run};
pub use planproof_store::Entry;

use crate::Code;
use crate::error::JOURNAL_HINT;
use crate::local::PlanLock;
use crate::{Error, Project, Result, plan_file, shell_word};

/// One run, with the entries that it was folded from.
#[derive(Debug)]
pub struct History {
    pub run: Run,
    pub entries: Vec<Entry>,
}

impl History {
    /// The run with this id, or the newest of this plan; by default, the one last worked on.
    pub fn find(project: &Project, target: Option<&str>) -> Result<Self> {
        let Some(target) = target else {
            let none =
                || Error::input(Code::NoRun, "no plan has been run here yet").hint("start one: planproof run PLAN");
            return Self::latest(project)?.ok_or_else(none);
        };
        if let Some(found) = Self::load(project, target)? {
            return Ok(found);
        }
        // The plan's file may be gone by now.
        let file = plan_file::find(project, Path::new(target))
            .unwrap_or_else(|_| project.cwd.join(target).components().collect());
        Self::of_plan(project, &plan_file::key(project, &file))?.ok_or_else(|| {
            let hint = if file.exists() {
                format!("start one: planproof run {}", shell_word(target))
            } else {
                "`planproof status --all` lists the runs".to_owned()
            };
            Error::input(Code::NoRun, format!("there is no run of {target}")).hint(hint)
        })
    }

    /// The run that was last worked on.
    pub fn latest(project: &Project) -> Result<Option<Self>> {
        project.journal.latest_run()?.map_or(Ok(None), |id| Self::load(project, &id))
    }

    /// The newest run of the plan at this repository path.
    pub fn of_plan(project: &Project, plan: &str) -> Result<Option<Self>> {
        project.journal.latest_run_of(plan)?.map_or(Ok(None), |id| Self::load(project, &id))
    }

    /// All runs, oldest first.
    pub fn all(project: &Project) -> Result<Vec<Self>> {
        project.journal.runs()?.iter().filter_map(|id| Self::load(project, id).transpose()).collect()
    }

    /// Some of the runs, newest first, and how many there are in all.
    pub fn page(project: &Project, offset: usize, limit: usize) -> Result<(Vec<Self>, usize)> {
        let ids = project.journal.runs()?;
        let some = ids.iter().rev().skip(offset).take(limit).filter_map(|id| Self::load(project, id).transpose());
        Ok((some.collect::<Result<_>>()?, ids.len()))
    }

    pub fn with_id(project: &Project, id: &str) -> Result<Self> {
        let none = || Error::input(Code::NoRun, format!("there is no run {}", planproof_model::text::one_line(id, 60)));
        Self::load(project, id)?.ok_or_else(|| none().hint("`planproof status --all` lists the runs"))
    }

    /// Up to `limit` of a run's entries, without the first `known`.
    pub fn entries_after(project: &Project, run: &Run, known: u32, limit: u32) -> Result<Vec<Entry>> {
        Ok(project.journal.entries_after(&run.origin.id, known, limit)?)
    }

    /// The folder of the run's prompts and output.
    pub fn logs(&self, project: &Project) -> PathBuf {
        project.home.logs().join(&self.run.origin.id)
    }

    fn load(project: &Project, id: &str) -> Result<Option<Self>> {
        let entries = project.journal.entries(id)?;
        if entries.is_empty() {
            return Ok(None);
        }
        let run = Run::replay(entries.iter().map(|entry| &entry.event)).map_err(|misfit| {
            Error::environment(Code::Journal, format!("the journal's run {id} cannot be replayed: {misfit}"))
                .hint(JOURNAL_HINT)
        })?;
        Ok(Some(Self { run, entries }))
    }
}

/// A run that this process alone may add to.
pub(crate) struct HeldRun {
    pub run: Run,
    _lock: PlanLock,
}

impl HeldRun {
    /// Takes the run's lock, and reads it afresh.
    pub fn take(project: &Project, run: &Run) -> Result<Self> {
        let lock = PlanLock::take(project, &run.origin.plan, &run.origin.id)?;
        Ok(Self { run: History::find(project, Some(&run.origin.id))?.run, _lock: lock })
    }

    pub fn record(&mut self, project: &Project, input: Input) -> Result<()> {
        let events = self.run.accept(input)?;
        Ok(project.journal.append(&self.run.origin.id, &events, jiff::Timestamp::now())?)
    }
}

/// The folder of refs that keeps a run's attempts.
pub(crate) fn refs_of(run: &str) -> String {
    format!("refs/planproof/{run}/")
}

/// The run in whose folder of refs this one lies.
pub(crate) fn run_of_ref(name: &str) -> Option<&str> {
    name.strip_prefix("refs/planproof/")?.split('/').next()
}

pub(crate) fn branch_ref(branch: &str) -> String {
    format!("refs/heads/{branch}")
}
