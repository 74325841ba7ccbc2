//! Recognises Go tests.

use tree_sitter::Node;

use super::super::source::Mark;
use super::{Conventions, Item};
use crate::syntax::field;

pub struct Go;

impl Conventions for Go {
    fn is_discovered(&self, path: &str) -> bool {
        path.ends_with("_test.go")
            && !planproof_model::paths::file_name(path).starts_with(['_', '.'])
            && !super::is_in_ignored_folder(path)
    }

    fn item<'t>(&self, node: Node<'t>, source: &str) -> Option<Item<'t>> {
        let name = field(node, "name", source);
        let opens_with =
            |word: &&str| name.strip_prefix(word).is_some_and(|rest| !rest.starts_with(char::is_lowercase));
        match node.kind() {
            "function_declaration" | "method_declaration" => {
                let is_test = name != "TestMain" && ["Test", "Fuzz", "Example"].iter().any(opens_with);
                Some(Item::function(name, is_test, node, node.child_by_field_name("body")?))
            }
            "var_spec" | "const_spec" => Some(Item::data(name, node)),
            _ => None,
        }
    }

    fn file_marks(&self, source: &str) -> Vec<Mark> {
        let header = source.lines().take_while(|line| !line.starts_with("package "));
        header
            .filter_map(|line| line.strip_prefix("//go:build ").or(line.strip_prefix("// +build ")))
            .take(1)
            .map(Mark::skip)
            .collect()
    }
}
