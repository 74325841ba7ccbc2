//! The slice's commands pass, and then the project's checks; and their tests really ran.

mod added_to_fail;
mod ending;

use std::collections::HashSet;

use planproof_model::run::ExpectedFailures;
use planproof_model::text::{count, one_line, some_of};
use planproof_model::{CheckRun, CheckStatus, Finding, Reason, TestReport, Waiver};

use self::added_to_fail::Excuse;
pub use self::ending::classify;
use crate::reports::leaf;

/// Runs commands on one tree.
pub trait Runner {
    type Error;

    fn run(&mut self, command: &str) -> Result<CheckRun, Self::Error>;
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Commands<'a> {
    pub own: &'a [&'a str],
    pub project: &'a [String],
    /// Their results on the parent.
    pub before: &'a [CheckRun],
    pub waivers: &'a [Waiver],
    /// The tests that were rewritten, renamed or removed in plain sight, on which another gate has ruled.
    pub edited_tests: &'a [String],
    /// The old names of those that were only renamed.
    pub renamed_tests: &'a [String],
    /// The slice may change how tests are run, or drops files, so fewer tests are for the auditor to judge.
    pub may_run_fewer: bool,
    /// Tests that were added to fail. The project's checks are then held to what they did before those.
    pub expected_failures: Option<&'a ExpectedFailures>,
    /// Those tests must pass now.
    pub must_pass_now: bool,
}

#[derive(Debug, Default)]
pub struct Results {
    pub runs: Vec<CheckRun>,
    pub findings: Vec<Finding>,
    /// Findings that `may_run_fewer` has spared.
    pub spared: Vec<Finding>,
    pub notes: Vec<String>,
    /// Checks that fail, and may for the sake of the debt.
    pub excused: Vec<String>,
    /// Those of them whose report does not show that only owed tests fail.
    pub unseen: Vec<String>,
}

impl Commands<'_> {
    pub fn check<R: Runner>(&self, runner: &mut R) -> Result<Results, R::Error> {
        let mut results = Results::default();
        for command in self.own {
            self.check_one(runner, command, true, &mut results)?;
        }
        // The project's checks are the slow ones, and can wait until the slice does its own job.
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
        let expected_failures = self.expected_failures.filter(|_| !is_own);
        let held_to = expected_failures
            .map_or(before, |expected_failures| CheckRun::find(&expected_failures.before, command))
            .filter(|_| !is_own);
        let setback = |run: &CheckRun| {
            let is_renamed = held_to.is_some_and(|red| {
                !red.passed() && run.status == CheckStatus::Failed && self.is_renamed_failure(red, run)
            });
            regression(held_to, run).filter(|_| !is_renamed)
        };
        let excuse = |run: &CheckRun| {
            added_to_fail::excuse(
                expected_failures
                    .filter(|_| !self.must_pass_now && run.status == CheckStatus::Failed && setback(run).is_some())?,
                run,
            )
        };
        let failure = |run: &CheckRun| setback(run).filter(|_| excuse(run).is_none());
        let mut run = runner.run(command)?;
        if run.status == CheckStatus::Failed && failure(&run).is_some() {
            let second = runner.run(command)?;
            run = if failure(&second).is_none() { CheckRun { flaky: true, ..second } } else { run };
        }
        if run.output_is_cut && run.tests.is_none() {
            results
                .notes
                .push(format!("the output of `{}` was too long to read a test report from", one_line(command, 200)));
        }
        // A report of a suite that could not load is nothing to compare with.
        let before = if self.expected_failures.is_some() && before.is_some_and(|before| !before.passed()) {
            None
        } else {
            before
        };
        match failure(&run).or_else(|| no_tests(before, &run, is_own).filter(|_| is_own || !self.may_run_fewer)) {
            Some(finding) => results.findings.push(finding),
            None if excuse(&run).is_some() => {
                results.excused.push(command.to_owned());
                results.unseen.extend((excuse(&run) == Some(Excuse::Unseen)).then(|| command.to_owned()));
            }
            None if self.may_run_fewer => {
                results.spared.extend(no_tests(before, &run, is_own).or_else(|| self.lost_tests(before?, &run)));
            }
            None => results.findings.extend(before.and_then(|before| self.lost_tests(before, &run))),
        }
        results.runs.push(run);
        Ok(())
    }

    /// No more tests fail than did, and those that stopped failing are the ones that were edited.
    fn is_renamed_failure(&self, before: &CheckRun, run: &CheckRun) -> bool {
        let Some((old, new)) = before.tests.as_ref().zip(run.tests.as_ref()) else { return false };
        let mut gone = old.failing.iter().filter(|name| !new.failing.contains(name)).peekable();
        let is_renamed = |name: &String| self.renamed_tests.iter().any(|renamed| name.contains(renamed.as_str()));
        new.failed <= old.failed && gone.peek().is_some() && gone.all(is_renamed)
    }

    /// Tests that ran before and no longer do, though nobody touched them.
    fn lost_tests(&self, before: &CheckRun, run: &CheckRun) -> Option<Finding> {
        let (old, new) = before.tests.as_ref().zip(run.tests.as_ref()).filter(|_| !before.crashed)?;
        let (old_names, new_names) = (leaves(old), leaves(new));
        let what = if let (Some(old_names), Some(new_names)) = (&old_names, &new_names) {
            let is_edited = |name: &str| self.edited_tests.iter().any(|edited| name.contains(edited.as_str()));
            let mut lost: Vec<_> = old_names.difference(new_names).filter(|name| !is_edited(name)).collect();
            lost.sort();
            // Names that are made from data change with it, and then as many come as go.
            let may_be_renamed = !self.edited_tests.is_empty() && new.ran() >= old.ran();
            (!lost.is_empty() && !may_be_renamed).then(|| some_of(&lost))
        } else {
            (new.ran() < old.ran() && self.edited_tests.is_empty()).then(|| count(old.ran() - new.ran(), "test"))
        };
        let summary = format!("`{}` no longer runs {}", one_line(&run.command, 200), what?);
        let detail = format!("It ran {} before, and runs {} now.", old.ran(), new.ran());
        Some(Finding::new(Reason::TestsWeakened, summary).about(&run.command).with_detail(detail))
    }
}

