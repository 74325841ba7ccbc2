//! Parses the output of real test runners on one suite: `adds` and `negates` pass, `divides` fails, `later` is skipped.
//!
//! The files in `reports/written` were not recorded. They follow the runner's source or published logs.
#![cfg(test)]

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use planproof_gates::output::Transcript;
use planproof_gates::reports::junit::ReportFiles;
use planproof_gates::reports::{ProblemCounter, Problems, ReportReader, has_crashed, read, without_unmatched_files};
use planproof_model::TestReport;

fn output(name: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/reports/{name}.txt", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// The outputs that do not name the passing tests, and those that do.
const TERSE: &str = "cargo-quiet pytest pytest-quiet unittest django bun-quiet playwright dotnet rspec phpunit \
                     surefire written/dotnet-platform written/swift-testing";
const VERBOSE: &str = "cargo nextest pytest-verbose unittest-verbose jest jest-verbose vitest vitest-verbose mocha \
                       node-spec node-tap tap go-verbose go-json junit-pytest junit-node junit-googletest bun ava \
                       playwright-list dotnet-verbose ctest googletest written/xctest";

fn counts(report: &TestReport) -> (usize, usize, usize) {
    (report.passed, report.failed, report.skipped)
}

fn prefixed(prefix: &str, text: &str) -> Vec<String> {
    text.lines().map(|line| format!("{prefix}{line}\n")).collect()
}

fn write(root: &Path, path: &str, text: &str) {
    std::fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
    std::fs::write(root.join(path), text).unwrap();
}

#[test]
fn each_runner_gives_its_counts_and_names_its_failure() {
    for (names, passing) in [(TERSE, 0), (VERBOSE, 2)] {
        for name in names.split(' ') {
            let report = read(&output(name)).expect(name);
            assert_eq!((counts(&report), report.passing.len()), ((2, 1, 1), passing), "{name}: {report:?}");
            let is_named = |test: &str| report.failing.iter().any(|failing| failing.to_lowercase().contains(test));
            assert!(is_named("divides") && !is_named("later"), "{name}: {report:?}");
        }
    }
    assert_eq!(read(&output("go")).unwrap().failing, ["TestDivides"]);
    assert_eq!(read(&output("playwright-list")).unwrap().failing, ["calc.spec.js > calc › divides"]);
    assert_eq!(counts(&read(&output("ctest-verbose")).unwrap()), (0, 1, 0), "the nested GoogleTest is not added");
    assert_eq!(counts(&read(&output("rspec-broken")).unwrap()), (0, 1, 0));
}

#[test]
fn a_filter_that_matches_nothing_reports_zero_tests() {
    let runners = "cargo pytest unittest django jest mocha go bun playwright ava dotnet rspec phpunit ctest googletest \
                   written/xctest";
    for name in runners.split(' ') {
        assert_eq!(read(&output(&format!("{name}-none"))).expect(name).ran(), 0, "{name}");
    }
}

#[test]
fn a_file_in_which_node_matched_nothing_is_not_a_test() {
    let ran = |command, text: &str| without_unmatched_files(command, read(text).unwrap()).ran();
    let filtered = "node --test --test-name-pattern=a";
    for name in ["node20-spec-none", "node20-tap-none", "node24-spec-none", "node24-tap-none"] {
        assert_eq!(ran(filtered, &output(name)), 0, "{name}");
    }
    assert_eq!(ran("node --test", &output("node24-spec-none")), 1, "a script of assertions");
    assert_eq!(ran(filtered, &(output("node-spec") + &output("node24-spec-none"))), 3);
    assert_eq!(ran(filtered, &(output("node20-spec-none") + &output("node24-spec-none"))), 0);
    assert_eq!(ran(filtered, &(output("node20-tap-none") + &output("node24-tap-none"))), 0);
    assert_eq!(ran(filtered, &output("node24-spec-none").replace("calc.test.js", "loads a.js")), 1);
}

#[test]
fn chunks_do_not_change_the_report() {
    for name in TERSE.split(' ').chain(VERBOSE.split(' ')) {
        let text = output(name);
        let mut reader = ReportReader::default();
        text.as_bytes().chunks(1).for_each(|byte| reader.push(byte));
        assert_eq!(reader.finish(), read(&text), "{name}");
    }
}

#[test]
fn a_flood_hides_no_report() {
    let flood = (0..20_000).fold(String::new(), |mut text, line| {
        writeln!(text, "a.log:{line}: {:100}.", "").unwrap();
        text
    });
    let reports = output("cargo") + &prefixed("a:test: ", &output("jest")).concat();
    assert_eq!(read(&format!("{flood}{reports}{flood}")).unwrap(), read(&reports).unwrap());
}

#[test]
fn prefixed_reports_add_up_in_any_order() {
    for name in TERSE.split(' ').chain(VERBOSE.split(' ')).filter(|name| !name.starts_with("junit")) {
        let text = output(name);
        for (a, b) in [("a:test: ", "@x/b:test: "), ("x/a test: ", "x/b test: "), ("[0] ", "[1] "), ("a  | ", "bb | ")]
        {
            let interleave = |first, second| {
                let pairs = prefixed(first, &text).into_iter().zip(prefixed(second, &text));
                read(&pairs.flat_map(<[String; 2]>::from).collect::<String>()).expect(name)
            };
            assert_eq!(counts(&interleave(a, b)), (4, 2, 2), "{name} {a}");
            assert_eq!(interleave(a, b), interleave(b, a), "{name} {a}");
        }
        for margin in ["    ", "> ", "LOG ", "\t"] {
            let report = read(&prefixed(margin, &text).concat()).expect(name);
            assert_eq!(counts(&report), (2, 1, 1), "{name} {margin:?}");
        }
    }
}

#[test]
fn task_runners_name_the_package() {
    for (name, failure) in [
        ("turbo", "b:test > divides"),
        ("pnpm", "packages/b test > divides"),
        ("nx", "b:test > divides"),
        ("nx-stream", "b > divides"),
        ("concurrently", "divides"),
    ] {
        let report = read(&output(name)).expect(name);
        assert_eq!(counts(&report), (4, 2, 2), "{name}");
        assert!(report.failing.iter().any(|test| test == failure), "{name}: {report:?}");
    }
    assert_eq!(read("building\nchecks: 12 passed in 3s\ndone\n"), None, "one line is not a prefixed report");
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
    let crashed = |text: &str| has_crashed("", Some(&read(text).unwrap()), "", false);
    assert!(crashed("1 failed in 1s") && !crashed("1 failed, 1 passed in 1s") && !crashed("no tests ran in 1s"));
    assert!(crashed("FAIL\tcalc [build failed]") && !crashed(&output("go")));
    assert!(has_crashed("a", None, "", true));
}

#[test]
fn a_test_command_is_known_by_its_words() {
    let tests = "pytest -q; sh scripts/test; ./test; make test; make -C web lint test; npm run test:unit; dotnet test; \
                 cd a && CI=1 npx -y jest src; python3 -m pytest tests; uv run python manage.py test app; \
                 cargo +nightly test; node --test; pnpm -r test; pnpm --filter web test; ./gradlew :app:test; \
                 bash -c 'go test ./...'; nx run-many -t test; timeout 60 ./run_tests.sh; yarn workspace a test";
    let others = "mypy src tests; eslint src test; cargo clippy --tests; test -f x; ! test -f x; make -C tests lint; \
                  npm run lint:test; uv run --group test mypy .; grep -r pytest .; echo test; python -m mypy tests; \
                  pnpm --filter test-utils lint; ruff check jest.py";
    for (commands, expected) in [(tests, true), (others, false)] {
        for command in commands.split("; ") {
            assert_eq!(has_crashed(command, None, "error: could not compile `a`", false), expected, "{command}");
        }
    }
}

#[test]
fn a_stack_trace_is_a_crash_and_a_diagnostic_is_not() {
    for trace in [
        "Traceback (most recent call last):",
        "    at Module._load (node:internal/modules/cjs/loader:1:2)",
        "a:lint:     at /calc/a.js:1:2",
        "\tat Calc.main(Calc.java:3)",
        "goroutine 1 [running]:",
        "thread 'main' (12) panicked at src/a.rs:1:2:",
    ] {
        assert!(has_crashed("make lint", None, &format!("first\n{trace}\n"), false), "{trace}");
    }
    assert!(!has_crashed("cargo clippy -- -D warnings", None, &output("linters/clippy"), false));
}

#[test]
fn a_report_on_disk_counts_only_if_this_command_wrote_it() {
    let root = tempfile::tempdir().unwrap();
    let ran = |command, written: &[&str], passed| {
        let files = ReportFiles::before(root.path(), command);
        for path in written {
            write(root.path(), path, &output(if path.contains("TestResults") { "trx" } else { "junit-pytest" }));
        }
        files.read_written(passed).map(|report| counts(&report))
    };
    let one = Some((2, 1, 1));
    assert_eq!(ran("pytest --junitxml=out.xml out.txt", &["out.xml", "out.txt"], true), one);
    assert_eq!(ran("pytest --junitxml=out.xml", &[], true), None);
    assert_eq!(ran("pytest", &["junit.xml"], true), one);
    assert_eq!(ran("pytest", &[], true), None);
    std::thread::sleep(std::time::Duration::from_millis(20));
    assert_eq!(ran("pytest", &["junit.xml"], true), one, "the same bytes, written again");
    assert_eq!(ran("gradle test", &["app/build/test-results/test/a.xml"], false), one);
    assert_eq!((ran("gradle test", &[], true), ran("gradle test", &[], false)), (one, None));
    assert_eq!(ran("dotnet test --logger trx", &["tests/Calc/TestResults/a.trx"], true), one);
}

/// Counts the problems in `text`, in a folder that stands for `/calc` and holds `files`.
fn problems(files: &[&str], text: &str) -> BTreeMap<String, usize> {
    read_problems(files, text).counts
}

fn read_problems(files: &[&str], text: &str) -> Problems {
    let root = tempfile::tempdir().unwrap();
    for file in files {
        write(root.path(), file, "");
    }
    let mut counter = ProblemCounter::new(root.path());
    text.replace("/calc", root.path().to_str().unwrap()).as_bytes().chunks(7).for_each(|chunk| counter.push(chunk));
    counter.finish()
}

#[test]
fn each_linter_gives_its_errors_by_file() {
    for (file, count, linters) in [
        ("src/a.py", 2, "ruff ruff-concise mypy grep"),
        ("src/a.py", 1, "ruff-format"),
        ("src/a.ts", 2, "tsc tsc-pretty"),
        ("src/a.js", 2, "eslint"),
        ("src/a.js", 1, "prettier"),
        ("src/a.rs", 2, "clippy"),
        ("src/a.rs", 1, "rustfmt"),
        ("src/a.go", 2, "go-vet"),
        ("src/a.go", 1, "gofmt"),
    ] {
        for linter in linters.split(' ') {
            let text = output(&format!("linters/{linter}"));
            assert_eq!(problems(&[file], &text), [(file.to_owned(), count)].into(), "{linter}");
            let in_package = format!("packages/a/{file}");
            for prefix in ["packages/a lint: ", "@org/a:lint: "] {
                let lines = prefixed(prefix, &format!("> lint\n{}", text.replace("/calc", "/calc/packages/a")));
                assert_eq!(problems(&[&in_package], &lines.concat()), [(in_package.clone(), count)].into(), "{linter}");
            }
        }
    }
}

#[test]
fn the_kind_of_a_problem_is_its_rule() {
    for (file, linter, expected) in [
        ("src/a.py", "ruff", "F401: 2"),
        ("src/a.py", "ruff-concise", "F401: 2"),
        ("src/a.py", "mypy", "[assignment]: 2"),
        ("src/a.py", "grep", ""),
        ("src/a.ts", "tsc-pretty", "TS2322: 2"),
        ("src/a.js", "eslint", "no-undef: 2"),
        ("src/a.js", "prettier", ""),
        ("src/a.rs", "clippy", "unused variable: 1, unneeded statement: 1"),
        ("src/a.go", "go-vet", ""),
    ] {
        let kinds = read_problems(&[file], &output(&format!("linters/{linter}"))).kinds;
        let listed: Vec<_> = kinds.values().flatten().rev().map(|(kind, count)| format!("{kind}: {count}")).collect();
        assert_eq!(listed.join(", "), expected, "{linter}");
    }
}

#[test]
fn only_diagnostics_are_problems() {
    let count = |text| problems(&["a.py", "(b) c/error.py"], text).values().sum::<usize>();
    for text in [
        "would reformat a.py",
        "Would reformat: ./a.py",
        "[ERROR] /calc/a.py:[3,5] wrong",
        "vet: a.py:3:1: wrong",
        "(b) c/error.py(3,5): error",
        "/calc/a.py\n  /calc/a.py:1:1 - error: wrong\n  /calc/a.py:2:1 - warning: odd",
    ] {
        assert_eq!(count(text), 1, "{text}");
    }
    for text in [
        "  File \"a.py\", line 3, in f\n    at f (/calc/a.py:3:5)\n\t/calc/a.py:3 +0x1d\na.py:3: in f\n/calc/a.py:3",
        "> mypy a.py\n$ mypy a.py\n+ mypy a.py\nmypy a.py\nChecking a.py\nConfig: a.py\na.py: line 3: b: not found",
        "a.py-2-context\n3 | a.py\na.py:3: warning: odd\n[WARNING] a.py:[3,5] odd\na.py\n  1:1  warning  odd",
        "missing.py:3: error\n/bin/sh:1: error\n.:1: error",
    ] {
        assert_eq!(count(text), 0, "{text}");
    }
}

#[test]
fn problems_in_too_many_files_share_a_key() {
    let files: Vec<_> = (0..5003).map(|number| format!("f{number}.go")).collect();
    let counts = problems(&files.iter().map(String::as_str).collect::<Vec<_>>(), &files.join("\n"));
    assert_eq!((counts.len(), counts["(other files)"]), (5001, 3));
}

#[test]
fn scrambled_output_causes_no_panic() {
    let text: Vec<_> = VERBOSE.split(' ').map(output).collect::<String>().into_bytes();
    let mut reader = ReportReader::default();
    let mut counter = ProblemCounter::new(Path::new("."));
    for step in 1..20_000 {
        let piece = &text[step * 7919 % (text.len() - 40)..][..step % 40];
        reader.push(piece);
        counter.push(piece);
    }
    reader.finish();
    counter.finish();
}

#[test]
fn output_is_cut_only_past_two_mebibytes() {
    let mut transcript = Transcript::default();
    transcript.push(&vec![b'a'; 2 << 20]);
    assert!(!transcript.is_cut());
    transcript.push(b"a");
    assert!(transcript.is_cut());
}
