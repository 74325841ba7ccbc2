//! The results of judging tests by running them on mutants, which are deliberately broken versions of the code.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::text::count;
use crate::{CheckRun, Finding};

/// How the slice's commands did on the mutants of its code.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Mutants {
    /// The mutants that compiled and were run.
    pub tried: usize,
    pub caught: usize,
    pub survivors: Vec<Survivor>,
}

/// A mutant that no command noticed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Survivor {
    pub path: String,
    pub line: usize,
    /// What the mutant does, such as "replace `<` with `>=` in clamp".
    pub change: String,
}

/// An accepted change to an existing test.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestChange {
    pub path: String,
    /// The test's name. For a whole file, this equals `path`.
    pub name: String,
    /// A phrase that follows the name, such as "was renamed".
    pub what: String,
}

/// The outcome of the `Mutate` task. It is added to the attempt's inspection.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Mutation {
    pub mutants: Mutants,
    pub findings: Vec<Finding>,
    /// Tests that were removed or rewritten without permission, and whose successors catch the same mutants.
    pub dropped_tests: Vec<TestChange>,
    /// What was not tried, and why.
    pub notes: Vec<String>,
}

/// The default time for one attempt's mutants: twice that of its checks, from 30 seconds to 5 minutes.
pub fn automatic_budget(checks: &[CheckRun]) -> Duration {
    let millis = checks.iter().fold(0_u64, |total, run| total.saturating_add(run.millis));
    Duration::from_millis(millis.saturating_mul(2)).clamp(Duration::from_secs(30), Duration::from_mins(5))
}

impl Mutants {
    /// Whether mutants were tried, and every one of them survived.
    pub fn all_survived(&self) -> bool {
        self.tried > 0 && self.caught == 0
    }
}

impl fmt::Display for Mutants {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} caught", self.caught, count(self.tried, "mutant"))
    }
}

impl fmt::Display for Survivor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.path, self.line, self.change)
    }
}

impl fmt::Display for TestChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { path, name, what } = self;
        if name == path { write!(f, "{path} {what}") } else { write!(f, "{name}, in {path}, {what}") }
    }
}
