//! JUnit XML, from any runner.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use planproof_model::TestReport;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

const FILE_LIMIT: u64 = 32 << 20;
/// Where Maven and Gradle write, from the project's root or a module's.
const FOLDERS: [&str; 3] = ["target/surefire-reports", "target/failsafe-reports", "build/test-results/test"];

/// Nothing, if the document is cut short or malformed.
pub fn read(xml: &str) -> Option<TestReport> {
    let mut reader = Reader::from_str(xml);
    let mut report = TestReport { runner: "JUnit XML".to_owned(), ..TestReport::default() };
    let (mut depth, mut is_report, mut case) = (0_usize, false, None::<(String, usize, &str)>);
    loop {
        let event = reader.read_event().ok()?;
        if let Event::Start(tag) | Event::Empty(tag) = &event {
            depth += 1;
            match (tag.name().0, &mut case) {
                ("testsuite" | "testsuites", _) => is_report = true,
                ("testcase", _) => case = Some((name(tag), depth, "passed")),
                ("failure" | "error", Some((.., verdict))) => *verdict = "failed",
                ("skipped", Some((.., verdict))) => *verdict = "skipped",
                _ => {}
            }
        }
        if let Event::End(_) | Event::Empty(_) = event {
            match case.take_if(|(_, opened, _)| *opened == depth) {
                Some((name, _, "passed")) => report.passing.push(name),
                Some((name, _, "failed")) => report.failing.push(name),
                Some(_) => report.skipped += 1,
                None => {}
            }
            depth = depth.checked_sub(1)?;
            if depth == 0 {
                return is_report.then_some(TestReport {
                    passed: report.passing.len(),
                    failed: report.failing.len(),
                    ..report
                });
            }
        } else if event == Event::Eof {
            return None;
        }
    }
}

fn name(case: &BytesStart<'_>) -> String {
    let value =
        |key| Some(case.try_get_attribute(key).ok()??.normalized_value(XmlVersion::Implicit1_0).ok()?.into_owned());
    [value("classname"), value("name")].into_iter().flatten().collect::<Vec<_>>().join("::")
}

/// The reports that a command wrote under `root`: to a file that it names, or where its tools usually do.
///
/// Gradle leaves older reports standing for tests that are up to date, so after a Gradle build that passed they count.
pub fn read_files(root: &Path, command: &str, started: SystemTime, passed: bool) -> Option<TestReport> {
    let entries = |folder: PathBuf| std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let named = command
        .split(|c: char| c.is_whitespace() || "='\"".contains(c))
        .chain(["junit.xml"])
        .map(|word| root.join(word));
    let is_java = ["mvn", "gradle"].iter().any(|tool| command.contains(tool));
    let modules = is_java.then(|| entries(root.to_owned()).chain([root.to_owned()])).into_iter().flatten();
    let usual = modules.flat_map(|module| FOLDERS.map(|folder| module.join(folder))).flat_map(entries);
    let mut files: Vec<_> =
        named.chain(usual).filter(|path| path.extension().is_some_and(|end| end == "xml")).collect();
    files.sort();
    files.dedup();
    // The clock that stamps files runs a few milliseconds behind.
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
