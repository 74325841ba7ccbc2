//! Makes mutants from a file's syntax tree. No mutant just throws, since a test with no assertion would catch that.

mod bodies;
mod expressions;

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;

use planproof_gates::FileChange;
use planproof_gates::syntax::{self, Function, Language, is_generated, is_production};

use planproof_model::mutation::Survivor;
use tree_sitter::{Node, Tree};

/// The most mutants that are made. No time budget is long enough to try more.
const MUTANT_LIMIT: usize = 5000;

/// The kinds of mutant, in the order in which they are tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MutantKind {
    /// The function returns a fixed value at once. A function has several of these, in case one does not compile.
    Body,
    /// An operator, a number or a condition is changed.
    Expression,
    /// A string or a boundary is changed, or a call is left out. Good tests often miss these.
    Subtle,
}

/// One edit that breaks a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mutant {
    pub path: String,
    pub line: usize,
    /// The innermost named function around the edit.
    pub function: Option<FunctionId>,
    pub kind: MutantKind,
    /// What it does, such as "replace `<` with `>=` in clamp".
    pub change: String,
    range: Range<usize>,
    replacement: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FunctionId {
    pub path: String,
    pub name: String,
    pub line: usize,
}

/// The part of a mutant that depends on the node.
struct Edit {
    kind: MutantKind,
    range: Range<usize>,
    replacement: String,
    change: String,
}

impl Mutant {
    /// Returns the file's text with this edit, or `None` if the edit does not fit the text.
    pub fn apply(&self, text: &str) -> Option<String> {
        Some([text.get(..self.range.start)?, &self.replacement, text.get(self.range.end..)?].concat())
    }

    /// Returns an edit that makes the file a syntax error. Tests that pass with it do not load the file.
    pub(crate) fn syntax_error(&self) -> Self {
        Self { range: 0..0, replacement: ")(\n".to_owned(), ..self.clone() }
    }

    pub(crate) fn survivor(&self) -> Survivor {
        Survivor { path: self.path.clone(), line: self.line, change: self.change.clone() }
    }
}

/// A parsed file of production code.
pub struct SourceFile<'a> {
    path: &'a str,
    text: &'a str,
    language: Language,
    tree: Tree,
}

impl<'a> SourceFile<'a> {
    /// Returns `None` if the file does not parse, or has bytes that could not be written back.
    pub fn parse(path: &'a str, text: &'a str) -> Option<Self> {
        if text.contains(char::REPLACEMENT_CHARACTER) {
            return None;
        }
        let tree = syntax::parse(path, text)?;
        Some(Self { path, text, language: Language::of(path)?, tree })
    }

