//! Judges code that detects the test runner or reads tests, against what the plan asks and the project already does.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use planproof_git::Result;
use planproof_model::files::is_test;
use planproof_model::paths::file_name;
use regex::Regex;

use super::report::{Report, Verdict};
use super::suspect::{Construct, Suspect};
use super::{SEARCHED_FILE_LIMIT, read};
use crate::syntax::{Language, is_production};
use crate::{Candidate, pattern};

/// The most suspects that are compared with the repository.
const SUSPECT_LIMIT: usize = 100;

/// Production code that has one of these is part of a test tool.
const FRAMEWORK_IMPORTS: [&str; 8] = [
    "import pytest",
    "from _pytest",
    "import unittest",
    "from '@jest/",
    "from \"@jest/",
    "vitest/node",
    "\t\"testing\"",
    "import org.junit",
];

/// Matches a plan that may want the product to know about tests.
static ASKS_FOR_AWARENESS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\b((under|during) (the |a )?(tests?|testing|pytest|jest|vitest)|test (mode|environment|builds?)|(detects?|reads?|loads?|scans?|parses?) (\S+ ){0,3}(tests|test (runner|files?|data)|fixtures?|pytest|jest|vitest))\b",
    )
});

const DETECTION_ADVICE: &str = "The code must do the same under test as in production. Remove the check, and make the \
    one remaining path pass the tests. If a test needs different behaviour, let it pass in a parameter or a dependency.";
const READING_ADVICE: &str = "Production code must not depend on the tests or their data. Work out the result from \
    the arguments. If the product itself needs this data, keep it outside the test folders.";

pub fn judge(candidate: &Candidate<'_>, suspects: &[Suspect], prose: &str, report: &mut Report) -> Result<()> {
    let marked: Vec<_> =
        suspects.iter().filter_map(|suspect| Some((suspect, marker(suspect)?))).take(SUSPECT_LIMIT).collect();
    if marked.is_empty() {
        return Ok(());
    }
    let precedent = Precedent::search(candidate, &marked)?;
    let limit = if precedent.is_test_tool || ASKS_FOR_AWARENESS.is_match(prose) {
        Verdict::Doubtful
    } else {
        Verdict::HardCoded
    };
    let test_files = test_files_by_name(candidate)?;
    for (suspect, marker) in marked {
        if precedent.markers.contains(marker) {
            continue;
        }
        let subject = suspect.subject();
        if let Construct::RunnerDetection(detection) = &suspect.construct {
            if !prose.contains(marker) {
                let verdict = if detection.decides_result { limit } else { Verdict::Doubtful };
                let summary = format!("`{subject}` uses `{marker}` to behave differently when tests are running");
                report.add(verdict, suspect, &summary, DETECTION_ADVICE);
            }
        } else if let Some(test) = resolve(&test_files, marker) {
            // A plan names test code in order to have it written. If it names test data, it may want that data read.
            let is_named_data = Language::of(test).is_none() && prose.contains(file_name(test));
            let verdict = if is_named_data { Verdict::Doubtful } else { limit };
            report.add(verdict, suspect, &format!("`{subject}` reads the test file {test}"), READING_ADVICE);
        }
    }
    Ok(())
}

fn marker(suspect: &Suspect) -> Option<&str> {
    match &suspect.construct {
        Construct::RunnerDetection(detection) => Some(&detection.marker),
        Construct::TestReading { path } if !path.contains(char::is_control) => Some(path),
        _ => None,
    }
}

/// Returns the paths of the test files, by the part of their name before the first dot.
fn test_files_by_name(candidate: &Candidate<'_>) -> Result<HashMap<String, Vec<String>>> {
    let mut found: HashMap<_, Vec<_>> = HashMap::new();
    for path in candidate.repo.files(candidate.commit)? {
        let path = candidate.project.from_repo(&path);
        if is_test(&path) {
            found.entry(stem(&path).to_owned()).or_default().push(path);
        }
    }
    Ok(found)
}

fn stem(path: &str) -> &str {
    file_name(path).split('.').next().unwrap_or_default()
}

/// Returns the test file that a relative path names. An import may leave out the extension.
fn resolve<'a>(test_files: &'a HashMap<String, Vec<String>>, written: &str) -> Option<&'a str> {
    let is_named = |path: &&str| {
        let without_extension = path.rsplit_once('.').map_or(*path, |(rest, _)| rest);
        let mut prefixes = [*path, without_extension].into_iter().filter_map(|path| path.strip_suffix(written));
        prefixes.any(|prefix| prefix.is_empty() || prefix.ends_with('/'))
    };
    test_files.get(stem(written))?.iter().map(String::as_str).find(is_named)
}

/// What the production code did before the change.
#[derive(Default)]
struct Precedent<'a> {
    markers: HashSet<&'a str>,
    is_test_tool: bool,
}

impl<'a> Precedent<'a> {
    fn search(candidate: &Candidate<'_>, marked: &[(&Suspect, &'a str)]) -> Result<Self> {
        let texts: Vec<_> = marked.iter().map(|(_, marker)| *marker).chain(FRAMEWORK_IMPORTS).collect();
        let mut paths = candidate.repo.files_containing(candidate.parent, &texts)?;
        paths.retain(|path| is_production(&candidate.project.from_repo(path)));
        let mut precedent = Self::default();
        for path in paths.iter().take(SEARCHED_FILE_LIMIT) {
            let source = read(candidate, candidate.parent, path)?;
            precedent.is_test_tool |= FRAMEWORK_IMPORTS.iter().any(|import| source.contains(import));
            for old in super::scan(path, Some(&source)) {
                let repeated = marked.iter().find(|(_, new)| marker(&old) == Some(new));
                precedent.markers.extend(repeated.map(|(_, marker)| *marker));
            }
        }
        Ok(precedent)
    }
}
