//! What a run is given.

use serde::{Deserialize, Serialize};

use crate::approval::Policy;
use crate::audit::AuditRules;
use crate::paths::ProjectDir;
use crate::{Choices, Encoding, Plan, Snapshot};

/// What is fixed when a run starts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunMetadata {
    pub id: String,
    pub project: ProjectDir,
    /// The plan's path in the repository, or its absolute path if it lies outside.
    pub plan: String,
    /// False for a plan that git ignores or that lies outside: its progress stays in the journal.
    pub commits_plan: bool,
    pub branch: String,
    pub base: Snapshot,
    /// The branch that was checked out, where the run is to land.
    pub base_branch: Option<String>,
}

impl RunMetadata {
    /// The plan's path, if it lies in the repository.
    pub fn plan_in_repo(&self) -> Option<&str> {
        Some(self.plan.as_str()).filter(|path| !path.is_empty() && !path.starts_with('/'))
    }

    /// What commits call the plan. A path outside the repository is of no use to their readers.
    pub fn plan_name(&self) -> &str {
        self.plan_in_repo().unwrap_or(crate::paths::file_name(&self.plan))
    }
}

/// What a person may change between two sessions of a run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunConfig {
    pub plan: Plan,
    /// The plan's file, as it was read.
    pub text: String,
    #[serde(default)]
    pub encoding: Encoding,
    /// What `plan` was arranged by.
    #[serde(default)]
    pub choices: Choices,
    /// A digest of the configuration and the prompt templates.
    pub settings: String,
    /// Who builds and who audits, as it went into `settings`.
    #[serde(default)]
    pub agents: String,
    /// The project's checks, and the plan's.
    pub checks: Vec<String>,
    pub has_auditor: bool,
    pub audit: AuditRules,
    pub policy: Policy,
    pub approval: Approval,
    /// How many slices may be worked on at once. Zero counts as one.
    #[serde(default)]
    pub jobs: usize,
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
