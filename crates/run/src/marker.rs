//! Whether a fleet has a plan's run, as far as this clone knows. Nothing here fetches: the crate `remote` keeps it up to date.

use std::path::{Path, PathBuf};

use planproof_model::CommitId;
use planproof_model::run::Run;
use planproof_project::files::write_whole;
use planproof_project::{Code, Error, ErrorKind, History, Project, Result, digest, home, shell_word};
use serde::{Deserialize, Serialize};

/// Where a repository's runs are queued.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Place {
    pub address: String,
    pub queue: String,
    /// The queue was given by a flag, which the next command needs too.
    #[serde(default)]
    pub is_queue_named: bool,
}

/// What this clone knows of a plan's latest run on a fleet.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Marker {
    pub plan: String,
    pub run: String,
    pub place: Place,
    /// As far as `origin` has told, a workflow has it.
    pub is_driven: bool,
    /// The last page that has been copied.
    pub page: Option<CommitId>,
}

impl Place {
    /// The flags of `planproof run` that send a plan here.
    fn flags(&self) -> String {
        let queue =
            if self.is_queue_named { format!(" --task-queue {}", shell_word(&self.queue)) } else { String::new() };
        format!(" --temporal {}{queue}", shell_word(&self.address))
    }

    /// Each plan has one, so it has one run at a time.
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
        let _turn = project.repo.lock("marker")?;
        fs_err::create_dir_all(project.state().join("fleet"))?;
        write_whole(&file(project, &self.plan), &serde_json::to_vec(self)?)
    }
}

/// Where the plan's unfinished run was last sent, if it is a fleet's.
pub fn fleet_of(project: &Project, plan: &str) -> Result<Option<Place>> {
    let Some(marker) = Marker::of(project, plan) else { return Ok(None) };
    let latest = History::of_plan(project, plan)?.map(|latest| latest.run);
    Ok(latest.filter(|run| run.ending.is_none() && run.metadata.id == marker.run).map(|_| marker.place))
}

/// The command that runs the plan, or resumes its run where that was last driven.
pub fn run_command(project: &Project, plan: &str) -> String {
    let flags = fleet_of(project, plan).ok().flatten().map(|place| place.flags()).unwrap_or_default();
    format!("planproof run {}{flags}", shell_word(&project.shown(plan)))
}

/// From now on the plan's run is this clone's own, and no news is copied over it.
pub fn remove(project: &Project, plan: &str) -> Result<()> {
    Ok(planproof_git::remove(&file(project, plan))?)
}

pub fn is_driving(project: &Project, run: &Run) -> bool {
    Marker::of(project, &run.metadata.plan).is_some_and(|marker| marker.is_driven && marker.run == run.metadata.id)
}

pub fn refuse_if_driven(project: &Project, plan: &str) -> Result<()> {
    Marker::of(project, plan).filter(|marker| marker.is_driven).map_or(Ok(()), |marker| Err(held(project, &marker)))
}

/// The error for a plan that the fleet is running.
pub fn held(project: &Project, Marker { plan, place, .. }: &Marker) -> Error {
    let plan = shell_word(&project.shown(plan));
    Error::new(ErrorKind::Waiting, Code::RunHeld, format!("{plan} is being run by the fleet at {}", place.address))
        .hint(format!("watch it with `planproof run {plan}{}`, or end it with `planproof stop {plan}`", place.flags()))
}

pub fn file(project: &Project, plan: &str) -> PathBuf {
    project.state().join("fleet").join(&digest([plan.as_bytes()])[..16])
}
