//! Runs mutants one at a time, within a time budget, and decides whether each was caught.
//!
//! A suite first runs without a mutant. That *control* shows that it works in this tree, and how long it takes.

use std::collections::HashMap;
use std::time::Duration;

use planproof_gates::reports::is_compile_error;
use planproof_model::text::one_line;
use planproof_model::{CheckRun, CheckStatus, TestReport};

use crate::generate::Mutant;
use crate::suites::{Scope, Suite};

/// A mutant has timed out after this many times a suite's usual time, plus `TIMEOUT_MARGIN`.
const TIMEOUT_FACTOR: u32 = 3;
const TIMEOUT_MARGIN: Duration = Duration::from_secs(3);

/// The files that mutants are made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Version {
    Candidate,
    /// The candidate's code with the parent's tests.
    OldTests,
    Parent,
    /// The candidate without its changes to files that have no mutants.
    WithoutOtherFiles,
}

/// The work tree and the clock.
pub trait Host {
    type Error;

    /// Checks out the version. Returns `false` if it does not exist, or its set-up fails.
    fn check_out(&mut self, version: Version) -> Result<bool, Self::Error>;

    /// Runs a command with the mutant in place, and removes the mutant again.
    fn run(&mut self, command: &str, mutant: Option<&Mutant>, timeout: Duration) -> Result<CheckRun, Self::Error>;

    /// The time since mutation began.
    fn elapsed(&self) -> Duration;
}

/// What a mutant did to the tests.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    Caught(Catch),
    /// `is_certain` is false if a suite could not be run on it.
    Survived {
        is_certain: bool,
    },
    /// It does not compile, or a linter stopped the command before its tests.
    Invalid,
    /// No time is left, or no suite is usable.
    NotTried,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Catch {
    /// The index of the suite that failed.
    pub suite: usize,
    /// The tests that failed. Empty if no report names them.
    pub failing: Vec<String>,
}

impl Catch {
    /// Returns whether the report names this test as failing.
    pub fn is_by(&self, test: &str) -> bool {
        self.failing.iter().any(|name| TestReport::is_test(name, test))
    }
}

pub struct Trials<H> {
    pub host: H,
    budget: Duration,
    /// No command runs past this time.
    deadline: Duration,
    version: Option<Version>,
    /// The result of each command without a mutant. `None` if the command cannot judge mutants.
    controls: HashMap<(Version, String), Option<CheckRun>>,
    /// The time taken by each command that is run without a control. `Duration::MAX` if it cannot judge mutants.
    slow_runs: HashMap<String, Duration>,
    /// The commands that have failed without a mutant, or have given two results for one.
    flaky: Vec<String>,
    /// The commands that have caught the same mutant twice.
    confirmed: Vec<String>,
    /// A mutant that fails a test has been built into the tree.
    has_mutant_output: bool,
}

impl<H: Host> Trials<H> {
    pub fn new(host: H, budget: Duration) -> Self {
        Self {
            host,
            budget,
            deadline: Duration::ZERO,
            version: None,
            controls: HashMap::new(),
            slow_runs: HashMap::new(),
            flaky: Vec::new(),
            confirmed: Vec::new(),
            has_mutant_output: false,
        }
    }

    /// Gives the next trials this share of the time that is left.
    pub fn allow_percent(&mut self, percent: u32) {
        // Killing a command and restoring the tree take time too.
        let usable = self.budget / 15 * 14;
        let elapsed = self.host.elapsed();
        self.deadline = elapsed + usable.saturating_sub(elapsed) / 100 * percent;
    }

    pub fn budget(&self) -> Duration {
        self.budget
    }

