//! The public interface that a change adds or alters, without any function's body. A tester writes tests from it.

use serde::Serialize;
use tree_sitter::Node;

use crate::FileChange;
use crate::syntax::{self, Function, Language, text};

/// The declarations of one file that are new or have changed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Signatures {
    pub path: String,
    /// Empty if there are none, or if the file's language is not supported.
    pub declarations: Vec<String>,
}

/// Types that hold no code, and so are shown whole.
const DATA_TYPES: [&str; 7] = [
    "struct_item",
    "enum_item",
    "type_item",
    "type_declaration",
    "interface_declaration",
    "type_alias_declaration",
    "record_declaration",
];

/// Types and blocks that hold methods.
const CONTAINERS: [&str; 7] = [
    "class_definition",
    "class_declaration",
    "abstract_class_declaration",
    "enum_declaration",
    "impl_item",
    "trait_item",
    "mod_item",
];

pub fn of_change(file: &FileChange) -> Signatures {
    let [old, mut new] = [&file.old, &file.new].map(|side| declarations(&file.path, side.whole().unwrap_or_default()));
    new.retain(|declaration| !old.contains(declaration));
    Signatures { path: file.path.clone(), declarations: new }
}

fn declarations(path: &str, source: &str) -> Vec<String> {
    let Some((language, tree)) = Language::of(path).zip(syntax::parse(path, source)) else { return Vec::new() };
    let declare = |node: Node<'_>| {
        let ancestors: Vec<_> = std::iter::successors(node.parent(), Node::parent).collect();
        if ancestors.iter().any(|outer| Function::of(*outer, source).is_some()) {
            return None;
        }
        let own = signature(node, source, language)?;
        let containers = ancestors.iter().rev().filter(|outer| CONTAINERS.contains(&outer.kind()));
        Some(containers.map(|outer| header(*outer, source)).chain([own]).collect::<Vec<_>>().join(" > "))
    };
    syntax::production_nodes(&tree, source).into_iter().filter_map(declare).collect()
}

/// Returns the declaration that `node` makes, if it is a public one.
fn signature(node: Node<'_>, source: &str, language: Language) -> Option<String> {
    let kind = node.kind();
    if let Some(Function { name, .. }) = Function::of(node, source) {
        let header = header(node, source);
        let is_named = header.contains(name);
        let signature = if is_named { header } else { format!("{name} = {header}") };
        return if is_public(node, name, &signature, language) { Some(signature) } else { None };
    }
    let is_data = DATA_TYPES.contains(&kind);
    // Java's interfaces and records may have methods with bodies, which are listed on their own.
    if is_data && language != Language::Java {
        Some(text(node, source).to_owned())
    } else if is_data || kind == "constructor_declaration" || (CONTAINERS.contains(&kind) && kind.contains("class")) {
        Some(header(node, source))
    } else {
        None
    }
}

fn is_public(node: Node<'_>, name: &str, signature: &str, language: Language) -> bool {
    let has_word = |word: &str| signature.split(['(', ' ']).any(|other| other == word);
    match language {
        Language::Python => !name.starts_with('_') || name.ends_with("__"),
        Language::Go => name.starts_with(char::is_uppercase),
        Language::Rust => {
            let owner = node.parent().and_then(|list| list.parent());
            has_word("pub")
                || owner
                    .is_some_and(|owner| owner.kind() == "trait_item" || owner.child_by_field_name("trait").is_some())
        }
        Language::JavaScript | Language::TypeScript | Language::Java => {
            !name.starts_with(['_', '#']) && !has_word("private")
        }
    }
}

/// Returns the node's text up to its body, on one line and without comments.
fn header(node: Node<'_>, source: &str) -> String {
    let body = node.child_by_field_name("body").map_or(node.end_byte(), |body| body.start_byte());
    let parts = node.children(&mut node.walk()).collect::<Vec<_>>();
    let last = parts.into_iter().rfind(|part| part.end_byte() <= body && !part.kind().contains("comment"));
    let end = last.map_or(body, |last| last.end_byte());
    planproof_model::text::one_line(source[node.start_byte()..end].trim_end_matches(':'), 1000)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Text;

    fn added(path: &str, old: &str, new: &str) -> Vec<String> {
        of_change(&FileChange { path: path.into(), old: Text::Whole(old.into()), new: Text::Whole(new.into()) })
            .declarations
    }

    #[test]
    fn only_new_public_declarations_are_shown_and_no_body_is() {
        let python = "def add(a):\n    return 2\ndef sub(a, b=1):  # secret\n    def inner(): pass\n    return secret\n\
                      def _own(): pass\nclass Cart(Base):\n    def total(self) -> int:\n        return secret\n";
        assert_eq!(
            added("a.py", "def add(a):\n    return 1\n", python),
            ["def sub(a, b=1)", "class Cart(Base)", "class Cart(Base) > def total(self) -> int"]
        );
        let rust = "pub struct A { pub x: u8 }\nimpl A { pub fn new() -> Self { secret } fn own() {} }\n\
                    impl Clone for A { fn clone(&self) -> A { secret } }\n#[cfg(test)]\nmod tests { pub fn secret() {} }";
        assert_eq!(
            added("a.rs", "", rust),
            ["pub struct A { pub x: u8 }", "impl A > pub fn new() -> Self", "impl Clone for A > fn clone(&self) -> A"]
        );
        assert_eq!(added("a.ts", "", "export const half = (n: number) => secret;"), ["half = (n: number) =>"]);
        assert_eq!(
            added("a.go", "", "package a\nfunc Up(s string) int { secret }\nfunc own() {}"),
            ["func Up(s string) int"]
        );
        assert_eq!(
            added("A.java", "", "class A { A(int x) { secret(); } private int own() { return 1; } }"),
            ["class A", "class A > A(int x)"]
        );
        assert!(added("a.rb", "", "def secret; end").is_empty());
    }
}
