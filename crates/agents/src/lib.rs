//! One adapter for each coding agent.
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
mod reply;

use std::path::{Path, PathBuf};
use std::time::Duration;

use planproof_exec::{Cancel, Cmd};
use planproof_model::{Role, Usage};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::adapter::Adapter;
pub use crate::agent_error::AgentError;
pub use crate::reply::{builder_reply, last_json_object};

/// The form of an auditor's report, for the agents that can be held to one.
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

#[derive(Clone, Debug)]
pub struct Agent {
    /// As the configuration calls it.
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
    /// Called when this one cannot be.
    pub fallback: Option<Box<Agent>>,
}

pub struct Request<'a> {
    pub role: Role,
    pub slice: &'a str,
    /// How many calls this slice has had before: of the builder and fixers, or of the auditor.
    pub earlier_calls: usize,
    pub prompt: &'a Path,
    pub brief: &'a Path,
    /// A folder for this call's own files.
    pub folder: &'a Path,
    /// The top of the tree to work on.
    pub tree: &'a Path,
    /// The project's root in it.
    pub root: &'a Path,
    /// Further folders that a builder may write.
    pub writable: &'a [PathBuf],
    /// Planproof's sandbox is around the agent.
    pub is_sandboxed: bool,
    /// Gives a command the tree's working folder, environment and sandbox.
    pub in_tree: &'a dyn Fn(Cmd) -> Result<Cmd, String>,

    /// Told what the agent is doing now.
    pub activity: &'a dyn Fn(&str),
    /// Told the usage and the milliseconds of a call that has cost something, and then ends in an error.
    pub lost: &'a dyn Fn(Usage, u64),
    pub cancel: &'a Cancel,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Response {
    /// The reply, or how the agent failed: a line that follows its name, then detail.
    pub result: Result<String, String>,
    pub usage: Usage,
    pub millis: u64,
    /// The name of the agent that gave it.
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

    /// What a user runs to log in.
    pub fn login_command(self) -> Option<&'static str> {
        match self {
            Self::Claude => Some("claude auth login"),
            Self::Codex => Some("codex login"),
            Self::Gemini => Some("gemini"),
            Self::Opencode => Some("opencode auth login"),
            Self::Acp | Self::Command | Self::Patch => None,
        }
    }

    /// The version that the tests run.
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
    pub fn call(&self, request: &Request<'_>) -> Result<Response, AgentError> {
        match self.kind.adapter() {
            Some(adapter) => adapter::call(adapter, self, request),
            None => patch::call(self, request),
        }
    }

    /// Finds what can be known without a paid call: whether the program starts, and has a login.
    pub fn check(&self, folder: &Path, cancel: &Cancel) -> Result<(), AgentError> {
        self.kind.adapter().map_or(Ok(()), |adapter| adapter.check(self, folder, cancel))
    }

    /// This agent, and then each fallback.
    pub fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |agent| agent.fallback.as_deref())
    }

    /// What the program says that it is, if it is one that has been tested.
    pub fn version(&self, folder: &Path, cancel: &Cancel) -> Option<String> {
        self.kind.tested_version()?;
        let (_, output) = adapter::ask(self.launcher().arg("--version"), folder, cancel).ok()?;
        let is_version = |word: &&str| word.starts_with(|c: char| c.is_ascii_digit()) && word.contains('.');
        output.split_whitespace().rfind(is_version).map(str::to_owned)
    }

    /// Where the program keeps its login and its sessions, which it must be able to write.
    pub fn state(&self) -> Vec<PathBuf> {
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
            Kind::Gemini => vec![at("GEMINI_CLI_HOME", "").join(".gemini")],
            Kind::Opencode => shared.map(|(variable, usual)| at(variable, usual).join("opencode")).into(),
            Kind::Acp | Kind::Command | Kind::Patch => Vec::new(),
        };
        for folder in &paths {
            // Inside the sandbox it could not make the folder itself. If this fails, the program will say so.
            let _ = std::fs::create_dir_all(folder);
        }
        paths.extend((self.family() == Kind::Claude).then(|| home.join(".claude.json")));
        paths
    }

    /// Its kind or, for an ACP agent, that of the program behind it, going by its command.
    fn family(&self) -> Kind {
        let program = self.program.file_name().unwrap_or_default().to_string_lossy();
        let is_named =
            |name: &str| program.contains(name) || self.leading_args.iter().take(2).any(|arg| arg.contains(name));
        let known =
            [("claude", Kind::Claude), ("codex", Kind::Codex), ("gemini", Kind::Gemini), ("opencode", Kind::Opencode)];
        known.into_iter().find(|(name, _)| self.kind == Kind::Acp && is_named(name)).map_or(self.kind, |(_, kind)| kind)
    }

    fn launcher(&self) -> Cmd {
        Cmd::new(&self.program).args(&self.leading_args)
    }

    fn model_args(&self) -> impl Iterator<Item = &str> {
        self.model.iter().flat_map(|model| ["--model", model])
    }
}
