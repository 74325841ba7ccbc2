//! Runs coding agents, with one adapter for each kind of agent.
//!
//! [`Agent::call`] runs one agent once on a [`Request`]. [`builder_reply`] and [`last_json_object`] parse its reply.
//! Budgets, waits and fallbacks are handled by the crate `calls`.
//!
//! An [`AgentError`] means that the agent was unavailable. An agent that ran and failed returns a [`Response`] whose
//! `result` is an error. Errors are classified from the program's own events and exit, never from the model's text.
//!
//! Internal to planproof: this crate has no stable API.

mod acp;
mod adapter;
mod agent_error;
mod claude;
mod codex;
mod command;
mod gemini;
mod opencode;
mod patch;
mod price;
mod reply;
mod settings_file;

use std::path::{Path, PathBuf};
use std::time::Duration;

use planproof_exec::{Cancel, Cmd};
use planproof_model::{Role, Usage};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::adapter::Adapter;
pub use crate::agent_error::AgentError;
pub use crate::claude::settings::restrictions;
pub use crate::price::{Dollars, Price};
pub use crate::reply::{builder_claims, builder_reply, last_json_object};

/// The JSON schema of an auditor's report, for the agents that can enforce one.
const REPORT_SCHEMA: &str = include_str!("report.schema.json");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Claude,
    Codex,
    Gemini,
    Opencode,
    Acp,
    Command,
    Patch,
}

/// A configured agent whose program has been located.
#[derive(Clone, Debug)]
pub struct Agent {
    /// Its name in the configuration.
    pub name: String,
    pub kind: Kind,
    /// The program's full path; for `patch`, the folder of prepared replies.
    pub program: PathBuf,
    /// Arguments that come right after the program.
    pub leading_args: Vec<String>,
    /// Arguments that come after the adapter's own.
    pub args: Vec<String>,
    pub model: Option<String>,
    pub timeout: Duration,
    pub price: Price,
    /// The id of the login method for an ACP agent.
    pub auth_method: Option<String>,
    /// The top folders that hold the project's settings for this agent. None is a tree that an agent has written.
    pub checkouts: Vec<PathBuf>,
    /// The project's root, relative to a top folder.
    pub project_dir: PathBuf,
    /// The agent to call when this one is unavailable.
    pub fallback: Option<Box<Agent>>,
}

/// The input of one agent call.
pub struct Request<'a> {
    pub role: Role,
    pub slice: &'a str,
    /// The number of earlier calls for this slice. The builder and fixers share one count; the auditor has its own.
    pub earlier_calls: usize,
    /// The file that holds the rendered prompt.
    pub prompt: &'a Path,
    /// The file that holds the prompt's variables as JSON.
    pub brief: &'a Path,
    /// A folder for this call's own files.
    pub folder: &'a Path,
    /// The tree's temporary folder, which the agent may write. `prepare_command` creates it.
    pub temp_dir: &'a Path,
    /// The top folder of the work tree.
    pub tree: &'a Path,
    /// The project's root inside the work tree.
    pub root: &'a Path,
    /// Additional folders that a builder may write to.
    pub writable: &'a [PathBuf],
    /// The package caches, which a builder's own sandbox must leave writable.
    pub caches: &'a [PathBuf],
    /// Whether the agent runs inside planproof's sandbox.
    pub is_sandboxed: bool,
    /// Applies the tree's working folder, environment and sandbox to a command.
    pub prepare_command: &'a dyn Fn(Cmd) -> Result<Cmd, String>,

    /// Called with a description of the agent's current activity.
    pub on_activity: &'a dyn Fn(&str),
    /// Called with the usage and milliseconds of a call that used tokens or money and then ended in an [`AgentError`].
    pub on_failed_usage: &'a dyn Fn(Usage, u64),
    pub cancel: &'a Cancel,
}

impl Request<'_> {
    /// Returns whether the role must not see what other calls have left in the agent's memory.
    fn must_be_independent(&self) -> bool {
        matches!(self.role, Role::Auditor | Role::Tester)
    }

    /// Returns a private folder for files that the agent reads and must not change. It lasts as long as the call.
    fn input_folder(&self) -> PathBuf {
        self.folder.join("input")
    }

    /// Returns a private folder that the agent may write. It lasts as long as the call.
    fn state_folder(&self) -> PathBuf {
        self.temp_dir.join("agent-state")
    }
}

/// The outcome of a call in which the agent ran.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Response {
    /// The reply, or a failure message. The message's first line follows the agent's name, and the rest is detail.
    pub result: Result<String, String>,
    pub usage: Usage,
    pub millis: u64,
    /// The name of the agent that responded.
    #[serde(default)]
    pub agent: String,
}

