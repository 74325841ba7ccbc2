//! Parses JUnit XML reports, from any runner.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use planproof_model::TestReport;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

const FILE_LIMIT: u64 = 32 << 20;
/// The folders where Maven and Gradle write reports, relative to the root of the project or of a module.
const REPORT_FOLDERS: [&str; 3] = ["target/surefire-reports", "target/failsafe-reports", "build/test-results/test"];

/// A `<testcase>` element whose end tag has not been read yet.
struct OpenCase {
    name: String,
    depth: usize,
    outcome: Outcome,
}

enum Outcome {
    Passed,
    Failed,
    Skipped,
}

/// Parses a report up to the end of its root element. Returns `None` if it is truncated or malformed.
pub(super) fn read(xml: &str) -> Option<TestReport> {
    let mut reader = Reader::from_str(xml);
    let mut report = TestReport { runner: "JUnit XML".to_owned(), ..TestReport::default() };
    let mut depth = 0_usize;
    let mut is_report = false;
    let mut open_case: Option<OpenCase> = None;
    loop {
        let event = reader.read_event().ok()?;
        if let Event::Start(tag) | Event::Empty(tag) = &event {
            depth += 1;
            match (tag.name().0, &mut open_case) {
                ("testsuite" | "testsuites", _) => is_report = true,
                ("testcase", _) => open_case = Some(OpenCase { name: test_name(tag), depth, outcome: Outcome::Passed }),
                ("failure" | "error", Some(case)) => case.outcome = Outcome::Failed,
                ("skipped", Some(case)) => case.outcome = Outcome::Skipped,
                _ => {}
            }
        }
        if let Event::End(_) | Event::Empty(_) = event {
            if let Some(case) = open_case.take_if(|case| case.depth == depth) {
                match case.outcome {
                    Outcome::Passed => report.passing.push(case.name),
                    Outcome::Failed => report.failing.push(case.name),
                    Outcome::Skipped => report.skipped += 1,
                }
            }
            depth = depth.checked_sub(1)?;
            if depth == 0 {
                report.passed = report.passing.len();
                report.failed = report.failing.len();
                return if is_report { Some(report) } else { None };
            }
        } else if event == Event::Eof {
            return None;
        }
    }
}

fn test_name(case: &BytesStart<'_>) -> String {
    let value =
        |key| Some(case.try_get_attribute(key).ok()??.normalized_value(XmlVersion::Implicit1_0).ok()?.into_owned());
    [value("classname"), value("name")].into_iter().flatten().collect::<Vec<_>>().join("::")
}

/// Returns the sum of the reports that a command wrote under `root`: in a file that it names, or in the usual places.
///
/// Files older than `started` are ignored, except after a Gradle build that passed. Gradle does not rewrite the
/// reports of tests that are up to date.
pub fn read_files(root: &Path, command: &str, started: SystemTime, passed: bool) -> Option<TestReport> {
    let entries = |folder: PathBuf| std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let named = command
        .split(|c: char| c.is_whitespace() || "='\"".contains(c))
        .chain(["junit.xml"])
        .map(|word| root.join(word));
    let is_java = ["mvn", "gradle"].iter().any(|tool| command.contains(tool));
    let modules = if is_java { entries(root.to_owned()).chain([root.to_owned()]).collect() } else { Vec::new() };
    let usual = modules.iter().flat_map(|module| REPORT_FOLDERS.map(|folder| module.join(folder))).flat_map(entries);
    let mut files: Vec<_> =
        named.chain(usual).filter(|path| path.extension().is_some_and(|end| end == "xml")).collect();
    files.sort();
    files.dedup();
    // File timestamps come from a coarse clock that lags by a few milliseconds.
    let is_fresh = |time: SystemTime| {
        time + std::time::Duration::from_millis(20) >= started || (passed && command.contains("gradle"))
    };
    super::sum(files.iter().filter_map(|path| {
        path.metadata().ok().filter(|meta| meta.is_file() && meta.modified().is_ok_and(is_fresh))?;
        let mut xml = String::new();
        std::fs::File::open(path).ok()?.take(FILE_LIMIT).read_to_string(&mut xml).ok()?;
        read(&xml)
    }))
}
