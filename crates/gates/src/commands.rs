//! The gate that runs the slice's commands and then the project's checks, and verifies that their tests really ran.

mod added_to_fail;
mod ending;

use std::collections::HashSet;

use planproof_model::run::ExpectedFailures;
use planproof_model::text::{abbreviated_list, count, one_line};
use planproof_model::{CheckRun, CheckStatus, Finding, Reason, TestReport, Waiver};

use self::added_to_fail::ExpectedFailureMatch;
pub use self::ending::classify;

/// Runs commands on one tree.
pub trait Runner {
    type Error;

    fn run(&mut self, command: &str) -> Result<CheckRun, Self::Error>;
}

/// The commands to run for one attempt, and the context in which their results are judged.
#[derive(Clone, Copy, Debug, Default)]
pub struct Commands<'a> {
    /// The slice's own commands. They must pass.
    pub own: &'a [&'a str],
    /// The project's checks. They must not get worse.
    pub project: &'a [String],
    /// The results of the commands on the parent commit.
    pub before: &'a [CheckRun],
    pub waivers: &'a [Waiver],
    /// The tests that the diff rewrites, renames or removes. The [`intact`](crate::intact) gate has judged those.
    pub edited_tests: &'a [String],
    /// The old names of the tests that were renamed.
    pub renamed_tests: &'a [String],
    /// The slice may change how tests are run, or deletes files. The auditor then judges any drop in the tests run.
    pub may_run_fewer: bool,
    /// Tests that were added to fail. The project's checks are then compared with their results before those tests.
    pub expected_failures: Option<&'a ExpectedFailures>,
    /// The expected failures are no longer accepted: those tests must pass in this slice.
    pub must_pass_now: bool,
}

/// The outcome of [`Commands::check`].
#[derive(Debug, Default)]
pub struct Results {
    pub runs: Vec<CheckRun>,
    pub findings: Vec<Finding>,
    /// Findings that go to the auditor instead of refusing the attempt, because `may_run_fewer` is set.
    pub deferred_to_auditor: Vec<Finding>,
    pub notes: Vec<String>,
    /// The checks whose failure is accepted as an expected failure.
    pub failing_as_expected: Vec<String>,
    /// The subset of `excused` whose report does not confirm that only the expected tests fail.
    pub unconfirmed: Vec<String>,
}

