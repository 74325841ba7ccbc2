//! Parses a source file into its tests, and the helpers and data that they use.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, Hash, RandomState};
use std::ops::Range;
use std::sync::LazyLock;

use tree_sitter::Node;

use super::body::{Body, LOOP_KINDS};
use super::languages::{self, Conventions, Item};
use crate::syntax::{block_sizes, children, field, tokens};

/// An attribute, decorator or call that skips a test, focuses it, or expects it to fail.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mark {
    /// A phrase that completes "is now ...", such as "skipped".
    pub effect: &'static str,
    /// The condition as written, without white space. Empty for an unconditional mark.
    pub condition: String,
}

impl Mark {
    pub(crate) const FOCUSED: &str = "focused, so that others do not run";

    pub fn skip(condition: &str) -> Self {
        Self { effect: "skipped", condition: condition.split_whitespace().collect() }
    }

    pub fn focus() -> Self {
        Self { effect: Self::FOCUSED, condition: String::new() }
    }

    pub(crate) fn expected_failure() -> Self {
        Self { effect: "expected to fail", condition: String::new() }
    }
}

/// A hash with a random key, so that a file cannot be crafted to collide with another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Digest(u64);

impl Digest {
    fn of(value: impl Hash) -> Self {
        static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        Self(KEY.hash_one(value))
    }
}

/// A test, a helper, or a data definition.
#[derive(Clone, Debug)]
pub struct Unit {
    pub name: String,
    /// The names of the enclosing classes, modules or groups.
    pub scope: Vec<String>,
    pub is_test: bool,
    pub is_data: bool,
    pub bytes: Range<usize>,
    /// Equal for two units with the same tokens in the same blocks.
    pub tokens: Digest,
    /// Equal for two units with the same values.
    pub values: Digest,
    pub body: Body,
}

/// One version of a parsed file.
#[derive(Debug)]
pub struct Source {
    pub path: String,
    pub text: String,
    pub units: Vec<Unit>,
    /// The name and marks of each Rust `mod name;` declaration.
    pub modules: Vec<(String, Vec<Mark>)>,
    pub has_errors: bool,
    /// For a test file that has only helpers, the number of its assertions. Otherwise zero.
    pub helper_assertions: usize,
    /// The indexes of the units of each name.
    by_name: HashMap<String, Vec<usize>>,
    line_ends: Vec<usize>,
    is_test_file: bool,
    copy_budget: usize,
}

impl Source {
    /// Parses a file. Returns `None` if its language is unsupported or it nests too deeply.
    ///
    /// See [`Body::of`] for `copy_budget`.
    pub fn parse(path: &str, text: &str, copy_budget: &mut usize) -> Option<Self> {
        let language = languages::of(path)?;
        let tree = crate::syntax::parse(path, text)?;
        let mut source = Self {
            path: path.to_owned(),
            text: text.to_owned(),
            units: Vec::new(),
            modules: Vec::new(),
            has_errors: tree.root_node().has_error(),
            helper_assertions: 0,
            by_name: HashMap::new(),
            line_ends: text.match_indices('\n').map(|(at, _)| at).collect(),
            is_test_file: planproof_model::files::is_test(path),
            copy_budget: *copy_budget,
        };
        let context = ScopeContext {
            language,
            text,
            scope: Vec::new(),
            marks: language.file_marks(text),
            is_discovered: language.is_discovered(path),
            tables: Vec::new(),
        };
        source.read_scope(tree.root_node(), &context);
        if source.tests().next().is_none() && source.is_test_file {
            source.helper_assertions = Body::of(&[], tree.root_node(), text, &mut source.copy_budget).assertions.len();
        }
        if language.later_shadows_earlier() {
            let mut seen = HashSet::new();
            source
                .units
                .iter_mut()
                .rev()
                .for_each(|unit| unit.is_test &= seen.insert((unit.scope.clone(), unit.name.clone())));
        }
        for (index, unit) in source.units.iter().enumerate() {
            source.by_name.entry(unit.name.clone()).or_default().push(index);
        }
        *copy_budget = source.copy_budget;
        Some(source)
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = &Unit> + use<'_> {
        self.by_name.get(name).into_iter().flatten().map(|index| &self.units[*index])
    }

    pub(crate) fn line_of(&self, unit: &Unit) -> usize {
        self.line_ends.partition_point(|end| *end < unit.bytes.start) + 1
    }

