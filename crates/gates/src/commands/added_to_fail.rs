//! A check may fail for tests that were added to fail, and for nothing else.

use planproof_model::CheckRun;
use planproof_model::paths::file_name;
use planproof_model::run::ExpectedFailures;

use crate::reports::leaf;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Excuse {
    /// The report names each test that newly fails, and all are owed.
    Named,
    /// The suite could not load or gave no report, which the owed tests may well cause. It has to be tried without them.
    Unseen,
}

/// Why this failure may stand, if it may.
pub fn excuse(expected_failures: &ExpectedFailures, run: &CheckRun) -> Option<Excuse> {
    let Some(report) = run.tests.as_ref().filter(|report| !report.failing.is_empty()) else {
        return Some(Excuse::Unseen);
    };
    let known = CheckRun::find(&expected_failures.before, &run.command).and_then(|before| before.tests.as_ref());
    let mut fresh = report.failing.iter().filter(|name| known.is_none_or(|known| !known.failing.contains(name)));
    let mut excuse = if run.crashed || report.failing.len() < report.failed { Excuse::Unseen } else { Excuse::Named };
    let are_owed = fresh.all(|name| {
        let leaf = leaf(name);
        let word = leaf.split([' ', '(']).next().unwrap_or(leaf);
        let is_test = |added_to_fail: &String| {
            leaf == added_to_fail
                || leaf.ends_with(&format!(" {added_to_fail}"))
                || word.split(['.', '/']).any(|part| part == added_to_fail)
        };
        let is_module = |path: &String| {
            let stem = file_name(path).rsplit_once('.').map_or(file_name(path), |(stem, _)| stem);
            word.ends_with(file_name(path)) || word.rsplit('.').next() == Some(stem)
        };
        if expected_failures.files.iter().any(is_module) || leaf.contains("[build failed]") {
            excuse = Excuse::Unseen;
            return true;
        }
        expected_failures.names.iter().any(is_test)
    });
    are_owed.then_some(excuse)
}
