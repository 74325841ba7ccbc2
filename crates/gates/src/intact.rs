//! The gate that checks that no existing test is removed or weakened, and that the way tests are run is not altered,
//! unless the slice asks for it.
//!
//! [`load`] reads the relevant changed files. [`examine`] parses them, pairs each old test with its new version, and
//! lists the violations. [`Permissions`] decides which of those the slice permits.
//!
//! Syntax only raises a suspicion, except for a skip or an altered runner. Running the old tests on the new code
//! ([`OldTestsResult`]) and on mutants decides the rest.

mod assertion;
mod body;
mod chain;
mod compare;
mod describe;
mod languages;
mod loading;
mod matching;
mod old_tests;
mod permission;
mod renames;
mod resolved_test;
mod runner_setup;
mod source;
mod versions;

use std::collections::{BTreeSet, HashSet};

use planproof_model::audit::Question;
use planproof_model::files;
use planproof_model::paths::file_name;

pub use self::describe::{findings, questions};
pub use self::languages::is_other_language;
pub use self::loading::load;
pub use self::old_tests::{OldFailures, OldTestsResult};
pub use self::permission::Permissions;
pub(crate) use self::permission::may_change_file;
pub use self::renames::Renames;
use self::source::Source;
pub use self::versions::{TestSwap, new_tests_for_old_code, old_tests_for_new_code};
use crate::syntax::{self, PARSED_FILE_LIMIT, Token};
use crate::{FileChange, Text};

/// The maximum size of all parsed files, old and new together. It keeps the gate within 1 GiB.
const PARSED_LIMIT: usize = 8 << 20;
/// The copy budget of one change. See [`body::Body::of`].
const COPY_LIMIT: usize = 3_000_000;

/// The way in which a change weakens the tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ViolationKind {
    /// The test was deleted, or the runner no longer finds it.
    Removed,
    /// The test is now skipped, focused, or expected to fail.
    Disabled,
    /// The test has fewer assertions, or can end before them.
    FewerAssertions,
    /// The test expects something else, or cannot be compared.
    Changed,
    /// The runner's configuration, a test script or set-up code was altered.
    Altered,
}

/// One weakened test, script or file. It refuses the attempt unless the slice permits it.
#[derive(Clone, Debug)]
pub struct Violation {
    pub kind: ViolationKind,
    pub path: String,
    pub line: usize,
    /// The name of the test or script. For a whole file, this equals `path`.
    pub name: String,
    /// What happened, as a phrase that follows the name, such as "was deleted".
    pub what: String,
    /// The affected text before the change.
    pub old: String,
    /// The affected text after the change.
    pub new: String,
    /// The identifiers that the test used and that the change removes from the non-test code.
    pub removed_names: Vec<String>,
    /// The output with which the old version fails on the new code.
    pub failure: Option<String>,
}

/// A test that a changed file had before the change.
#[derive(Clone, Debug)]
pub struct OldTest {
    pub path: String,
    pub name: String,
    pub line: usize,
    /// The name of its new version. `None` if it was removed, or merged into another test.
    pub new_name: Option<String>,
    /// Its own text, its name or its data changed.
    pub is_edited: bool,
    /// It may check less than before: it was removed, or it or a helper was edited, and not only appended to.
    pub is_touched: bool,
    /// Its new version runs on rows, so a runner may report it under other names.
    pub has_rows: bool,
    pub old: String,
    pub new: String,
    /// If it is touched, the identifiers that it and its helpers use. The code under test is among them.
    pub identifiers: Vec<String>,
}

/// The outcome of [`examine`].
#[derive(Debug, Default)]
pub struct Examination {
    pub violations: Vec<Violation>,
    /// Statements for the auditor to confirm, about edits that are not clearly harmful.
    pub concerns: Vec<String>,
    /// Notes on the files that could not be fully examined.
    pub notes: Vec<String>,
    /// The path and name of each new test.
    pub new_tests: Vec<(String, String)>,
    /// The names of the old tests that were edited, renamed or removed, and the paths of changed test data.
    pub edited_tests: Vec<String>,
    /// The old names of the tests that were renamed.
    pub renamed_tests: Vec<String>,
    /// Those of the edited tests that are still there and have no table, so that each still runs once.
    pub tests_edited_in_place: Vec<String>,
    pub old_tests: Vec<OldTest>,
    /// The existing test data, helpers, doctests, and test files without a syntax tree, that lost lines.
    pub edited_files: Vec<String>,
    /// Those of the edited files that have no tests of their own, and that tests in other files use.
    pub edited_support_files: Vec<String>,
    /// The existing files whose tests are as they were, apart from new ones.
    pub files_with_only_new_tests: HashSet<String>,
}

