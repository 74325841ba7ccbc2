//! Tests of the gate that compares the results of commands with their baseline.
#![cfg(test)]

use planproof_exec::End;
use planproof_gates::commands::{Commands, Results, Runner, classify, regression, run_with_retry};
use planproof_model::run::ExpectedFailures;
use planproof_model::{CheckRun, CheckStatus, CommitId, TestReport, Waiver};

/// Builds a result with one test for each letter. Upper-case letters fail.
///
/// "?" passes without a report, and "!" fails without one.
fn ran(tests: &str) -> CheckRun {
    let names = |failing: bool| {
        tests.chars().filter(|c| c.is_uppercase() == failing).map(|c| c.to_lowercase().to_string()).collect::<Vec<_>>()
    };
    let passing = names(false);
    let failing = names(true);
    let status = if failing.is_empty() && tests != "!" { CheckStatus::Passed } else { CheckStatus::Failed };
    let report = TestReport { passed: passing.len(), failed: failing.len(), passing, failing, ..TestReport::default() };
    CheckRun {
        command: "suite".into(),
        status,
        tests: if ["?", "!"].contains(&tests) { None } else { Some(report) },
        ..CheckRun::default()
    }
}

/// A runner that returns these results in order.
struct ScriptedRunner(Vec<CheckRun>);

impl Runner for ScriptedRunner {
    type Error = ();

    fn run(&mut self, command: &str) -> Result<CheckRun, ()> {
        if self.0.is_empty() { Err(()) } else { Ok(CheckRun { command: command.into(), ..self.0.remove(0) }) }
    }
}

