//! Parses source files with tree-sitter, and finds the parts that all supported languages have.

mod production;
mod tokens;

use std::ops::Range;

use planproof_model::files::extension;
use tree_sitter::{Node, Parser, Tree};

pub use self::production::{embedded_tests, is_generated, is_production, is_within, production_nodes};
pub use self::tokens::{Token, children, field, is_string, named_children, text, tokens};

/// A larger file is not parsed. A syntax tree takes up to 100 times the memory of its text.
pub const PARSED_FILE_LIMIT: usize = 1 << 20;

/// A file with a deeper syntax tree counts as unparsable, which bounds recursion.
const DEPTH_LIMIT: u32 = 400;

/// A language that planproof has a grammar for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Rust,
    Python,
    JavaScript,
    TypeScript,
    Go,
    Java,
}

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        match extension(path) {
            "rs" => Some(Self::Rust),
            "py" => Some(Self::Python),
            "js" | "jsx" | "mjs" | "cjs" => Some(Self::JavaScript),
            "ts" | "tsx" | "mts" | "cts" => Some(Self::TypeScript),
            "go" => Some(Self::Go),
            "java" => Some(Self::Java),
            _ => None,
        }
    }
}

/// Parses a file. Returns `None` if its language is unsupported, or if it is too large or nests too deeply.
///
/// The tree may hold error nodes.
pub fn parse(path: &str, text: &str) -> Option<Tree> {
    if text.len() > PARSED_FILE_LIMIT {
        return None;
    }
    let grammar = match Language::of(path)? {
        Language::Rust => tree_sitter_rust::LANGUAGE,
        Language::Python => tree_sitter_python::LANGUAGE,
        Language::JavaScript => tree_sitter_javascript::LANGUAGE,
        Language::TypeScript if extension(path) == "tsx" => tree_sitter_typescript::LANGUAGE_TSX,
        Language::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        Language::Go => tree_sitter_go::LANGUAGE,
        Language::Java => tree_sitter_java::LANGUAGE,
    };
    let mut parser = Parser::new();
    parser.set_language(&grammar.into()).ok()?;
    parser.parse(text, None).filter(|tree| is_shallow(tree.root_node()))
}

fn is_shallow(root: Node<'_>) -> bool {
    let mut cursor = root.walk();
    let mut depth = 0;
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

/// Returns the node and the named nodes below it, in source order. Nothing at or below a `skipped` node is returned.
pub fn descendants<'t>(node: Node<'t>, skipped: &dyn Fn(Node<'t>) -> bool) -> Vec<Node<'t>> {
    let mut found = Vec::new();
    let mut stack = vec![node];
    while let Some(node) = stack.pop() {
        if !skipped(node) {
            found.push(node);
            stack.extend(named_children(node).into_iter().rev());
        }
    }
    found
}

/// Returns the number of statements in each block. Python's tokens do not show where a block ends.
pub fn block_sizes(node: Node<'_>) -> Vec<usize> {
    let blocks = descendants(node, &|_| false).into_iter().filter(|node| node.kind() == "block");
    blocks.map(|block| children(block).len()).collect()
}

/// A function or method that has a name and a body.
#[derive(Clone, Copy, Debug)]
pub struct Function<'t> {
    pub name: &'t str,
    pub node: Node<'t>,
    /// A block, or the expression of a JavaScript arrow function.
    pub body: Node<'t>,
}

impl<'t> Function<'t> {
    /// Returns the function that `node` defines. In JavaScript it may take its name from what it is assigned to.
    pub fn of(node: Node<'t>, source: &'t str) -> Option<Self> {
        let name = match node.kind() {
            "function_item"
            | "function_definition"
            | "function_declaration"
            | "generator_function_declaration"
            | "method_declaration"
            | "method_definition" => field(node, "name", source),
            "arrow_function" | "function_expression" | "generator_function" => {
                let parent = node.parent()?;
                let target = match parent.kind() {
                    "variable_declarator" | "public_field_definition" => field(parent, "name", source),
                    "field_definition" => field(parent, "property", source),
                    "pair" => field(parent, "key", source),
                    "assignment_expression" => field(parent, "left", source),
                    "export_statement" => "default",
                    _ => field(node, "name", source),
                };
                target.rsplit('.').next().unwrap_or(target)
            }
            _ => return None,
        };
        if name.is_empty() { None } else { Some(Self { name, node, body: node.child_by_field_name("body")? }) }
    }
}

/// Returns the bytes of each top-level Rust item that is compiled only for tests, with its attributes, in source order.
pub fn inline_tests(tree: &Tree, source: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut attributes: Vec<Node<'_>> = Vec::new();
    for item in named_children(tree.root_node()) {
        if item.kind() == "attribute_item" {
            attributes.push(item);
            continue;
        }
        let is_for_tests = |attribute: &Node<'_>| {
            let written: String = text(*attribute, source).split_whitespace().collect();
            ["#[test]", "#[cfg(test)]"].contains(&written.as_str())
                || written.starts_with("#[cfg(all(test,")
                || written.ends_with("::test]")
        };
        if attributes.iter().any(is_for_tests) {
            found.push(attributes[0].start_byte()..item.end_byte());
        }
        attributes.clear();
    }
    found
}
