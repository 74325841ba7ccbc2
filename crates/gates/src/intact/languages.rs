//! Recognises tests, and the marks that disable them, in each supported language.

mod go;
mod java;
mod javascript;
mod python;
mod rust;

use planproof_model::files::{extension, is_test};
use tree_sitter::Node;

use super::source::Mark;
use crate::Text;
use crate::syntax::Language;

/// A syntax node outside any function that matters for tests.
pub enum Item<'t> {
    /// A test, a helper, or a data definition.
    Unit {
        name: String,
        is_test: bool,
        is_data: bool,
        marks: Vec<Mark>,
        /// The byte offset of its first annotation, or of the node if it has none.
        start: usize,
        body: Node<'t>,
        /// The nodes that hold the rows on which it is run.
        tables: Vec<Node<'t>>,
    },
    /// A class, an inline module or a `describe` block.
    Group {
        name: String,
        /// The runner looks for tests in this group.
        is_discovered: bool,
        marks: Vec<Mark>,
        body: Node<'t>,
        tables: Vec<Node<'t>>,
    },
    /// Rust's `mod name;`.
    Module { name: String, marks: Vec<Mark> },
    /// A statement that marks all the tests in its scope.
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

    /// Adds the marks and tables from the item's annotations, which begin at the byte offset `from`.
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

/// The conventions of one language's test runners.
pub trait Conventions: Sync {
    /// Returns whether a runner would look for tests in a file with this path.
    fn is_discovered(&self, path: &str) -> bool;

    /// Classifies a node outside any function. On `None`, the caller goes on to the node's children.
    fn item<'t>(&self, node: Node<'t>, source: &str) -> Option<Item<'t>>;

    /// Returns the marks that apply to the whole file, such as Go's build constraints.
    fn file_marks(&self, _source: &str) -> Vec<Mark> {
        Vec::new()
    }

    /// Returns whether a definition silently replaces an earlier one with the same name.
    fn later_shadows_earlier(&self) -> bool {
        false
    }
}

/// Returns the language of a file, if planproof has a parser for it.
pub fn of(path: &str) -> Option<&'static dyn Conventions> {
    Some(match Language::of(path)? {
        Language::Rust => &rust::Rust,
        Language::Python => &python::Python,
        Language::JavaScript | Language::TypeScript => &javascript::JavaScript,
        Language::Go => &go::Go,
        Language::Java => &java::Java,
    })
}

/// Returns whether the file should be parsed for tests. Any Rust file may hold tests, so its old and new `texts` count.
pub fn may_hold_tests(path: &str, texts: [&Text; 2]) -> bool {
    let mentions_tests =
        || texts.iter().any(|text| text.is_unread() || text.whole().is_some_and(|text| text.contains("test")));
    of(path).is_some_and(|language| {
        if extension(path) == "rs" {
            is_test(path) || mentions_tests()
        } else {
            is_test(path) || language.is_discovered(path)
        }
    })
}

/// Returns whether the file is code in a language that planproof has no parser for.
pub fn is_other_language(path: &str) -> bool {
    const EXTENSIONS: &str = "rb c cc cpp cxx cs kt kts swift php ex exs erl scala clj dart hs lua ml pl t r jl zig sh bash bats groovy feature";
    EXTENSIONS.split(' ').any(|known| known.eq_ignore_ascii_case(extension(path)))
}

/// Returns whether the path is inside a folder that test runners skip.
fn is_in_ignored_folder(path: &str) -> bool {
    let mut folders = planproof_model::paths::folder(path).split('/');
    folders.any(|name| {
        (name.starts_with(['.', '_']) && !["..", "__tests__"].contains(&name))
            || ["testdata", "fixtures", "node_modules", "vendor", "disabled"].contains(&name)
    })
}