fn results(before: CheckRun, runs: &[CheckRun], commands: Commands<'_>) -> Results {
    let mut script = ScriptedRunner(runs.to_vec());
    let project = [before.command.clone()];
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

/// Like [`ran`], for a runner that names only the failing tests.
fn counted(tests: &str) -> CheckRun {
    let run = ran(tests);
    CheckRun { tests: run.tests.map(|report| TestReport { passing: Vec::new(), ..report }), ..run }
}

fn failing(names: &[&str], failed: usize) -> CheckRun {
    let failing = names.iter().map(ToString::to_string).collect();
    CheckRun { tests: Some(TestReport { passed: 1, failed, failing, ..TestReport::default() }), ..ran("!") }
}

#[test]
fn a_suite_is_compared_with_its_baseline() {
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
fn tests_that_the_diff_edits_may_stop_running() {
    assert_eq!(reasons("ab", &["a"], Commands { edited_tests: &["b".into()], ..Commands::default() }), "");
    assert_eq!(
        reasons("abc", &["a"], Commands { edited_tests: &["b".into()], ..Commands::default() }),
        "tests-weakened"
    );
}

#[test]
fn lost_tests_are_reported_by_name_or_else_by_count() {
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
fn a_failing_check_may_not_get_worse() {
    let worse =
        |before: CheckRun, run: CheckRun| regression(Some(&before), &run).map(|one| one.summary).unwrap_or_default();
    assert_eq!(worse(failing(&[], 2), failing(&[], 5)), "`suite` failed before, but now fails 3 more");
    assert_eq!(worse(failing(&[], 2), failing(&[], 2)), "");
    assert_eq!(worse(failing(&["a (line 1)"], 1), failing(&["a (line 9)"], 1)), "");
    assert_ne!(worse(ran("aB"), CheckRun { output_is_cut: true, ..ran("!") }), "");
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
fn running_fewer_tests_goes_to_the_auditor_if_the_slice_allows_it() {
    let fewer = Commands { may_run_fewer: true, ..Commands::default() };
    for run in ["a", ""] {
        let results = results(ran("ab"), &[ran(run)], fewer);
        assert_eq!((results.findings.len(), results.deferred_to_auditor.len()), (0, 1), "{run}");
    }
    assert_eq!(reasons("ab", &[""], Commands { own: &["suite"], ..fewer }), "no-tests-ran");
}

#[test]
fn a_missing_report_is_accepted_only_if_a_pipe_explains_it() {
    let piped = |tests| CheckRun { command: "suite | tail".into(), ..ran(tests) };
    assert_eq!(reasons_of(&results(piped("aB"), &[piped("?")], Commands::default())), "");
    assert_eq!(reasons_of(&results(piped("ab"), &[piped("?")], Commands::default())), "no-tests-ran");
    assert_eq!(reasons("aB", &["?"], Commands::default()), "no-tests-ran");
}

#[test]
fn a_red_linter_is_worse_if_any_file_has_more_problems_unless_they_moved_there() {
    let linted = |problems: &[(&str, usize)]| CheckRun {
        problems: problems.iter().map(|(path, count)| ((*path).to_owned(), *count)).collect(),
        ..ran("!")
    };
    let before = linted(&[("a", 2), ("b", 1)]);
    assert_eq!(regression(Some(&before), &linted(&[("a", 1), ("b", 1)])), None);
    assert!(regression(Some(&before), &linted(&[("b", 2)])).unwrap().summary.ends_with("more problems in b"));
    assert!(regression(Some(&before), &linted(&[])).is_some());
    let renamed = Commands { deleted: &["a"], ..Commands::default() };
    assert_eq!(reasons_of(&results(before, &[linted(&[("b", 1), ("c", 2)])], renamed)), "");
}

#[test]
fn an_edit_inside_one_test_does_not_explain_the_loss_of_another() {
    let counted = |passed| CheckRun { tests: Some(TestReport { passed, ..TestReport::default() }), ..ran("?") };
    let edited = ["a".to_owned()];
    let merged = Commands { edited_tests: &edited, ..Commands::default() };
    assert_eq!(reasons_of(&results(counted(2), &[counted(1)], merged)), "");
    let in_place = Commands { tests_edited_in_place: &edited, ..merged };
    assert_eq!(reasons_of(&results(counted(2), &[counted(1)], in_place)), "tests-weakened");
}

#[test]
fn project_checks_run_only_after_slice_commands_pass_or_are_waived() {
    let own = Commands { own: &["own"], ..Commands::default() };
    let refused = results(ran("a"), &[ran("B"), ran("B")], own);
    let waivers = &[Waiver { finding: refused.findings[0].name(), reason: String::new(), by: String::new() }];
    assert_eq!(results(ran("a"), &[ran("B"), ran("B"), ran("a")], Commands { waivers, ..own }).runs.len(), 2);
}

#[test]
fn a_failure_is_retried_once_and_a_passing_retry_is_marked_flaky() {
    let tried = |runs: &[CheckRun]| run_with_retry(&mut ScriptedRunner(runs.to_vec()), "suite").unwrap();
    assert_eq!(tried(&[ran("A"), ran("a")]), CheckRun { flaky: true, ..ran("a") });
    assert_eq!((tried(&[ran("A"), ran("B")]), tried(&[ran("a")])), (ran("A"), ran("a")));
    assert!(results(ran("a"), &[ran("A"), ran("a")], Commands::default()).runs[0].flaky);
}

#[test]
fn a_check_may_fail_only_for_expected_failures_and_only_until_they_are_due() {
    let base = CommitId::new("base");
    let expected_failures = ExpectedFailures {
        names: vec!["new".into()],
        files: vec!["tests/test_more.py".into()],
        base,
        before: vec![failing(&["red"], 1)],
    };
    let expecting = Commands { expected_failures: Some(&expected_failures), ..Commands::default() };
    let outcome = |run: CheckRun, commands, tries| {
        let results = results(failing(&["red", "new"], 2), &vec![run; tries], commands);
        (results.findings.len(), results.failing_as_expected.len(), results.unconfirmed.len())
    };
    for name in ["a::new", "the group new", "new (tests.A)", "tests.A.new", "TestA/new"] {
        assert_eq!(outcome(failing(&["red", name], 2), expecting, 1), (0, 1, 0), "{name}");
    }
    let crashed = CheckRun { crashed: true, ..failing(&["new"], 1) };
    let unloaded = ["tests/test_more.py", "tests.test_more", "a [build failed] b"].map(|name| failing(&[name], 1));
    for run in unloaded.into_iter().chain([ran("!"), crashed, failing(&["new"], 2), failing(&[], 2)]) {
        assert_eq!(outcome(run.clone(), expecting, 1), (0, 1, 1), "{run:?}");
    }
    assert_eq!(outcome(failing(&["red"], 1), expecting, 1), (0, 0, 0));
    assert_eq!(outcome(failing(&["new", "renew"], 2), expecting, 2), (1, 0, 0));
    assert_eq!(outcome(failing(&["new"], 1), Commands { must_pass_now: true, ..expecting }, 2), (1, 0, 0));
    assert_eq!(outcome(failing(&["new"], 1), Commands { own: &["suite"], ..expecting }, 2), (1, 0, 0));
    assert_eq!(outcome(CheckRun { status: CheckStatus::TimedOut, ..failing(&["new"], 1) }, expecting, 1), (1, 0, 0));
}

#[test]
fn the_status_follows_from_how_the_process_ended() {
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
