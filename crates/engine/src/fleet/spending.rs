//! The day's budget across machines. Each tells `origin` what its own calls have used.

use jiff::{SignedDuration, Timestamp};
use planproof_model::{Call, Role, Usage};
use serde::{Deserialize, Serialize};

use super::pages::note;
use crate::{Project, Result, budget};

pub const FOLDER: &str = "refs/planproof/spent/";

#[derive(Serialize, Deserialize)]
struct Day {
    start: Timestamp,
    usage: Usage,
    millis: u64,
}

pub fn share(project: &Project) -> Result<()> {
    let mut day = Day { start: budget::midnight(), usage: Usage::default(), millis: 0 };
    for call in project.journal.calls_since(day.start)? {
        (day.usage, day.millis) = (day.usage.plus(call.usage), day.millis.saturating_add(call.millis));
    }
    let commit = note(&project.repo, "What one machine has spent today", &[], &day)?;
    Ok(project.repo.push_all(&[format!("+{commit}:{}", own_ref(project)?)])?)
}

/// Each other machine's day as one call, as of the last fetch.
pub fn spent_elsewhere(project: &Project) -> Result<Vec<Call>> {
    let own = own_ref(project)?;
    let days = project
        .repo
        .bodies_in(FOLDER)?
        .into_iter()
        .filter(|(name, _)| *name != own)
        .filter_map(|(_, body)| serde_json::from_str::<Day>(&body).ok());
    let today = days.filter(|day| Timestamp::now().duration_since(day.start) < SignedDuration::from_hours(24));
    Ok(today
        .map(|day| Call { agent: String::new(), role: Role::Builder, millis: day.millis, usage: day.usage })
        .collect())
}

fn own_ref(project: &Project) -> Result<String> {
    Ok(format!("{FOLDER}{}", project.journal.identity()?))
}
