//! Tests of the verdict on a slice's code, with a simulated clock and suite.
#![cfg(test)]

use std::convert::Infallible;
use std::time::Duration;

use planproof_gates::{FileChange, Text};
use planproof_model::{CheckRun, CheckStatus, TestReport};
use planproof_mutation::changed_code::{self, Judgement, NewTests};
use planproof_mutation::generate::{Mutant, of_change};
use planproof_mutation::suites::{Scope, Suite};
use planproof_mutation::trials::{Host, Trials, Version};

const CODE: &str = "def f(a):\n    return a + 1 - 2 * 3 + 4 - 5\n";
const BUDGET: Duration = Duration::from_secs(30);

#[derive(Clone, Copy)]
enum Ending {
    Passes,
    Fails,
    Hangs,
    DoesNotCompile,
}

/// Gives the ending of the nth run, from the text of the code.
type Behaviour = fn(&str, usize) -> Ending;

struct Simulation {
    behaviour: Behaviour,
    usual: Duration,
    runs: usize,
    now: Duration,
}

fn check(status: CheckStatus, usual: Duration) -> CheckRun {
    let failing = if status == CheckStatus::Failed { vec!["test_f".to_owned()] } else { Vec::new() };
    let tests = Some(TestReport { passed: 2 - failing.len(), failed: failing.len(), failing, ..TestReport::default() });
    CheckRun {
        command: "suite".to_owned(),
        status,
        tests,
        millis: usual.as_millis().try_into().unwrap(),
        ..CheckRun::default()
    }
}

impl Host for Simulation {
    type Error = Infallible;

    fn check_out(&mut self, _: Version) -> Result<bool, Infallible> {
        Ok(true)
    }

    fn run(&mut self, _: &str, mutant: Option<&Mutant>, timeout: Duration) -> Result<CheckRun, Infallible> {
        self.runs += 1;
        let ending = (self.behaviour)(&mutant.map_or(CODE.to_owned(), |mutant| mutant.apply(CODE).unwrap()), self.runs);
        let is_late = matches!(ending, Ending::Hangs) || self.usual > timeout;
        self.now += if is_late { timeout } else { self.usual };
        Ok(match ending {
            _ if is_late => CheckRun { status: CheckStatus::TimedOut, ..CheckRun::default() },
            Ending::Passes => check(CheckStatus::Passed, self.usual),
            Ending::DoesNotCompile => {
                CheckRun { output: "error[E0308]: mismatched types".to_owned(), ..CheckRun::default() }
            }
            Ending::Fails | Ending::Hangs => check(CheckStatus::Failed, self.usual),
        })
    }

    fn elapsed(&self) -> Duration {
        self.now
    }
}

/// Judges `CODE` with a suite that takes `millis`, and checks that the budget holds.
fn judge(millis: u64, new_tests: NewTests, behaviour: Behaviour) -> Judgement {
    let usual = Duration::from_millis(millis);
    let mutants =
        of_change(&[FileChange { path: "a.py".to_owned(), old: Text::Absent, new: Text::Whole(CODE.to_owned()) }])
            .mutants;
    let original = check(CheckStatus::Passed, usual);
    let suites = [Suite { command: "suite".to_owned(), original: &original, scope: Scope::Whole, builds: false }];
    let mut trials = Trials::new(Simulation { behaviour, usual, runs: 0, now: Duration::ZERO }, BUDGET);
    let Ok(mut judgement) = changed_code::judge(&mut trials, &mutants, &suites, new_tests);
    assert!(trials.host.now <= BUDGET, "{:?}", trials.host.now);
    judgement.notes.extend(trials.notes());
    judgement
}

fn on_mutants(code: &str, ending: Ending) -> Ending {
    if code == CODE { Ending::Passes } else { ending }
}

#[test]
fn a_failure_or_a_time_out_is_a_catch_and_a_compile_error_is_not_counted() {
    let Judgement { mutants, finding, notes } = judge(100, NewTests::Ran, |code, _| on_mutants(code, Ending::Fails));
    assert_eq!((mutants.tried, mutants.caught, finding, notes), (11, 11, None, Vec::new()));
    let hanging = judge(100, NewTests::Ran, |code, _| on_mutants(code, Ending::Hangs));
    assert!(
        hanging.mutants.caught > 0 && hanging.mutants.survivors.is_empty() && hanging.notes[0].contains("did not fit")
    );
    let invalid = judge(100, NewTests::Ran, |code, _| on_mutants(code, Ending::DoesNotCompile));
    assert_eq!((invalid.mutants.tried, invalid.finding), (0, None));
    assert!(invalid.notes[0].contains("none of them compiles"));
}

#[test]
fn new_tests_are_vacuous_only_if_they_ran_on_the_code_and_caught_nothing() {
    let loads_the_code: Behaviour = |code, _| if code.starts_with(')') { Ending::Fails } else { Ending::Passes };
    let is_vacuous = |new_tests, behaviour| judge(100, new_tests, behaviour).finding.is_some();
    assert!(is_vacuous(NewTests::Ran, loads_the_code) && is_vacuous(NewTests::FailOnOldCode, loads_the_code));
    for new_tests in [NewTests::None, NewTests::NotSeen] {
        assert!(!is_vacuous(new_tests, loads_the_code), "{new_tests:?}");
    }
    assert!(!is_vacuous(NewTests::FailOnOldCode, |_, _| Ending::Passes), "they test an installed copy");
    assert!(!is_vacuous(NewTests::Ran, |code, _| if code.contains("a - 1") { Ending::Fails } else { Ending::Passes }));
    assert!(
        judge(100, NewTests::NotSeen, loads_the_code).notes[0].contains("no command was seen to run the new tests")
    );
}

#[test]
fn a_suite_of_any_speed_stays_within_the_budget_and_says_what_it_left_out() {
    for millis in (1..40).map(|seconds| seconds * 1000) {
        let Judgement { mutants, notes, .. } = judge(millis, NewTests::Ran, |code, _| on_mutants(code, Ending::Fails));
        assert!(mutants.tried == 11 || notes.iter().any(|note| note.contains("budget")), "{millis}: {notes:?}");
        let blind = judge(millis, NewTests::Ran, |_, _| Ending::Passes);
        assert!(blind.mutants.tried > 0 || blind.finding.is_none(), "{millis}");
    }
}

#[test]
fn a_flaky_suite_neither_catches_nor_refuses() {
    let fails_on_odd: Behaviour = |_, run| if run % 2 == 1 { Ending::Fails } else { Ending::Passes };
    let fails_on_even: Behaviour = |_, run| if run % 2 == 0 { Ending::Fails } else { Ending::Passes };
    for behaviour in [fails_on_odd, fails_on_even] {
        let Judgement { mutants, finding, notes } = judge(100, NewTests::Ran, behaviour);
        assert_eq!((mutants.tried, finding), (0, None));
        assert!(notes.iter().any(|note| note.contains("is flaky")), "{notes:?}");
    }
}

#[test]
fn a_suite_that_takes_half_the_budget_still_judges_a_mutant() {
    let blind = judge(15_000, NewTests::Ran, |_, _| Ending::Passes).mutants;
    let sharp = judge(15_000, NewTests::Ran, |code, _| on_mutants(code, Ending::Fails)).mutants;
    assert_eq!([(blind.tried, blind.caught), (sharp.tried, sharp.caught)], [(1, 0), (1, 1)]);
}
