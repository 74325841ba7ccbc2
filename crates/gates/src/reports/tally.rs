//! Accumulates the lines of one runner into a report.

use std::collections::BTreeSet;

use planproof_model::TestReport;
use regex::Regex;

use super::NAME_LIMIT;
use super::formats::{Format, Role};
use crate::output::shorten;

/// The number of names of each kind that all tallies may hold together.
const SHARED_NAME_LIMIT: usize = 20 * NAME_LIMIT;

/// Counts the names that all tallies hold. Passing tests cannot use up the room for failing ones.
#[derive(Default)]
pub struct NameBudget {
    passing: usize,
    failing: usize,
}

#[derive(Default)]
pub struct Tally {
    has_summary: bool,
    has_marker: bool,
    heading: Option<String>,
    passed: usize,
    failed: usize,
    skipped: usize,
    total: usize,
    planned: usize,
    passing: Vec<String>,
    /// A set, because most runners name a failure twice.
    failing: BTreeSet<String>,
    suites: Vec<String>,
}

impl Tally {
    pub fn heading(&self) -> Option<&str> {
        self.heading.as_deref()
    }

    /// Records a line that `regex` matches. `task` is the package or task that printed it.
    pub fn record(&mut self, role: Role, regex: &Regex, line: &str, task: Option<&str>, budget: &mut NameBudget) {
        // Finding the groups is the slow part of a flood of passing tests.
        if role == Role::Passing && self.passing.len() > NAME_LIMIT && regex.capture_names().all(|key| key.is_none()) {
            return;
        }
        let Some(captures) = regex.captures(line) else { return };
        let mut parts = Vec::new();
        for (key, group) in regex.capture_names().zip(captures.iter()).skip(1) {
            let Some(text) = group.map(|group| group.as_str().trim()) else { continue };
            match key {
                None => parts.push(text),
                Some("words") => self.add_words(text),
                Some(key) => self.add(key, text.parse().unwrap_or(1)),
            }
        }
        let name = || shorten(task.iter().chain(&parts).copied().collect::<Vec<_>>().join(" > "));
        match role {
            Role::Summary => self.has_summary = true,
            Role::Marker => self.has_marker = true,
            Role::Heading => self.heading = Some(shorten(line.to_owned())),
            Role::Passing | Role::Suite => {
                let names = if role == Role::Suite { &mut self.suites } else { &mut self.passing };
                if names.len() <= NAME_LIMIT && budget.passing < SHARED_NAME_LIMIT {
                    budget.passing += 1;
                    names.push(name());
                }
            }
            // Jest heads captured logs with "● Console", which looks like a failure.
            Role::Failing if budget.failing < SHARED_NAME_LIMIT && parts != ["Console"] => {
                budget.failing += usize::from(self.failing.insert(name()));
                // Which names are kept must not depend on the order in which tests finish.
                if self.failing.len() > NAME_LIMIT {
                    self.failing.pop_last();
                    budget.failing -= 1;
                }
            }
            Role::Failing | Role::Count => {}
        }
    }

    /// Returns the report, or `None` if the output is truncated or is not this runner's.
    pub fn finish(mut self, format: &Format) -> Option<TestReport> {
        let lacks_marker = !self.has_marker && format.rules.iter().any(|(role, ..)| *role == Role::Marker);
        let not_passed = self.failed.saturating_add(self.skipped);
        let passed = self.passed.saturating_add(self.total.saturating_sub(not_passed));
        if !self.has_summary || lacks_marker || passed.saturating_add(not_passed) < self.planned {
            return None;
        }
        if self.passing.len() > passed {
            for suite in &self.suites {
                if let Some(index) = self.passing.iter().position(|name| name == suite) {
                    self.passing.swap_remove(index);
                }
            }
        }
        Some(TestReport {
            runner: format.runner.to_owned(),
            passed,
            // Runners name a file that fails to load, but do not count it as a failed test.
            failed: self.failed.max(usize::from(!self.failing.is_empty() && passed == 0)),
            skipped: self.skipped,
            passing: self.passing,
            failing: self.failing.into_iter().collect(),
        })
    }

    /// Adds counts in any of the forms "2 passed, 1 failed", "pass 2" and "failures=1".
    fn add_words(&mut self, text: &str) {
        let text = text.to_lowercase().replace("expected failures", "skipped").replace("unexpected successes", "fail");
        let words: Vec<_> = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let number_follows = !text.starts_with(|c: char| c.is_ascii_digit());
        for pair in words.windows(2) {
            let (number, word) = if number_follows { (pair[1], pair[0]) } else { (pair[0], pair[1]) };
            let key = match word {
                "passed" | "passing" | "pass" | "xpassed" | "succeeded" | "flaky" => "passed",
                "failed" | "failing" | "fail" | "failures" | "error" | "errors" | "cancelled" | "timed" => "failed",
                "skipped" | "skip" | "ignored" | "pending" | "todo" | "xfailed" | "incomplete" => "skipped",
                _ => continue,
            };
            self.add(key, number.parse().unwrap_or(0));
        }
    }

    fn add(&mut self, key: &str, number: usize) {
        let count = match key {
            "passed" => &mut self.passed,
            "failed" => &mut self.failed,
            "skipped" => &mut self.skipped,
            "planned" => &mut self.planned,
            _ => &mut self.total,
        };
        *count = count.saturating_add(number);
    }
}
