//! The gate that runs the slice's commands and then the project's checks, and verifies that their tests really ran.

mod added_to_fail;
mod ending;
mod worsening;

use std::collections::HashSet;

use planproof_model::run::{EarlierCommand, ExpectedFailures};
use planproof_model::text::{abbreviated_list, count, one_line};
use planproof_model::{CheckRun, CheckStatus, Finding, Reason, TestReport, Waiver};

use self::added_to_fail::ExpectedFailureMatch;
pub use self::ending::classify;
use self::worsening::worsening;

/// Runs commands on one tree.
pub trait Runner {
    type Error;

    fn run(&mut self, command: &str) -> Result<CheckRun, Self::Error>;

    /// Starts again from a fresh tree with the same files. Returns `false` if set-up fails there.
    fn make_fresh(&mut self) -> Result<bool, Self::Error> {
        Ok(true)
    }
}

/// The commands to run for one attempt, and the context in which their results are judged.
#[derive(Clone, Copy, Debug, Default)]
pub struct Commands<'a> {
    /// The slice's own commands. They must pass.
    pub own: &'a [&'a str],
    /// The commands of earlier slices. They must still pass.
    pub earlier: &'a [EarlierCommand<'a>],
    /// The files that the change deletes. A linter's old diagnostics may have moved from them to other files.
    pub deleted: &'a [&'a str],
    /// Those of the edited tests that still run once each. Edits to them do not explain a drop in the count.
    pub tests_edited_in_place: &'a [String],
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
    /// The tree is fresh, and the commands must run in the order in which a person would run them in a new clone.
    pub is_fresh: bool,
}

/// The outcome of [`Commands::check`].
#[derive(Debug, Default)]
pub struct Results {
    pub runs: Vec<CheckRun>,
    pub findings: Vec<Finding>,
    /// Findings that go to the auditor instead of refusing the attempt, because `may_run_fewer` is set.
    pub deferred_to_auditor: Vec<Finding>,

    /// The checks whose failure is accepted as an expected failure.
    pub failing_as_expected: Vec<String>,
    /// The subset of `failing_as_expected` whose report does not confirm that only the expected tests fail.
    pub unconfirmed: Vec<String>,
}

