//! Syntax highlighting for the lines of a diff.

use tree_sitter::{Language, Node, Parser};

/// Longer text is shown plain.
const SIZE_LIMIT: usize = 256 << 10;

/// A CSS class, which is empty for plain text, and the text that it applies to.
pub type Span = (&'static str, String);

/// Splits each line into spans. The lines are parsed together, and need not be a whole file.
pub fn spans(path: &str, lines: &[&str]) -> Vec<Vec<Span>> {
    let source = lines.join("\n");
    let classes = classes(path, &source).unwrap_or_default();
    let mut start = 0;
    let mut all = Vec::new();
    for line in lines {
        let mut spans: Vec<Span> = Vec::new();
        for (offset, character) in line.char_indices() {
            let class = classes.get(start + offset).copied().unwrap_or_default();
            match spans.last_mut() {
                Some((last, text)) if *last == class => text.push(character),
                _ => spans.push((class, character.to_string())),
            }
        }
        start += line.len() + 1;
        all.push(spans);
    }
    all
}

/// Returns the class of each byte.
fn classes(path: &str, source: &str) -> Option<Vec<&'static str>> {
    if source.len() > SIZE_LIMIT {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(&language(path)?).ok()?;
    let tree = parser.parse(source, None)?;
    let mut classes = vec![""; source.len()];
    let mut nodes = vec![tree.root_node()];
    while let Some(node) = nodes.pop() {
        match class_of(node) {
            Some(class) => classes.get_mut(node.byte_range())?.fill(class),
            None => nodes.extend(node.children(&mut node.walk())),
        }
    }
    Some(classes)
}

fn class_of(node: Node<'_>) -> Option<&'static str> {
    let kind = node.kind();
    if !node.is_named() {
        // A grammar's keywords are its unnamed tokens that are words.
        return if kind.len() > 1 && kind.bytes().all(|byte| byte.is_ascii_lowercase()) {
            Some("keyword")
        } else {
            None
        };
    }
    let is_string = kind.ends_with("string") || kind.ends_with("string_literal");
    let is_constant = kind.ends_with("_literal") || ["number", "integer", "float", "true", "false"].contains(&kind);
    if kind.ends_with("comment") {
        Some("comment")
    } else if is_string || (is_constant && node.child_count() == 0) {
        Some("literal")
    } else {
        None
    }
}

fn language(path: &str) -> Option<Language> {
    let grammar = match path.rsplit_once('.')?.1 {
        "sh" | "bash" => tree_sitter_bash::LANGUAGE,
        "go" => tree_sitter_go::LANGUAGE,
        "java" => tree_sitter_java::LANGUAGE,
        "js" | "jsx" | "mjs" | "cjs" | "json" => tree_sitter_javascript::LANGUAGE,
        "py" | "pyi" => tree_sitter_python::LANGUAGE,
        "rs" => tree_sitter_rust::LANGUAGE,
        "ts" | "mts" | "cts" => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        "tsx" => tree_sitter_typescript::LANGUAGE_TSX,
        _ => return None,
    };
    Some(grammar.into())
}
