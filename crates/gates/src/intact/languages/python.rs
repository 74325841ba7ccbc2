//! Recognises pytest and unittest tests in Python.

use planproof_model::paths::file_name;
use tree_sitter::Node;

use super::super::body::Body;
use super::super::source::Mark;
use super::{Conventions, Item};
use crate::syntax::{field, named_children, text};

pub struct Python;

impl Conventions for Python {
    fn is_discovered(&self, path: &str) -> bool {
        (file_name(path).starts_with("test") || path.ends_with("_test.py")) && !super::is_in_ignored_folder(path)
    }

    fn item<'t>(&self, node: Node<'t>, source: &str) -> Option<Item<'t>> {
        let name = field(node, "name", source);
        match node.kind() {
            "function_definition" => {
                Some(Item::function(name, name.starts_with("test"), node, node.child_by_field_name("body")?))
            }
            "class_definition" => {
                let bases = field(node, "superclasses", source);
                let is_discovered =
                    name.starts_with("Test") || name.ends_with("Mixin") || !["", "()", "(object)"].contains(&bases);
                Some(Item::Group {
                    name: name.to_owned(),
                    is_discovered,
                    marks: Vec::new(),
                    body: node.child_by_field_name("body")?,
                    tables: Vec::new(),
                })
            }
            "decorated_definition" => {
                let decorators: Vec<_> =
                    named_children(node).into_iter().filter(|part| part.kind() == "decorator").collect();
                if decorators.iter().any(|decorator| text(*decorator, source).contains("fixture")) {
                    let definition = node.child_by_field_name("definition")?;
                    return Some(Item::function(field(definition, "name", source), false, node, definition));
                }
                let marks = decorators.iter().flat_map(|decorator| parse_marks(text(*decorator, source))).collect();
                let tables =
                    decorators.into_iter().filter(|decorator| text(*decorator, source).contains("parametr")).collect();
                Some(self.item(node.child_by_field_name("definition")?, source)?.annotated(
                    node.start_byte(),
                    marks,
                    tables,
                ))
            }
            "assignment" => Some(match field(node, "left", source) {
                "pytestmark" => Item::Marks(parse_marks(text(node, source))),
                "__test__" => Item::Marks(vec![Mark::skip("")]),
                _ if field(node, "right", source).contains("importorskip") => Item::Marks(vec![Mark::skip("")]),
                name => Item::data(name, node),
            }),
            "call" => Some(Item::Marks(Body::of(&[], node, source, &mut 0).marks)),
            _ => None,
        }
    }

    fn later_shadows_earlier(&self) -> bool {
        true
    }
}

/// Parses the marks in a decorator, including those on single rows of a parameter list.
fn parse_marks(written: &str) -> Vec<Mark> {
    let head = written.split('(').next().unwrap_or_default().to_lowercase();
    let condition = || {
        written
            .split_once('(')
            .map_or("", |(_, rest)| rest.split(", reason").next().unwrap_or(rest).split(",\n").next().unwrap_or(rest))
    };
    if head.contains("skipif") || head.contains("skipunless") {
        return vec![Mark::skip(condition())];
    }
    let count = |words: &[&str], inner: &str| {
        usize::from(words.iter().any(|word| head.contains(word))).max(written.matches(inner).count())
    };
    let skips = std::iter::repeat_n(Mark::skip(""), count(&["skip"], "mark.skip"));
    skips
        .chain(std::iter::repeat_n(Mark::expected_failure(), count(&["xfail", "expectedfailure"], "mark.xfail")))
        .collect()
}
