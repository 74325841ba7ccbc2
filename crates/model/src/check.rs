//! The result of a command that planproof ran.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CheckStatus {
    Passed,
    Failed,
    TimedOut,
    /// A program that the command names is not installed.
    Unrunnable,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckRun {
    pub command: String,
    pub status: CheckStatus,
    /// How it ended, to follow the command in a sentence: "exited with 1".
    pub ending: String,
    pub millis: u64,
    /// It failed, then passed on the same tree.
    pub flaky: bool,
    /// The failing part of the output, or its last lines if it passed.
    pub output: String,
    /// Tracked files that the command changed. The changes were undone.
    pub rewrote: Vec<String>,
}

impl CheckRun {
    pub fn passed(&self) -> bool {
        self.status == CheckStatus::Passed
    }

    /// The result for `command` among `runs`.
    pub fn find<'a>(runs: &'a [Self], command: &str) -> Option<&'a Self> {
        runs.iter().find(|run| run.command == command)
    }
}
