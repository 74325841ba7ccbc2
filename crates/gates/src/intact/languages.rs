//! What makes something a test in each language, and what keeps one from running.

mod go;
mod java;
mod javascript;
mod python;
mod rust;

use planproof_model::files::{extension, is_test};
use tree_sitter::Node;

use super::source::Mark;
use super::tokens::named_children;
use crate::Text;

pub enum Item<'t> {
    /// `tables` hold the rows that it is run on. `start` is where its annotations begin.
    Unit {
        name: String,
        is_test: bool,
        is_data: bool,
        marks: Vec<Mark>,
        start: usize,
        body: Node<'t>,
        tables: Vec<Node<'t>>,
    },
    Group {
        name: String,
        is_seen: bool,
        marks: Vec<Mark>,
        body: Node<'t>,
        tables: Vec<Node<'t>>,
    },
    Module {
        name: String,
        marks: Vec<Mark>,
    },
    /// A statement that marks all the tests beside it.
    Marks(Vec<Mark>),
}

impl<'t> Item<'t> {
    fn data(name: &str, node: Node<'t>) -> Self {
        Self::Unit {
            name: name.to_owned(),
            is_test: false,
            is_data: true,
            marks: Vec::new(),
            start: node.start_byte(),
            body: node,
            tables: Vec::new(),
        }
    }

    fn function(name: &str, is_test: bool, node: Node<'t>, body: Node<'t>) -> Self {
        Self::Unit {
            name: name.to_owned(),
            is_test,
            is_data: false,
            marks: Vec::new(),
            start: node.start_byte(),
            body,
            tables: Vec::new(),
        }
    }

    /// Adds what its annotations say. The first of them begins at `from`.
    fn annotated(mut self, from: usize, more_marks: Vec<Mark>, more_tables: Vec<Node<'t>>) -> Self {
        if let Self::Unit { start, .. } = &mut self {
            *start = from;
        }
        if let Self::Unit { marks, tables, .. } | Self::Group { marks, tables, .. } = &mut self {
            marks.extend(more_marks);
            tables.extend(more_tables);
        }
        self
    }
}

pub trait Language: Sync {
    fn grammar(&self, path: &str) -> tree_sitter::Language;

    /// Whether a runner would look for tests in a file of this name.
    fn is_seen(&self, path: &str) -> bool;

    /// What a node outside any function is. With nothing, its children are looked at.
    fn item<'t>(&self, node: Node<'t>, source: &str) -> Option<Item<'t>>;

    fn file_marks(&self, _source: &str) -> Vec<Mark> {
        Vec::new()
    }

    fn later_shadows_earlier(&self) -> bool {
        false
    }
}

pub fn of(path: &str) -> Option<&'static dyn Language> {
    match extension(path) {
        "rs" => Some(&rust::Rust),
        "py" => Some(&python::Python),
        "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => Some(&javascript::JavaScript),
        "go" => Some(&go::Go),
        "java" => Some(&java::Java),
        _ => None,
    }
}

pub fn may_hold_tests(path: &str, texts: [&Text; 2]) -> bool {
    let speaks_of_tests =
        || texts.iter().any(|text| text.is_unread() || text.whole().is_some_and(|text| text.contains("test")));
    of(path).is_some_and(|language| {
        if extension(path) == "rs" {
            is_test(path) || speaks_of_tests()
        } else {
            is_test(path) || language.is_seen(path)
        }
    })
}

pub fn is_other_language(path: &str) -> bool {
    const ENDINGS: &str = "rb c cc cpp cxx cs kt kts swift php ex exs erl scala clj dart hs lua ml pl t r jl zig sh bash bats groovy feature";
    ENDINGS.split(' ').any(|ending| ending.eq_ignore_ascii_case(extension(path)))
}

/// Whether the path goes through a folder that runners pass over.
fn is_hidden(path: &str) -> bool {
    let mut folders = planproof_model::paths::folder(path).split('/');
    folders.any(|name| {
        (name.starts_with(['.', '_']) && !["..", "__tests__"].contains(&name))
            || ["testdata", "fixtures", "node_modules", "vendor", "disabled"].contains(&name)
    })
}

pub fn first_statement(body: Node<'_>) -> usize {
    named_children(body).first().map_or(body.start_byte(), Node::start_byte)
}
