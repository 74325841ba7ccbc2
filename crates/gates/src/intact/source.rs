//! A file as its tests, and the helpers and data that they use.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, RandomState};
use std::ops::Range;
use std::sync::LazyLock;

use tree_sitter::{Node, Parser};

use super::assertion::Reach;
use super::body::{Body, LOOPS};
use super::languages::{self, Item, Language};
use super::tokens::{children, field, tokens};

/// Deeper trees are not walked, which bounds the stack.
const DEPTH_LIMIT: u32 = 400;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mark {
    /// What it does to a test, to follow "is now".
    pub effect: &'static str,
    pub condition: String,
}

impl Mark {
    pub const FOCUSED: &str = "focused, so that others do not run";

    pub fn skip(condition: &str) -> Self {
        Self { effect: "skipped", condition: condition.split_whitespace().collect() }
    }

    pub fn focus() -> Self {
        Self { effect: Self::FOCUSED, condition: String::new() }
    }

    pub fn expected_failure() -> Self {
        Self { effect: "expected to fail", condition: String::new() }
    }
}

/// A hash with a random key, so that no file can be written to collide with another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Digest(u64);

impl Digest {
    fn of(value: impl Hash) -> Self {
        static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        Self(KEY.hash_one(value))
    }
}

/// A test, a helper, or a piece of data.
#[derive(Clone, Debug)]
pub struct Unit {
    pub name: String,
    /// The classes, modules or groups around it.
    pub scope: Vec<String>,
    pub is_test: bool,
    pub is_data: bool,
    pub bytes: Range<usize>,
    pub first_statement: usize,
    /// Equal for two units with the same tokens.
    pub tokens: Digest,
    /// Equal for two units with the same values.
    pub values: Digest,
    pub body: Body,
}

#[derive(Debug)]
pub struct Source {
    pub path: String,
    pub text: String,
    pub units: Vec<Unit>,
    /// Rust's `mod name;`, each with what disables it.
    pub modules: Vec<(String, Vec<Mark>)>,
    pub has_errors: bool,
    /// For a file without tests: how many of its assertions can fail.
    pub helper_assertions: usize,
    /// The indexes of the units of each name.
    by_name: HashMap<String, Vec<usize>>,
    line_ends: Vec<usize>,
    is_for_tests: bool,
    copies: usize,
}

impl Source {
    /// `copies` is as for [`Body::of`].
    pub fn parse(path: &str, text: &str, copies: &mut usize) -> Option<Self> {
        let language = languages::of(path)?;
        let mut parser = Parser::new();
        parser.set_language(&language.grammar(path)).ok()?;
        let tree = parser.parse(text, None).filter(|tree| is_shallow(tree.root_node()))?;
        let (units, modules) = Default::default();
        let mut source = Self {
            path: path.to_owned(),
            text: text.to_owned(),
            units,
            modules,
            has_errors: tree.root_node().has_error(),
            helper_assertions: 0,
            by_name: HashMap::new(),
            line_ends: text.match_indices('\n').map(|(at, _)| at).collect(),
            is_for_tests: planproof_model::files::is_test(path),
            copies: *copies,
        };
        let around = Around {
            language,
            text,
            scope: Vec::new(),
            marks: language.file_marks(text),
            is_seen: language.is_seen(path),
            tables: Vec::new(),
        };
        source.read_scope(tree.root_node(), &around);
        if source.tests().next().is_none() && source.is_for_tests {
            let assertions = Body::of(&[], tree.root_node(), text, &mut source.copies).assertions;
            source.helper_assertions = assertions.iter().filter(|one| one.reach != Reach::Never).count();
        }
        if language.later_shadows_earlier() {
            let mut seen = std::collections::HashSet::new();
            source
                .units
                .iter_mut()
                .rev()
                .for_each(|unit| unit.is_test &= seen.insert((unit.scope.clone(), unit.name.clone())));
        }
        for (index, unit) in source.units.iter().enumerate() {
            source.by_name.entry(unit.name.clone()).or_default().push(index);
        }
        *copies = source.copies;
        Some(source)
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = &Unit> + use<'_> {
        self.by_name.get(name).into_iter().flatten().map(|index| &self.units[*index])
    }