impl Commands<'_> {
    /// Runs and judges the commands.
    ///
    /// In a fresh tree they run in the order of `in_clone_order`. In a warm one, the slice's own commands come
    /// right after those that build something, and the slow rest runs only if they pass.
    pub fn check<R: Runner>(&self, runner: &mut R) -> Result<Results, R::Error> {
        let mut results = Results::default();
        if !self.is_fresh {
            for command in self.in_clone_order().filter(|command| self.builds(command)).chain(self.own.iter().copied())
            {
                self.check_one(runner, command, &mut results)?;
            }
            if self.is_refused(&results) {
                return Ok(results);
            }
        }
        for command in self.in_clone_order() {
            self.check_one(runner, command, &mut results)?;
        }
        if self.is_fresh && !self.own.is_empty() && !self.is_refused(&results) {
            results.findings.extend(self.failure_without_leftovers(runner, &results.runs)?);
        }
        Ok(results)
    }

    /// Returns a finding if one of the slice's commands depends on files that a test suite has begun to leave behind.
    ///
    /// To find out, it runs the slice's commands again in a fresh tree, without that suite.
    fn failure_without_leftovers<R: Runner>(
        &self,
        runner: &mut R,
        runs: &[CheckRun],
    ) -> Result<Option<Finding>, R::Error> {
        let leaves_files = |run: &CheckRun| {
            let left_none_before =
                CheckRun::find(self.before, &run.command).is_some_and(|before| before.passed() && !before.builds);
            run.builds && left_none_before && run.tests.is_some() && self.is_project_check(&run.command)
        };
        if !runs.iter().any(leaves_files) || !runner.make_fresh()? {
            return Ok(None);
        }
        let is_own = |run: &CheckRun| self.own.contains(&run.command.as_str());
        for run in runs.iter().filter(|run| !leaves_files(run) && (run.builds || is_own(run))) {
            let again = runner.run(&run.command)?;
            if is_own(run)
                && let Some(finding) = self.unexpected_failure(&again)
            {
                let summary = format!("{}, unless the test suite has run before it", finding.summary);
                return Ok(Some(Finding { summary, ..finding }));
            }
        }
        Ok(None)
    }

    /// Returns the project's checks, then the plan's commands in the plan's order. No check may depend on the latter.
    fn in_clone_order(&self) -> impl Iterator<Item = &str> {
        let earlier = self.earlier.iter().map(|earlier| earlier.command);
        self.project.iter().map(String::as_str).chain(earlier).chain(self.own.iter().copied())
    }

    fn builds(&self, command: &str) -> bool {
        CheckRun::find(self.before, command).is_some_and(|before| before.builds)
            || self.earlier.iter().any(|earlier| earlier.builds && earlier.command == command)
    }

    fn is_refused(&self, results: &Results) -> bool {
        results.findings.iter().any(|finding| !finding.is_waived_by(self.waivers))
    }

    fn is_project_check(&self, command: &str) -> bool {
        !self.own.contains(&command) && self.project.iter().any(|check| check == command)
    }

    fn check_one<R: Runner>(&self, runner: &mut R, command: &str, results: &mut Results) -> Result<(), R::Error> {
        if CheckRun::find(&results.runs, command).is_some() {
            return Ok(());
        }
        let mut run = runner.run(command)?;
        // A second try costs a set-up, and cannot save an attempt that is already refused.
        if run.status == CheckStatus::Failed && self.unexpected_failure(&run).is_some() && !self.is_refused(results) {
            run = self.try_again(runner, run, &results.runs)?;
        }
        run.builds |= self.builds(command);
        // With expected failures, the earlier suite may have failed to load, so its report is not comparable.
        let before =
            CheckRun::find(self.before, command).filter(|before| before.passed() || self.expected_failures.is_none());
        let is_own = self.own.contains(&command);
        let no_tests = no_tests_ran(before, &run, is_own);
        if let Some(finding) = self.unexpected_failure(&run) {
            results.findings.push(self.blame_earlier_slice(finding, command));
        } else if let Some(matched) = self.match_expected(&run) {
            results.failing_as_expected.push(command.to_owned());
            if matched == ExpectedFailureMatch::Unconfirmed {
                results.unconfirmed.push(command.to_owned());
            }
        } else {
            run.is_old_failure = !run.passed();
            let must_refuse = !self.may_run_fewer || (is_own && no_tests.is_some());
            let finding = no_tests.or_else(|| self.lost_tests(before?, &run));
            if must_refuse {
                results.findings.extend(finding);
            } else {
                results.deferred_to_auditor.extend(finding);
            }
        }
        results.runs.push(run);
        Ok(())
    }

    /// Runs a failed command again in a fresh tree, so that neither result depends on leftovers or stale generated files.
    ///
    /// Of the commands that come before it in a clone, those that build something and the slice's own are repeated first.
    fn try_again<R: Runner>(
        &self,
        runner: &mut R,
        first: CheckRun,
        earlier: &[CheckRun],
    ) -> Result<CheckRun, R::Error> {
        if !runner.make_fresh()? {
            return Ok(first);
        }
        for command in self.in_clone_order().take_while(|command| *command != first.command) {
            if CheckRun::find(earlier, command).is_some_and(|run| run.builds || self.own.contains(&command)) {
                runner.run(command)?;
            }
        }
        let second = runner.run(&first.command)?;
        Ok(match self.unexpected_failure(&second) {
            None => CheckRun { flaky: true, ..second },
            Some(_) if second.status == CheckStatus::Failed => second,
            Some(_) => first,
        })
    }

    /// Returns the finding for a failure that is neither old nor expected.
    fn unexpected_failure(&self, run: &CheckRun) -> Option<Finding> {
        if self.match_expected(run).is_some() { None } else { self.find_regression(run) }
    }

    fn find_regression(&self, run: &CheckRun) -> Option<Finding> {
        // A slice's commands must pass outright, whatever they did before.
        if !self.is_project_check(&run.command) {
            return failure_finding(run);
        }
        let before = self.expected_failures.map_or(self.before, |expected| &expected.before);
        match CheckRun::find(before, &run.command) {
            Some(before) if !before.passed() && run.status == CheckStatus::Failed => {
                if self.is_renamed_failure(before, run) { None } else { worsening(before, run, self.deleted) }
            }
            _ => failure_finding(run),
        }
    }

    fn match_expected(&self, run: &CheckRun) -> Option<ExpectedFailureMatch> {
        let may_fail = self.is_project_check(&run.command) && !self.must_pass_now && run.status == CheckStatus::Failed;
        if !may_fail || self.find_regression(run).is_none() {
            return None;
        }
        added_to_fail::match_expected_failures(self.expected_failures?, run)
    }

    fn blame_earlier_slice(&self, finding: Finding, command: &str) -> Finding {
        let is_only_earlier = !self.own.contains(&command) && !self.is_project_check(command);
        match self.earlier.iter().find(|earlier| earlier.command == command) {
            Some(earlier) if is_only_earlier && finding.reason == Reason::CheckFailed => Finding {
                reason: Reason::EarlierSliceBroken,
                summary: format!("slice {} no longer holds: {}", earlier.slice, finding.summary),
                ..finding
            },
            _ => finding,
        }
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
        } else if new.ran() < old.ran()
            && self.edited_tests.iter().all(|name| self.tests_edited_in_place.contains(name))
        {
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
        Some(failed_before) if run.status == CheckStatus::Failed => worsening(failed_before, run, &[]),
        _ => failure_finding(run),
    }
}

/// Returns a finding if a command passed without running tests, or without the test report that it printed before.
fn no_tests_ran(before: Option<&CheckRun>, run: &CheckRun, is_own: bool) -> Option<Finding> {
    let had_tests = before.and_then(|before| before.tests.as_ref()).is_some_and(|report| report.ran() > 0);
    // A command may show the runner's output only when it fails.
    let may_hide_report = run.command.contains(['>', '|']) && !before.is_some_and(CheckRun::passed);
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
