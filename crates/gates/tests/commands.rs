//! What the results of commands must be, given what they were before.
#![cfg(test)]

use planproof_exec::End;
use planproof_gates::commands::{Commands, Results, Runner, classify, regression, run_with_retry};
use planproof_model::run::ExpectedFailures;
use planproof_model::{CheckRun, CheckStatus, CommitId, TestReport, Waiver};

/// A result whose tests are named by letters: capitals fail. "?" has no report, and "!" fails without one.
fn ran(tests: &str) -> CheckRun {
    let names = |failing: bool| {
        tests.chars().filter(|c| c.is_uppercase() == failing).map(|c| c.to_lowercase().to_string()).collect::<Vec<_>>()
    };
    let (passing, failing) = (names(false), names(true));
    let status = if failing.is_empty() && tests != "!" { CheckStatus::Passed } else { CheckStatus::Failed };
    let report = TestReport { passed: passing.len(), failed: failing.len(), passing, failing, ..TestReport::default() };
    CheckRun {
        command: "suite".into(),
        status,
        tests: (!["?", "!"].contains(&tests)).then_some(report),
        ..CheckRun::default()
    }
}

/// Gives these results in turn.
struct Script(Vec<CheckRun>);

impl Runner for Script {
    type Error = ();

    fn run(&mut self, _: &str) -> Result<CheckRun, ()> {
        (!self.0.is_empty()).then(|| self.0.remove(0)).ok_or(())
    }
}

fn results(before: CheckRun, runs: &[CheckRun], commands: Commands<'_>) -> Results {
    let (mut script, project) = (Script(runs.to_vec()), [before.command.clone()]);
    let results = Commands { project: &project, before: &[before], ..commands }.check(&mut script).unwrap();
    assert!(script.0.is_empty(), "fewer commands ran than expected");
    results
}

fn reasons_of(results: &Results) -> String {
    results.findings.iter().map(|finding| finding.reason.to_string()).collect()
}

fn reasons(before: &str, runs: &[&str], commands: Commands<'_>) -> String {
    reasons_of(&results(ran(before), &runs.iter().copied().map(ran).collect::<Vec<_>>(), commands))
}

/// The same, from a runner that names only the tests that fail.
fn counted(tests: &str) -> CheckRun {
    let run = ran(tests);
    CheckRun { tests: run.tests.map(|report| TestReport { passing: Vec::new(), ..report }), ..run }
}

fn failing(names: &[&str], failed: usize) -> CheckRun {
    let failing = names.iter().map(ToString::to_string).collect();
    CheckRun { tests: Some(TestReport { passed: 1, failed, failing, ..TestReport::default() }), ..ran("!") }
}

#[test]
fn a_suite_is_held_to_what_it_did_before() {
    for (before, runs, reason) in [
        ("ab", &["abc"][..], ""),
        ("ab", &["aB", "aB"], "check-failed"),
        ("ab", &["aB", "ab"], ""),
        ("aB", &["aBc"], ""),
        ("aB", &["Ab", "Ab"], "check-failed"),
        ("aB", &["!", "!"], "check-failed"),
        ("!", &["!"], ""),
        ("ab", &["ac"], "tests-weakened"),
        ("aB", &["a"], "tests-weakened"),
        ("ab", &[""], "no-tests-ran"),
        ("ab", &["?"], "no-tests-ran"),
        ("", &[""], ""),
        ("?", &["?"], ""),
    ] {
        assert_eq!(reasons(before, runs, Commands::default()), reason, "{before} to {runs:?}");
    }
}

#[test]
fn a_slices_own_command_must_pass_and_run_a_test() {
    let own = Commands { own: &["suite"], ..Commands::default() };
    assert_eq!(reasons("aB", &["aB", "aB"], own), "check-failed");
    assert_eq!(reasons("", &[""], own), "no-tests-ran");
}

