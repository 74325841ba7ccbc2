//! Why an attempt is refused.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    NoChange,
    MissingFile,
    Scope,
    CheckFailed,
    CheckTimeout,
    CheckUnrunnable,
    NoTestsRan,
    TestsWeakened,
    Secret,
    ReceiptMismatch,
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
    /// The file, test, command or criterion that it is about. A finding without one cannot be waived.
    #[serde(default)]
    pub subject: String,
    /// A path from the project's root, and a line.
    #[serde(default)]
    pub place: Option<(String, usize)>,
}

impl Finding {
    pub fn new(reason: Reason, summary: impl Into<String>) -> Self {
        Self { reason, summary: summary.into(), detail: String::new(), subject: String::new(), place: None }
    }

    pub fn about(self, subject: impl Into<String>) -> Self {
        Self { subject: subject.into(), ..self }
    }

    pub fn at(self, path: &str, line: usize) -> Self {
        Self { place: Some((path.to_owned(), line)), ..self }
    }

    /// What a person calls it by, such as `scope:README.md`.
    pub fn name(&self) -> String {
        if self.subject.is_empty() { self.reason.to_string() } else { format!("{}:{}", self.reason, self.subject) }
    }

    pub fn with_detail(self, detail: impl Into<String>) -> Self {
        Self { detail: detail.into(), ..self }
    }
}

/// A person's permission for one named finding to stand.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Waiver {
    pub finding: String,
    pub reason: String,
    pub by: String,
}

impl Waiver {
    pub fn covers(&self, finding: &Finding) -> bool {
        !finding.subject.is_empty() && self.finding == finding.name()
    }
}

/// A person's word that a slice's manual steps are done.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Confirmation {
    pub steps: Vec<String>,
    pub note: String,
    pub by: String,
}
