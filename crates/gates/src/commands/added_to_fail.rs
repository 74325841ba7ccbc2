//! Decides whether a check fails only because of tests that were added to fail.

use planproof_model::run::ExpectedFailures;
use planproof_model::{CheckRun, TestReport};

/// How certain it is that a check fails only because of the expected failures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExpectedFailureMatch {
    /// The report names each newly failing test, and all of them are expected to fail.
    Confirmed,
    /// The suite failed to load or gave no full report. The added tests may be the cause, so the check must be rerun
    /// without them.
    Unconfirmed,
}

/// Matches a failed check against the expected failures. Returns `None` if any other test newly fails.
pub fn match_expected_failures(expected_failures: &ExpectedFailures, run: &CheckRun) -> Option<ExpectedFailureMatch> {
    let Some(report) = run.tests.as_ref().filter(|report| !report.failing.is_empty()) else {
        return Some(ExpectedFailureMatch::Unconfirmed);
    };
    let known = CheckRun::find(&expected_failures.before, &run.command).and_then(|before| before.tests.as_ref());
    let mut new_failures = report.failing.iter().filter(|name| known.is_none_or(|known| !known.failing.contains(name)));
    let mut outcome = if run.crashed || report.failing.len() < report.failed {
        ExpectedFailureMatch::Unconfirmed
    } else {
        ExpectedFailureMatch::Confirmed
    };
    let are_all_expected = new_failures.all(|name| {
        let leaf = TestReport::bare_name(name);
        let word = leaf.split([' ', '(']).next().unwrap_or(leaf);
        let is_test = |expected: &String| {
            leaf == expected
                || leaf.ends_with(&format!(" {expected}"))
                || word.split(['.', '/']).any(|part| part == expected)
        };

        if expected_failures.files.iter().any(|path| TestReport::is_load_failure(name, path))
            || leaf.contains("[build failed]")
        {
            outcome = ExpectedFailureMatch::Unconfirmed;
            return true;
        }
        expected_failures.names.iter().any(is_test)
    });
    if are_all_expected { Some(outcome) } else { None }
}
