//! The inputs that define a run: its fixed metadata and its changeable configuration.

use serde::{Deserialize, Serialize};

use crate::approval::Policy;
use crate::audit::AuditRules;
use crate::paths::ProjectDir;
use crate::{Choices, Encoding, Plan, Snapshot};

/// The properties of a run that are fixed when it starts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunMetadata {
    pub id: String,
    pub project: ProjectDir,
    /// The plan's path in the repository, or its absolute path if it is outside.
    pub plan: String,
    /// False for a plan that git ignores or that is outside the repository. Its progress is kept only in the journal.
    pub commits_plan: bool,
    /// The branch that the run commits to.
    pub branch: String,
    pub base: Snapshot,
    /// The branch that was checked out at the start, and that the run lands on.
    pub base_branch: Option<String>,
}

impl RunMetadata {
    /// Returns the plan's path, if it is inside the repository.
    pub fn plan_in_repo(&self) -> Option<&str> {
        if self.plan.is_empty() || self.plan.starts_with('/') { None } else { Some(&self.plan) }
    }

    /// Returns the plan's name for commit messages: its path, or only its file name if it is outside the repository.
    pub fn plan_name(&self) -> &str {
        self.plan_in_repo().unwrap_or(crate::paths::file_name(&self.plan))
    }
}

/// The plan and the settings of a run, which a person may change between sessions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunConfig {
    pub plan: Plan,
    /// The text of the plan's file.
    pub text: String,
    #[serde(default)]
    pub encoding: Encoding,
    /// The choices that `plan` was arranged with.
    #[serde(default)]
    pub choices: Choices,
    /// A digest of the configuration and the prompt templates.
    pub settings: String,
    /// The description of the builder and the auditor that went into `settings`.
    #[serde(default)]
    pub agents: String,
    /// The project's checks, followed by the plan's.
    pub checks: Vec<String>,
    pub has_auditor: bool,
    pub audit: AuditRules,
    pub policy: Policy,
    pub approval: Approval,
    /// How many slices may be worked on at once. Zero counts as one.
    #[serde(default)]
    pub jobs: usize,
}

/// The approval state of the plan's current text.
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