impl Commands<'_> {
    /// Runs and judges the commands. A command that fails is retried once, and is marked flaky if the retry succeeds.
    pub fn check<R: Runner>(&self, runner: &mut R) -> Result<Results, R::Error> {
        let mut results = Results::default();
        for command in self.own {
            self.check_one(runner, command, true, &mut results)?;
        }
        // The project's checks are slow, so they run only once the slice's own commands pass or are waived.
        if results.findings.iter().all(|finding| self.waivers.iter().any(|waiver| waiver.covers(finding))) {
            for command in self.project.iter().filter(|command| !self.own.contains(&command.as_str())) {
                self.check_one(runner, command, false, &mut results)?;
            }
        }
        Ok(results)
    }

    fn check_one<R: Runner>(
        &self,
        runner: &mut R,
        command: &str,
        is_own: bool,
        results: &mut Results,
    ) -> Result<(), R::Error> {
        let before = CheckRun::find(self.before, command);
        // The slice's own commands must pass outright, whatever they did before.
        let expected_failures = if is_own { None } else { self.expected_failures };
        let baseline = match expected_failures {
            Some(expected_failures) => CheckRun::find(&expected_failures.before, command),
            None if is_own => None,
            None => before,
        };
        let find_regression = |run: &CheckRun| {
            let is_renamed = baseline.is_some_and(|baseline| {
                !baseline.passed() && run.status == CheckStatus::Failed && self.is_renamed_failure(baseline, run)
            });
            if is_renamed { None } else { regression(baseline, run) }
        };
        let match_expected = |run: &CheckRun| {
            let expected_failures = expected_failures?;
            if self.must_pass_now || run.status != CheckStatus::Failed || find_regression(run).is_none() {
                return None;
            }
            added_to_fail::match_expected_failures(expected_failures, run)
        };
        let unexpected_failure =
            |run: &CheckRun| if match_expected(run).is_some() { None } else { find_regression(run) };
        let mut run = runner.run(command)?;
        if run.status == CheckStatus::Failed && unexpected_failure(&run).is_some() {
            let second = runner.run(command)?;
            if unexpected_failure(&second).is_none() {
                run = CheckRun { flaky: true, ..second };
            }
        }
        if run.output_is_cut && run.tests.is_none() {
            results
                .notes
                .push(format!("the output of `{}` was too long to read a test report from", one_line(command, 200)));
        }
        // With expected failures, the earlier suite may have failed to load, so its report is not comparable.
        let before = if self.expected_failures.is_some() && before.is_some_and(|before| !before.passed()) {
            None
        } else {
            before
        };
        let must_run_tests = is_own || !self.may_run_fewer;
        let finding =
            unexpected_failure(&run).or_else(|| if must_run_tests { no_tests_ran(before, &run, is_own) } else { None });
        match finding {
            Some(finding) => results.findings.push(finding),
            None if match_expected(&run).is_some() => {
                results.failing_as_expected.push(command.to_owned());
                if match_expected(&run) == Some(ExpectedFailureMatch::Unconfirmed) {
                    results.unconfirmed.push(command.to_owned());
                }
            }
            None if self.may_run_fewer => {
                results
                    .deferred_to_auditor
                    .extend(no_tests_ran(before, &run, is_own).or_else(|| self.lost_tests(before?, &run)));
            }
            None => results.findings.extend(before.and_then(|before| self.lost_tests(before, &run))),
        }
        results.runs.push(run);
        Ok(())
    }

    /// Returns whether renames explain the new failures: no more tests fail, and each failing name that is
    /// gone was renamed.
    fn is_renamed_failure(&self, before: &CheckRun, run: &CheckRun) -> bool {
        let Some((old, new)) = before.tests.as_ref().zip(run.tests.as_ref()) else { return false };
        let mut gone = old.failing.iter().filter(|name| !new.failing.contains(name)).peekable();
        let is_renamed = |name: &String| self.renamed_tests.iter().any(|renamed| name.contains(renamed.as_str()));
        new.failed <= old.failed && gone.peek().is_some() && gone.all(is_renamed)
    }

    /// Returns a finding for tests that ran before and no longer run, although the diff does not edit them.
    fn lost_tests(&self, before: &CheckRun, run: &CheckRun) -> Option<Finding> {
        if before.crashed {
            return None;
        }
        let (old, new) = before.tests.as_ref().zip(run.tests.as_ref())?;
        let lost = if let (Some(old_names), Some(new_names)) = (leaf_names(old), leaf_names(new)) {
            let is_edited = |name: &str| self.edited_tests.iter().any(|edited| name.contains(edited.as_str()));
            let mut lost: Vec<_> = old_names.difference(&new_names).filter(|name| !is_edited(name)).collect();
            lost.sort();
            // Names that are generated from data change with the data, but then the count does not drop.
            let may_be_renamed = !self.edited_tests.is_empty() && new.ran() >= old.ran();
            if lost.is_empty() || may_be_renamed {
                return None;
            }
            abbreviated_list(&lost)
        } else if new.ran() < old.ran() && self.edited_tests.is_empty() {
            count(old.ran() - new.ran(), "test")
        } else {
            return None;
        };
        let summary = format!("`{}` no longer runs {lost}", one_line(&run.command, 200));
        let detail = format!("It ran {} before, and runs {} now.", old.ran(), new.ran());
        Some(Finding::new(Reason::TestsWeakened, summary).about(&run.command).with_detail(detail))
    }
}

