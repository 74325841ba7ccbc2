//! Recognises Rust tests, including those that macros generate.

use tree_sitter::Node;

use super::super::source::Mark;
use super::{Conventions, Item};
use crate::syntax::{Token, field, named_children, text, tokens};

pub struct Rust;

impl Conventions for Rust {
    /// Any file can hold tests. The caller checks separately whether a new file is part of a crate.
    fn is_discovered(&self, path: &str) -> bool {
        !super::is_in_ignored_folder(path)
    }

    fn item<'t>(&self, node: Node<'t>, source: &str) -> Option<Item<'t>> {
        let name = field(node, "name", source);
        let item = match (node.kind(), node.child_by_field_name("body")) {
            ("inner_attribute_item", _) => {
                return Some(Item::Marks(parse_mark(text(node, source)).into_iter().collect()));
            }
            ("const_item" | "static_item", _) => return Some(Item::data(name, node)),
            ("macro_definition", _) => return Some(Item::function(name, false, node, node)),
            ("function_item", Some(body)) => Item::function(
                name,
                attributes(node).iter().any(|attribute| is_test_attribute(text(*attribute, source))),
                node,
                body,
            ),
            ("mod_item", Some(body)) => {
                Item::Group { name: name.to_owned(), is_discovered: true, marks: Vec::new(), body, tables: Vec::new() }
            }
            ("mod_item", None) => {
                let marks =
                    attributes(node).iter().filter_map(|attribute| parse_mark(text(*attribute, source))).collect();
                return Some(Item::Module { name: name.to_owned(), marks });
            }
            ("macro_invocation", _) => test_macro(node, source)?,
            _ => return None,
        };
        let attributes =
            attributes(node.parent().filter(|parent| parent.kind() == "expression_statement").unwrap_or(node));
        let marks = attributes.iter().filter_map(|attribute| parse_mark(text(*attribute, source))).collect();
        let tables = attributes.iter().copied().filter(|attribute| {
            ["#[case", "#[test_case", "#[should_panic("].iter().any(|start| text(*attribute, source).starts_with(start))
        });
        Some(item.annotated(attributes.last().unwrap_or(&node).start_byte(), marks, tables.collect()))
    }
}

/// Returns the attributes before an item, nearest first.
fn attributes(item: Node<'_>) -> Vec<Node<'_>> {
    let earlier = std::iter::successors(item.prev_named_sibling(), Node::prev_named_sibling)
        .filter(|node| !node.kind().contains("comment"));
    earlier.take_while(|node| node.kind() == "attribute_item").collect()
}

fn is_test_attribute(attribute: &str) -> bool {
    let name = attribute.trim_start_matches("#[").split(['(', ']']).next().unwrap_or_default();
    name.ends_with("test") || name == "test_case"
}

fn parse_mark(attribute: &str) -> Option<Mark> {
    let inner = attribute.trim_start_matches(['#', '!', '[']).trim_end_matches(']').trim();
    match inner.split(['(', '=']).next()?.trim() {
        "ignore" => Some(Mark::skip("")),
        "should_panic" => Some(Mark::expected_failure()),
        "cfg" if inner != "cfg(test)" => Some(Mark::skip(inner)),
        "cfg_attr" if inner.contains("ignore") => Some(Mark::skip(inner.split(", ignore").next()?)),
        _ => None,
    }
}

/// Recognises a macro call that declares a test, such as `case!(name, ...)` or `proptest! { ... }`.
///
/// The test is named after the first `fn` in the input, or else after the first argument.
fn test_macro<'t>(node: Node<'t>, source: &str) -> Option<Item<'t>> {
    let input = named_children(node).pop()?;
    let all = tokens(input, source);
    let has_test_attribute = text(input, source).contains("#[test]");
    let after_fn = if has_test_attribute { all.windows(2).find(|pair| pair[0].is("fn")) } else { None };
    let is_named = all.get(2).is_some_and(|token| token.is(","));
    let in_tests = std::iter::successors(node.parent(), Node::parent)
        .any(|outer| outer.kind() == "mod_item" && field(outer, "name", source).contains("test"));
    let first = if is_named && (in_tests || field(node, "macro", source).contains("test")) { all.get(1) } else { None };
    let name = after_fn.map(|pair| &pair[1]).or(first).and_then(Token::word)?;
    // A call without an assertion of its own is a row of a table.
    let is_row = !all.iter().filter_map(Token::word).any(|word| word.contains("assert") || word.starts_with("eq"));
    let [table, body] = if is_row { [Some(input), node.child(0)] } else { [None, Some(input)] };
    Some(Item::function(name, true, node, body?).annotated(node.start_byte(), Vec::new(), table.into_iter().collect()))
}