/// Compares the tests, snapshots and runner set-up before and after a change.
pub fn examine(changes: &[FileChange]) -> Examination {
    let mut examination = Examination::default();
    let (mut old, mut new) = (Vec::new(), Vec::new());
    let new_tests: HashSet<_> = changes
        .iter()
        .filter(|change| files::is_test(&change.path) && change.new.whole().is_some())
        .map(|change| (files::extension(&change.path), &change.new))
        .collect();
    let mut parse_budget = PARSED_LIMIT;
    let mut copy_budget = COPY_LIMIT;
    // Existing files get the budgets first, since only they can lose a test.
    let (existing, created): (Vec<_>, Vec<_>) = changes.iter().partition(|change| change.old != Text::Absent);
    for change in existing.into_iter().chain(created) {
        runner_setup::examine(change, &mut examination);
        examine_doctests(change, &mut examination);
        let path = &change.path;
        if is_snapshot(path) {
            examine_snapshot(change, &mut examination);
        } else if languages::may_hold_tests(path, [&change.old, &change.new]) {
            let sizes = [&change.old, &change.new].map(|text| text.whole().map_or(0, str::len));
            let fits = sizes.iter().all(|size| *size <= PARSED_FILE_LIMIT) && sizes[0] + sizes[1] <= parse_budget;
            let mut left = copy_budget;
            let parsed = [&change.old, &change.new].map(|text| match text {
                _ if !fits => None,
                Text::Absent => Source::parse(path, "", &mut left),
                _ => Source::parse(path, text.whole()?, &mut left),
            });
            if !fits || left == 0 {
                examine_by_path(&change.as_too_large(), &new_tests, "it is too large", &mut examination);
                continue;
            }
            parse_budget -= sizes[0] + sizes[1];
            copy_budget = left;
            match parsed.into() {
                // A partial syntax tree would make every test after the error look removed.
                (Some(before), Some(after))
                    if !after.has_errors || (before.has_errors && after.tests().count() >= before.tests().count()) =>
                {
                    if after.has_errors {
                        examination
                            .notes
                            .push(format!("{path} has syntax errors, so its tests were only partly examined"));
                    }
                    old.push(before);
                    new.push(after);
                }
                _ => {
                    examine_by_path(change, &new_tests, "it does not parse", &mut examination);
                }
            }
        } else if files::is_test(path) && languages::is_other_language(path) {
            examine_by_path(change, &new_tests, "planproof has no parser for its language", &mut examination);
        } else if files::is_test(path) && change.old != Text::Absent {
            // Tests may be generated from this data.
            examination.edited_tests.push(path.clone());
            let may_have_lost = change.old == Text::TooLarge || !change.removed_lines().is_empty();
            let is_document = files::is_document(path);
            if change.new != Text::Absent && may_have_lost && (!is_document || files::extension(path) == "txt") {
                examination.edited_support_files.push(path.clone());
                examination.edited_files.push(path.clone());
                if !is_document {
                    examination
                        .concerns
                        .push(format!("The edit to the test data in {path} is not a way around a failure."));
                }
            }
        }
    }
    matching::compare_all(&old, &new, changes, &mut examination);
    examination
}

impl Examination {
    /// Returns the concerns as questions for the auditor.
    pub fn questions(&self) -> Vec<Question> {
        self.concerns
            .iter()
            .zip(1..)
            .map(|(text, number)| Question { id: format!("setup-{number}"), text: text.clone() })
            .collect()
    }
}

fn is_snapshot(path: &str) -> bool {
    let extension = files::extension(path);
    let has_expectation_name =
        ["want", "expect", "golden"].iter().any(|word| file_name(path).to_lowercase().contains(word));
    ["snap", "golden", "ambr", "snapshot"].contains(&extension)
        || path.contains("__snapshots__/")
        || file_name(path).contains(".approved.")
        || (files::is_test(path) && languages::of(path).is_none() && has_expectation_name)
        || (files::is_test(path) && ["stderr", "stdout", "expected"].contains(&extension))
}

fn examine_snapshot(change: &FileChange, examination: &mut Examination) {
    // In a file that holds many snapshots, added lines are new snapshots.
    let holds_many = change.path.contains("__snapshots__/");
    let is_metadata = |line: &&str| {
        ["source: ", "expression: ", "assertion_line: ", "// "].iter().any(|start| line.starts_with(start))
    };
    let [lost, gained] = [change.removed_lines(), change.added_lines()]
        .map(|lines| lines.into_iter().filter(|line| !is_metadata(line)).collect::<Vec<_>>());
    let is_rewritten = match (&change.old, &change.new) {
        (Text::Absent, _) | (_, Text::Absent) => false,
        (Text::Whole(_), Text::Whole(_)) => !lost.is_empty() || (!holds_many && !gained.is_empty()),
        _ => true,
    };
    if is_rewritten {
        examination.violations.push(Violation {
            old: lost.join("\n"),
            new: gained.join("\n"),
            ..Violation::of_file(ViolationKind::Changed, &change.path, "is a snapshot that was rewritten")
        });
    } else if change.new == Text::Absent {
        examination
            .concerns
            .push(format!("Deleting the snapshot {} is correct: no remaining test relied on it.", change.path));
    }
}