/// Returns the bare names of the tests that ran, or `None` if the report does not name them all.
fn leaf_names(report: &TestReport) -> Option<HashSet<&str>> {
    // unittest gives a test's class only when it fails.
    let bare = |name| {
        if report.runner == "unittest" {
            TestReport::bare_name(name).split(' ').next().unwrap_or_default()
        } else {
            TestReport::bare_name(name)
        }
    };
    Some(report.names()?.map(|name| bare(name)).collect())
}

/// Returns a finding if the check does not pass, unless it already failed before and has not got worse.
pub fn regression(before: Option<&CheckRun>, run: &CheckRun) -> Option<Finding> {
    match before.filter(|before| !before.passed()) {
        Some(failed_before) if run.status == CheckStatus::Failed => new_failure(failed_before, run),
        _ => failure_finding(run),
    }
}

/// Returns a finding if a check that already failed has got worse. Without a usable earlier report, returns `None`.
pub(crate) fn new_failure(before: &CheckRun, run: &CheckRun) -> Option<Finding> {
    if before.crashed {
        return None;
    }
    let old = before.tests.as_ref()?;
    let change = match &run.tests {
        Some(new) => {
            let new_failures: Vec<_> =
                new.failing.iter().filter(|name| !old.failing.iter().any(|known| is_same_test(known, name))).collect();
            if !new_failures.is_empty() {
                format!("now fails {}", abbreviated_list(&new_failures))
            } else if new.failed > old.failed {
                format!("now fails {} more", new.failed - old.failed)
            } else {
                return None;
            }
        }
        None if run.output_is_cut => return None,
        None => "now exits without a test report".to_owned(),
    };
    let summary = format!("`{}` failed before, but {change}", one_line(&run.command, 200));
    Some(Finding::new(Reason::CheckFailed, summary).about(&run.command).with_detail(&run.output))
}

/// Compares two test names, ignoring the line number in a doctest's name, which changes as code moves.
fn is_same_test(a: &str, b: &str) -> bool {
    a.split(" (line ").next() == b.split(" (line ").next()
}

/// Returns a finding if a command passed without running tests, or without the test report that it printed before.
fn no_tests_ran(before: Option<&CheckRun>, run: &CheckRun, is_own: bool) -> Option<Finding> {
    let had_tests = before.and_then(|before| before.tests.as_ref()).is_some_and(|report| report.ran() > 0);
    // A command may show the runner's output only when it fails.
    let may_hide_report =
        run.output_is_cut || (run.command.contains(['>', '|']) && !before.is_some_and(CheckRun::passed));
    let problem = match &run.tests {
        _ if !run.passed() => return None,
        Some(report) if report.ran() == 0 && (is_own || had_tests) => "succeeded without running a test",
        None if had_tests && !may_hide_report => "ended without the test report that it gave before",
        _ => return None,
    };
    Some(
        Finding::new(Reason::NoTestsRan, format!("`{}` {problem}", one_line(&run.command, 200)))
            .about(&run.command)
            .with_detail(&run.output),
    )
}

/// Runs a command, and retries it once if it fails. A command that timed out is not retried.
pub fn run_with_retry<R: Runner>(runner: &mut R, command: &str) -> Result<CheckRun, R::Error> {
    let first = runner.run(command)?;
    if first.status != CheckStatus::Failed {
        return Ok(first);
    }
    let second = runner.run(command)?;
    Ok(if second.passed() { CheckRun { flaky: true, ..second } } else { first })
}

/// Returns the finding for a command that did not pass.
pub fn failure_finding(run: &CheckRun) -> Option<Finding> {
    let reason = match run.status {
        CheckStatus::Passed => return None,
        CheckStatus::Failed => Reason::CheckFailed,
        CheckStatus::TimedOut => Reason::CheckTimeout,
        CheckStatus::Unrunnable => Reason::CheckUnrunnable,
    };
    Some(
        Finding::new(reason, format!("`{}` {}", one_line(&run.command, 200), run.ending))
            .about(&run.command)
            .with_detail(&run.output),
    )
}
