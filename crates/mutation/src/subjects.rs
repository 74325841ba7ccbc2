//! Finds the functions that a test is about, by the names that it uses.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use planproof_gates::Candidate;
use planproof_gates::syntax::{self, Function, PARSED_FILE_LIMIT, Token, is_production};
use planproof_git::Result;

use planproof_model::paths::folder;
use planproof_model::{CommitId, encoding};

use crate::generate::{Mutant, SourceFile};
use crate::related::{is_named_after, is_same_family, module_name};

/// The most files that are parsed for one test file.
const FILE_LIMIT: usize = 30;

/// The most functions of one name that count as a test's subject.
const NAMESAKE_LIMIT: usize = 3;

/// The most of a test's literals that a mutant may return.
const LITERAL_LIMIT: usize = 4;

/// The tests of one file whose subjects are wanted.
#[derive(Clone, Copy, Debug)]
pub struct Query<'a> {
    pub path: &'a str,
    /// The identifiers that the tests use.
    pub names: &'a [&'a str],
    /// The old and the new text of the tests.
    pub texts: [&'a str; 2],
}

/// Returns the mutants of the functions in `commit` that the tests name, and of the functions that those call in the
/// same file. Each comes with the name that leads to it.
pub fn mutants(candidate: &Candidate<'_>, commit: &CommitId, query: Query<'_>) -> Result<Vec<(String, Mutant)>> {
    let read = |path: &str| {
        let bytes =
            candidate.repo.read(commit, &candidate.project.to_repo(path).unwrap_or_default(), PARSED_FILE_LIMIT + 1)?;
        Result::Ok(encoding::decode(&bytes.unwrap_or_default()).text.into_owned())
    };
    let found = candidate.repo.files_containing(commit, query.names)?;
    let mut paths: Vec<_> = found.iter().map(|path| candidate.project.from_repo(path)).collect();
    paths.retain(|path| is_production(path) && is_same_family(path, query.path));
    let test_text = read(query.path)?;
    paths.sort_by_cached_key(|path| distance(query.path, &test_text, path));

    let literals = literals(query);
    let mut definitions = HashMap::<String, Vec<u8>>::new();
    let mut mutants = Vec::new();
    for path in paths.iter().take(FILE_LIMIT) {
        let text = read(path)?;
        let Some(file) = SourceFile::parse(path, &text) else { continue };
        let functions = file.functions();
        let distance = distance(query.path, &test_text, path);
        for function in functions.iter().filter(|function| query.names.contains(&function.name)) {
            let known = definitions.entry(function.name.to_owned()).or_default();
            if known.len() < NAMESAKE_LIMIT && known.iter().all(|nearer| *nearer == distance) {
                known.push(distance);
                let found = file.mutants_of(&with_callees(*function, &functions, &text), &literals);
                mutants.extend(found.into_iter().map(|mutant| (function.name.to_owned(), mutant)));
            }
        }
    }
    Ok(mutants)
}

/// Ranks how likely it is that a test file is about a file of the code. Zero is the most likely.
fn distance(test: &str, test_text: &str, code: &str) -> u8 {
    if test == code || is_named_after(test, code) {
        0
    } else if folder(test) == folder(code) || test_text.contains(module_name(code)) {
        1
    } else {
        2
    }
}

/// Returns the function, and those of its file that it names.
fn with_callees<'t>(function: Function<'t>, functions: &[Function<'t>], text: &str) -> Vec<Function<'t>> {
    let tokens = syntax::tokens(function.body, text);
    let used: HashSet<_> = tokens.iter().filter_map(Token::word).collect();
    let callees = functions.iter().filter(|other| other.name != function.name && used.contains(other.name));
    std::iter::once(function).chain(callees.copied()).collect()
}

/// Returns the last numbers and plain strings that both versions of the tests have. Expected values are usually there.
///
/// A test that has lost a case often passes if a function always returns the value of the case that is left.
fn literals(query: Query<'_>) -> Vec<String> {
    // The tests are a part of a file, which the grammars read well enough to find literals.
    let [old, new] = query.texts.map(|text| {
        syntax::parse(query.path, text).map(|tree| syntax::tokens(tree.root_node(), text)).unwrap_or_default()
    });
    let old: HashSet<_> = old.into_iter().collect();
    let literal = |token: Token| match token {
        Token::Value(value) if value.parse::<i32>().is_ok() => Some(value),
        Token::Value(value) if value.starts_with('"') && value.len() < 80 => Some(format!("{value}\"")),
        _ => None,
    };
    new.into_iter().rev().filter(|token| old.contains(token)).filter_map(literal).unique().take(LITERAL_LIMIT).collect()
}
