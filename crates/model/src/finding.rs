//! Findings, which say why an attempt is refused, and a person's waivers and confirmations.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The category of a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    NoChange,
    MissingFile,
    Scope,
    CheckFailed,
    CheckTimeout,
    CheckUnrunnable,
    EarlierSliceBroken,
    NoTestsRan,
    TestsWeakened,
    HardCoded,
    VacuousTests,
    IndependentTestFailed,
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
    /// Returns whether this reason blocks the slice at once, because no fixer can help.
    pub(crate) fn blocks_slice(self) -> bool {
        matches!(self, Self::AgentBlocked | Self::AuditInvalid | Self::Stalled | Self::CheckUnrunnable)
    }

    /// Returns whether the reason is about the code, rather than about an agent or the environment.
    pub fn is_about_work(self) -> bool {
        !matches!(self, Self::AgentBlocked | Self::AgentFailed | Self::AuditInvalid | Self::CheckUnrunnable)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One problem with an attempt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub reason: Reason,
    /// One line that names the cause.
    pub summary: String,
    /// Output, evidence or advice. May be empty.
    pub detail: String,
    #[serde(default)]
    pub subject: Subject,
    #[serde(default, rename = "place")]
    pub location: Option<Location>,
}

/// What a finding is about. JSON has it as a string, which is empty for `Attempt`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Subject {
    /// The attempt as a whole. Such a finding cannot be waived.
    #[default]
    Attempt,
    /// One file, test, command or criterion. A person can waive the finding by this name.
    Named(String),
}

impl Subject {
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Attempt => None,
            Self::Named(name) => Some(name),
        }
    }
}

impl From<String> for Subject {
    fn from(name: String) -> Self {
        if name.is_empty() { Self::Attempt } else { Self::Named(name) }
    }
}

impl From<Subject> for String {
    fn from(subject: Subject) -> Self {
        subject.name().unwrap_or_default().to_owned()
    }
}

/// A line of a file. JSON has it as `[path, line]`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "(String, usize)", into = "(String, usize)")]
pub struct Location {
    /// Relative to the project's root.
    pub path: String,
    pub line: usize,
}

impl From<(String, usize)> for Location {
    fn from((path, line): (String, usize)) -> Self {
        Self { path, line }
    }
}

impl From<Location> for (String, usize) {
    fn from(location: Location) -> Self {
        (location.path, location.line)
    }
}

impl Finding {
    pub fn new(reason: Reason, summary: impl Into<String>) -> Self {
        Self { reason, summary: summary.into(), detail: String::new(), subject: Subject::Attempt, location: None }
    }

    /// Sets the subject, which makes the finding waivable unless the subject is empty.
    pub fn about(self, subject: impl Into<String>) -> Self {
        Self { subject: Subject::from(subject.into()), ..self }
    }

    /// Sets the location.
    pub fn at(self, path: &str, line: usize) -> Self {
        Self { location: Some(Location { path: path.to_owned(), line }), ..self }
    }

    pub fn can_be_waived(&self) -> bool {
        self.subject != Subject::Attempt
    }

    pub fn is_waived_by(&self, waivers: &[Waiver]) -> bool {
        waivers.iter().any(|waiver| waiver.covers(self))
    }

    /// Returns the name that a waiver uses for this finding, such as `scope:README.md`.
    pub fn name(&self) -> String {
        match &self.subject {
            Subject::Attempt => self.reason.to_string(),
            Subject::Named(name) => format!("{}:{name}", self.reason),
        }
    }

    pub fn with_detail(self, detail: impl Into<String>) -> Self {
        Self { detail: detail.into(), ..self }
    }
}

/// A person's decision to accept an attempt despite one named finding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Waiver {
    pub finding: String,
    pub reason: String,
    pub by: String,
}

impl Waiver {
    pub fn covers(&self, finding: &Finding) -> bool {
        finding.can_be_waived() && self.finding == finding.name()
    }
}

/// A person's statement that a slice's manual steps are done.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Confirmation {
    pub steps: Vec<String>,
    pub note: String,
    pub by: String,
}
