//! Chooses the commands that mutants are run with, and their order.

use std::time::Duration;

use itertools::Itertools;
use planproof_gates::reports::is_test_command;
use planproof_model::CheckRun;
use planproof_model::files::is_test;

use crate::narrow::Narrowing;

/// A command that can catch a mutant.
#[derive(Clone, Debug)]
pub struct Suite<'a> {
    pub command: String,
    /// The result on the candidate of the command that this one is, or was narrowed from.
    pub original: &'a CheckRun,
    pub scope: Scope,
    /// It builds something that other commands may use.
    pub builds: bool,
}

/// The kinds of suite, in the order in which they are run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    /// A test command, limited to the related tests.
    Narrowed,
    /// One of the slice's own commands.
    Own,
    /// One of the project's test suites.
    Whole,
}

impl Suite<'_> {
    /// The time that the original command took.
    pub fn known_time(&self) -> Duration {
        Duration::from_millis(self.original.millis)
    }
}

/// Returns whether a command runs tests, and is not only a linter or a build.
pub fn runs_tests(run: &CheckRun) -> bool {
    let is_shell = |word: &str| ["sh", "bash", "python", "python3", "node", "ruby"].contains(&word);
    let words: Vec<_> = run.command.split_whitespace().collect();
    let starts_test_script = match words[..] {
        [program, script, ..] if is_shell(program) => is_test(script.trim_start_matches("./")),
        [script, ..] => script.contains('/') && is_test(script.trim_start_matches("./")),
        [] => false,
    };
    run.tests.is_some() || is_test_command(&run.command) || starts_test_script
}

/// Returns the suites among `checks`, quickest first. `own` are the slice's commands, and `project` the project's checks.
pub fn choose<'a>(
    checks: &'a [CheckRun],
    own: &[&str],
    project: &[String],
    narrowing: Narrowing<'_>,
) -> Vec<Suite<'a>> {
    let is_build = |run: &CheckRun| run.builds && !runs_tests(run);
    let mut suites = Vec::new();
    for run in checks.iter().filter(|run| !run.is_broken()) {
        let is_project_check = project.contains(&run.command);
        let is_own = own.contains(&run.command.as_str());
        let is_suite = if is_project_check { runs_tests(run) } else { is_own };
        if !is_suite {
            continue;
        }
        // A suite with a known failure would stop there.
        let narrowing = Narrowing { stops_early: narrowing.stops_early && run.passed(), ..narrowing };
        let narrowed = if run.tests.is_some() { narrowing.apply(&run.command) } else { None };
        let scope = if is_project_check || narrowed.is_some() { Scope::Whole } else { Scope::Own };
        suites.extend(narrowed.map(|command| Suite { command, original: run, scope: Scope::Narrowed, builds: false }));
        // The command may use what an earlier one builds, and then sees a mutant only after that build.
        let builds =
            checks.iter().take_while(|earlier| earlier.command != run.command).filter(|earlier| is_build(earlier));
        let steps: Vec<_> = builds.chain([run]).map(|step| step.command.as_str()).collect();
        let command = if steps.len() == 1 {
            run.command.clone()
        } else {
            steps.iter().map(|step| format!("({step}\n)")).join(" && ")
        };
        suites.push(Suite { command, original: run, scope, builds: run.builds || steps.len() > 1 });
    }
    suites.sort_by_key(|suite| (suite.scope, suite.original.millis));
    suites.into_iter().unique_by(|suite| suite.command.clone()).collect()
}