    pub fn tests(&self) -> impl Iterator<Item = &Unit> {
        self.units.iter().filter(|unit| unit.is_test)
    }

    /// Returns whether `new` has another version of one of this file's helpers, fixtures or set-up functions.
    pub(crate) fn has_helper_edited_in(&self, new: &Self) -> bool {
        let versions: HashSet<_> = new.units.iter().map(|unit| (&unit.name, unit.tokens)).collect();
        let mut helpers = self.units.iter().filter(|unit| self.is_support(unit) && !unit.is_data);
        helpers.any(|helper| {
            new.named(&helper.name).next().is_some() && !versions.contains(&(&helper.name, helper.tokens))
        })
    }

    /// Returns whether the unit is a helper or data for tests.
    /// Top-level units of a non-test file are the code under test.
    pub(crate) fn is_support(&self, unit: &Unit) -> bool {
        !unit.is_test && (self.is_test_file || !unit.scope.is_empty())
    }

    /// Reads a file, class or group. A skip in its set-up code applies to all of its tests.
    fn read_scope<'t>(&mut self, node: Node<'t>, context: &ScopeContext<'_, 't>) {
        let first = self.units.len();
        let mut marks = Vec::new();
        for child in children(node) {
            self.read_node(child, context, &mut marks);
        }
        for unit in &mut self.units[first..] {
            unit.body.marks.extend(marks.iter().cloned());
        }
    }

    fn read_node<'t>(&mut self, node: Node<'t>, context: &ScopeContext<'_, 't>, scope_marks: &mut Vec<Mark>) {
        let mut inner = context.clone();
        match context.language.item(node, context.text) {
            Some(Item::Unit { name, is_test, is_data, marks, start, body, tables }) => {
                let tables = [context.tables.clone(), tables].concat();
                let mut summary = Body::of(&tables, body, context.text, &mut self.copy_budget);
                if self.copy_budget == 0 {
                    return;
                }
                let lower = name.to_lowercase().replace('_', "");
                if !is_test && ["setup", "before", "testmain"].iter().any(|start| lower.starts_with(start)) {
                    scope_marks.extend(summary.marks.iter().cloned());
                }
                summary.marks.extend(context.marks.iter().cloned().chain(marks));

                self.units.push(Unit {
                    scope: context.scope.clone(),
                    is_test: is_test && context.is_discovered,
                    bytes: start..node.end_byte(),
                    tokens: Digest::of((
                        tables.iter().chain([&body]).flat_map(|part| tokens(*part, context.text)).collect::<Vec<_>>(),
                        block_sizes(body),
                    )),
                    values: Digest::of(&summary.values),
                    body: summary,
                    is_data,
                    name,
                });
            }
            Some(Item::Group { name, is_discovered, marks, body, tables }) => {
                inner.scope.push(name);
                inner.is_discovered &= is_discovered;
                inner.marks.extend(marks);
                inner.tables.extend(tables);
                self.read_scope(body, &inner);
            }
            Some(Item::Module { name, marks }) => self.modules.push((name, marks)),
            Some(Item::Marks(marks)) => scope_marks.extend(marks),
            None => {
                if node.kind() == "if_statement" {
                    inner.marks.push(Mark::skip(field(node, "condition", context.text)));
                }
                inner.tables.extend(rows_looped_over(node, context.text));
                for child in children(node) {
                    self.read_node(child, &inner, scope_marks);
                }
            }
        }
    }
}

/// The state that a unit inherits from its enclosing scopes.
#[derive(Clone)]
struct ScopeContext<'s, 't> {
    language: &'static dyn Conventions,
    text: &'s str,
    scope: Vec<String>,
    marks: Vec<Mark>,
    /// The runner looks for tests in this scope.
    is_discovered: bool,
    tables: Vec<Node<'t>>,
}

/// Returns the collection that a loop or `forEach` iterates over. Such a loop may declare a test for each row.
fn rows_looped_over<'t>(node: Node<'t>, source: &str) -> Option<Node<'t>> {
    let callee = node.child_by_field_name("function").filter(|callee| field(*callee, "property", source) == "forEach");
    if let Some(collection) = callee.and_then(|callee| callee.child_by_field_name("object")) {
        return Some(collection);
    }
    if LOOP_KINDS.contains(&node.kind()) { node.child_by_field_name("right") } else { None }
}
