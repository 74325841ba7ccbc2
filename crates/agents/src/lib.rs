//! One adapter for each coding agent.
//!
//! Internal to planproof: this crate has no stable API.

mod adapter;
mod claude;
mod codex;
mod command;
mod patch;
mod reply;

use std::path::{Path, PathBuf};
use std::time::Duration;

use planproof_exec::{Cancel, Cmd};
use planproof_model::{Role, Usage};
use serde::{Deserialize, Serialize};

use crate::adapter::Adapter;
pub use crate::reply::{builder_reply, last_json_object};

/// The form of an auditor's report, for the agents that can be held to one.
const REPORT_SCHEMA: &str = include_str!("report.schema.json");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Claude,
    Codex,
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
    /// Further folders that a builder may write.
    pub writable: &'a [PathBuf],
    /// Planproof's sandbox is around the agent.
    pub is_sandboxed: bool,
    /// Gives a command the tree's working folder, environment and sandbox.
    pub in_tree: &'a dyn Fn(Cmd) -> Result<Cmd, String>,
    /// Takes credentials out of text that is to be kept.
    pub redact: &'a dyn Fn(&str) -> String,
    /// Told what the agent is doing now.
    pub activity: &'a dyn Fn(&str),
    pub cancel: &'a Cancel,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Response {
    /// The reply, or how the agent failed: a line that follows its name, then detail.
    pub result: Result<String, String>,
    pub usage: Usage,
    pub millis: u64,
}

/// A call that says nothing about the work, and so spends no round.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trouble {
    CannotStart(String),
    NotLoggedIn(String),
    RateLimited(String),
    Outage(String),
    Cancelled,
}

impl Kind {
    fn adapter(self) -> Option<&'static dyn Adapter> {
        match self {
            Self::Claude => Some(&claude::Claude),
            Self::Codex => Some(&codex::Codex),
            Self::Command => Some(&command::Command),
            Self::Patch => None,
        }
    }

    /// What a user runs to log in.
    pub fn login_command(self) -> Option<&'static str> {
        match self {
            Self::Claude => Some("claude auth login"),
            Self::Codex => Some("codex login"),
            Self::Command | Self::Patch => None,
        }
    }
}

impl Agent {
    pub fn call(&self, request: &Request<'_>) -> Result<Response, Trouble> {
        match self.kind.adapter() {
            Some(adapter) => adapter::call(adapter, self, request),
            None => patch::call(self, request),
        }
    }

    /// Finds what can be known without a paid call: whether the program starts, and has a login.
    pub fn check(&self, folder: &Path, cancel: &Cancel) -> Result<(), Trouble> {
        self.kind.adapter().map_or(Ok(()), |adapter| adapter.check(self, folder, cancel))
    }

    /// Where the program keeps its login and its sessions, which it must be able to write.
    pub fn state(&self) -> Vec<PathBuf> {
        let home = std::env::home_dir().unwrap_or_default();
        let (variable, usual) = match self.kind {
            Kind::Claude => ("CLAUDE_CONFIG_DIR", ".claude"),
            Kind::Codex => ("CODEX_HOME", ".codex"),
            Kind::Command | Kind::Patch => return Vec::new(),
        };
        let folder = std::env::var_os(variable).map_or_else(|| home.join(usual), PathBuf::from);
        // Inside the sandbox it could not make the folder itself. If this fails, the program will say so.
        let _ = std::fs::create_dir_all(&folder);
        [folder].into_iter().chain((self.kind == Kind::Claude).then(|| home.join(".claude.json"))).collect()
    }

    fn launcher(&self) -> Cmd {
        Cmd::new(&self.program).args(&self.leading_args)
    }

    fn model_args(&self) -> impl Iterator<Item = &str> {
        self.model.iter().flat_map(|model| ["--model", model])
    }
}
