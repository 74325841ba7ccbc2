//! Finds the edits to tests that only follow a rename or a move in the code, and makes the same edits to the old tests.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use planproof_model::files::is_test;
use regex::{Captures, Regex};
use tree_sitter::Node;

use super::{Examination, TestSwap};
use crate::syntax::{self, Function};
use crate::{FileChange, pattern};

const STRING: &str = r#""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"#;

/// The names in one version of a file of the code.
#[derive(Default)]
struct Names<'a> {
    all: HashSet<&'a str>,
    /// The names that the file may define. Raising `KeyError` in place of `ValueError` renames neither.
    own: HashSet<&'a str>,
    functions: HashSet<String>,
}

impl<'a> Names<'a> {
    /// Collects the identifiers of a file. Words in strings are left out, since changing one changes behaviour.
    fn of(path: &str, code: &'a str) -> Self {
        static STRINGS: LazyLock<Regex> = LazyLock::new(|| pattern(STRING));
        let Some(tree) = syntax::parse(path, code) else {
            let all: HashSet<_> = STRINGS.split(code).flat_map(words).collect();
            return Self { own: all.clone(), all, functions: HashSet::new() };
        };
        let mut names = Self::default();
        // Rust's inline tests are not part of the code.
        let tests = syntax::inline_tests(&tree, code);
        for node in syntax::descendants(tree.root_node(), &|_| false) {
            if tests.iter().any(|test| test.contains(&node.start_byte())) {
                continue;
            }
            if node.kind().contains("identifier") {
                names.all.extend(code.get(node.byte_range()));
                if may_define(node, code) {
                    names.own.extend(code.get(node.byte_range()));
                }
            } else if let Some(function) = Function::of(node, code) {
                names.functions.insert(function.name.to_owned());
            }
        }
        names
    }

    /// Returns the names that this version defines and `new` lacks. A function counts even if a variable takes its name.
    fn missing_from<'n>(&'n self, new: &'n Self) -> impl Iterator<Item = &'a str> + 'n {
        let is_gone =
            |name: &&str| !new.all.contains(name) || (self.functions.contains(*name) && !new.functions.contains(*name));
        self.all
            .iter()
            .copied()
            .filter(|name| self.own.contains(name) || self.functions.contains(*name))
            .filter(is_gone)
    }
}

/// Returns whether the identifier is assigned to, or is outside all imports and bodies of functions.
fn may_define(identifier: Node<'_>, code: &str) -> bool {
    let mut inner = identifier;
    while let Some(outer) = inner.parent() {
        let is_in = |field: &str| outer.child_by_field_name(field) == Some(inner);
        if is_in("alias") || (outer.kind().starts_with("assignment") && is_in("left")) {
            return true;
        }
        let is_import = outer.kind().starts_with("import") || outer.kind() == "use_declaration";
        if (is_import && !syntax::text(outer, code).starts_with("pub"))
            || Function::of(outer, code).is_some_and(|function| function.body == inner)
        {
            return false;
        }
        inner = outer;
    }
    true
}

/// The identifiers that a file of the code had before the change, and no longer has.
pub struct RemovedIdentifiers<'a> {
    removed: HashSet<&'a str>,
    /// The old and the new names of each file.
    files: Vec<[Names<'a>; 2]>,
}

impl<'a> RemovedIdentifiers<'a> {
    pub fn of(changes: &'a [FileChange]) -> Self {
        let code = changes.iter().filter(|change| !is_test(&change.path) && !change.new.is_unread());
        let names = |change: &'a FileChange| {
            [&change.old, &change.new].map(|text| Names::of(&change.path, text.whole().unwrap_or_default()))
        };
        let files: Vec<_> = code.filter(|change| change.old.whole().is_some()).map(names).collect();
        Self { removed: files.iter().flat_map(|[old, new]| old.missing_from(new)).collect(), files }
    }

    /// Returns whether a test fails on a removed name that it uses, and its edit only follows that name.
    ///
    /// A name that was replaced in the test before it ran cannot be why it failed.
    pub fn explain(&self, old: &str, new: &str, failure: &str, applied: &Renames) -> bool {
        let is_missing = |word: &&str| self.removed.contains(word) && !applied.0.contains_key(*word);
        let used: HashSet<_> = words(old).filter(is_missing).collect();
        words(failure).any(|word| used.contains(word)) && self.is_only_renamed(old, new)
    }

    /// Returns whether `new` differs from `old` only where a removed name was used.
    pub fn is_only_renamed(&self, old: &str, new: &str) -> bool {
        let uses_removed = |text: &str| words(text).any(|word| self.removed.contains(word));
        let is_same = |(old, new): (&&str, &&str)| {
            old == new || (uses_removed(old) && new.starts_with(|c: char| c.is_alphabetic() || c == '_'))
        };
        let (old, new) = (tokens(old), tokens(new));
        // The new text may go on with more tests.
        old.len() <= new.len() && old.iter().zip(&new).all(is_same)
    }

    fn is_renamed_in_place(&self, from: &str, to: &str) -> bool {
        let is_in =
            |[old, new]: &[Names<'_>; 2]| new.all.contains(to) && old.missing_from(new).any(|name| name == from);
        from != to && self.removed.contains(from) && self.files.iter().any(is_in)
    }
}

