//! `sync`: a slice that merges the target branch into the run's.
//!
//! The slice is built on git's own merge, conflict markers included. So the gates and the auditor judge only what an
//! agent has done, and neither side's changes are judged again.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Addition, Run, SliceState};
use crate::text::code_span;
use crate::{CheckRun, FileAction, PlannedFile, Slice, SliceKind, Snapshot, TestReport};

/// Git's merge of the target into the run's tip. Stored as JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Merge {
    /// The target's name, such as `main`.
    pub onto: String,
    pub target: Snapshot,
    /// A commit whose parents are the tip and the target. No branch holds it.
    pub merged: Snapshot,
    pub conflicts: Vec<String>,
}

impl SliceState {
    pub fn merge(&self) -> Option<&Merge> {
        self.addition.as_ref()?.merge.as_ref()
    }
}

impl Run {
    /// Returns the addition for a merge. Its scope is the files that conflict or that the run has changed.
    pub fn sync(&self, merge: Merge) -> Addition {
        let in_scope = |path: &String| PlannedFile { shared: true, ..PlannedFile::new(FileAction::Modify, path, 0) };
        let mut text = format!(
            "{} has gained commits since the run began, and git has merged them with the run's. The result must keep \
             the behaviour and the tests of both sides. Change nothing else.",
            code_span(&merge.onto)
        );
        if !merge.conflicts.is_empty() {
            text.push_str("\n\nThese files have conflicts. In each, the run's side comes first:\n");
            text.extend(merge.conflicts.iter().map(|path| format!("\n- {}", code_span(path))));
        }
        let slice = Slice {
            id: self.unused_id((1..).map(|number| format!("sync-{number}"))),
            title: format!("Merge {}", merge.onto),
            text,
            purpose: SliceKind::Sync,
            files: merge.conflicts.iter().chain(self.changed_files()).unique().map(in_scope).collect(),
            ..Slice::default()
        };
        Addition { slice, merge: Some(merge), ..Addition::default() }
    }

    /// Returns the merge that is being proven, if there is one.
    pub fn open_merge(&self) -> Option<&Merge> {
        self.open_request()?.merge()
    }

    /// Returns the merges that are on the run's branch, oldest first.
    pub fn merges(&self) -> impl DoubleEndedIterator<Item = &Merge> {
        self.slices.iter().filter(|state| state.commit.is_some()).filter_map(SliceState::merge)
    }

    /// Returns the commit that the run's own changes are measured from: the target as last merged, or where it began.
    pub fn base(&self) -> &Snapshot {
        self.merges().next_back().map_or(&self.metadata.base, |merge| &merge.target)
    }
}

/// Returns the result that a check should have on a merge, from its results on the merge base and on both sides.
///
/// Whether a test exists, and whether it fails, are each merged three-way.
pub fn merged_baseline(base: &CheckRun, ours: &CheckRun, theirs: &CheckRun) -> CheckRun {
    let tests = match (&base.tests, &ours.tests, &theirs.tests) {
        (Some(base), Some(ours), Some(theirs)) => Some(merged_report(base, ours, theirs)),
        (_, ours, theirs) => ours.clone().or_else(|| theirs.clone()),
    };
    let has_failing_tests =
        !base.crashed && base.tests.is_some() && tests.as_ref().is_some_and(|report| report.failed > 0);
    let fails = has_failing_tests || three_way(!base.passed(), !ours.passed(), !theirs.passed());
    // The result starts from the target's, unless that has the wrong status.
    let template = if theirs.passed() == fails { ours } else { theirs };
    let mut merged = CheckRun { builds: ours.builds || theirs.builds, ..template.clone() };
    if base.tests.is_some() && !template.crashed {
        merged.tests = tests;
    }
    if fails {
        for (path, count) in &ours.problems {
            let known = merged.problems.entry(path.clone()).or_default();
            *known = (*known).max(*count);
        }
        // The merged file may have the problems of both sides.
        merged.problem_kinds.retain(|path, _| ours.problem_kinds.get(path) == theirs.problem_kinds.get(path));
    }
    merged
}

/// Merges one fact as git merges a line: the side that has changed it wins.
fn three_way(base: bool, ours: bool, theirs: bool) -> bool {
    if ours == base { theirs } else { ours }
}

fn merged_report(base: &TestReport, ours: &TestReport, theirs: &TestReport) -> TestReport {
    let sides = [base, ours, theirs];
    let merge_names = |[base, ours, theirs]: [BTreeSet<&String>; 3]| -> Vec<String> {
        let is_kept = |name: &&&String| three_way(base.contains(*name), ours.contains(*name), theirs.contains(*name));
        ours.union(&theirs).filter(is_kept).map(|name| (*name).clone()).collect()
    };
    let merge_counts = |[base, ours, theirs]: [usize; 3]| ours.saturating_add(theirs).saturating_sub(base);
    let failing = merge_names(sides.map(|side| side.failing.iter().collect()));
    let names_failures = sides.iter().all(|side| side.failing.len() == side.failed);
    let failed = if names_failures { failing.len() } else { merge_counts(sides.map(|side| side.failed)) };
    let mut report = TestReport { failed, failing, passing: Vec::new(), ..theirs.clone() };
    if let [Some(base), Some(ours), Some(theirs)] = sides.map(|side| side.names().map(Iterator::collect)) {
        report.passing = merge_names([base, ours, theirs]);
        report.passing.retain(|name| !report.failing.contains(name));
        report.passed = report.passing.len();
    } else {
        report.passed = merge_counts(sides.map(TestReport::ran)).saturating_sub(failed);
    }
    report
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::CheckStatus;

    fn suite(passing: &str, failing: &str) -> CheckRun {
        let [passing, failing] = [passing, failing].map(|names| names.chars().map(String::from).collect::<Vec<_>>());
        CheckRun {
            status: if failing.is_empty() { CheckStatus::Passed } else { CheckStatus::Failed },
            tests: Some(TestReport {
                passed: passing.len(),
                failed: failing.len(),
                passing,
                failing,
                ..TestReport::default()
            }),
            ..CheckRun::default()
        }
    }

    #[test]
    fn each_side_adds_removes_breaks_and_fixes_tests() {
        assert_eq!(merged_baseline(&suite("abc", ""), &suite("abx", ""), &suite("bcy", "")), suite("bxy", ""));
        assert_eq!(merged_baseline(&suite("ab", "c"), &suite("abc", ""), &suite("ab", "c")), suite("abc", ""));
        assert_eq!(merged_baseline(&suite("ab", "c"), &suite("abc", ""), &suite("a", "bc")), suite("ac", "b"));
    }

    #[test]
    fn tests_without_names_are_counted() {
        let counted =
            |passed| CheckRun { tests: Some(TestReport { passed, ..TestReport::default() }), ..suite("", "") };
        assert_eq!(merged_baseline(&counted(10), &counted(13), &counted(8)), counted(11));
    }

    #[test]
    fn a_check_that_only_one_side_has_must_pass() {
        let missing = CheckRun::default();
        assert_eq!(merged_baseline(&missing, &suite("a", ""), &missing), suite("a", ""));
        assert_eq!(merged_baseline(&missing, &missing, &suite("a", "")), suite("a", ""));
    }
}