impl Kind {
    fn adapter(self) -> Option<&'static dyn Adapter> {
        match self {
            Self::Claude => Some(&claude::Claude),
            Self::Codex => Some(&codex::Codex),
            Self::Gemini => Some(&gemini::Gemini),
            Self::Opencode => Some(&opencode::OpenCode),
            Self::Acp => Some(&acp::Acp),
            Self::Command => Some(&command::Command),
            Self::Patch => None,
        }
    }

    /// Returns the command that a user runs to log in.
    pub fn login_command(self) -> Option<&'static str> {
        match self {
            Self::Claude => Some("claude auth login"),
            Self::Codex => Some("codex login"),
            Self::Gemini => Some("gemini"),
            Self::Opencode => Some("opencode auth login"),
            Self::Acp | Self::Command | Self::Patch => None,
        }
    }

    /// Returns the version of the program that the conformance tests run.
    pub fn tested_version(self) -> Option<&'static str> {
        match self {
            Self::Claude => Some("2.1.358"),
            Self::Codex => Some("0.177.3"),
            Self::Gemini => Some("0.72.0"),
            Self::Opencode => Some("1.19.5"),
            Self::Acp | Self::Command | Self::Patch => None,
        }
    }
}

impl Agent {
    /// Calls this agent once, without retries or fallbacks.
    pub fn call(&self, request: &Request<'_>) -> Result<Response, AgentError> {
        match self.kind.adapter() {
            Some(adapter) => adapter::call(adapter, self, request),
            None => patch::call(self, request),
        }
    }

    /// Checks that the program starts and is logged in, as far as that is possible without calling a model.
    ///
    /// Returns who is billed for the calls, if the program tells.
    pub fn check(&self, folder: &Path, cancel: &Cancel) -> Result<Option<String>, AgentError> {
        self.kind.adapter().map_or(Ok(None), |adapter| adapter.check(self, folder, cancel))
    }

    /// Returns this agent, followed by its fallbacks in order.
    pub fn with_fallbacks(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |agent| agent.fallback.as_deref())
    }

    /// Returns the version that the program reports. Returns `None` for a kind that has no tested version.
    pub fn version(&self, folder: &Path, cancel: &Cancel) -> Option<String> {
        self.kind.tested_version()?;
        let (_, output) = adapter::run_query(self.base_command().arg("--version"), folder, cancel).ok()?;
        let is_version = |word: &&str| word.starts_with(|c: char| c.is_ascii_digit()) && word.contains('.');
        output.split_whitespace().rfind(is_version).map(str::to_owned)
    }

    /// Returns the paths where the program stores its login and sessions, which it must be able to write.
    ///
    /// Creates the folders if they are missing.
    pub fn state_paths(&self) -> Vec<PathBuf> {
        let home = std::env::home_dir().unwrap_or_default();
        let at =
            |variable: &str, usual: &str| std::env::var_os(variable).map_or_else(|| home.join(usual), PathBuf::from);
        let shared = [
            ("XDG_DATA_HOME", ".local/share"),
            ("XDG_CONFIG_HOME", ".config"),
            ("XDG_STATE_HOME", ".local/state"),
            ("XDG_CACHE_HOME", ".cache"),
        ];
        let mut paths = match self.family() {
            Kind::Claude => vec![at("CLAUDE_CONFIG_DIR", ".claude")],
            Kind::Codex => vec![at("CODEX_HOME", ".codex")],
            Kind::Gemini => vec![gemini::home::user_home().join(".gemini")],
            Kind::Opencode => shared.map(|(variable, usual)| at(variable, usual).join("opencode")).into(),
            Kind::Acp | Kind::Command | Kind::Patch => Vec::new(),
        };
        for folder in &paths {
            // The program cannot create the folder inside the sandbox. If this fails, the program reports it.
            let _ = std::fs::create_dir_all(folder);
        }
        if self.family() == Kind::Claude {
            paths.push(home.join(".claude.json"));
            // On macOS its login is in the keychain, and is written there again when it is refreshed.
            paths.push(home.join("Library/Keychains"));
        }
        paths
    }

    /// Returns the agent's kind. For an ACP agent, returns the kind that its command names, if there is one.
    fn family(&self) -> Kind {
        let program = self.program.file_name().unwrap_or_default().to_string_lossy();
        let is_named =
            |name: &str| program.contains(name) || self.leading_args.iter().take(2).any(|arg| arg.contains(name));
        let known =
            [("claude", Kind::Claude), ("codex", Kind::Codex), ("gemini", Kind::Gemini), ("opencode", Kind::Opencode)];
        known.into_iter().find(|(name, _)| self.kind == Kind::Acp && is_named(name)).map_or(self.kind, |(_, kind)| kind)
    }

    fn base_command(&self) -> Cmd {
        Cmd::new(&self.program).args(&self.leading_args)
    }

    fn model_args(&self) -> impl Iterator<Item = &str> {
        self.model.iter().flat_map(|model| ["--model", model])
    }
}