#[test]
fn tests_that_were_edited_in_plain_sight_may_go() {
    assert_eq!(reasons("ab", &["a"], Commands { edited_tests: &["b".into()], ..Commands::default() }), "");
    assert_eq!(
        reasons("abc", &["a"], Commands { edited_tests: &["b".into()], ..Commands::default() }),
        "tests-weakened"
    );
}

#[test]
fn a_test_that_is_lost_shows_by_name_or_else_by_count() {
    let lost = |before, run, edited: &[String]| {
        let findings = results(before, &[run], Commands { edited_tests: edited, ..Commands::default() }).findings;
        findings.into_iter().map(|finding| finding.summary).collect::<String>()
    };
    assert_eq!(lost(ran("abc"), ran("a"), &[]), "`suite` no longer runs b, c");
    assert_eq!(lost(counted("abcde"), counted("ab"), &[]), "`suite` no longer runs 3 tests");
    assert_eq!(lost(counted("ab"), counted("ab"), &[]), "");
    assert_eq!(lost(counted("ab"), counted("a"), &["b".into()]), "");
    assert_eq!(lost(ran("ab"), ran("ac"), &["rows.csv".into()]), "");
    assert_eq!(lost(CheckRun { crashed: true, ..ran("AB") }, ran("c"), &[]), "");
}

#[test]
fn a_red_check_may_not_get_worse() {
    let worse =
        |before: CheckRun, run: CheckRun| regression(Some(&before), &run).map(|one| one.summary).unwrap_or_default();
    assert_eq!(worse(failing(&[], 2), failing(&[], 5)), "`suite` failed before, but now fails 3 more");
    assert_eq!(worse(failing(&[], 2), failing(&[], 2)), "");
    assert_eq!(worse(failing(&["a (line 1)"], 1), failing(&["a (line 9)"], 1)), "");
    assert_eq!(worse(ran("aB"), CheckRun { output_is_cut: true, ..ran("!") }), "");
    assert_ne!(worse(ran("aB"), CheckRun { status: CheckStatus::TimedOut, ..ran("aB") }), "");
}

#[test]
fn a_failing_test_may_be_renamed() {
    let renamed = Commands { renamed_tests: &["b".into()], edited_tests: &["b".into()], ..Commands::default() };
    assert_eq!(reasons("aB", &["aC"], renamed), "");
    for (before, run) in [("aB", "aCD"), ("aB", "AB"), ("aBE", "aCD"), ("ab", "aC")] {
        assert_eq!(reasons(before, &[run, run], renamed), "check-failed", "{before} to {run}");
    }
    let late = CheckRun { status: CheckStatus::TimedOut, ..ran("aC") };
    assert_eq!(reasons_of(&results(ran("aB"), &[late], renamed)), "check-timeout");
}

#[test]
fn fewer_tests_are_for_the_auditor_where_the_slice_allows_them() {
    let fewer = Commands { may_run_fewer: true, ..Commands::default() };
    for run in ["a", ""] {
        let results = results(ran("ab"), &[ran(run)], fewer);
        assert_eq!((results.findings.len(), results.deferred_to_auditor.len()), (0, 1), "{run}");
    }
    assert_eq!(reasons("ab", &[""], Commands { own: &["suite"], ..fewer }), "no-tests-ran");
}

#[test]
fn a_report_may_be_missing_only_where_it_can_be_hidden() {
    let piped = |tests| CheckRun { command: "suite | tail".into(), ..ran(tests) };
    assert_eq!(reasons_of(&results(piped("aB"), &[piped("?")], Commands::default())), "");
    assert_eq!(reasons_of(&results(piped("ab"), &[piped("?")], Commands::default())), "no-tests-ran");
    assert_eq!(reasons("aB", &["?"], Commands::default()), "no-tests-ran");
    for (tests, notes) in [("?", 1), ("ab", 0)] {
        let results = results(ran("ab"), &[CheckRun { output_is_cut: true, ..ran(tests) }], Commands::default());
        assert_eq!((results.findings.len(), results.notes.len()), (0, notes));
    }
}

