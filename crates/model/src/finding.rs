//! Why an attempt is turned down.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    NoChange,
    MissingFile,
    Scope,
    CheckFailed,
    CheckTimeout,
    CheckUnrunnable,
    Unproven,
    AuditFailed,
    AuditInvalid,
    AgentFailed,
    AgentBlocked,
    Stalled,
}

impl Reason {
    /// No fixer can help with these.
    pub fn ends_slice(self) -> bool {
        matches!(self, Self::AgentBlocked | Self::AuditInvalid | Self::Stalled | Self::CheckUnrunnable)
    }

    /// Whether the reason speaks of the code, rather than of an agent or the machine.
    pub fn judges_work(self) -> bool {
        !matches!(self, Self::AgentBlocked | Self::AgentFailed | Self::AuditInvalid | Self::CheckUnrunnable)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub reason: Reason,
    /// One line that names the cause.
    pub summary: String,
    /// Output, evidence or advice. May be empty.
    pub detail: String,
}

impl Finding {
    pub fn new(reason: Reason, summary: impl Into<String>) -> Self {
        Self { reason, summary: summary.into(), detail: String::new() }
    }

    pub fn with_detail(self, detail: impl Into<String>) -> Self {
        Self { detail: detail.into(), ..self }
    }
}
