//! The day's budget across machines. Each tells `origin` what its own calls have used.

use jiff::{SignedDuration, Timestamp};
use planproof_model::{Call, Role, Usage};
use planproof_project::{Project, Result};
use serde::{Deserialize, Serialize};

pub const FOLDER: &str = "refs/planproof/spent/";

/// What one machine has used since its midnight.
#[derive(Serialize, Deserialize)]
pub struct Day {
    pub start: Timestamp,
    pub usage: Usage,
    pub millis: u64,
}

/// Each other machine's day as one call, as of the last fetch.
pub fn spent(project: &Project) -> Result<Vec<Call>> {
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

pub fn own_ref(project: &Project) -> Result<String> {
    Ok(format!("{FOLDER}{}", project.journal.identity()?))
}
