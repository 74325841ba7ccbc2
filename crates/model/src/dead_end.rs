//! Dead ends: the broken references and unfinished work that a scan finds in a repository.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DeadEndKind {
    MissingScript,
    MissingPath,
    FailingAgent,
    RosterMismatch,
    KnownIssue,
    Incident,
    SkippedTest,
    UnfinishedPlan,
    StalledProposal,
    CoverageGap,
    UnadoptedFeature,
    StaleArtifact,
    Todo,
}

/// Who is affected by a dead end. The variants are in order of increasing urgency.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Audience {
    #[default]
    Readers,
    /// A manifest or a CI job relies on it.
    Tools,
    Agents,
}

/// A line of a file, cited as evidence.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Place {
    pub path: String,
    pub line: usize,
    pub text: String,
}

/// One problem that a scan has found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct DeadEnd {
    /// Derived from only the kind and the subject, so it does not change when lines move.
    pub id: String,
    pub kind: DeadEndKind,
    pub subject: String,
    pub title: String,
    pub evidence: Vec<Place>,
    pub audience: Audience,
    /// Whether its source marks it as urgent.
    pub is_severe: bool,
    /// The id of the dead end that causes this one.
    pub cause: Option<String>,
    /// For generated reports, the files that can be deleted. For a group of TODOs, the ids of its members.
    pub cleanup: Vec<String>,
}

impl DeadEndKind {
    pub const ALL: [Self; 13] = [
        Self::MissingScript,
        Self::MissingPath,
        Self::FailingAgent,
        Self::RosterMismatch,
        Self::KnownIssue,
        Self::Incident,
        Self::SkippedTest,
        Self::UnfinishedPlan,
        Self::StalledProposal,
        Self::CoverageGap,
        Self::UnadoptedFeature,
        Self::StaleArtifact,
        Self::Todo,
    ];

    pub fn description(self) -> &'static str {
        match self {
            Self::MissingScript => "A script that is relied on is not defined",
            Self::MissingPath => "A path that is relied on does not exist",
            Self::FailingAgent => "The latest run of an agent in the roster failed",
            Self::RosterMismatch => "The roster and the prompt files disagree",
            Self::KnownIssue => "A known issue is open",
            Self::Incident => "An incident is not resolved",
            Self::SkippedTest => "A test is always skipped",
            Self::UnfinishedPlan => "A plan was begun, and has open work and no recent change",
            Self::StalledProposal => "A proposal has no implementation and no recent work",
            Self::CoverageGap => "A proposed agent was never made",
            Self::UnadoptedFeature => "Nothing uses a single-file feature",
            Self::StaleArtifact => "Generated reports led to nothing",
            Self::Todo => "A TODO is open",
        }
    }

    /// Returns the id of the dead end with this kind and subject.
    ///
    /// Backlogs and dismissals store the id, so it must never change.
    pub fn id(self, subject: &str) -> String {
        format!("{self}-{}", fingerprint(subject))
    }
}

/// Returns the text's 64-bit FNV-1a hash, folded to ten hexadecimal digits.
pub fn fingerprint(text: &str) -> String {
    let hash = text
        .bytes()
        .fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    format!("{:010x}", (hash ^ hash >> 40) & 0xff_ffff_ffff)
}

impl fmt::Display for DeadEndKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Place {
    pub fn new(path: &str, line: usize, text: &str) -> Self {
        Self { path: path.to_owned(), line, text: crate::text::one_line(text, 200) }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.path, self.line)
    }
}

impl DeadEnd {
    pub fn new(kind: DeadEndKind, subject: &str, title: impl AsRef<str>, place: Place) -> Self {
        Self {
            id: kind.id(subject),
            kind,
            subject: subject.to_owned(),
            title: crate::text::one_line(title.as_ref(), 200),
            evidence: vec![place],
            audience: Audience::default(),
            is_severe: false,
            cause: None,
            cleanup: Vec::new(),
        }
    }

    /// Returns the files that hold the evidence, without duplicates.
    pub fn files(&self) -> Vec<&str> {
        let mut seen = std::collections::HashSet::new();
        self.evidence.iter().map(|place| place.path.as_str()).filter(|path| seen.insert(*path)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_match_those_in_existing_backlogs() {
        // The hash of "a" is 0xaf63dc4c8601ec8c.
        assert_eq!(DeadEndKind::MissingScript.id("a"), "missing-script-4c86ae8f50");
    }
}
