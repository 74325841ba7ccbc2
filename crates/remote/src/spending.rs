//! Telling `origin` what this machine's calls have used today.

use planproof_calls::budget;
use planproof_calls::budget::elsewhere::{Day, own_ref};
use planproof_model::Usage;
use planproof_project::{Project, Result};

use super::pages::note;

pub fn share(project: &Project) -> Result<()> {
    let mut day = Day { start: budget::midnight(), usage: Usage::default(), millis: 0 };
    for call in project.journal.calls_since(day.start)? {
        (day.usage, day.millis) = (day.usage.plus(call.usage), day.millis.saturating_add(call.millis));
    }
    let commit = note(&project.repo, "What one machine has spent today", &[], &day)?;
    Ok(project.repo.push_all(&[format!("+{commit}:{}", own_ref(project)?)])?)
}
