//! The saved state of a triage that has not written its record yet. After an interruption, the next triage resumes it.

use std::collections::HashSet;
use std::path::PathBuf;

use jiff::Timestamp;
use planproof_model::backlog::Backlog;
use planproof_model::backlog::triage::Decision;
use planproof_project::files::write_atomically;
use planproof_project::{Project, Result, digest};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Pending {
    pub began: Timestamp,
    pub decisions: Vec<Decision>,
    /// The triager's name, set once its answers are in the backlog.
    pub triager: Option<String>,
}

impl Pending {
    pub fn load(project: &Project, backlog: &Backlog, now: Timestamp) -> Self {
        let saved = std::fs::read(file(project)).ok().and_then(|bytes| serde_json::from_slice::<Self>(&bytes).ok());
        let mut pending = saved.unwrap_or(Self { began: now, decisions: Vec::new(), triager: None });
        // Decisions are saved before the backlog is, so some may never have reached it.
        let ids: HashSet<_> = backlog.items.iter().map(|item| &item.id).collect();
        pending.decisions.retain(|decision| ids.contains(&decision.id));
        pending
    }

    /// Adds and saves `decisions`, replacing identical earlier ones. Returns whether there were any to add.
    pub fn add(&mut self, project: &Project, decisions: Vec<Decision>) -> Result<bool> {
        if decisions.is_empty() {
            return Ok(false);
        }
        let repeated: HashSet<_> =
            decisions.iter().map(|decision| (&decision.id, decision.action, &decision.why)).collect();
        self.decisions.retain(|decision| !repeated.contains(&(&decision.id, decision.action, &decision.why)));
        self.decisions.extend(decisions);
        self.save(project).map(|()| true)
    }

    pub fn save(&self, project: &Project) -> Result<()> {
        write_atomically(&file(project), planproof_secrets::redact_json(&serde_json::to_string(self)?).as_bytes())
    }

    pub fn clear(project: &Project) -> Result<()> {
        Ok(planproof_git::remove(&file(project))?)
    }
}

fn file(project: &Project) -> PathBuf {
    project.state().join(format!("triage-{}.json", &digest([project.root.as_os_str().as_encoded_bytes()])[..8]))
}