    pub fn line_of(&self, unit: &Unit) -> usize {
        self.line_ends.partition_point(|end| *end < unit.bytes.start) + 1
    }

    pub fn tests(&self) -> impl Iterator<Item = &Unit> {
        self.units.iter().filter(|unit| unit.is_test)
    }

    /// Whether the unit is a helper or data that belongs to tests. In a file of code, what stands at the top is the code.
    pub fn is_support(&self, unit: &Unit) -> bool {
        !unit.is_test && (self.is_for_tests || !unit.scope.is_empty())
    }

    /// Reads a file, class or group. What skips in its set-up skips all of its tests.
    fn read_scope<'t>(&mut self, node: Node<'t>, around: &Around<'_, 't>) {
        let (first, mut marks) = (self.units.len(), Vec::new());
        for child in children(node) {
            self.read(child, around, &mut marks);
        }
        for unit in &mut self.units[first..] {
            unit.body.marks.extend(marks.iter().cloned());
        }
    }

    fn read<'t>(&mut self, node: Node<'t>, around: &Around<'_, 't>, scope_marks: &mut Vec<Mark>) {
        let mut inner = around.clone();
        match around.language.item(node, around.text) {
            Some(Item::Unit { name, is_test, is_data, marks, start, body, tables }) => {
                let tables = [around.tables.clone(), tables].concat();
                let mut walked = Body::of(&tables, body, around.text, &mut self.copies);
                if self.copies == 0 {
                    return;
                }
                let lower = name.to_lowercase().replace('_', "");
                if !is_test && ["setup", "before", "testmain"].iter().any(|start| lower.starts_with(start)) {
                    scope_marks.extend(walked.marks.iter().cloned());
                }
                walked.marks.extend(around.marks.iter().cloned().chain(marks));

                self.units.push(Unit {
                    scope: around.scope.clone(),
                    is_test: is_test && around.is_seen,
                    bytes: start..node.end_byte(),
                    first_statement: languages::first_statement(body),
                    tokens: Digest::of(
                        tables.iter().chain([&body]).flat_map(|part| tokens(*part, around.text)).collect::<Vec<_>>(),
                    ),
                    values: Digest::of(&walked.values),
                    body: walked,
                    is_data,
                    name,
                });
            }
            Some(Item::Group { name, is_seen, marks, body, tables }) => {
                inner.scope.push(name);
                inner.is_seen &= is_seen;
                inner.marks.extend(marks);
                inner.tables.extend(tables);
                self.read_scope(body, &inner);
            }
            Some(Item::Module { name, marks }) => self.modules.push((name, marks)),
            Some(Item::Marks(marks)) => scope_marks.extend(marks),
            None => {
                inner
                    .marks
                    .extend((node.kind() == "if_statement").then(|| Mark::skip(field(node, "condition", around.text))));
                inner.tables.extend(rows_looped_over(node, around.text));
                for child in children(node) {
                    self.read(child, &inner, scope_marks);
                }
            }
        }
    }
}

/// What a unit inherits from where it stands.
#[derive(Clone)]
struct Around<'s, 't> {
    language: &'static dyn Language,
    text: &'s str,
    scope: Vec<String>,
    marks: Vec<Mark>,
    /// The runner looks here.
    is_seen: bool,
    tables: Vec<Node<'t>>,
}

/// The rows of a loop that may declare a test for each.
fn rows_looped_over<'t>(node: Node<'t>, source: &str) -> Option<Node<'t>> {
    let callee = node.child_by_field_name("function").filter(|callee| field(*callee, "property", source) == "forEach");
    callee
        .and_then(|callee| callee.child_by_field_name("object"))
        .or(node.child_by_field_name("right").filter(|_| LOOPS.contains(&node.kind())))
}

fn is_shallow(root: Node<'_>) -> bool {
    let (mut cursor, mut depth) = (root.walk(), 0);
    loop {
        if cursor.goto_first_child() {
            depth += 1;
            if depth > DEPTH_LIMIT {
                return false;
            }
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return true;
            }
            depth -= 1;
        }
    }
}
