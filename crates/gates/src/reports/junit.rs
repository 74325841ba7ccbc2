//! Parses JUnit XML reports, from any runner, and the TRX reports of `dotnet test`.

use std::collections::BTreeMap;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use planproof_model::TestReport;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::XML_LIMIT;

/// The folders where Maven and Gradle write reports, relative to the root of the project or of a module.
const JAVA_FOLDERS: [&str; 3] = ["target/surefire-reports", "target/failsafe-reports", GRADLE_FOLDER];
const GRADLE_FOLDER: &str = "build/test-results/test";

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
                ("TestRun", _) => {
                    is_report = true;
                    "TRX".clone_into(&mut report.runner);
                }
                ("testcase", _) => open_case = Some(junit_case(tag, depth)),
                ("UnitTestResult", None) => open_case = Some(trx_case(tag, depth)),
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

fn junit_case(tag: &BytesStart<'_>, depth: usize) -> OpenCase {
    let name = [attribute(tag, "classname"), attribute(tag, "name")].into_iter().flatten().collect::<Vec<_>>();
    // GoogleTest and CTest mark a disabled test only in this attribute.
    let outcome = match attribute(tag, "status").as_deref() {
        Some("notrun" | "disabled" | "skipped") => Outcome::Skipped,
        _ => Outcome::Passed,
    };
    OpenCase { name: name.join("::"), depth, outcome }
}

fn trx_case(tag: &BytesStart<'_>, depth: usize) -> OpenCase {
    let outcome = match attribute(tag, "outcome").as_deref() {
        Some("Passed") => Outcome::Passed,
        Some("Failed" | "Error" | "Timeout" | "Aborted") => Outcome::Failed,
        _ => Outcome::Skipped,
    };
    OpenCase { name: attribute(tag, "testName").unwrap_or_default(), depth, outcome }
}

fn attribute(tag: &BytesStart<'_>, key: &str) -> Option<String> {
    Some(tag.try_get_attribute(key).ok()??.normalized_value(XmlVersion::Implicit1_0).ok()?.into_owned())
}

/// The report files that exist before a command runs, so that those which it writes can be told apart.
pub struct ReportFiles {
    root: PathBuf,
    command: String,
    before: BTreeMap<PathBuf, Identity>,
}

#[derive(PartialEq, Eq)]
struct Identity {
    modified: SystemTime,
    /// The inode's change time, which a copy that preserves times also moves.
    changed: (i64, i64),
    size: u64,
    inode: u64,
}

impl ReportFiles {
    pub fn before(root: &Path, command: &str) -> Self {
        Self { root: root.to_owned(), command: command.to_owned(), before: candidates(root, command) }
    }

    /// Returns the sum of the reports that are new or changed.
    ///
    /// After a Gradle build that passed, all its reports count: Gradle does not rewrite those that are up to date.
    pub fn read_written(self, passed: bool) -> Option<TestReport> {
        let is_gradle_current = passed && self.command.contains("gradle");
        let written = candidates(&self.root, &self.command).into_iter().filter(|(path, identity)| {
            self.before.get(path) != Some(identity)
                || (is_gradle_current && path.parent().is_some_and(|folder| folder.ends_with(GRADLE_FOLDER)))
        });
        super::sum(written.filter_map(|(path, _)| read_file(&path)))
    }
}

/// Returns the files under `root` that may be the command's reports: those that it names, and the usual ones.
fn candidates(root: &Path, command: &str) -> BTreeMap<PathBuf, Identity> {
    let entries = |folder: PathBuf| std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let words = command.split(|c: char| c.is_whitespace() || "='\":;&|<>()".contains(c));
    let mut paths: Vec<_> = words.chain(["junit.xml"]).map(|word| root.join(word)).collect();
    let modules = || entries(root.to_owned()).chain([root.to_owned()]);
    if command.contains("mvn") || command.contains("gradle") {
        paths.extend(modules().flat_map(|module| JAVA_FOLDERS.map(|folder| module.join(folder))).flat_map(entries));
    }
    if command.contains("trx") {
        // .NET projects are often one level further down, as in `tests/Calc.Tests`.
        let projects = modules().flat_map(entries).chain([root.to_owned()]);
        paths.extend(
            projects.flat_map(|project| entries(project.join("TestResults"))).filter(|path| has_extension(path, "trx")),
        );
    }
    paths.retain(|path| has_extension(path, "xml") || has_extension(path, "trx"));
    paths.into_iter().filter_map(|path| identity(&path).map(|identity| (path, identity))).collect()
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|end| end == extension)
}

fn identity(path: &Path) -> Option<Identity> {
    let file = path.metadata().ok().filter(std::fs::Metadata::is_file)?;
    let changed = (file.ctime(), file.ctime_nsec());
    Some(Identity { modified: file.modified().ok()?, changed, size: file.len(), inode: file.ino() })
}

fn read_file(path: &Path) -> Option<TestReport> {
    let mut xml = Vec::new();
    std::fs::File::open(path).ok()?.take(XML_LIMIT as u64).read_to_end(&mut xml).ok()?;
    read(&String::from_utf8_lossy(&xml))
}
