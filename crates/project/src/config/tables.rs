//! The tables of `planproof.toml`, and their defaults.

use planproof_agents::Kind;
use planproof_scan::Locations;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Budget, Interval, Size, Time};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RoleNames {
    /// The agent for each role that names none.
    pub default: Option<String>,
    pub builder: Option<String>,
    pub fixer: Option<String>,
    /// For the last fix round of a try.
    pub last_fixer: Option<String>,
    pub auditor: Option<String>,
    pub planner: Option<String>,
    pub researcher: Option<String>,
    pub triager: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AgentEntry {
    pub kind: Option<Kind>,
    /// A program and its arguments.
    pub command: Option<Vec<String>>,
    /// The same, for one that speaks the Agent Client Protocol.
    pub acp: Option<Vec<String>>,
    pub args: Vec<String>,
    pub model: Option<String>,
    /// A folder of prepared replies.
    pub patches: Option<String>,
    /// The agent that takes over when this one cannot be called.
    pub fallback: Option<String>,
    pub timeout: Option<Time>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Commit {
    /// In it, `{title}` and `{slice}` are filled in.
    pub subject: Option<String>,
    pub trailers: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Disk {
    pub min_free: Size,
    /// How long idle trees and old logs stay.
    pub keep: Time,
}

impl Default for Disk {
    fn default() -> Self {
        Self { min_free: Size(500_000_000), keep: Time::minutes(14 * 24 * 60) }
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Secrets {
    /// Paths, globs or findings that may hold sample credentials, and `env:NAME` for a variable that is no secret.
    pub allow: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Sandbox {
    pub mode: SandboxMode,
    /// Further folders that agents and checks may write.
    pub writable: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SandboxMode {
    #[default]
    Auto,
    Required,
    Off,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Fleet {
    /// A worker that is silent for so long has its step given to another.
    pub heartbeat_timeout: Time,
}

impl Default for Fleet {
    fn default() -> Self {
        Self { heartbeat_timeout: Time::minutes(1) }
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Scan {
    pub stale_after: Interval,
    pub paths: Locations,
}

impl Default for Scan {
    fn default() -> Self {
        Self { stale_after: Interval::days(30), paths: Locations::default() }
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Triage {
    /// A deferral is counted at most once in this time.
    pub cycle: Interval,
}

impl Default for Triage {
    fn default() -> Self {
        Self { cycle: Interval::days(7) }
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Paths {
    pub backlog: Option<String>,
    pub decisions: Option<String>,
    pub plans: Option<String>,
    pub known_issues: Option<String>,
    pub incidents: Option<String>,
    pub learnings: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Planning {
    pub max_drafts: std::num::NonZeroU8,
    pub review_research: bool,
}

impl Default for Planning {
    fn default() -> Self {
        Self { max_drafts: std::num::NonZeroU8::MIN.saturating_add(2), review_research: false }
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Cycle {
    pub allow_commands: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Notify {
    pub command: Option<String>,
    pub webhook: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Budgets {
    pub slice: Budget,
    pub run: Budget,
    pub day: Budget,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// How long a usage limit is waited out.
    pub max_wait: Interval,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_wait: Interval(Time::minutes(15).0) }
    }
}
