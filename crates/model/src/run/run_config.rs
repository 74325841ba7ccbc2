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
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_tester: bool,
    /// Whether the whole branch is audited once all slices are built.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub final_review: bool,
    pub audit: AuditRules,
    pub policy: Policy,
    pub approval: Approval,
    /// How many slices may be worked on at once. Zero counts as one.
    #[serde(default)]
    pub jobs: usize,
    #[serde(default, skip_serializing_if = "RunFlags::is_empty")]
    pub flags: RunFlags,
    /// `None` in a run that was stored before the setting existed. Such a run stops.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub on_wait: Option<OnWait>,
}

impl RunConfig {
    /// Returns whether the run follows this version of the plan: the same text, with the same pin.
    pub fn has_version(&self, text: &str, plan: &Plan) -> bool {
        self.text == text && self.plan.pin == plan.pin
    }
}

/// What a run does while a slice has an open question.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum OnWait {
    /// Build and prove later slices on top of it. They reach the branch once it is answered.
    Continue,
    /// Build nothing on it.
    Stop,
}

/// The command-line flags that a run remembers until others are given.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunFlags {
    pub agent: Option<String>,
    pub auditor: Option<String>,
    pub tester: Option<String>,
    pub thorough: bool,
    pub jobs: Option<std::num::NonZeroU8>,
    pub accept_broken_checks: bool,
}

impl RunFlags {
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Fills in the flags that were not given from those of an earlier session.
    pub fn or(self, earlier: &Self) -> Self {
        Self {
            agent: self.agent.or_else(|| earlier.agent.clone()),
            auditor: self.auditor.or_else(|| earlier.auditor.clone()),
            tester: self.tester.or_else(|| earlier.tester.clone()),
            thorough: self.thorough || earlier.thorough,
            jobs: self.jobs.or(earlier.jobs),
            accept_broken_checks: self.accept_broken_checks || earlier.accept_broken_checks,
        }
    }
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
