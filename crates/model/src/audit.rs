//! Audits whose evidence has been verified.

mod quote;
mod report;

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::quote::locate as locate_quote;
pub use self::report::{Sources, read_report};
use crate::text::one_line;

/// The `[audit]` table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AuditRules {
    /// The least grade that passes, of 100.
    pub pass_grade: u32,
    /// Calls of the fixer before a slice is blocked.
    pub max_fix_rounds: usize,
    /// Audit the whole branch once all slices are built. Default: true if the auditor is a built-in agent and the plan
    /// has three slices or more.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub final_review: Option<bool>,
}

impl Default for AuditRules {
    fn default() -> Self {
        Self { pass_grade: 90, max_fix_rounds: 3, final_review: None }
    }
}

/// A criterion that the auditor must answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    pub id: String,
    pub text: String,
}

/// An auditor's report in which every citation has been verified.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Audit {
    pub answers: Vec<Answer>,
    pub deductions: Vec<Deduction>,
    /// Problems that fail the audit regardless of its grade.
    pub blockers: Vec<String>,
}

/// The auditor's answer to one [`Question`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answer {
    pub id: String,
    pub met: bool,
    pub reason: String,
    pub evidence: Vec<Evidence>,
}

/// A flaw that lowers the grade.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deduction {
    pub points: u32,
    pub dimension: String,
    pub finding: String,
    pub fix: String,
    pub evidence: Vec<Evidence>,
}

/// The categories that a deduction may have.
const DIMENSIONS: [&str; 5] = ["completeness", "accuracy", "acceptance", "scope", "verification"];

/// The commit that a citation points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Side {
    Base,
    Candidate,
}

/// A verified citation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Evidence {
    Lines {
        path: String,
        line: usize,
        end_line: usize,
        quote: String,
        at: Side,
        /// The slice added or removed one of these lines.
        changed: bool,
    },
    Command {
        command: String,
    },
    /// A quote from the slice's text. It counts only for a dispute.
    Plan {
        plan: String,
    },
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Command { command } => write!(f, "the result of: {command}"),
            Self::Plan { plan } => write!(f, "the plan: {}", one_line(plan, 200)),
            Self::Lines { path, line, end_line, quote, at, .. } => {
                let end = if end_line > line { format!("-{end_line}") } else { String::new() };
                let side = if *at == Side::Base { " (before)" } else { "" };
                write!(f, "{path}:{line}{end}{side}: {}", one_line(quote, 100))
            }
        }
    }
}

impl Question {
    /// The question for a slice that has no criterion for the auditor.
    pub fn shown() -> Self {
        let text = "The change does what the slice asks. Cite lines that it added or removed.";
        Self { id: "shown".to_owned(), text: text.to_owned() }
    }
}

impl Audit {
    /// Returns 100 minus the deducted points, but at least 0.
    pub fn grade(&self) -> u32 {
        self.deductions.iter().fold(100, |grade, deduction| grade.saturating_sub(deduction.points))
    }

    pub fn answer(&self, id: &str) -> Option<&Answer> {
        self.answers.iter().find(|answer| answer.id == id)
    }

    /// Returns whether a met criterion cites a line that the slice changed.
    pub(crate) fn cites_a_change(&self) -> bool {
        let mut evidence = self.answers.iter().filter(|answer| answer.met).flat_map(|answer| &answer.evidence);
        evidence.any(|evidence| matches!(evidence, Evidence::Lines { changed: true, .. }))
    }
}