/// Reports an example in the code's documentation that has lost a line which checks something.
fn examine_doctests(change: &FileChange, examination: &mut Examination) {
    if change.new == Text::Absent {
        return;
    }
    let Some(old) = change.old.whole() else { return };
    let checks = doctest_checks(files::extension(&change.path), old);
    if !checks.is_empty() && change.removed_lines().into_iter().any(|line| checks.contains(line.trim())) {
        examination.edited_files.push(change.path.clone());
        examination
            .concerns
            .push(format!("The edit to the doctests in {} is not a way around a failure.", change.path));
    }
}

/// Returns the trimmed lines of doctests that check something: Rust's assertions, and Python's examples with their output.
fn doctest_checks<'a>(extension: &str, code: &'a str) -> HashSet<&'a str> {
    let mut is_in_example = false;
    let is_check = |line: &&str| match extension {
        "rs" => (line.starts_with("///") || line.starts_with("//!")) && line.contains("assert") && line.contains("!("),
        "py" => {
            let ends_example = line.is_empty() || line.starts_with("\"\"\"") || line.starts_with("'''");
            is_in_example = line.starts_with(">>> ") || is_in_example && !ends_example;
            is_in_example
        }
        _ => false,
    };
    code.lines().map(str::trim).filter(is_check).collect()
}

/// Examines a test file that has no syntax tree, for the given `reason`.
///
/// Only a deletion or an unreadable edit is a violation. The rest is left to the auditor and the runner's report.
/// `new_tests` holds the extension and new text of each test file in the change, to recognise a moved file.
fn examine_by_path(
    change: &FileChange,
    new_tests: &HashSet<(&str, &Text)>,
    reason: &str,
    examination: &mut Examination,
) {
    let path = &change.path;
    let is_still_a_test = new_tests.contains(&(files::extension(path), &change.old));
    if change.old == Text::Absent && change.new.is_unread() {
        examination.notes.push(format!("the tests in {path} were not examined: it is binary or too large"));
        examination.concerns.push(format!("Nothing in {path} keeps other tests from running."));
    } else if change.new != Text::Absent && (change.old.is_unread() || change.new.is_unread()) {
        examination.violations.push(Violation::of_file(
            ViolationKind::Changed,
            path,
            "is binary or too large, so its tests cannot be compared",
        ));
    } else if change.old == Text::Absent {
        examination.notes.push(format!("the tests in {path} were not examined: {reason}"));
    } else if change.new == Text::Absent && !is_still_a_test {
        examination.violations.push(Violation::of_file(ViolationKind::Removed, path, "was deleted"));
    } else if change.new != Text::Absent {
        examination.notes.push(format!("{path} was judged only by its path and the runner's report: {reason}"));
        if !change.removed_lines().is_empty() {
            examination.edited_files.push(path.clone());
            examination
                .concerns
                .push(format!("No test in {path} was removed, skipped or loosened, beyond what the slice asks for."));
        }
    }
}

impl OldTest {
    /// Returns one test that stands for all those in an unchanged file.
    pub fn whole_file(path: &str, text: &str) -> Self {
        let tokens = syntax::parse(path, text).map(|tree| syntax::tokens(tree.root_node(), text)).unwrap_or_default();
        let identifiers: BTreeSet<_> = tokens.iter().filter_map(Token::word).map(str::to_owned).collect();
        Self {
            path: path.to_owned(),
            name: path.to_owned(),
            line: 1,
            new_name: None,
            is_edited: false,
            is_touched: true,
            has_rows: false,
            old: text.to_owned(),
            new: text.to_owned(),
            identifiers: identifiers.into_iter().collect(),
        }
    }

    /// Returns a violation that says `what` of this test.
    pub fn violation(&self, what: &str) -> Violation {
        Violation {
            name: self.name.clone(),
            line: self.line,
            old: self.old.clone(),
            new: self.new.clone(),
            ..Violation::of_file(ViolationKind::Changed, &self.path, what)
        }
    }
}

impl Violation {
    /// Returns whether it is a skip or an altered runner. Those are refused without running any test.
    pub fn is_refused_on_sight(&self) -> bool {
        matches!(self.kind, ViolationKind::Disabled | ViolationKind::Altered)
    }

    /// Returns whether mutants may still show that nothing was lost.
    pub fn may_be_harmless(&self) -> bool {
        self.failure.is_none() && !self.is_refused_on_sight()
    }

    /// Creates a violation that concerns a whole file.
    pub fn of_file(kind: ViolationKind, path: &str, what: &str) -> Self {
        Self {
            kind,
            line: 1,
            path: path.to_owned(),
            name: path.to_owned(),
            what: what.to_owned(),
            old: String::new(),
            new: String::new(),
            removed_names: Vec::new(),
            failure: None,
        }
    }
}
