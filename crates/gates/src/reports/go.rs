//! Parses the output of `go test`, which has no line of counts.

use planproof_model::TestReport;
use serde_json::Value;

/// The runner's name in a report that counts packages. Without `-v`, Go names only the tests that fail.
pub const BY_PACKAGE: &str = "go test, by package";

/// Parses plain, `-v` or `-json` output.
/// `text` is the cleaned output. `raw` has untruncated lines, which `-json` needs.
pub fn read(text: &str, raw: &str) -> Option<TestReport> {
    let events = raw
        .lines()
        .filter(|line| line.starts_with("{\"Time\""))
        .filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let printed: String = events.filter_map(|event| event["Output"].as_str().map(str::to_owned)).collect();
    let text = if printed.is_empty() { text } else { &printed };

    let packages = |verdict: &'static str| text.lines().filter_map(move |line| line.strip_prefix(verdict));
    let named = |verdict: &str| -> Vec<String> {
        let lines = text.lines().filter_map(|line| line.trim_start().strip_prefix("--- ")?.strip_prefix(verdict));
        lines.filter_map(|rest| rest.split_whitespace().next()).map(str::to_owned).collect()
    };
    // Without a result line for a package, this is not Go's output.
    ["ok  \t", "FAIL\t", "?   \t"].into_iter().flat_map(packages).next()?;
    let mut failing = named("FAIL: ");
    failing.extend(packages("FAIL\t").filter(|line| line.ends_with(" failed]")).map(str::to_owned));
    if text.contains("=== RUN") {
        let passing = named("PASS: ");
        let skipped = named("SKIP: ").len();
        return Some(TestReport {
            runner: "go test".to_owned(),
            passed: passing.len(),
            failed: failing.len(),
            skipped,
            passing,
            failing,
        });
    }
    let passed = packages("ok  \t").filter(|line| !line.ends_with("[no tests to run]")).count();
    Some(TestReport {
        runner: BY_PACKAGE.to_owned(),
        passed,
        failed: packages("FAIL\t").count(),
        failing,
        ..TestReport::default()
    })
}
