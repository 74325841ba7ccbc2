//! Reading what a test runner reports. Output that cannot be read is unknown, never zero.

mod console;
mod go;
pub mod junit;

use std::sync::LazyLock;

use planproof_model::TestReport;
use regex::Regex;

use crate::output::without_colours;
use crate::pattern;

/// With more passing tests than this, only their number is kept.
const NAME_LIMIT: usize = 5000;

/// The sum of all reports in a command's output.
pub fn read(output: &str) -> Option<TestReport> {
    let text = without_colours(output);
    let xml = output.find("<testsuite").and_then(|start| junit::read(&output[start..]));
    sum(console::read(&text).into_iter().chain(go::read(&text, output)).chain(xml))
}

pub fn sum(reports: impl IntoIterator<Item = TestReport>) -> Option<TestReport> {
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

/// A test's own name, without its file, its groups, its parameters or its line.
pub fn leaf(name: &str) -> &str {
    let name = name.split(" (line ").next().unwrap_or(name);
    let name = if name.ends_with(']') { name.split('[').next().unwrap_or(name) } else { name };
    ["::", " > ", " › "].iter().fold(name, |name, separator| name.rsplit(separator).next().unwrap_or(name)).trim()
}

/// Whether a command that failed is a test suite that judged nothing: it died, or no test in it passed.
pub fn has_crashed(command: &str, report: Option<&TestReport>, output: &str, was_signalled: bool) -> bool {
    static RUNNER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"\b(?:pytest|unittest|jest|vitest|mocha|nextest|cargo (?:\+\S+ )?test|go test|node (?:\S+ )*--test)\b")
    });
    const DEATHS: [&str; 7] = [
        "Traceback (most",
        "Cannot find module",
        "could not compile",
        "ECONNREFUSED",
        "onnection refused",
        "COMPILATION ERROR",
        "Segmentation fault",
    ];
    match report {
        // Go says nothing of the tests that pass in a package that fails.
        Some(report) if report.runner == go::BY_PACKAGE => report.passed == 0 && !output.contains("--- FAIL"),
        Some(report) => report.passed == 0 && report.failed > 0,
        None => {
            was_signalled
                || RUNNER.is_match(command)
                || (command.contains("test") && DEATHS.iter().any(|words| output.contains(words)))
        }
    }
}
