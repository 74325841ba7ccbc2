//! The console output of each test runner, as rules for single lines.

use Role::{Count, Failing, Heading, Marker, Passing, Suite, Summary};

/// The runner's name in a report that counts packages. Without `-v`, Go names only the tests that fail.
pub const GO_BY_PACKAGE: &str = "go test, by package";

/// What a line means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The run came to its end. Without such a line there is no report.
    Summary,
    /// Tells this runner from others with a similar summary. If a format has a marker, its reports need one.
    Marker,
    /// Gives a meaning to later lines: a pattern with `\n` is matched against the last heading and the line.
    Heading,
    Passing,
    Failing,
    /// Names a group of tests that is printed like a passing test, but is not counted as one.
    Suite,
    /// Only adds to the counts.
    Count,
}

pub struct Format {
    pub runner: &'static str,
    /// A later format that would count the same tests again.
    pub replaces: Option<&'static str>,
    /// Each rule is a role, hints separated by `|`, and a pattern. The pattern is only tried on lines with a hint.
    ///
    /// The unnamed groups, joined, are a test's name. The named groups add their number to a count, or 1 if they hold
    /// none: `passed`, `failed`, `skipped`, `total` (the rest passed) and `planned` (fewer results mean truncation).
    /// `words` holds several counts, such as "2 passed, 1 failed".
    pub rules: &'static [(Role, &'static str, &'static str)],
}

const GO_PACKAGE_HINTS: &str = "ok  \t|FAIL\t|?   \t";

