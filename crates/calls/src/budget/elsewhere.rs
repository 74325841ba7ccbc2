//! The daily budget across machines. Each machine publishes its own usage to `origin`.

use jiff::{SignedDuration, Timestamp};
use planproof_model::{Call, Role, Usage};
use planproof_project::{Project, Result};
use serde::{Deserialize, Serialize};

/// The prefix of the refs that hold each machine's [`Day`].
pub const FOLDER: &str = "refs/planproof/spent/";

/// One machine's usage since its local midnight.
#[derive(Serialize, Deserialize)]
pub struct Day {
    pub start: Timestamp,
    pub usage: Usage,
    pub millis: u64,
}

/// Returns today's usage of the other machines as of the last fetch, as one [`Call`] for each machine.
pub fn spent(project: &Project) -> Result<Vec<Call>> {
    let own = own_ref(project);
    let days = project
        .repo
        .ref_message_bodies(FOLDER)?
        .into_iter()
        .filter(|(name, _)| *name != own)
        .filter_map(|(_, body)| serde_json::from_str::<Day>(&body).ok());
    let today = days.filter(|day| Timestamp::now().duration_since(day.start) < SignedDuration::from_hours(24));
    Ok(today
        .map(|day| Call { agent: String::new(), role: Role::Builder, millis: day.millis, usage: day.usage })
        .collect())
}

/// Returns the ref that holds this machine's usage.
pub fn own_ref(project: &Project) -> String {
    format!("{FOLDER}{}", project.journal.identity())
}
