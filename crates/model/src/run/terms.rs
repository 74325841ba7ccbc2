//! What a run is given.

use serde::{Deserialize, Serialize};

use crate::approval::Policy;
use crate::audit::AuditRules;
use crate::paths::ProjectDir;
use crate::{Plan, Snapshot};

/// What is fixed when a run starts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    pub id: String,
    pub project: ProjectDir,
    /// The plan's path in the repository.
    pub plan: String,
    /// False for a plan that git ignores: its progress stays in the journal.
    pub commits_plan: bool,
    pub branch: String,
    pub base: Snapshot,
    /// The branch that was checked out, where the run is to land.
    pub base_branch: Option<String>,
}

/// What a person may change between two sessions of a run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    pub plan: Plan,
    /// The plan's file, as it was read.
    pub text: String,
    /// A digest of the configuration and the prompt templates.
    pub settings: String,
    pub checks: Vec<String>,
    pub has_auditor: bool,
    pub audit: AuditRules,
    pub policy: Policy,
    pub approval: Approval,
}

/// Where the plan's present text stands with a person.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Approval {
    NotNeeded,
    Needed,
    Granted,
    Rejected,
}

impl Approval {
    pub fn allows_work(self) -> bool {
        matches!(self, Self::NotNeeded | Self::Granted)
    }
}
