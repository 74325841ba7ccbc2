//! Publishes this machine's usage to `origin`, so that the daily budget covers all machines.

use planproof_calls::budget;
use planproof_calls::budget::elsewhere::{Day, own_ref};
use planproof_model::Usage;
use planproof_project::{Project, Result};

use super::journal::commit_json;

/// Pushes the total of today's agent calls to this machine's ref on `origin`.
pub fn publish(project: &Project) -> Result<()> {
    let mut day = Day { start: budget::midnight(), usage: Usage::default(), millis: 0 };
    for call in project.journal.calls_since(day.start)? {
        day.usage = day.usage.plus(call.usage);
        day.millis = day.millis.saturating_add(call.millis);
    }
    let commit = commit_json(&project.repo, "Today's usage of one machine", &[], &day)?;
    Ok(project.repo.push_atomically(&[format!("+{commit}:{}", own_ref(project))])?)
}
