//! Parses the console output of test runners that end with a line of counts.

use std::sync::OnceLock;

use planproof_model::TestReport;
use regex::Regex;

use crate::pattern;

/// The output format of one runner. The patterns are compiled in multi-line mode.
struct Format {
    runner: &'static str,
    /// The runner's output always contains one of these. Without one, the patterns are not even compiled.
    markers: &'static [&'static str],
    /// Matches the lines with the counts. All matches are added up.
    counts: &'static str,
    /// Matches a passing test. Its groups, joined, are the test's name. The same holds for `failing`.
    passing: &'static str,
    failing: &'static str,
}

const FORMATS: [Format; 9] = [
    Format {
        runner: "cargo test",
        markers: &["test result: "],
        counts: r"^test result: \w+\. (.*)",
        passing: r"^test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. ok$",
        failing: r"^(?:test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. FAILED|---- (.+) stdout ----)$",
    },
    Format {
        runner: "nextest",
        markers: &["Summary ["],
        counts: r"^ *Summary \[.*?\] \S+ tests? run: (.*)",
        passing: r"^ *(?:PASS|LEAK) \[.*?\] (?:\(.*?\) )?(\S+) (.+)",
        failing: r"^ *(?:FAIL|SIG[A-Z]+|TIMEOUT) \[.*?\] (?:\(.*?\) )?(\S+) (.+)",
    },
    Format {
        runner: "pytest",
        markers: &["passed", "failed", "error", "skipped", "deselected", "no tests ran"],
        counts: r"^(?:=+ )?((?:\d+ (?:subtests )?[a-z]+(?:, )?)+|no tests ran) in [\d.]+s(?: \(.*\))?(?: =+)?$",
        passing: r"^(\S+::.+?) PASSED\b",
        failing: r"^(?:FAILED|ERROR) (\S+\.py(?:::.+?)?)(?: - .*)?$",
    },
    Format {
        runner: "unittest",
        markers: &["\nRan "],
        counts: r"^(Ran \d+) tests? in [\d.]+s$|^(?:OK|FAILED) \((.*=\d+)\)$",
        passing: r"^(\w+) \([\w.]+\)(?:\n.*)? \.\.\. ok$",
        failing: r"^(?:FAIL|ERROR|UNEXPECTED SUCCESS): (\w+ \([\w.]+\))",
    },
    Format {
        runner: "Jest",
        markers: &["Test Suites: "],
        counts: r"^Tests: +(.*\d+ total)$",
        passing: r"^ +[✓√] (.+?)(?: \(\d+ m?s\))?$",
        failing: r"^  ● (.+)$",
    },
    Format {
        runner: "Vitest",
        markers: &["Test Files "],
        counts: r"^ +Tests  (.*)$",
        passing: r"^ +✓ (.+ > .+?)(?: \d+m?s)?$",
        failing: r"^ *FAIL +(.+ > .+|.+ \[ .+ \])$",
    },
    Format {
        runner: "Mocha",
        markers: &[" passing ("],
        counts: r"^  (\d+ (?:passing|pending|failing))(?: \(\w+\))?$",
        passing: r"^ +[✔✓] (.+?)(?: \(\d+ms\))?$",
        failing: r"^  \d+\) (.+)\n(?: +.+\n)*? +(.+):$",
    },
    Format {
        runner: "node",
        markers: &["ℹ tests ", "# suites "],
        counts: r"^[ℹ#] ((?:pass|fail|cancelled|skipped|todo) \d+)$",
        passing: r"^ *(?:✔ (.+) \([\d.]+ms\)|ok \d+ - ([^#\n]+))$",
        failing: r"^ *(?:✖ (.+) \([\d.]+ms\)|not ok \d+ - ([^#\n]+))$",
    },
    Format {
        runner: "TAP",
        markers: &["1.."],
        counts: r"^(1\.\.\d+)(?: #.*)?$",
        passing: r"^ok(?: \d+)?(?: -)? ?([^#\n]*)$",
        failing: r"^not ok(?: \d+)?(?: -)? ?([^#\n]*)$",
    },
];

/// Returns one report for each runner whose counts appear in the text.
pub fn read(text: &str) -> Vec<TestReport> {
    static COMPILED: [[OnceLock<Regex>; 3]; FORMATS.len()] = [const { [const { OnceLock::new() }; 3] }; FORMATS.len()];
    let mut reports: Vec<TestReport> = Vec::new();
    for (format, compiled) in
        FORMATS.iter().zip(&COMPILED).filter(|(format, _)| format.markers.iter().any(|marker| text.contains(marker)))
    {
        let find_all = |index: usize, source: &str| -> Vec<String> {
            let matches = compiled[index].get_or_init(|| pattern(&format!("(?m){source}"))).captures_iter(text);
            matches
                .map(|captures| {
                    captures.iter().skip(1).flatten().map(|group| group.as_str().trim()).collect::<Vec<_>>().join(" > ")
                })
                .collect()
        };
        let counts = find_all(0, format.counts);
        // Node's TAP output was already parsed by the "node" format, which has its own counts.
        if counts.is_empty() || (format.runner == "TAP" && reports.iter().any(|report| report.runner == "node")) {
            continue;
        }
        let passing = find_all(1, format.passing);
        let mut failing = find_all(2, format.failing);
        let mut report = TestReport { runner: format.runner.to_owned(), ..parse_counts(&counts.join(" ")) };
        if format.runner == "TAP" {
            let planned: usize =
                counts.iter().filter_map(|plan| plan[3..].parse::<usize>().ok()).fold(0, usize::saturating_add);
            let reported = text.lines().filter(|line| line.starts_with("ok") || line.starts_with("not ok")).count();
            // Fewer results than planned means that the report is truncated.
            if reported < planned {
                continue;
            }
            report.passed = passing.len();
            report.failed = failing.len();
            report.skipped = planned.saturating_sub(report.ran());
        }
        // Jest heads captured logs with "● Console", which looks like a failure.
        failing.retain(|name| name != "Console");
        // Most runners name a failure twice.
        failing.sort();
        failing.dedup();
        // Runners name a file that fails to load, but do not count it as a failed test.
        report.failed = report.failed.max(usize::from(!failing.is_empty() && report.passed == 0));
        reports.push(TestReport { passing, failing, ..report });
    }
    reports
}

/// Parses and adds up counts in any of the forms "2 passed, 1 failed", "pass 2" and "failures=1".
fn parse_counts(counts: &str) -> TestReport {
    let counts = counts.replace("expected failures", "skipped").replace("unexpected successes", "failures");
    let words: Vec<_> = counts.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let number_follows = words.first().is_some_and(|first| ["Ran", "pass"].contains(first));
    let mut report = TestReport::default();
    let mut ran = None;
    for pair in words.windows(2) {
        let (number, word) = if number_follows { (pair[1], pair[0]) } else { (pair[0], pair[1]) };
        let count = match word {
            "passed" | "passing" | "pass" | "xpassed" => &mut report.passed,
            "failed" | "failing" | "fail" | "failures" | "error" | "errors" | "cancelled" | "timed" => {
                &mut report.failed
            }
            "skipped" | "ignored" | "pending" | "todo" | "xfailed" => &mut report.skipped,
            "Ran" => ran.get_or_insert(0_usize),
            _ => continue,
        };
        *count = count.saturating_add(number.parse().unwrap_or(0));
    }
    if let Some(ran) = ran {
        report.passed = ran.saturating_sub(report.failed).saturating_sub(report.skipped);
    }
    report
}
