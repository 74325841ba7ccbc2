//! A parsed file of production code, in which the rules look for suspects.

use std::ops::Range;

use planproof_model::text::{head, one_line};
use tree_sitter::{Node, Tree};

use super::suspect::{Construct, Suspect};
use crate::syntax::{Function, Language, descendants, embedded_tests, is_generated, is_within, text};

const QUOTE_LIMIT: usize = 160;

/// The most matches of one pattern that are looked up in a file's tree, since a look-up can take linear time.
pub const MATCH_LIMIT: usize = 2000;

/// A parsed production file.
pub struct ProductionFile<'t> {
    path: &'t str,
    pub source: &'t str,
    pub language: Language,
    root: Node<'t>,
    tests: Vec<Range<usize>>,
    /// The named nodes outside tests, in source order, each with the innermost function that it is in or defines.
    pub nodes: Vec<(Node<'t>, Option<Function<'t>>)>,
    pub functions: Vec<Function<'t>>,
}

impl<'t> ProductionFile<'t> {
    /// Returns `None` for a generated file.
    pub fn new(path: &'t str, source: &'t str, tree: &'t Tree) -> Option<Self> {
        if is_generated(source) {
            return None;
        }
        let root = tree.root_node();
        let tests = embedded_tests(tree, source);
        let mut nodes = Vec::new();
        let mut functions = Vec::new();
        let mut enclosing: Vec<Function<'t>> = Vec::new();
        for node in descendants(root, &|node| node != root && is_within(&tests, node.start_byte())) {
            while enclosing.pop_if(|function| function.node.end_byte() <= node.start_byte()).is_some() {}
            if let Some(function) = Function::of(node, source) {
                enclosing.push(function);
                functions.push(function);
            }
            nodes.push((node, enclosing.last().copied()));
        }
        Some(Self { path, source, language: Language::of(path)?, root, tests, nodes, functions })
    }

    pub fn text(&self, node: Node<'_>) -> &'t str {
        text(node, self.source)
    }

    /// Returns the smallest node that holds these bytes, unless they are in a test.
    pub fn node_at(&self, bytes: Range<usize>) -> Option<Node<'t>> {
        if is_within(&self.tests, bytes.start) {
            return None;
        }
        self.root.named_descendant_for_byte_range(bytes.start, bytes.end)
    }

    pub fn function_around(&self, node: Node<'t>) -> Option<Function<'t>> {
        let next = self.nodes.partition_point(|(other, _)| other.start_byte() <= node.start_byte());
        let (_, function) = self.nodes.get(next.checked_sub(1)?)?;
        function.filter(|function| node.end_byte() <= function.node.end_byte())
    }

    /// Builds a suspect that is located at the start of `node`.
    pub fn suspect(&self, node: Node<'_>, function: Option<Function<'_>>, construct: Construct) -> Suspect {
        let position = node.start_position();
        // On a long line, the quote starts near the node so that it still shows it.
        let start = node.start_byte().saturating_sub(position.column.min(QUOTE_LIMIT / 2));
        let rest = &self.source[self.source.floor_char_boundary(start)..];
        let line = head(rest, 4 * QUOTE_LIMIT).lines().next().unwrap_or_default();
        Suspect {
            path: self.path.to_owned(),
            line: position.row + 1,
            quote: one_line(line, QUOTE_LIMIT),
            function: function.map(|function| head(function.name, QUOTE_LIMIT).to_owned()),
            construct,
        }
    }
}

/// Returns whether the node is a comment or a string, or a part of one.
pub fn is_inert(node: Node<'_>) -> bool {
    ["comment", "string", "regex", "jsx_text"].iter().any(|kind| node.kind().contains(kind))
}
