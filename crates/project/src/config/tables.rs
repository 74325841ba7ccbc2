//! The tables of `planproof.toml`, and their defaults.

use planproof_agents::{Kind, Price};
use planproof_scan::Locations;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Budget, Interval, Size, Time};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RoleNames {
    /// The agent for every role that is not set.
    pub default: Option<String>,
    /// The agent that implements each slice.
    pub builder: Option<String>,
    /// The agent that fixes a rejected attempt. Default: the builder.
    pub fixer: Option<String>,
    /// The agent for the last fix round of each try, such as a stronger model. Default: the fixer.
    pub last_fixer: Option<String>,
    /// The agent that reviews each attempt, or "none" for no audit.
    pub auditor: Option<String>,
    /// The agent that writes independent tests for each slice. Default: "none", whatever `default` is.
    pub tester: Option<String>,
    /// The agent that writes plans.
    pub planner: Option<String>,
    /// The agent that researches a request before it is planned.
    pub researcher: Option<String>,
    /// The agent that triages the backlog.
    pub triager: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AgentEntry {
    /// The type of agent. Default: the agent's name if that is a known type, otherwise "command".
    pub kind: Option<Kind>,
    /// The program to run, followed by its arguments.
    pub command: Option<Vec<String>>,
    /// Like `command`, for a program that speaks the Agent Client Protocol.
    pub acp: Option<Vec<String>>,
    /// Extra arguments, passed after planproof's own.
    pub args: Vec<String>,
    /// The model, passed as `--model` to the built-in agents.
    pub model: Option<String>,
    /// What its calls cost, if it does not report that. A budget in dollars needs this.
    pub price: Price,
    /// The id of the login method to use if an ACP agent asks for a login. Default: its only method.
    pub auth_method: Option<String>,
    /// The folder of prepared replies for a `patch` agent.
    pub patches: Option<String>,
    /// The agent to use when this one is unavailable, for example because of a rate limit.
    pub fallback: Option<String>,
    /// The time limit for one call. Default: "30m".
    pub timeout: Option<Time>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Commit {
    /// A template for the subject line. `{title}` and `{slice}` are replaced with the slice's title and id.
    pub subject: Option<String>,
    /// Lines to add to the end of each commit message, such as "Refs: ABC-12".
    pub trailers: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Disk {
    /// The free disk space that is required to start work. Default: "500 MB".
    pub min_free: Size,
    /// How long to keep idle work trees and old logs. Default: "14d".
    pub keep: Time,
}

impl Default for Disk {
    fn default() -> Self {
        Self { min_free: Size(500_000_000), keep: Time::minutes(14 * 24 * 60) }
    }
}

/// The `[mutation]` table.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Mutation {
    /// The time for one attempt's mutants: a duration, "off", or "auto" for twice the time of its checks, from 30 seconds
    /// to 5 minutes. Default: "auto".
    pub budget: super::MutationBudget,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Secrets {
    /// Paths, globs or findings that may contain sample credentials, or `env:NAME` for a variable that is not secret.
    pub allow: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Sandbox {
    /// "auto" (the default) uses the sandbox if the system supports it, "required" fails if not, and "off" disables it.
    pub mode: SandboxMode,
    /// Additional folders that agents and checks may write to.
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
    /// How long a worker may go without a heartbeat before its step is given to another worker. Default: "60s".
    pub heartbeat_timeout: Time,
    /// How many times a step is repeated after its worker has died, before the run stops. Default: 3.
    pub max_retries: u16,
}

impl Default for Fleet {
    fn default() -> Self {
        Self { heartbeat_timeout: Time::minutes(1), max_retries: 3 }
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Scan {
    /// How long a file must be unchanged to count as stale. Default: "30d".
    pub stale_after: Interval,
    /// Where the scan looks for each kind of document.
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
    /// The length of a triage cycle. An item's deferral is counted at most once per cycle. Default: "7d".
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
    /// The backlog file. Default: `docs/BACKLOG.md`, or `src/backlog/BACKLOG.md` if that exists.
    pub backlog: Option<String>,
    /// The folder for decision records. Default: `docs/decisions`, or `src/decisions` for a backlog in `src/backlog`.
    pub decisions: Option<String>,
    /// The folder for plans. Default: `docs/plans`, or `src/plans` if that exists.
    pub plans: Option<String>,
    /// The file of known issues. Default: `KNOWN_ISSUES.md`, or `docs/KNOWN_ISSUES.md` if that exists.
    pub known_issues: Option<String>,
    /// The folder for incident notes. Default: `incidents` in `docs`, or in `docs/agent-handoffs` if that exists.
    pub incidents: Option<String>,
    /// The folder for learnings. Default: `learnings` in `docs`, or in `docs/agent-handoffs` if that exists.
    pub learnings: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Planning {
    /// The maximum number of drafts that the planner may write for one plan. Default: 3.
    pub max_drafts: std::num::NonZeroU8,
    /// Whether to stop after the research so that a person can review it. A cycle with `--yes` does not stop.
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
    /// Patterns for the commands that a plan may run unattended, besides the project's checks, such as "npm run *".
    pub allow_commands: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Notify {
    /// A shell command to run. It gets `PLANPROOF_EVENT` and `PLANPROOF_MESSAGE`, and the details as JSON on stdin.
    pub command: Option<String>,
    /// A URL to post the details to as JSON, or `$NAME` for an environment variable that contains the URL.
    pub webhook: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Budgets {
    /// The budget for each slice.
    pub slice: Budget,
    /// The budget for each run.
    pub run: Budget,
    /// The budget for all agent calls in this repository in one day, counted from local midnight.
    pub day: Budget,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// The longest time to wait for a usage limit to end. If it ends later, the run stops. Default: "15m".
    pub max_wait: Interval,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_wait: Interval(Time::minutes(15).0) }
    }
}
