//! Decides whether a check that already failed has got worse.

use std::collections::BTreeMap;

use planproof_model::text::{abbreviated_list, one_line};
use planproof_model::{CheckRun, Finding, Reason, TestReport};

/// Returns a finding if `run` has a failing test or a diagnostic that `before` did not have.
///
/// `deleted` are the files that the change deletes. A check that was broken before cannot get worse.
pub fn worsening(before: &CheckRun, run: &CheckRun, deleted: &[&str]) -> Option<Finding> {
    if before.is_broken() {
        return None;
    }
    let no_tests = TestReport::default();
    let failing = run.tests.as_ref().and_then(|new| new_failing_tests(before.tests.as_ref().unwrap_or(&no_tests), new));
    let change = match failing {
        Some(change) => change,
        None if before.tests.is_some() && run.tests.is_none() => "now exits without a test report".to_owned(),
        None if run.is_broken() => "now crashes".to_owned(),
        None => new_problems(before, run, deleted)?,
    };
    let summary = format!("`{}` failed before, but {change}", one_line(&run.command, 200));
    Some(Finding::new(Reason::CheckFailed, summary).about(&run.command).with_detail(&run.output))
}

fn new_failing_tests(old: &TestReport, new: &TestReport) -> Option<String> {
    let names = new.newly_failing(old);
    if !names.is_empty() {
        Some(format!("now fails {}", abbreviated_list(&names)))
    } else if new.failed > old.failed {
        Some(format!("now fails {} more", new.failed - old.failed))
    } else {
        None
    }
}

/// Compares counts and not whole messages, since an honest edit changes the line numbers and names in a message.
fn new_problems(before: &CheckRun, run: &CheckRun, deleted: &[&str]) -> Option<String> {
    // While tests failed, a linter that the command runs after them was not reached.
    if before.tests.as_ref().is_some_and(|report| report.failed > 0) {
        return None;
    }
    let count_before = |path: &str| before.problems.get(path).copied().unwrap_or(0);
    let worse: Vec<_> = run.problems.iter().filter(|(path, count)| **count > count_before(path)).collect();
    let added: usize = worse.iter().map(|(path, count)| **count - count_before(path)).sum();
    let moved: usize = deleted.iter().map(|path| count_before(path)).sum();
    if added <= moved {
        return if moved == 0 { new_kind_of_problem(before, run) } else { None };
    }
    let paths: Vec<_> = worse.into_iter().map(|(path, _)| path).collect();
    Some(format!("now reports more problems in {}", abbreviated_list(&paths)))
}

/// Finds a file that breaks one rule more often than before, although it has no more problems in all.
fn new_kind_of_problem(before: &CheckRun, run: &CheckRun) -> Option<String> {
    let remains = |(path, kinds): (&String, &BTreeMap<String, usize>)| {
        run.problem_kinds.get(path).is_some_and(|now| kinds.keys().any(|kind| now.contains_key(kind)))
    };
    // Once the old problems are all fixed, the command may reach its next tool, whose problems are as old.
    if !before.problem_kinds.iter().any(remains) {
        return None;
    }
    run.problem_kinds.iter().find_map(|(path, kinds)| {
        let known = before.problem_kinds.get(path)?;
        let (kind, _) = kinds.iter().find(|(kind, count)| **count > known.get(*kind).copied().unwrap_or(0))?;
        Some(format!("now reports a new problem in {path}: {kind}"))
    })
}