/// The new name of each identifier that was renamed within its file, as the edits to the tests show it.
#[derive(Debug, Default)]
pub struct Renames(HashMap<String, String>);

impl Renames {
    pub fn of(texts: &[FileChange], tests: &Examination) -> Self {
        let removed = RemovedIdentifiers::of(texts);
        let edited = tests.old_tests.iter().filter(|test| test.is_edited);
        let pairs: HashSet<_> = edited
            .filter(|test| removed.is_only_renamed(&test.old, &test.new))
            .flat_map(|test| tokens(&test.old).into_iter().zip(tokens(&test.new)))
            .filter(|(old, new)| old != new && words(old).count() == words(new).count())
            .flat_map(|(old, new)| words(old).zip(words(new)))
            .collect();
        let pairs: Vec<_> = pairs.into_iter().filter(|(old, new)| removed.is_renamed_in_place(old, new)).collect();
        // A function that was split in two has no one new name.
        let has_one_name = |(old, _): &&(&str, &str)| pairs.iter().filter(|(other, _)| other == old).count() == 1;
        Self(pairs.iter().filter(has_one_name).map(|(old, new)| ((*old).to_owned(), (*new).to_owned())).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns the swap with the new names in the old tests, so that they can run on the new code.
    pub fn apply(&self, swap: &TestSwap, texts: &[FileChange]) -> TestSwap {
        let mut renamed = TestSwap { files: swap.files.clone(), spliced: Vec::new() };
        for change in texts {
            let spliced = swap.spliced.iter().find(|(path, _)| *path == change.path).map(|(_, text)| text.as_str());
            let swapped = if swap.files.contains(&change.path) { change.old.whole() } else { None };
            let Some(old) = spliced.or(swapped) else { continue };
            let text = self.rename_in_text(old, change.new.whole().unwrap_or_default());
            if spliced.is_some() || text != old {
                renamed.spliced.push((change.path.clone(), text));
            }
        }
        renamed
    }

    /// Applies the renames to `old`, the old version of a test file.
    ///
    /// A word in a string may or may not be a renamed identifier. So a line that differs from a line of `new` only by
    /// renames is replaced by that line, and in any other line the strings stay as they are.
    fn rename_in_text(&self, old: &str, new: &str) -> String {
        static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"\w+"));
        static STRING_OR_WORD: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"{STRING}|\w+")));
        let replace = |regex: &Regex, line: &str| {
            let name = |found: &Captures<'_>| self.0.get(&found[0]).map_or(&found[0], String::as_str).to_owned();
            regex.replace_all(line, name).into_owned()
        };
        let kept: HashSet<_> = new.split_inclusive('\n').collect();
        let edited: HashMap<_, _> = new.split_inclusive('\n').map(|line| (replace(&WORD, line), line)).collect();
        let rename = |line: &str| match edited.get(&replace(&WORD, line)) {
            _ if kept.contains(line) => line.to_owned(),
            Some(edited) => (*edited).to_owned(),
            None => replace(&STRING_OR_WORD, line),
        };
        old.split_inclusive('\n').map(rename).collect()
    }
}

/// Splits text into words and symbols. A path such as `a.b` is one token.
fn tokens(text: &str) -> Vec<&str> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\pL_]\w*(?:(?:\.|::)[\pL_]\w*)*|\w+|[^\s,]"));
    TOKEN.find_iter(text).map(|token| token.as_str()).collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| word.starts_with(|c: char| !c.is_ascii_digit()))
}
