//! Finds the test files that belong to a file of the code, by their names.

use planproof_gates::syntax::Language;
use planproof_model::files::is_test;
use planproof_model::paths::{file_name, folder};

/// Running more test files than this saves little over running them all.
const LIMIT: usize = 20;

/// Returns the files whose tests should be run first.
///
/// They are the `changed_tests`, the files among `all_files` that are named after a file in `code`, and each file in
/// `code` whose language keeps tests with the code.
pub fn related_tests(code: &[&str], changed_tests: &[&str], all_files: &[String]) -> Vec<String> {
    let code = &code[..code.len().min(LIMIT)];
    let beside_tests = code.iter().filter(|path| matches!(Language::of(path), Some(Language::Rust | Language::Go)));
    let namesakes = all_files.iter().filter(|path| is_test(path) && code.iter().any(|code| is_named_after(path, code)));
    let mut related: Vec<_> = changed_tests.iter().chain(beside_tests).map(|path| (*path).to_owned()).collect();
    related.extend(namesakes.take(LIMIT).cloned());
    related.sort();
    related.dedup();
    related
}

/// Returns whether `test` is named after `code`, as `test_calc.py`, `calc.spec.ts` and `CalcTest.java` are.
pub(crate) fn is_named_after(test: &str, code: &str) -> bool {
    let stem = module_name(test);
    let stem = stem.strip_prefix("test_").or(stem.strip_prefix("test-")).unwrap_or(stem);
    let stem =
        ["_test", "-test", "_tests", "Test", "Tests"].iter().find_map(|end| stem.strip_suffix(end)).unwrap_or(stem);
    is_same_family(test, code) && stem == module_name(code).trim_start_matches('_')
}

/// Returns the name by which other files import this one.
pub fn module_name(path: &str) -> &str {
    match file_name(path).split('.').next().unwrap_or_default() {
        "__init__" | "index" | "mod" if path.contains('/') => file_name(folder(path)),
        stem => stem,
    }
}

/// Returns whether a file in one language can call code in the other.
pub(crate) fn is_same_family(first: &str, second: &str) -> bool {
    let family = |path| Language::of(path).map(|it| if it == Language::TypeScript { Language::JavaScript } else { it });
    family(first).is_some() && family(first) == family(second)
}