    /// Returns a note for each command that was found to be flaky.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        self.flaky.iter().map(|command| format!("`{}` is flaky, so it judged no mutant", one_line(command, 200)))
    }

    /// Runs the suites on a mutant of `version`, and stops at the first that fails.
    pub fn run(&mut self, version: Version, mutant: &Mutant, suites: &[Suite<'_>]) -> Result<Effect, H::Error> {
        let mut has_survived = false;
        let mut is_certain = true;
        for (index, suite) in suites.iter().enumerate() {
            let mut effect = self.run_suite(version, mutant, suite)?;
            if matches!(effect, Effect::Caught(_)) && !self.confirmed.contains(&suite.original.command) {
                effect = self.confirm_catch(version, mutant, suite, effect)?;
            }
            match effect {
                Effect::Caught(catch) => return Ok(Effect::Caught(Catch { suite: index, ..catch })),
                Effect::Survived { .. } => has_survived = true,
                Effect::Invalid if !has_survived => return Ok(Effect::Invalid),
                // The tests of a narrowed suite are among those of a later one.
                Effect::Invalid | Effect::NotTried => is_certain &= suite.scope == Scope::Narrowed,
            }
        }
        Ok(if has_survived { Effect::Survived { is_certain } } else { Effect::NotTried })
    }

    /// Returns whether the suites do as well on `version` as on the candidate, without any mutant.
    pub fn pass_on(&mut self, version: Version, suites: &[Suite<'_>]) -> Result<bool, H::Error> {
        let failures = |run: &CheckRun| run.tests.as_ref().map_or(0, |report| report.failed);
        for suite in suites {
            if self.control(version, suite)?.is_none_or(|run| failures(&run) > failures(suite.original)) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Runs a command's first catch again, since a flaky test fails whatever the mutant.
    fn confirm_catch(
        &mut self,
        version: Version,
        mutant: &Mutant,
        suite: &Suite<'_>,
        first: Effect,
    ) -> Result<Effect, H::Error> {
        match self.run_suite(version, mutant, suite)? {
            Effect::Survived { .. } => {
                self.flaky.push(suite.original.command.clone());
                return Ok(Effect::NotTried);
            }
            Effect::Caught(_) => self.confirmed.push(suite.original.command.clone()),
            Effect::Invalid | Effect::NotTried => {}
        }
        Ok(first)
    }

    fn run_suite(&mut self, version: Version, mutant: &Mutant, suite: &Suite<'_>) -> Result<Effect, H::Error> {
        // After a control, such a suite would leave no time for a mutant.
        let is_slow = suite.known_time() * 3 > self.budget && self.flaky.is_empty() && !suite.original.flaky;
        if is_slow
            && version == Version::Candidate
            && !suite.builds
            && suite.original.tests.is_some()
            && self.controls.is_empty()
        {
            return self.run_without_control(mutant, suite);
        }
        let Some(control) = self.control(version, suite)? else { return Ok(Effect::NotTried) };
        let usual = Duration::from_millis(control.millis);
        if self.time_left() <= usual || !self.check_out(version)? {
            return Ok(Effect::NotTried);
        }
        // The control may have found its build in a cache, which a mutant does not.
        let full_timeout = usual * TIMEOUT_FACTOR + TIMEOUT_MARGIN + suite.known_time();
        let timeout = full_timeout.min(self.time_left());
        let run = self.host.run(&suite.command, Some(mutant), timeout)?;
        if suite.builds && !run.passed() {
            // Its output now holds the mutant. A suite that uses that output fails its next control, and is dropped.
            self.controls.retain(|(_, command), control| control.is_none() || *command == suite.command);
            self.has_mutant_output = true;
        }
        if run.status == CheckStatus::TimedOut && timeout < full_timeout {
            return Ok(Effect::NotTried);
        }
        Ok(effect(&control, &run, &mutant.path, suite.scope))
    }

    /// Compares a mutant's run with the gates' run of the whole command. Only a report that names tests counts.
    fn run_without_control(&mut self, mutant: &Mutant, suite: &Suite<'_>) -> Result<Effect, H::Error> {
        let needs = self.slow_runs.get(&suite.command).copied();
        let needs = needs.unwrap_or(if suite.scope == Scope::Narrowed { Duration::ZERO } else { suite.known_time() });
        if self.time_left() <= needs || !self.check_out(Version::Candidate)? {
            return Ok(Effect::NotTried);
        }
        let run = self.host.run(&suite.command, Some(mutant), self.time_left())?;
        let effect = match effect(suite.original, &run, &mutant.path, suite.scope) {
            Effect::Survived { .. } if run.tests.as_ref().is_none_or(|report| report.ran() == 0) => Effect::NotTried,
            Effect::Caught(catch) if catch.failing.is_empty() => Effect::NotTried,
            effect => effect,
        };
        let needs = if effect == Effect::NotTried { Duration::MAX } else { Duration::from_millis(run.millis) };
        self.slow_runs.insert(suite.command.clone(), needs);
        Ok(effect)
    }

    fn time_left(&self) -> Duration {
        self.deadline.saturating_sub(self.host.elapsed())
    }

    fn check_out(&mut self, version: Version) -> Result<bool, H::Error> {
        if self.version != Some(version) {
            self.version = if self.host.check_out(version)? { Some(version) } else { None };
        }
        Ok(self.version.is_some())
    }

    /// Returns the suite's result without a mutant, or `None` if the suite cannot judge mutants.
    fn control(&mut self, version: Version, suite: &Suite<'_>) -> Result<Option<CheckRun>, H::Error> {
        let original = &suite.original.command;
        if suite.original.flaky && !self.flaky.contains(original) {
            self.flaky.push(original.clone());
        }
        let key = (version, suite.command.clone());
        let is_too_slow = suite.scope != Scope::Narrowed && self.time_left() <= suite.known_time();
        match self.controls.get(&key) {
            _ if self.flaky.contains(original) => return Ok(None),
            Some(known) => return Ok(known.clone()),
            None if is_too_slow || self.time_left().is_zero() => return Ok(None),
            None => {}
        }
        let run =
            if self.check_out(version)? { Some(self.host.run(&suite.command, None, self.time_left())?) } else { None };
        if run.as_ref().is_some_and(|run| run.status == CheckStatus::TimedOut) {
            return Ok(None);
        }
        let mut control = run.filter(|run| match &run.tests {
            Some(report) => !run.crashed && report.passed > 0 && report.failing.len() >= report.failed,
            None => run.passed() && suite.original.tests.is_none(),
        });
        let has_failing_tests =
            control.as_ref().and_then(|run| run.tests.as_ref()).is_some_and(|report| report.failed > 0);
        if version == Version::Candidate && suite.original.passed() && has_failing_tests {
            control = None;
            // The same command passed on the same code, so it is flaky, unless a mutant's build output is to blame.
            if suite.scope != Scope::Narrowed && !self.has_mutant_output {
                self.flaky.push(original.clone());
            }
        }
        self.controls.insert(key, control.clone());
        Ok(control)
    }
}

/// Compares a suite's run on a mutant of the file `path` with its control.
fn effect(control: &CheckRun, run: &CheckRun, path: &str, scope: Scope) -> Effect {
    let caught = |failing| Effect::Caught(Catch { suite: 0, failing });
    match (run.status, &control.tests, &run.tests) {
        (CheckStatus::Passed, ..) => Effect::Survived { is_certain: true },
        (CheckStatus::TimedOut, ..) => caught(Vec::new()),
        (CheckStatus::Unrunnable, ..) => Effect::Invalid,
        _ if is_compile_error(&run.output) => Effect::Invalid,
        (_, Some(before), Some(now)) => {
            let failing: Vec<_> = now.newly_failing(before).into_iter().cloned().collect();
            // If all the tests ran and passed, a later step has failed, such as a threshold for coverage.
            if failing.is_empty() && now.failed <= before.failed && now.ran() >= before.ran() {
                Effect::Survived { is_certain: true }
            } else {
                caught(failing)
            }
        }
        // A narrowed command is only a test runner, so that runner has crashed.
        (_, Some(_), None) if scope == Scope::Narrowed => caught(Vec::new()),
        (_, Some(_), None) => Effect::Invalid,
        // A linter or formatter objects to how the mutant is written, which says nothing about behaviour.
        (_, None, _) if !run.crashed && run.problems.contains_key(path) => Effect::Survived { is_certain: true },
        (_, None, _) => caught(Vec::new()),
    }
}
