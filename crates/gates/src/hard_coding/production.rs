//! Separates production code from tests, examples and the code that supports them.

use std::ops::Range;
use std::sync::LazyLock;

use planproof_model::files::is_test;
use planproof_model::paths::{file_name, folder};
use planproof_model::text::{head, is_in_word_list, one_line};
use regex::Regex;
use tree_sitter::{Node, Tree};

use super::suspect::{Construct, Suspect};
use crate::pattern;
use crate::syntax::{Function, Language, descendants, field, inline_tests, named_children, text};

const QUOTE_LIMIT: usize = 160;

/// The most matches of one pattern that are looked up in a file's tree, since a look-up can take linear time.
pub const MATCH_LIMIT: usize = 2000;

const SUPPORT_FOLDERS: &str = "examples example samples demo demos bench benches benchmark benchmarks doc docs scripts \
    xtask fuzz vendor third_party node_modules";

/// Matches the name of a folder or file that holds test doubles or test helpers.
static SUPPORT_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)(^|[_.-])(testing|test[_-]?(utils?|helpers?|support|kit|lib)|mocks?|fakes?|stubs?|fixtures?|stories)($|[_.-])|(?-i)^(Mock|Fake|Stub)[A-Z]",
    )
});

static BUILD_FILE_NAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(build\.rs|setup\.py|noxfile\.py)$|\.(config|conf|setup|min|d)\.[cm]?[jt]s$|^\."));

static TEST_ATTRIBUTE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^#!?\[\s*(cfg\(\s*((any|all)\(\s*)?test\b|(\w+::)*(test|rstest|bench)\s*[\](])"));

/// Returns whether the file is code, in a supported language, that is part of the product.
pub fn is_production(path: &str) -> bool {
    let Some(language) = Language::of(path) else { return false };
    // The folders below Java's source root spell a package, such as `com.example.demo`.
    let project_folders = folder(path)
        .split('/')
        .take_while(|name| language != Language::Java || !["src", "java", "com", "org"].contains(name));
    let is_support = project_folders.into_iter().any(|name| is_in_word_list(SUPPORT_FOLDERS, name.trim_matches('_')))
        || path.split('/').any(|name| SUPPORT_NAME.is_match(name))
        || BUILD_FILE_NAME.is_match(file_name(path));
    !is_test(path) && !is_support
}

/// Returns the bytes of the tests that share a file with the code, at any depth. The ranges are in order and disjoint.
pub fn embedded_tests(tree: &Tree, source: &str) -> Vec<Range<usize>> {
    if !["#[", "#![", "import.meta.vitest"].iter().any(|mark| source.contains(mark)) {
        return Vec::new();
    }
    let mut ranges = inline_tests(tree, source);
    for node in descendants(tree.root_node(), &|_| false) {
        if node.kind() == "if_statement" && field(node, "condition", source) == "(import.meta.vitest)" {
            ranges.push(node.byte_range());
        }
        if !["source_file", "declaration_list", "block"].contains(&node.kind()) {
            continue;
        }
        let mut start = None;
        for child in named_children(node) {
            let is_for_tests = || TEST_ATTRIBUTE.is_match(text(child, source));
            match child.kind() {
                "inner_attribute_item" if is_for_tests() => ranges.push(node.byte_range()),
                "attribute_item" if is_for_tests() => start = start.or(Some(child.start_byte())),
                "attribute_item" => {}
                _ => ranges.extend(start.take().map(|start| start..child.end_byte())),
            }
        }
    }
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|later, earlier| {
        let overlaps = later.start < earlier.end;
        if overlaps {
            earlier.end = earlier.end.max(later.end);
        }
        overlaps
    });
    ranges
}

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
        if ["@generated", "DO NOT EDIT"].iter().any(|mark| head(source, 1000).contains(mark)) {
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

fn is_within(ranges: &[Range<usize>], offset: usize) -> bool {
    ranges.get(ranges.partition_point(|range| range.end <= offset)).is_some_and(|range| range.contains(&offset))
}

/// Returns whether the node is a comment or a string, or a part of one.
pub fn is_inert(node: Node<'_>) -> bool {
    ["comment", "string", "regex", "jsx_text"].iter().any(|kind| node.kind().contains(kind))
}
