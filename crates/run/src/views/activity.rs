//! What a run's agents and checks are doing this moment, for other processes to see. It is not worth journalling.

use std::collections::BTreeMap;
use std::path::PathBuf;

use planproof_model::run::Run;
use planproof_model::text::one_line;
use planproof_project::Project;

use crate::lock::PlanLock;

/// By the id of the action.
pub type Activity = BTreeMap<u32, String>;

/// Nothing, if no process is driving the run.
pub fn of(project: &Project, run: &Run) -> Option<Activity> {
    let read = || serde_json::from_slice(&std::fs::read(file(project, run)).ok()?).ok();
    PlanLock::is_held(project, run).then(|| read().unwrap_or_default())
}

pub fn publish(project: &Project, run: &Run, doing: &Activity) {
    let open = doing.iter().filter(|(id, _)| run.actions().iter().any(|open| open.id == **id));
    let shown: Activity = open.map(|(id, text)| (*id, one_line(text, 200))).collect();
    let file = file(project, run);
    // A run goes on though nobody can watch it.
    let _ = file.parent().map(std::fs::create_dir_all);
    let _ = serde_json::to_vec(&shown).map(|bytes| planproof_project::files::write_whole(&file, &bytes));
}

fn file(project: &Project, run: &Run) -> PathBuf {
    project.home.logs().join(&run.metadata.id).join("activity.json")
}
