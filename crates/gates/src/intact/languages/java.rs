//! Recognises Java tests.

use planproof_model::paths::file_name;
use tree_sitter::Node;

use super::super::source::Mark;
use super::{Conventions, Item};
use crate::syntax::{field, named_children, text};

pub struct Java;

impl Conventions for Java {
    /// Uses Maven's file name patterns. Gradle finds those files too.
    fn is_discovered(&self, path: &str) -> bool {
        let stem = file_name(path).trim_end_matches(".java");
        let is_named =
            stem.starts_with("Test") || ["Test", "Tests", "TestCase", "IT"].iter().any(|ending| stem.ends_with(ending));
        is_named
            && !["src/main/", "/resources/"].iter().any(|folder| path.contains(folder))
            && !super::is_in_ignored_folder(path)
    }

    fn item<'t>(&self, node: Node<'t>, source: &str) -> Option<Item<'t>> {
        let name = field(node, "name", source);
        let modifiers = named_children(node).into_iter().find(|part| part.kind() == "modifiers");
        let annotations = modifiers.map(named_children).unwrap_or_default();
        let annotation_name =
            |annotation: &Node<'_>| field(*annotation, "name", source).rsplit('.').next().unwrap_or_default();
        let item = match node.kind() {
            "variable_declarator" => return Some(Item::data(name, node)),
            "class_declaration" => Item::Group {
                name: name.to_owned(),
                is_discovered: true,
                marks: Vec::new(),
                body: node.child_by_field_name("body")?,
                tables: Vec::new(),
            },
            "method_declaration" => {
                let is_annotated =
                    annotations.iter().map(annotation_name).any(|word| word.ends_with("Test") || word == "TestFactory");
                let is_private =
                    modifiers.is_some_and(|all| all.children(&mut all.walk()).any(|word| word.kind() == "private"));
                let is_junit_3 = name.starts_with("test") && source.contains("extends TestCase");
                Item::function(
                    name,
                    (is_annotated || is_junit_3) && !is_private,
                    node,
                    node.child_by_field_name("body")?,
                )
            }
            _ => return None,
        };
        let mark =
            |annotation: &Node<'_>| match (annotation_name(annotation), text(*annotation, source).replace(' ', "")) {
                ("Ignore" | "Disabled", _) => Some(Mark::skip("")),
                (word, written)
                    if word.starts_with("Disabled")
                        || word.starts_with("Enabled")
                        || written.contains("enabled=false") =>
                {
                    Some(Mark::skip(&written))
                }
                ("Test", written) if written.contains("expected") => Some(Mark::expected_failure()),
                _ => None,
            };
        let tables = annotations.iter().copied().filter(|annotation| annotation_name(annotation).ends_with("Source"));
        Some(item.annotated(node.start_byte(), annotations.iter().filter_map(mark).collect(), tables.collect()))
    }
}
