//! The result of a command that planproof ran.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CheckStatus {
    Passed,
    #[default]
    Failed,
    TimedOut,
    /// A program that the command names is not installed.
    Unrunnable,
}

/// The result of one check or criterion command.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts, stored as JSON")]
pub struct CheckRun {
    pub command: String,
    pub status: CheckStatus,
    /// How the command ended, as a phrase that can follow it in a sentence: "exited with 1".
    pub ending: String,
    pub millis: u64,
    /// The command failed, and then passed on the same tree.
    pub flaky: bool,
    /// The failing part of the output, or its last lines if it passed.
    pub output: String,
    /// Tracked files that the command changed. The changes were undone.
    pub rewrote: Vec<String>,
    /// The test runner's report. `None` means unknown, never zero tests.
    #[serde(default)]
    pub tests: Option<TestReport>,
    /// The command is a test suite that died before reporting results, or in which no test passed.
    #[serde(default)]
    pub crashed: bool,
    /// The output was too long to keep whole.
    #[serde(default)]
    pub output_is_cut: bool,
    /// For a failed command without a test report: the number of diagnostics that it printed for each file.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub problems: BTreeMap<String, usize>,
    /// The same diagnostics by the rule that they name, for each file. A file is left out if none names one.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub problem_kinds: BTreeMap<String, BTreeMap<String, usize>>,
    /// A path outside the tree that the sandbox kept a failed command from writing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub denied_write: Option<String>,
    /// A check that leaves build output, which other commands may need.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub builds: bool,
    /// A check that failed before the change too, and has not got worse.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_old_failure: bool,
    /// The command failed while a service was not ready. `output` ends with the reason.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lacked_service: bool,
    /// The command reads or searches files, and runs none of the project's code.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub only_inspects: bool,
}

/// Test counts and names, parsed from a test runner's output.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestReport {
    pub runner: String,
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
    /// The names that the runner printed, which may be fewer than it counted.
    pub passing: Vec<String>,
    pub failing: Vec<String>,
}

impl TestReport {
    /// Returns a test's own name, without its file, its enclosing groups or its parameters.
    pub fn bare_name(name: &str) -> &str {
        let name = name.split(" (line ").next().unwrap_or(name);
        let name = if name.ends_with(']') { name.split('[').next().unwrap_or(name) } else { name };
        ["::", " > ", " › "].iter().fold(name, |name, separator| name.rsplit(separator).next().unwrap_or(name)).trim()
    }

    /// Returns whether a runner's `full_name`, which may have a module path, parameters or a subtest, is the test `name`.
    pub fn is_test(full_name: &str, name: &str) -> bool {
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let ends_in_name = |text: &str| text.strip_suffix(name).is_some_and(|start| !start.ends_with(is_word));
        let without_parameters = full_name.split(['[', '(', ' ']).next().unwrap_or(full_name);
        let without_subtest = full_name.split('/').next().unwrap_or(full_name);
        [full_name, without_parameters, without_subtest].into_iter().any(ends_in_name)
    }

    /// Returns whether a failing `name` is no test, but the file at `path` or a package that could not be loaded.
    pub fn is_load_failure(name: &str, path: &str) -> bool {
        let leaf = Self::bare_name(name);
        let word = leaf.split([' ', '(']).next().unwrap_or(leaf);
        let file = crate::paths::file_name(path);
        let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
        // A test may have the name of its module, and then the runner qualifies it.
        let is_module = word.rsplit('.').next() == Some(stem) && leaf == name && !name.contains(&format!("{stem}."));
        word.ends_with(file) || is_module || name.ends_with(" failed]")
    }

    /// Returns the failing tests that do not fail in `known`.
    pub fn newly_failing(&self, known: &Self) -> Vec<&String> {
        // A doctest's name has its line number, which changes as code moves.
        fn without_line(name: &str) -> &str {
            name.split(" (line ").next().unwrap_or(name)
        }
        let known: std::collections::HashSet<_> = known.failing.iter().map(|name| without_line(name)).collect();
        self.failing.iter().filter(|name| !known.contains(without_line(name))).collect()
    }

    /// Returns the number of tests that passed or failed.
    pub fn ran(&self) -> usize {
        self.passed.saturating_add(self.failed)
    }

    /// Returns the name of every test that ran, or `None` if the runner did not print them all.
    pub fn names(&self) -> Option<impl Iterator<Item = &String>> {
        if self.passing.len() + self.failing.len() != self.ran() {
            return None;
        }
        Some(self.passing.iter().chain(&self.failing))
    }
}

impl CheckRun {
    /// The key in `problems` for the lines of an output that names no file.
    pub const WHOLE_OUTPUT: &str = "its output";

    /// Whether a later result cannot be compared with this one: it is a suite that crashed, or nothing was counted.
    pub fn is_broken(&self) -> bool {
        self.crashed || (self.status == CheckStatus::Failed && self.tests.is_none() && self.problems.is_empty())
    }

    pub fn passed(&self) -> bool {
        self.status == CheckStatus::Passed
    }

    /// Returns the result for `command` among `runs`.
    pub fn find<'a>(runs: &'a [Self], command: &str) -> Option<&'a Self> {
        runs.iter().find(|run| run.command == command)
    }
}
