//! Parses the output of real test runners on one suite: `adds` and `negates` pass, `divides` fails, `later` is skipped.
#![cfg(test)]

use std::time::{Duration, SystemTime};

use planproof_gates::output::Transcript;
use planproof_gates::reports::{has_crashed, junit, read};
use planproof_model::TestReport;

fn output(name: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/reports/{name}.txt", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn each_runner_gives_its_counts_and_names_its_failure() {
    let terse = "cargo-quiet pytest pytest-quiet unittest";
    let verbose = "cargo nextest pytest-verbose unittest-verbose jest jest-verbose vitest vitest-verbose mocha node-spec node-tap \
                   tap go-verbose go-json junit-pytest junit-node";
    for name in terse.split(' ').chain(verbose.split(' ')) {
        let report = read(&output(name)).expect(name);
        assert_eq!((report.passed, report.failed, report.skipped), (2, 1, 1), "{name}: {report:?}");
        assert!(report.failing.iter().any(|test| test.to_lowercase().contains("divides")), "{name}: {report:?}");
        assert_eq!(report.passing.len(), if verbose.split(' ').any(|other| other == name) { 2 } else { 0 }, "{name}");
    }
    assert_eq!(read(&output("go")).unwrap().failing, ["TestDivides"]);
}

#[test]
fn a_filter_that_matches_nothing_reports_zero_tests() {
    for name in ["cargo-none", "pytest-none", "unittest-none", "jest-none", "mocha-none", "go-none"] {
        assert_eq!(read(&output(name)).expect(name).ran(), 0, "{name}");
    }
}

#[test]
fn a_truncated_report_is_unknown() {
    for name in ["cargo", "pytest", "unittest", "jest", "vitest", "tap", "junit-pytest", "junit-node", "go-verbose"] {
        let whole = output(name);
        assert_eq!(read(&whole[..whole.floor_char_boundary(whole.len() / 3)]), None, "{name}");
    }
    assert_eq!(read("All 12 checks passed in 3s\nok\n"), None);
}

#[test]
fn the_reports_of_one_command_add_up() {
    let both = |first, second| read(&(output(first) + &output(second))).unwrap();
    let named = both("cargo", "pytest-verbose");
    assert_eq!(
        (&*named.runner, named.passed, named.failed, named.skipped, named.passing.len()),
        ("cargo test, pytest", 4, 2, 2, 4)
    );
    assert_eq!(both("cargo", "cargo").runner, "cargo test");
    assert_eq!(both("cargo", "pytest").passing, [""; 0], "a partial list of names would be taken as complete");
}

#[test]
fn leaf_strips_the_location_and_parameters() {
    for name in ["a::b::adds", "a > adds", "adds[1-2]", "a::adds (line 3)"] {
        assert_eq!(TestReport::bare_name(name), "adds");
    }
}

#[test]
fn a_suite_without_a_usable_result_has_crashed() {
    let reported = |runner: &str, passed, failed, output| {
        has_crashed(
            "",
            Some(&TestReport { runner: runner.into(), passed, failed, ..TestReport::default() }),
            output,
            false,
        )
    };
    assert!(reported("pytest", 0, 1, "--- FAIL") && !reported("pytest", 1, 1, "") && !reported("pytest", 0, 0, ""));
    let go = read(&output("go")).unwrap().runner;
    assert!(reported(&go, 0, 1, "") && !reported(&go, 0, 1, "--- FAIL") && !reported(&go, 1, 1, ""));
    let silent = |command, output| has_crashed(command, None, output, false);
    assert!(silent("pytest -q", "") && silent("make test", "could not compile") && has_crashed("a", None, "", true));
    assert!(!silent("make test", "") && !silent("make lint", "could not compile"));
}

#[test]
fn a_report_on_disk_counts_only_if_this_command_wrote_it() {
    let root = tempfile::tempdir().unwrap();
    std::fs::create_dir_all(root.path().join("app/build/test-results/test")).unwrap();
    let earlier = SystemTime::now();
    for path in ["out.xml", "out.txt", "app/build/test-results/test/a.xml"] {
        std::fs::write(root.path().join(path), output("junit-pytest")).unwrap();
    }
    let later = SystemTime::now() + Duration::from_mins(1);
    let ran =
        |command, started, passed| junit::read_files(root.path(), command, started, passed).map(|report| report.ran());
    assert_eq!(
        (ran("pytest --junitxml=out.xml out.txt", earlier, true), ran("gradle test", earlier, false)),
        (Some(3), Some(3))
    );
    assert_eq!((ran("pytest --junitxml=out.xml", later, true), ran("pytest", earlier, true)), (None, None));
    assert_eq!((ran("gradle test", later, true), ran("gradle test", later, false)), (Some(3), None));
}

#[test]
fn output_is_cut_only_past_two_mebibytes() {
    let mut transcript = Transcript::default();
    transcript.push(&vec![b'a'; 2 << 20]);
    assert!(!transcript.is_cut());
    transcript.push(b"a");
    assert!(transcript.is_cut());
}