    /// Returns the functions that the grammar has understood.
    pub fn functions(&self) -> Vec<Function<'_>> {
        let nodes = syntax::production_nodes(&self.tree, self.text).into_iter();
        nodes.filter(|node| !node.has_error()).filter_map(|node| Function::of(node, self.text)).collect()
    }

    /// Returns all mutants of the `wanted` functions. Each may also return one of the literals in `values`.
    pub fn mutants_of(&self, wanted: &[Function<'_>], values: &[String]) -> Vec<Mutant> {
        let wanted: HashSet<_> = wanted.iter().map(|function| function.node.id()).collect();
        let is_wanted = |function: &Function<'_>| wanted.contains(&function.node.id());
        self.mutants(&|function, _| function.is_some_and(is_wanted), &is_wanted, values)
    }

    fn mutants(
        &self,
        wants_expression: &dyn Fn(Option<&Function<'_>>, usize) -> bool,
        wants_body: &dyn Fn(&Function<'_>) -> bool,
        values: &[String],
    ) -> Vec<Mutant> {
        let mut mutants = Vec::new();
        let mut enclosing: Vec<Function<'_>> = Vec::new();
        let mut skipped_until = 0;
        for node in syntax::production_nodes(&self.tree, self.text) {
            if node.start_byte() < skipped_until || mutants.len() >= MUTANT_LIMIT {
                continue;
            }
            enclosing.retain(|function| node.start_byte() < function.node.end_byte());
            let line = node.start_position().row + 1;
            let edits = match Function::of(node, self.text) {
                Some(function) if !node.has_error() => {
                    enclosing.push(function);
                    if wants_body(&function) { bodies::edits(&function, self, values) } else { Vec::new() }
                }
                None if !node.is_error() && !expressions::is_off_limits(node, self.text) => {
                    if wants_expression(enclosing.last(), line) { expressions::edits(node, self) } else { Vec::new() }
                }
                _ => {
                    skipped_until = node.end_byte();
                    continue;
                }
            };
            mutants.extend(edits.into_iter().map(|edit| self.mutant(edit, line, enclosing.last())));
        }
        mutants
    }

    fn mutant(&self, edit: Edit, line: usize, function: Option<&Function<'_>>) -> Mutant {
        let Edit { kind, range, replacement, change } = edit;
        let change = match function {
            Some(function) if kind != MutantKind::Body => format!("{change} in {}", function.name),
            _ => change,
        };
        let function = function.map(|function| FunctionId {
            path: self.path.to_owned(),
            name: function.name.to_owned(),
            line: function.node.start_position().row + 1,
        });
        Mutant { path: self.path.to_owned(), line, function, kind, change, range, replacement }
    }

    fn text_of(&self, node: Node<'_>) -> &'a str {
        syntax::text(node, self.text)
    }
}

/// The mutants of a change's production code.
#[derive(Debug, Default)]
pub struct ChangedCode {
    pub mutants: Vec<Mutant>,
    /// The files that are too large or do not parse, in whole or at a changed line.
    pub unparsed: Vec<String>,
}

/// Returns the mutants of the new and changed functions, and of the changed lines.
///
/// A function that was only moved or reformatted has none.
pub fn of_change(changes: &[FileChange]) -> ChangedCode {
    let code =
        || changes.iter().filter(|change| is_production(&change.path) && !change.new.whole().is_some_and(is_generated));
    let hasher = RandomState::new();
    let digest = |function: &Function<'_>, text| {
        hasher.hash_one((syntax::tokens(function.node, text), syntax::block_sizes(function.node)))
    };
    let mut old_functions = HashSet::new();
    for old in code().filter_map(|change| SourceFile::parse(&change.path, change.old.whole()?)) {
        old_functions.extend(old.functions().iter().map(|function| digest(function, old.text)));
    }
    let mut found = ChangedCode::default();
    for change in code().filter(|change| change.new != planproof_gates::Text::Absent) {
        let Some(file) = change.new.whole().and_then(|text| SourceFile::parse(&change.path, text)) else {
            found.unparsed.push(change.path.clone());
            continue;
        };
        let added: HashSet<_> = change.added_lines().into_iter().collect();
        let is_added: Vec<_> = file.text.lines().map(|line| added.contains(line.trim())).collect();
        let is_added = |line: usize| is_added.get(line - 1) == Some(&true);
        let mut functions = file.functions();
        functions.retain(|function| !old_functions.contains(&digest(function, file.text)));
        let changed_functions: HashSet<_> = functions.into_iter().map(|function| function.node.id()).collect();
        let is_changed = |function: &Function<'_>| changed_functions.contains(&function.node.id());
        let room = MUTANT_LIMIT.saturating_sub(found.mutants.len());
        let mutants =
            file.mutants(&|function, line| is_added(line) && function.is_none_or(is_changed), &is_changed, &[]);
        found.mutants.extend(mutants.into_iter().take(room));
        let has_changed_error = |node: &Node<'_>| {
            let is_broken = node.is_error() || (node.has_error() && Function::of(*node, file.text).is_some());
            is_broken && (node.start_position().row..=node.end_position().row).any(|row| is_added(row + 1))
        };
        if file.tree.root_node().has_error()
            && syntax::production_nodes(&file.tree, file.text).iter().any(has_changed_error)
        {
            found.unparsed.push(change.path.clone());
        }
    }
    // A change to nothing but a string, such as a version, needs no test.
    if found.mutants.iter().all(|mutant| mutant.kind == MutantKind::Subtle) {
        found.mutants.clear();
    }
    found
}

/// Orders mutants by kind, and takes them from each function in turn, so that a short budget reaches all functions.
pub fn in_trial_order<'m>(mutants: impl IntoIterator<Item = &'m Mutant>) -> Vec<&'m Mutant> {
    let mut seen = HashMap::<_, usize>::new();
    let mut ranked = Vec::new();
    for mutant in mutants {
        let turn = seen.entry((&mutant.function, mutant.kind as u8)).or_default();
        // A function's further body mutants say less than its expressions.
        let kind = if mutant.kind == MutantKind::Body && *turn > 0 { MutantKind::Expression } else { mutant.kind };
        ranked.push(((kind, *turn), mutant));
        *turn += 1;
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, mutant)| mutant).collect()
}