#[test]
fn the_projects_checks_wait_for_the_slices_own_unless_those_are_waived() {
    let own = Commands { own: &["own"], ..Commands::default() };
    let refused = results(ran("a"), &[ran("B"), ran("B")], own);
    let waivers = &[Waiver { finding: refused.findings[0].name(), reason: String::new(), by: String::new() }];
    assert_eq!(results(ran("a"), &[ran("B"), ran("B"), ran("a")], Commands { waivers, ..own }).runs.len(), 2);
}

#[test]
fn a_second_chance_is_for_a_failure_and_is_recorded() {
    let tried = |runs: &[CheckRun]| run_with_retry(&mut Script(runs.to_vec()), "suite").unwrap();
    assert_eq!(tried(&[ran("A"), ran("a")]), CheckRun { flaky: true, ..ran("a") });
    assert_eq!((tried(&[ran("A"), ran("B")]), tried(&[ran("a")])), (ran("A"), ran("a")));
    assert!(results(ran("a"), &[ran("A"), ran("a")], Commands::default()).runs[0].flaky);
}

#[test]
fn a_check_may_fail_for_owed_tests_alone_and_only_until_they_are_due() {
    let base = CommitId::new("base");
    let expected_failures = ExpectedFailures {
        names: vec!["new".into()],
        files: vec!["tests/test_more.py".into()],
        base,
        before: vec![failing(&["red"], 1)],
    };
    let owing = Commands { expected_failures: Some(&expected_failures), ..Commands::default() };
    let outcome = |run: CheckRun, commands, tries| {
        let results = results(failing(&["red", "new"], 2), &vec![run; tries], commands);
        (results.findings.len(), results.failing_as_expected.len(), results.unconfirmed.len())
    };
    for name in ["a::new", "the group new", "new (tests.A)", "tests.A.new", "TestA/new"] {
        assert_eq!(outcome(failing(&["red", name], 2), owing, 1), (0, 1, 0), "{name}");
    }
    let crashed = CheckRun { crashed: true, ..failing(&["new"], 1) };
    let unloaded = ["tests/test_more.py", "tests.test_more", "a [build failed] b"].map(|name| failing(&[name], 1));
    for run in unloaded.into_iter().chain([ran("!"), crashed, failing(&["new"], 2), failing(&[], 2)]) {
        assert_eq!(outcome(run.clone(), owing, 1), (0, 1, 1), "{run:?}");
    }
    assert_eq!(outcome(failing(&["red"], 1), owing, 1), (0, 0, 0));
    assert_eq!(outcome(failing(&["new", "renew"], 2), owing, 2), (1, 0, 0));
    assert_eq!(outcome(failing(&["new"], 1), Commands { must_pass_now: true, ..owing }, 2), (1, 0, 0));
    assert_eq!(outcome(failing(&["new"], 1), Commands { own: &["suite"], ..owing }, 2), (1, 0, 0));
    assert_eq!(outcome(CheckRun { status: CheckStatus::TimedOut, ..failing(&["new"], 1) }, owing, 1), (1, 0, 0));
}

#[test]
fn an_ending_gives_the_status() {
    let status = |end, is_trusted| classify("a", end, "", is_trusted).0;
    assert_eq!(status(End::Exited(0), false), CheckStatus::Passed);
    assert_eq!(status(End::TimedOut(std::time::Duration::ZERO), false), CheckStatus::TimedOut);
    assert_eq!(
        (status(End::Exited(126), true), status(End::Exited(126), false)),
        (CheckStatus::Unrunnable, CheckStatus::Failed)
    );
}

#[test]
fn a_unittest_that_starts_to_pass_is_the_same_test() {
    let unittest = |run: CheckRun| CheckRun {
        tests: run.tests.map(|report| TestReport { runner: "unittest".into(), ..report }),
        ..run
    };
    let mut before = unittest(ran("aB"));
    before.tests.as_mut().unwrap().failing = vec!["b (tests.Calc)".into()];
    assert_eq!(reasons_of(&results(before, &[unittest(ran("ab"))], Commands::default())), "");
}
