//! Marker files, which record whether a fleet is running a plan, as far as this clone knows.
//!
//! Nothing here fetches. The crate `remote` keeps the markers up to date.

use std::path::{Path, PathBuf};

use planproof_model::CommitId;
use planproof_model::run::Run;
use planproof_project::files::write_atomically;
use planproof_project::{Code, Error, ErrorKind, History, Project, Result, digest, home, shell_quote};
use serde::{Deserialize, Serialize};

/// The Temporal server and task queue that a repository's runs are sent to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FleetQueue {
    pub address: String,
    pub queue: String,
    /// The queue was set by `--task-queue`, so suggested commands must repeat that flag.
    #[serde(default)]
    pub is_queue_named: bool,
}

/// This clone's record of a plan's latest run on a fleet. Stored as JSON.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Marker {
    pub plan: String,
    pub run: String,
    pub place: FleetQueue,
    /// Whether a workflow is driving the run, according to the last fetch from `origin`.
    pub is_driven: bool,
    /// The last journal commit that has been copied to the local journal.
    pub page: Option<CommitId>,
}

impl FleetQueue {
    /// Returns the flags of `planproof run` that select this server and queue.
    fn flags(&self) -> String {
        let queue =
            if self.is_queue_named { format!(" --task-queue {}", shell_quote(&self.queue)) } else { String::new() };
        format!(" --temporal {}{queue}", shell_quote(&self.address))
    }

    /// Returns the plan's workflow id. A plan has only one, so it has at most one run at a time.
    pub fn workflow_id(&self, plan: &str) -> String {
        format!("{}/{}", self.queue, &digest([plan.as_bytes()])[..16])
    }
}

impl Marker {
    pub fn of(project: &Project, plan: &str) -> Option<Self> {
        Self::read(&file(project, plan))
    }

    pub fn all(project: &Project) -> Vec<Self> {
        home::children(&project.state().join("fleet")).iter().filter_map(|file| Self::read(file)).collect()
    }

    fn read(file: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(file).ok()?).ok()
    }

    pub fn save(&self, project: &Project) -> Result<()> {
        let _lock = project.repo.lock("marker")?;
        fs_err::create_dir_all(project.state().join("fleet"))?;
        write_atomically(&file(project, &self.plan), &serde_json::to_vec(self)?)
    }
}

/// Returns the fleet that the plan's unfinished run was last sent to, if any.
pub fn fleet_of(project: &Project, plan: &str) -> Result<Option<FleetQueue>> {
    let Some(marker) = Marker::of(project, plan) else { return Ok(None) };
    let latest = History::of_plan(project, plan)?.map(|latest| latest.run);
    let is_unfinished = latest.is_some_and(|run| run.ending.is_none() && run.metadata.id == marker.run);
    Ok(if is_unfinished { Some(marker.place) } else { None })
}

/// Returns the command that runs the plan, or that resumes its run where it was last driven.
pub fn run_command(project: &Project, plan: &str) -> String {
    let flags = fleet_of(project, plan).ok().flatten().map(|place| place.flags()).unwrap_or_default();
    format!("planproof run {}{flags}", shell_quote(&project.shown(plan)))
}

/// Returns the command that continues the run: `next` if the interactive agent builds it, and otherwise `run`.
pub fn resume_command(project: &Project, run: &Run) -> String {
    if run.was_built_interactively() {
        format!("planproof next {}", shell_quote(&project.shown(&run.metadata.plan)))
    } else {
        run_command(project, &run.metadata.plan)
    }
}

/// Deletes the plan's marker. The run is then local, and the fleet's events are no longer copied into it.
pub fn remove(project: &Project, plan: &str) -> Result<()> {
    Ok(planproof_git::remove(&file(project, plan))?)
}

/// Returns whether a fleet is driving `run`.
pub(crate) fn is_driving(project: &Project, run: &Run) -> bool {
    Marker::of(project, &run.metadata.plan).is_some_and(|marker| marker.is_driven && marker.run == run.metadata.id)
}

pub fn refuse_if_driven(project: &Project, plan: &str) -> Result<()> {
    match Marker::of(project, plan) {
        Some(marker) if marker.is_driven => Err(held_by_fleet_error(project, &marker)),
        _ => Ok(()),
    }
}

/// Returns the error for a plan that the fleet is running.
pub fn held_by_fleet_error(project: &Project, Marker { plan, place, .. }: &Marker) -> Error {
    let plan = shell_quote(&project.shown(plan));
    Error::new(ErrorKind::Waiting, Code::RunHeld, format!("{plan} is being run by the fleet at {}", place.address))
        .hint(format!("watch it with `planproof run {plan}{}`, or end it with `planproof stop {plan}`", place.flags()))
}

pub fn file(project: &Project, plan: &str) -> PathBuf {
    project.state().join("fleet").join(&digest([plan.as_bytes()])[..16])
}
