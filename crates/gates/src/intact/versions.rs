//! Mixes the tests of one commit with the code of another.

use std::ops::Range;

use planproof_model::files::{extension, is_document, is_test};
use planproof_model::paths::file_name;
use planproof_model::{Change, FileAction};
use serde_json::{Map, Value};

use super::{Examination, is_snapshot, languages, runner_setup};
use crate::FileChange;
use crate::syntax::{self, Language};

/// The changes that give one commit the tests of another.
#[derive(Debug, Default)]
pub struct TestSwap {
    /// Files to take whole from the other commit, or to remove if it lacks them.
    pub files: Vec<String>,
    /// The path and text of each file that neither commit has as it is, such as a Rust file with code and tests.
    pub spliced: Vec<(String, String)>,
}

/// Returns what gives the candidate its parent's tests, or `None` if it changes no existing test, data or set-up.
pub fn old_tests_for_new_code(changes: &[Change], texts: &[FileChange], tests: &Examination) -> Option<TestSwap> {
    let mut swap = TestSwap::default();
    let mut is_needed = false;
    for Change { path, action, .. } in changes {
        let is_setup = runner_setup::is_setup_file(path);
        let is_test_file = is_setup || is_test(path) || is_snapshot(path);
        if *action != FileAction::Create && is_test_file {
            is_needed |=
                !tests.files_with_only_new_tests.contains(path) && (!is_document(path) || extension(path) == "txt");
            swap.files.push(path.clone());
        } else if is_setup || (is_test_file && (Language::of(path).is_some() || languages::is_other_language(path))) {
            // New data stays, since an old test may need a file for each thing in the code.
            is_needed |= is_setup && !path.ends_with("__init__.py");
            swap.files.push(path.clone());
        }
    }
    for change in texts {
        if let Some(text) = splice(change, change.new.whole(), change.old.whole()) {
            is_needed |= !tests.files_with_only_new_tests.contains(&change.path);
            swap.spliced.push((change.path.clone(), text));
        } else if let Some(text) = with_old_runner_settings(change) {
            is_needed = true;
            swap.spliced.push((change.path.clone(), text));
        }
    }
    if is_needed { Some(swap) } else { None }
}

/// Returns the new `package.json` with the old one's settings for test runners, if those have changed.
fn with_old_runner_settings(change: &FileChange) -> Option<String> {
    if file_name(&change.path) != "package.json" {
        return None;
    }
    let [old, new] =
        [&change.old, &change.new].map(|text| serde_json::from_str::<Map<String, Value>>(text.whole()?).ok());
    let (old, new) = old.zip(new)?;
    let mut mixed = new.clone();
    for key in runner_setup::PACKAGE_KEYS {
        match old.get(key) {
            Some(settings) => mixed.insert(key.to_owned(), settings.clone()),
            None => mixed.remove(key),
        };
    }
    if mixed == new { None } else { Some(Value::Object(mixed).to_string()) }
}

/// Returns what gives the parent the candidate's tests.
pub fn new_tests_for_old_code(changes: &[Change], texts: &[FileChange]) -> TestSwap {
    let spliced =
        |change: &FileChange| Some((change.path.clone(), splice(change, change.old.whole(), change.new.whole())?));
    TestSwap {
        files: changes.iter().map(|change| change.path.clone()).filter(|path| is_test(path)).collect(),
        spliced: texts.iter().filter_map(spliced).collect(),
    }
}

/// Returns the code of one version of a Rust file with the inline tests of the other. Returns `None` if both have the
/// same tests.
///
/// The code keeps its byte offsets, so the same mutants apply to it.
fn splice(change: &FileChange, code: Option<&str>, tests: Option<&str>) -> Option<String> {
    if extension(&change.path) != "rs" || is_test(&change.path) {
        return None;
    }
    let (code, tests) = code.zip(tests)?;
    let own_tests = inline_test_ranges(&change.path, code)?;
    let wanted = joined(tests, &inline_test_ranges(&change.path, tests)?);
    if joined(code, &own_tests) == wanted {
        return None;
    }
    let mut mixed = code.to_owned();
    for range in own_tests {
        let blank: String = code[range.clone()].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect();
        mixed.replace_range(range, &blank);
    }
    Some(format!("{mixed}\n{wanted}"))
}

fn inline_test_ranges(path: &str, text: &str) -> Option<Vec<Range<usize>>> {
    if !text.contains("test") {
        return Some(Vec::new());
    }
    Some(syntax::inline_tests(&syntax::parse(path, text)?, text))
}

fn joined(text: &str, ranges: &[Range<usize>]) -> String {
    ranges.iter().flat_map(|range| [&text[range.clone()], "\n"]).collect()
}

/// Returns whether the tests of a file are the same, apart from white space, once the `added` ranges are left out.
pub(super) fn only_adds(path: &str, old: &str, new: &str, added: &[Range<usize>]) -> bool {
    let is_mixed = extension(path) == "rs" && !is_test(path);
    let kept_lines = |text: &str, left_out: &[Range<usize>]| {
        let mut is_kept = vec![!is_mixed; text.len()];
        if is_mixed {
            for range in inline_test_ranges(path, text)? {
                is_kept[range].fill(true);
            }
        }
        for range in left_out {
            is_kept.get_mut(range.clone())?.fill(false);
        }
        let kept: Vec<_> = text.bytes().zip(is_kept).filter(|(_, is_kept)| *is_kept).map(|(byte, _)| byte).collect();
        // Indentation has a meaning in Python. A semicolon is left behind by a test in JavaScript.
        let lines = String::from_utf8_lossy(&kept).lines().map(str::trim_end).map(str::to_owned).collect::<Vec<_>>();
        Some(lines.into_iter().filter(|line| !["", ";"].contains(&line.trim())).collect::<Vec<_>>())
    };
    kept_lines(old, &[]).is_some_and(|old| (is_mixed && old.is_empty()) || Some(old) == kept_lines(new, added))
}