pub const FORMATS: &[Format] = &[
    Format {
        runner: "cargo test",
        replaces: None,
        rules: &[
            (Summary, "test result: ", r"^test result: \S+\. (?<words>.*)"),
            (Passing, " ... ok", r"^test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. ok$"),
            (Failing, " ... FAILED", r"^test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. FAILED$"),
            (Failing, " stdout ----", r"^---- (.+) stdout ----$"),
        ],
    },
    Format {
        runner: "nextest",
        replaces: None,
        rules: &[
            (Summary, "Summary [", r"^ *Summary \[.*?\] \S+ tests? run: (?<words>.*)"),
            (Passing, "PASS [|LEAK [", r"^ *(?:PASS|LEAK) \[.*?\] (?:\(.*?\) )?(\S+) (.+)"),
            (Failing, "FAIL [|SIG|TIMEOUT [", r"^ *(?:FAIL|SIG[A-Z]+|TIMEOUT) \[.*?\] (?:\(.*?\) )?(\S+) (.+)"),
        ],
    },
    Format {
        runner: "pytest",
        replaces: None,
        rules: &[
            (
                Summary,
                "passed|failed|skipped|deselected|error in|errors in|warning in|warnings in|no tests ran",
                r"^(?:=+ )?(?<words>(?:\d+ (?:subtests )?[a-z]+(?:, )?)+|no tests ran) in [\d.]+s(?: \(.*\))?(?: =+)?$",
            ),
            (Passing, " PASSED", r"^(\S+::.+?) PASSED(?: |$)"),
            (Failing, "FAILED |ERROR ", r"^(?:FAILED|ERROR) (\S+\.py(?:::.+?)?)(?: - .*)?$"),
        ],
    },
    Format {
        runner: "unittest",
        replaces: None,
        rules: &[
            (Summary, "Ran ", r"^Ran (?<total>\d+) tests? in [\d.]+s$"),
            (Count, "OK (|FAILED (", r"^(?:OK|FAILED) \((?<words>.*=\d+)\)$"),
            (Heading, ")\n|) ... ", r"^\w+ \([\w.]+\)(?: \.\.\. |$)"),
            (Passing, " ... ok", r"^(\w+) \([\w.]+\) \.\.\. ok$"),
            // A test's docstring goes on a second line.
            (Passing, " ... ok", r"^(\w+) \([\w.]+\)\n.* \.\.\. ok$"),
            (Failing, "FAIL: |ERROR: |SUCCESS: ", r"^(?:FAIL|ERROR|UNEXPECTED SUCCESS): (\w+ \([\w.]+\))"),
        ],
    },
    Format {
        runner: "Jest",
        replaces: None,
        rules: &[
            (Marker, "Test Suites: ", r"^Test Suites: "),
            (Summary, "Tests: ", r"^Tests: +(?<words>.*\d+ total)$"),
            (Passing, "✓|√", r"^ +[✓√] (.+?)(?: \(\d+ m?s\))?$"),
            (Failing, "●", r"^  ● (.+)$"),
        ],
    },
    Format {
        runner: "Vitest",
        replaces: None,
        rules: &[
            (Marker, "Test Files ", r"^ *Test Files "),
            (Summary, "Tests  ", r"^ +Tests  (?<words>.*)$"),
            (Passing, "✓", r"^ +✓ (.+ > .+?)(?: \d+m?s)?$"),
            (Failing, "FAIL ", r"^ *FAIL +(.+ > .+|.+ \[ .+ \])$"),
        ],
    },
    Format {
        runner: "Mocha",
        replaces: None,
        rules: &[
            (Summary, " passing (", r"^  (?<passed>\d+) passing \(\S+\)$"),
            (Count, " pending| failing", r"^  (?<words>\d+ (?:pending|failing))$"),
            (Passing, "✔|✓", r"^ +[✔✓] (.+?)(?: \(\d+ms\))?$"),
            // A failure's title runs from its number to the first line that ends with a colon.
            (Failing, ":\n", r"^  \d+\) (.*[^:])\n +(.+):$"),
            (Heading, ") |:\n", r"^  \d+\) |^ +.+:$"),
        ],
    },
    Format {
        runner: "node",
        replaces: Some("TAP"),
        rules: &[
            (Marker, "ℹ tests |# suites ", r"^(?:ℹ tests|# suites) \d+$"),
            (Summary, "ℹ |# ", r"^[ℹ#] (?<words>(?:pass|fail|cancelled|skipped|todo) \d+)$"),
            (Passing, "✔|ok ", r"^ *(?:✔ (.+) \([\d.]+ms\)|ok \d+ - ([^#]+))$"),
            (Failing, "✖|not ok ", r"^ *(?:✖ (.+) \([\d.]+ms\)|not ok \d+ - ([^#]+))$"),
            (Suite, "▶", r"^ *▶ (.+)$"),
            (Heading, "ok ", r"^ *(?:not )?ok \d+ - "),
            (Suite, "type: 'suite'", r"^ *ok \d+ - (.+)\n +type: 'suite'$"),
        ],
    },
    Format {
        runner: "TAP",
        replaces: None,
        rules: &[
            (Summary, "1..", r"^1\.\.(?<planned>\d+)(?: #.*)?$"),
            (Passing, "ok", r"^(?<passed>ok)(?: \d+)?(?: -)?(?: ([^#]*))?$"),
            (Failing, "not ok", r"^(?<failed>not ok)(?: \d+)?(?: -)?(?: ([^#]*))?$"),
            (Count, "ok ", r"^(?<skipped>ok|not ok) .*#"),
        ],
    },
    Format {
        runner: "go test",
        replaces: Some(GO_BY_PACKAGE),
        rules: &[
            (Marker, "=== RUN", r"^=== RUN"),
            (Summary, GO_PACKAGE_HINTS, r"^(?:ok  |FAIL|\?   )\t"),
            (Passing, "--- PASS: ", r"^\s*--- (?<passed>PASS): (\S+)"),
            (Failing, "--- FAIL: ", r"^\s*--- (?<failed>FAIL): (\S+)"),
            (Failing, " failed]", r"^(?<failed>FAIL)\t(.* failed\])$"),
            (Count, "--- SKIP: ", r"^\s*--- (?<skipped>SKIP): "),
        ],
    },
    Format {
        runner: GO_BY_PACKAGE,
        replaces: None,
        rules: &[
            (
                Summary,
                GO_PACKAGE_HINTS,
                r"^(?:ok  \t.*\[no tests to run\]$|(?<passed>ok)  \t|(?<failed>FAIL)\t|\?   \t)",
            ),
            (Failing, "--- FAIL: | failed]", r"^\s*--- FAIL: (\S+)|^FAIL\t(.* failed\])$"),
        ],
    },
    Format {
        runner: "bun test",
        replaces: None,
        rules: &[
            (
                Summary,
                " across | matched 0 tests",
                r#"^Ran \d+ tests? across \d+ file|^error: regex ".*" matched 0 tests"#,
            ),
            (Count, " pass\n| fail\n| skip\n| todo\n", r"^ (?<words>\d+ (?:pass|fail|skip|todo))$"),
            (Passing, "(pass) |✓", r"^(?:\(pass\)|✓) (.+?)(?: \[[\d.]+m?s\])?$"),
            (Failing, "(fail) |✗", r"^(?:\(fail\)|✗) (.+?)(?: \[[\d.]+m?s\])?$"),
        ],
    },
    Format {
        runner: "Playwright",
        replaces: None,
        rules: &[
            (Marker, " worker|No tests found", r"^Running \d+ tests? using \d+ worker|^Error: No tests found"),
            (
                Summary,
                " passed (| failed| flaky| skipped",
                r"^  (?<words>\d+ (?:passed|failed|flaky|skipped))(?: \(.*\))?$",
            ),
            (Summary, "No tests found", r"^Error: No tests found"),
            (Count, " did not run| interrupted", r"^  (?<skipped>\d+) (?:did not run|interrupted)$"),
            // Names leave out the line and column, which change as code moves.
            (Passing, "✓", r"^  ✓ +\d+ (.+?):\d+:\d+ › (.+?)(?: \(retry #\d+\))? \([\d.]+[a-z]+\)$"),
            (Heading, " failed| flaky| interrupted", r"^  \d+ (?:failed|flaky|interrupted)$"),
            (Failing, " › ", r"^  \d+ failed\n    (.+?):\d+:\d+ › (.+?)(?: ─*)?$"),
        ],
    },
    Format {
        runner: "AVA",
        replaces: None,
        rules: &[
            // The summary of a run that fails has no count of passing tests.
            (
                Summary,
                " passed| failed| skipped",
                r"^  (?:\d+ (?:test|hook)s? (?:passed|failed)|(?<skipped>\d+) tests? skipped)$",
            ),
            (
                Summary,
                " uncaught exception|find any ",
                r"^  (?:\d+ uncaught exceptions?$|✘ Couldn’t find any (?:matching|files))",
            ),
            (Passing, "✔", r"^  (?<passed>✔) (.+?)(?: \(\d[\d.a-z ]*s\))?$"),
            (
                Failing,
                "✘ [fail]: ",
                r"^  (?<failed>✘) \[fail\]: (.+?)(?: Error thrown in test| Rejected promise returned by test)?$",
            ),
            (Failing, "Uncaught exception in ", r"^  (?<failed>Uncaught) exception in (.+)$"),
        ],
    },
    Format {
        runner: "dotnet test",
        replaces: None,
        rules: &[
            (
                Summary,
                " - Failed: |Test summary: ",
                r"^(?:[A-Za-z]+! +- |Test summary: )(?<words>(?:Failed|total): .*[Ss]kipped: +\d+)",
            ),
            (
                Summary,
                "No test matches |No test is ",
                r"^No test (?:matches the given testcase filter|is available in) ",
            ),
            // Detailed output and the Microsoft Testing Platform put each count on its own line.
            (Summary, "Total tests: |Test run summary: ", r"^(?:Total tests: \d+$|Test run summary: )"),
            (Heading, "Total tests: |Test run summary: ", r"^(?:Total tests: \d+$|Test run summary: )"),
            (Count, "Passed: |succeeded: |ailed: |kipped: ", r"\n +(?<words>[A-Za-z]+: \d+)$"),
            (Passing, "  Passed ", r"^  Passed (.+?)(?: \[[^\[]*[sm]\])?$"),
            (Failing, "  Failed |failed ", r"^(?:  Failed (.+?)(?: \[[^\[]*[sm]\])?|failed (.+) \(\d[\dhms ]*\))$"),
        ],
    },
    Format {
        runner: "RSpec",
        replaces: None,
        rules: &[
            (
                Summary,
                " example, | examples, ",
                r"^(?<total>\d+) examples?, (?<failed>\d+) failures?(?:, (?<skipped>\d+) pending)?(?:,|$)",
            ),
            (Failing, "rspec ", r"^rspec \S+ # (.+)$"),
            (Failing, "while loading ", r"^An error occurred while loading (.+)\.$"),
        ],
    },
    Format {
        runner: "PHPUnit",
        replaces: None,
        rules: &[
            (
                Summary,
                "OK (|No tests executed!",
                r"^OK \((?<total>\d+) tests?, \d+ assertions?\)$|^No tests executed!$",
            ),
            (Summary, ", Assertions: ", r"^Tests: (?<total>\d+), (?<words>Assertions: .*)\.$"),
            // Skipped and risky tests are listed in the same way as failures.
            (Heading, "There w| triggered ", r"^There (?:was|were) \d+ .*:$|^\d+ tests? triggered .*:$"),
            (
                Failing,
                "::",
                r#"^There \S+ \d+ (?:failure|error)s?:\n\d+\) (\S+::\S+(?: with data set (?:#\d+|".*?"))?)"#,
            ),
        ],
    },
    Format {
        runner: "CTest",
        replaces: Some("GoogleTest"),
        rules: &[
            (Summary, "% tests passed", r"^\d+% tests passed(?:, (?<failed>\d+) tests? failed)? out of (?<total>\d+)$"),
            (Summary, "No tests were found!!!", r"^No tests were found!!!$"),
            (Count, " (Skipped)", r"^\t *\d+ - .+ \((?<skipped>Skipped)\)"),
            (Passing, " Passed ", r"^ *\d+/\d+ Test +#\d+: (.+?) \.* +Passed +[\d.]+ sec$"),
            (Heading, "The following tests ", r"^The following tests .*:$"),
            (Failing, " - ", r"FAILED:\n\t *\d+ - (.+) \([^()]+\)"),
        ],
    },
    Format {
        runner: "GoogleTest",
        replaces: None,
        rules: &[
            (Summary, "[  PASSED  ] ", r"^\[  PASSED  \] (?<passed>\d+) tests?\.$"),
            (Count, "[  SKIPPED ] |YOU HAVE ", r"^(?:\[  SKIPPED \]|  YOU HAVE) (?<skipped>\d+) (?:test|DISABLED)"),
            (Passing, "[       OK ] ", r"\[       OK \] ([^\s.]+)\.(\S+) \(\d+ ms\)$"),
            (Failing, "[  FAILED  ] ", r"\[  (?<failed>FAILED)  \] ([^\s.]+)\.([^\s,]+).* \(\d+ ms\)$"),
        ],
    },
    Format {
        runner: "XCTest",
        replaces: None,
        rules: &[
            // Each nested suite has a summary, and the failures in it are assertions, not tests.
            (Heading, "Test Suite '", r"^Test Suite '"),
            (
                Summary,
                "Executed ",
                r"'(?:All|Selected) tests' .*\n\s*Executed (?<total>\d+) tests?, with (?:(?<skipped>\d+) tests? skip)?",
            ),
            (Summary, "Executed 0 tests", r"^\s*Executed 0 tests, with 0 failures"),
            (Passing, "' passed (", r"^Test Case '(?:-\[)?(.+)[ .]([^\]]+)\]?' passed \("),
            (Failing, "' failed (", r"^Test Case '(?:-\[)?(.+)[ .]([^\]]+)\]?' (?<failed>failed) \("),
        ],
    },
    Format {
        runner: "Swift Testing",
        replaces: None,
        rules: &[
            // `swift test` prints this beside XCTest's "Executed 0 tests".
            (Summary, "Test run with ", r"^[^ -~]+ +Test run with (?<total>\d+) tests? "),
            (Count, " skipped", r#"^[^ -~]+ +Test (?:".*"|\S+\)) (?<skipped>skipped)"#),
            (
                Failing,
                " failed after ",
                r#"^[^ -~]+ +Test (".*"|\S+\))(?: with \d+ test cases?)? (?<failed>failed) after "#,
            ),
        ],
    },
    Format {
        runner: "Surefire",
        replaces: None,
        rules: &[
            // The line for each class goes on with its time. Only the module's total ends after the counts.
            (
                Summary,
                "Tests run: ",
                r"^(?:\[[A-Z]+\] )?Tests run: (?<total>\d+), (?<words>Failures: .*Skipped: \d+)(?:, Flakes: \d+)?$",
            ),
            (Failing, "<<< ", r"^(?:\[ERROR\] )?([^:]+?) +(?:-- )?Time elapsed: .*<<< (?:FAILURE|ERROR)!$"),
        ],
    },
];
