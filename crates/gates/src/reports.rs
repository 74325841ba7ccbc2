//! Parses the reports of test runners. Output that cannot be parsed counts as unknown, never as zero tests.

mod console;
mod go;
pub mod junit;

use std::sync::LazyLock;

use planproof_model::TestReport;
use regex::Regex;

use crate::output::clean_lines;
use crate::pattern;

/// With more passing tests than this, only their number is kept.
const NAME_LIMIT: usize = 5000;

/// Parses all the test reports in a command's output, and returns their sum.
pub fn read(output: &str) -> Option<TestReport> {
    let text = clean_lines(output);
    let xml = output.find("<testsuite").and_then(|start| junit::read(&output[start..]));
    sum(console::read(&text).into_iter().chain(go::read(&text, output)).chain(xml))
}

/// Adds up reports. The names of passing tests are kept only if the list is complete.
fn sum(reports: impl IntoIterator<Item = TestReport>) -> Option<TestReport> {
    let mut total = reports.into_iter().reduce(|mut total, more| {
        if !total.runner.contains(&more.runner) {
            total.runner = format!("{}, {}", total.runner, more.runner);
        }
        total.passed = total.passed.saturating_add(more.passed);
        total.failed = total.failed.saturating_add(more.failed);
        total.skipped = total.skipped.saturating_add(more.skipped);
        total.passing.extend(more.passing);
        total.failing.extend(more.failing);
        total
    })?;
    total.failing.truncate(NAME_LIMIT);
    if total.passing.len() != total.passed || total.passed > NAME_LIMIT {
        total.passing.clear();
    }
    Some(total)
}

/// Returns whether a failed command is a test suite with no usable result: it crashed, or none of its tests passed.
pub fn has_crashed(command: &str, report: Option<&TestReport>, output: &str, was_signalled: bool) -> bool {
    static RUNNER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"\b(?:pytest|unittest|jest|vitest|mocha|nextest|cargo (?:\+\S+ )?test|go test|node (?:\S+ )*--test)\b")
    });
    const CRASH_MESSAGES: [&str; 7] = [
        "Traceback (most",
        "Cannot find module",
        "could not compile",
        "ECONNREFUSED",
        "onnection refused",
        "COMPILATION ERROR",
        "Segmentation fault",
    ];
    match report {
        // Without `-v`, Go does not report the passing tests of a package that fails.
        Some(report) if report.runner == go::BY_PACKAGE => report.passed == 0 && !output.contains("--- FAIL"),
        Some(report) => report.passed == 0 && report.failed > 0,
        None => {
            was_signalled
                || RUNNER.is_match(command)
                || (command.contains("test") && CRASH_MESSAGES.iter().any(|message| output.contains(message)))
        }
    }
}
