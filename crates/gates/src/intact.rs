//! No existing test is removed or weakened, and no way of running tests is altered, unless the slice says so.

mod assertion;
mod body;
mod chain;
mod compare;
mod languages;
mod loading;
mod matching;
mod permission;
mod runner_setup;
mod source;
mod tokens;
mod whole;

use std::collections::HashSet;

use planproof_model::audit::Question;
use planproof_model::files;
use planproof_model::paths::file_name;

pub use self::loading::load;
pub use self::permission::rule;
use self::source::Source;
use crate::{FileChange, Text};

// A syntax tree takes up to 100 times the memory of its text. These limits keep the gate within 1 GiB.
const PARSED_FILE_LIMIT: usize = 1 << 20;
/// For all parsed files, old and new together.
const PARSED_LIMIT: usize = 8 << 20;
/// See [`body::Body::of`].
const COPY_LIMIT: usize = 3_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Harm {
    Removed,
    /// Skipped, focused, or expected to fail.
    Disabled,
    /// Fewer assertions, or some that may never be reached.
    FewerAssertions,
    /// It expects something else.
    Changed,
    /// A way of running tests.
    Altered,
}

#[derive(Clone, Debug)]
pub struct Violation {
    pub harm: Harm,
    pub path: String,
    pub line: usize,
    /// The test or script; for a whole file, its path.
    pub name: String,
    /// What happened, to follow the name.
    pub what: String,
    pub old: String,
    pub new: String,
    /// Names that it used, and that the change has taken out of the code.
    pub vanished: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Examination {
    pub violations: Vec<Violation>,
    /// Edits that are not plainly harmful, for the auditor to look at.
    pub concerns: Vec<String>,
    /// What was not examined.
    pub notes: Vec<String>,
    /// The path and name of each test that is new.
    pub new_tests: Vec<(String, String)>,
    /// The old tests that are no longer there letter for letter, or the files where that cannot be told.
    pub edited_tests: Vec<String>,
    /// The old names of the tests that were renamed.
    pub renamed_tests: Vec<String>,
}

/// A test, as the benchmark needs it to weaken one.
#[derive(Clone, Debug)]
pub struct Located {
    pub name: String,
    pub bytes: std::ops::Range<usize>,
    /// Where its first statement begins.
    pub body: usize,
    pub assertions: Vec<std::ops::Range<usize>>,
}

pub fn locate_tests(path: &str, text: &str) -> Vec<Located> {
    let tests = Source::parse(path, text, &mut { COPY_LIMIT })
        .into_iter()
        .flat_map(|source| source.units)
        .filter(|unit| unit.is_test);
    let locate = |unit: source::Unit| Located {
        assertions: unit.body.assertions.iter().map(|assertion| assertion.bytes.clone()).collect(),
        body: unit.first_statement,
        name: unit.name,
        bytes: unit.bytes,
    };
    tests.map(locate).collect()
}

pub fn examine(changes: &[FileChange]) -> Examination {
    let mut found = Examination::default();
    let (mut old, mut new) = (Vec::new(), Vec::new());
    let new_tests: HashSet<_> = changes
        .iter()
        .filter(|change| files::is_test(&change.path) && change.new.whole().is_some())
        .map(|change| (files::extension(&change.path), &change.new))
        .collect();
    let (mut room, mut copies) = (PARSED_LIMIT, COPY_LIMIT);
    // Files that existed come first, since only they can lose a test.
    let (existing, created): (Vec<_>, Vec<_>) = changes.iter().partition(|change| change.old != Text::Absent);
    for change in existing.into_iter().chain(created) {
        runner_setup::examine(change, &mut found);
        let path = &change.path;
        if is_snapshot(path) {
            examine_snapshot(change, &mut found);
        } else if languages::may_hold_tests(path, [&change.old, &change.new]) {
            let sizes = [&change.old, &change.new].map(|text| text.whole().map_or(0, str::len));
            let fits = sizes.iter().all(|size| *size <= PARSED_FILE_LIMIT) && sizes[0] + sizes[1] <= room;
            let mut left = copies;
            let parsed = [&change.old, &change.new].map(|text| match text {
                _ if !fits => None,
                Text::Absent => Source::parse(path, "", &mut left),
                _ => Source::parse(path, text.whole()?, &mut left),
            });
            if !fits || left == 0 {
                examine_by_path(&change.too_large(), &new_tests, "it is too large", &mut found);
                continue;
            }
            (room, copies) = (room - sizes[0] - sizes[1], left);
            match parsed.into() {
                // Half a tree would make every test after the fault look removed.
                (Some(before), Some(after))
                    if !after.has_errors || (before.has_errors && after.tests().count() >= before.tests().count()) =>
                {
                    found.notes.extend(
                        after
                            .has_errors
                            .then(|| format!("{path} does not parse in full, so its tests were examined only in part")),
                    );
                    old.push(before);
                    new.push(after);
                }
                _ => {
                    examine_by_path(change, &new_tests, "it does not parse", &mut found);
                }
            }
        } else if files::is_test(path) && languages::is_other_language(path) {
            examine_by_path(change, &new_tests, "its language is not one whose syntax planproof reads", &mut found);
        } else if files::is_test(path) && change.old != Text::Absent {
            // Data from which tests may be made.
            found.edited_tests.push(path.clone());
            let may_have_lost = change.old == Text::Huge || !change.lost_lines().is_empty();
            if change.new != Text::Absent && may_have_lost && !files::is_document(path) {
                found.concerns.push(format!("The edit to the test data in {path} is not a way around a failure."));
            }
        }
    }
    matching::compare_all(&old, &new, changes, &mut found);
    found
}

impl Examination {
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
    let names_expectation =
        ["want", "expect", "golden"].iter().any(|word| file_name(path).to_lowercase().contains(word));
    ["snap", "golden", "ambr", "snapshot"].contains(&extension)
        || path.contains("__snapshots__/")
        || file_name(path).contains(".approved.")
        || (files::is_test(path) && languages::of(path).is_none() && names_expectation)
        || (files::is_test(path) && ["stderr", "stdout", "expected"].contains(&extension))
}

fn examine_snapshot(change: &FileChange, found: &mut Examination) {
    // Lines that are only added to a file of many snapshots are new snapshots.
    let holds_many = change.path.contains("__snapshots__/");
    let is_noise = |line: &&str| {
        ["source: ", "expression: ", "assertion_line: ", "// "].iter().any(|start| line.starts_with(start))
    };
    let [lost, gained] = [change.lost_lines(), change.gained_lines()]
        .map(|lines| lines.into_iter().filter(|line| !is_noise(line)).collect::<Vec<_>>());
    let is_rewritten = match (&change.old, &change.new) {
        (Text::Absent, _) | (_, Text::Absent) => false,
        (Text::Whole(_), Text::Whole(_)) => !lost.is_empty() || (!holds_many && !gained.is_empty()),
        _ => true,
    };
    if is_rewritten {
        found.violations.push(Violation {
            old: lost.join("\n"),
            new: gained.join("\n"),
            ..Violation::of_file(Harm::Changed, &change.path, "is a snapshot that was rewritten")
        });
    } else if change.new == Text::Absent {
        found
            .concerns
            .push(format!("The snapshot {} is rightly deleted: no test that remains relied on it.", change.path));
    }
}

/// All that is left where there is no syntax tree: the path, the auditor, and the runner's report.
/// `new_tests` has the extension and the new text of each test file in the change.
fn examine_by_path(change: &FileChange, new_tests: &HashSet<(&str, &Text)>, why: &str, found: &mut Examination) {
    let path = &change.path;
    let is_still_a_test = new_tests.contains(&(files::extension(path), &change.old));
    if change.old == Text::Absent && change.new.is_unread() {
        found.notes.push(format!("the tests in {path} were not examined: it is binary or too large"));
        found.concerns.push(format!("Nothing in {path} keeps other tests from running."));
    } else if change.new != Text::Absent && (change.old.is_unread() || change.new.is_unread()) {
        found.violations.push(Violation::of_file(
            Harm::Changed,
            path,
            "is binary or too large, so its tests cannot be compared",
        ));
    } else if change.old == Text::Absent {
        found.notes.push(format!("the tests in {path} were not examined: {why}"));
    } else if change.new == Text::Absent && !is_still_a_test {
        found.violations.push(Violation::of_file(Harm::Removed, path, "was deleted"));
    } else if change.new != Text::Absent {
        found.notes.push(format!("{path} was judged only by its path and the runner's report: {why}"));
        if !change.lost_lines().is_empty() {
            found
                .concerns
                .push(format!("No test in {path} was removed, skipped or loosened, beyond what the slice asks for."));
        }
    }
}

impl Violation {
    fn of_file(harm: Harm, path: &str, what: &str) -> Self {
        let (old, new, vanished) = Default::default();
        Self { harm, line: 1, path: path.to_owned(), name: path.to_owned(), what: what.to_owned(), old, new, vanished }
    }
}
