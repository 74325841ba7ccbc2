//! Parses the reports of test runners and linters. Output that cannot be parsed counts as unknown, never as zero tests.

mod console;
mod crash;
mod formats;
pub mod junit;
mod prefix;
mod problems;
mod tally;

use planproof_exec::Lines;
use planproof_model::TestReport;

use self::console::Console;
pub use self::crash::{has_crashed, is_compile_error, is_test_command};
pub use self::problems::{ProblemCounter, Problems};

/// With more passing tests than this, only their number is kept.
const NAME_LIMIT: usize = 5000;
/// The size of the largest XML report that is read. It may be a single line.
const XML_LIMIT: usize = 32 << 20;

/// Parses all the test reports in a command's output while it streams, in bounded memory. Names are not redacted.
pub struct ReportReader {
    lines: Lines,
    console: Console,
    /// The output from the start of the first XML report.
    xml: String,
}

impl Default for ReportReader {
    fn default() -> Self {
        Self { lines: Lines::new(XML_LIMIT), console: Console::default(), xml: String::new() }
    }
}

impl ReportReader {
    pub fn push(&mut self, bytes: &[u8]) {
        self.lines.push(bytes, |line| {
            let line = String::from_utf8_lossy(line);
            self.console.push_line(&line);
            if self.xml.is_empty()
                && let Some(start) = line.find("<testsuite")
            {
                self.xml.push_str(&line[start..]);
            } else if !self.xml.is_empty() && self.xml.len() < XML_LIMIT {
                self.xml.push_str(&line);
            }
        });
    }

    /// Returns the sum of the reports.
    pub fn finish(mut self) -> Option<TestReport> {
        self.push(b"\n");
        sum(self.console.finish().into_iter().chain(junit::read(&self.xml)))
    }
}

/// Parses all the test reports in a command's output, and returns their sum.
pub fn read(output: &str) -> Option<TestReport> {
    let mut reader = ReportReader::default();
    reader.push(output.as_bytes());
    reader.finish()
}

/// Removes the files in which a filter of `node --test` matched nothing. Node reports each as one passing test.
///
/// Without a filter, such a file is a script of top-level assertions, and does count as a test.
pub fn without_unmatched_files(command: &str, mut report: TestReport) -> TestReport {
    if ["--test-name-pattern", "--test-skip-pattern", "--test-only"].iter().any(|filter| command.contains(filter)) {
        let named = report.passing.len();
        report.passing.retain(|name| !is_script_path(TestReport::bare_name(name)));
        report.passed = report.passed.saturating_sub(named - report.passing.len());
    }
    report
}

fn is_script_path(name: &str) -> bool {
    let Some((stem, extension)) = name.rsplit_once('.') else { return false };
    // A test's title may end with a file's name, as in "loads a.js".
    let is_title = stem.split('/').next().is_some_and(|start| start.contains(' '));
    !is_title && ["js", "cjs", "mjs", "jsx", "ts", "cts", "mts", "tsx"].contains(&extension)
}

/// Adds up reports, and sorts the names. The names of passing tests are kept only if the list is complete.
fn sum(reports: impl IntoIterator<Item = TestReport>) -> Option<TestReport> {
    let mut total = reports.into_iter().reduce(|mut total, more| {
        if !total.runner.split(", ").any(|known| known == more.runner) {
            total.runner = format!("{}, {}", total.runner, more.runner);
        }
        total.passed = total.passed.saturating_add(more.passed);
        total.failed = total.failed.saturating_add(more.failed);
        total.skipped = total.skipped.saturating_add(more.skipped);
        if total.passed <= NAME_LIMIT {
            total.passing.extend(more.passing);
        }
        total.failing.extend(more.failing);
        total
    })?;
    total.failing.sort();
    total.failing.truncate(NAME_LIMIT);
    if total.passing.len() != total.passed || total.passed > NAME_LIMIT {
        total.passing.clear();
    }
    total.passing.sort();
    Some(total)
}
