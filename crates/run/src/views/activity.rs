//! The current activity of a run's agents and checks, in a file that other processes read. It is not journalled.

use std::collections::BTreeMap;
use std::path::PathBuf;

use planproof_model::run::Run;
use planproof_model::text::one_line;
use planproof_project::Project;

use crate::lock::PlanLock;

/// The latest activity of each action, by action id.
pub type Activity = BTreeMap<u32, String>;

/// Returns the run's current activity, or `None` if no process is driving the run.
pub fn of(project: &Project, run: &Run) -> Option<Activity> {
    let read = || serde_json::from_slice(&std::fs::read(file(project, run)).ok()?).ok();
    if PlanLock::is_held(project, run) { Some(read().unwrap_or_default()) } else { None }
}

/// Writes the activity of the run's open actions to the file.
pub fn publish(project: &Project, run: &Run, activity: &Activity) {
    let open = activity.iter().filter(|(id, _)| run.actions().iter().any(|open| open.id == **id));
    let shown: Activity = open.map(|(id, text)| (*id, one_line(text, 200))).collect();
    let file = file(project, run);
    // Errors are ignored: the run continues even if nobody can watch it.
    let _ = file.parent().map(std::fs::create_dir_all);
    let _ = serde_json::to_vec(&shown).map(|bytes| planproof_project::files::write_atomically(&file, &bytes));
}

fn file(project: &Project, run: &Run) -> PathBuf {
    project.home.logs().join(&run.metadata.id).join("activity.json")
}