fn leaves(report: &TestReport) -> Option<HashSet<&str>> {
    // unittest gives a test's class only when it fails.
    let bare =
        |name| if report.runner == "unittest" { leaf(name).split(' ').next().unwrap_or_default() } else { leaf(name) };
    Some(report.names()?.map(|name| bare(name)).collect())
}

/// What is wrong with a check's result, given what it did before.
pub fn regression(before: Option<&CheckRun>, run: &CheckRun) -> Option<Finding> {
    match before.filter(|before| !before.passed()) {
        Some(red) if run.status == CheckStatus::Failed => new_failure(red, run),
        _ => finding(run),
    }
}

/// A check that was red may stay so, but not get worse.
pub fn new_failure(before: &CheckRun, run: &CheckRun) -> Option<Finding> {
    let old = before.tests.as_ref().filter(|_| !before.crashed)?;
    let what = match &run.tests {
        Some(new) => {
            let fresh: Vec<_> =
                new.failing.iter().filter(|name| !old.failing.iter().any(|known| same_test(known, name))).collect();
            let more = (new.failed > old.failed).then(|| format!("{} more", new.failed - old.failed));
            format!("now fails {}", if fresh.is_empty() { more? } else { some_of(&fresh) })
        }
        None if run.output_is_cut => return None,
        None => "now dies before it reports".to_owned(),
    };
    let summary = format!("`{}` failed before, but {what}", one_line(&run.command, 200));
    Some(Finding::new(Reason::CheckFailed, summary).about(&run.command).with_detail(&run.output))
}

/// A documentation test is named by its line, which moves.
fn same_test(a: &str, b: &str) -> bool {
    a.split(" (line ").next() == b.split(" (line ").next()
}

fn no_tests(before: Option<&CheckRun>, run: &CheckRun, is_own: bool) -> Option<Finding> {
    let had_tests = before.and_then(|before| before.tests.as_ref()).is_some_and(|report| report.ran() > 0);
    // A command may show the runner's output only when it fails.
    let may_hide_report =
        run.output_is_cut || (run.command.contains(['>', '|']) && !before.is_some_and(CheckRun::passed));
    let what = match &run.tests {
        _ if !run.passed() => return None,
        Some(report) if report.ran() == 0 && (is_own || had_tests) => "succeeded without running a test",
        None if had_tests && !may_hide_report => "ended without the test report that it gave before",
        _ => return None,
    };
    Some(
        Finding::new(Reason::NoTestsRan, format!("`{}` {what}", one_line(&run.command, 200)))
            .about(&run.command)
            .with_detail(&run.output),
    )
}

/// Runs a command, and once more if it fails. One that ran out of time is not given as much again.
pub fn with_second_chance<R: Runner>(runner: &mut R, command: &str) -> Result<CheckRun, R::Error> {
    let first = runner.run(command)?;
    if first.status != CheckStatus::Failed {
        return Ok(first);
    }
    let second = runner.run(command)?;
    Ok(if second.passed() { CheckRun { flaky: true, ..second } } else { first })
}

pub fn finding(run: &CheckRun) -> Option<Finding> {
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
