//! Separates production code from tests, examples and the code that supports them.

use std::ops::Range;
use std::sync::LazyLock;

use planproof_model::files::is_test;
use planproof_model::paths::{file_name, folder};
use planproof_model::text::{head, is_in_word_list};
use regex::Regex;
use tree_sitter::{Node, Tree};

use super::{Language, descendants, field, named_children, text};
use crate::pattern;

const SUPPORT_FOLDERS: &str = "examples example samples demo demos bench benches benchmark benchmarks doc docs scripts \
    xtask fuzz vendor third_party node_modules dist";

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
    let mut project_folders = folder(path)
        .split('/')
        .take_while(|name| language != Language::Java || !["src", "java", "com", "org"].contains(name));
    let is_support = project_folders.any(|name| is_in_word_list(SUPPORT_FOLDERS, name.trim_matches('_')))
        || path.split('/').any(|name| SUPPORT_NAME.is_match(name))
        || BUILD_FILE_NAME.is_match(file_name(path));
    !is_test(path) && !is_support
}

/// Returns the bytes of the tests that share a file with the code, at any depth. The ranges are in order and disjoint.
pub fn embedded_tests(tree: &Tree, source: &str) -> Vec<Range<usize>> {
    if !["#[", "#![", "import.meta.vitest"].iter().any(|mark| source.contains(mark)) {
        return Vec::new();
    }
    let mut ranges = Vec::new();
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

pub fn is_within(ranges: &[Range<usize>], offset: usize) -> bool {
    ranges.get(ranges.partition_point(|range| range.end <= offset)).is_some_and(|range| range.contains(&offset))
}

pub fn is_generated(source: &str) -> bool {
    ["@generated", "DO NOT EDIT"].iter().any(|mark| head(source, 1000).contains(mark))
}

/// Returns the file's named nodes in source order, without any tests that it holds.
pub fn production_nodes<'t>(tree: &'t Tree, source: &str) -> Vec<Node<'t>> {
    let tests = embedded_tests(tree, source);
    descendants(tree.root_node(), &|node| node != tree.root_node() && is_within(&tests, node.start_byte()))
}
