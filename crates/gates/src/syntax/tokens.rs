//! Turns syntax nodes into tokens that do not depend on layout, comments or quoting style.

use tree_sitter::Node;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Token {
    /// An identifier or keyword.
    Word(String),
    /// A normalised number or string. A string keeps an opening `"`, and has no closing one.
    Value(String),
    Symbol(String),
}

impl Token {
    pub fn text(&self) -> &str {
        let (Self::Word(text) | Self::Value(text) | Self::Symbol(text)) = self;
        text
    }

    pub fn word(&self) -> Option<&str> {
        if let Self::Word(word) = self { Some(word) } else { None }
    }

    /// Returns whether this is the given word or symbol. A value never matches.
    pub fn is(&self, symbol: &str) -> bool {
        !matches!(self, Self::Value(_)) && self.text() == symbol
    }
}

/// Returns the node's children, without comments.
pub fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.children(&mut node.walk()).filter(|child| !child.kind().contains("comment")).collect()
}

pub fn named_children(node: Node<'_>) -> Vec<Node<'_>> {
    children(node).into_iter().filter(Node::is_named).collect()
}

pub fn text<'s>(node: Node<'_>, source: &'s str) -> &'s str {
    source.get(node.byte_range()).unwrap_or_default()
}

/// Returns the text of the child in the named field, or an empty string.
pub fn field<'s>(node: Node<'_>, name: &str, source: &'s str) -> &'s str {
    node.child_by_field_name(name).map_or("", |child| text(child, source))
}

pub fn is_string(node: Node<'_>) -> bool {
    let kind = node.kind();
    node.is_named()
        && (kind.ends_with("string_literal")
            || ["string", "template_string", "regex", "char_literal", "character_literal", "rune_literal"]
                .contains(&kind))
}

pub fn tokens(node: Node<'_>, source: &str) -> Vec<Token> {
    let mut found = Vec::new();
    collect(node, source, &mut found);
    found
}

fn collect(node: Node<'_>, source: &str, found: &mut Vec<Token>) {
    let written = text(node, source);
    if is_string(node) {
        let inner = written.trim_start_matches(|c: char| c.is_ascii_alphabetic()).trim_matches('#');
        let inner = if node.kind() == "regex" { inner.trim_matches('/') } else { inner };
        // Quotes and escapes are only style, and line breaks and indentation are only layout.
        let lines = inner.lines().map(|line| if inner.contains('\n') { line.trim() } else { line });
        found.push(Token::Value(format!("\"{}", lines.collect::<String>().replace(['\\', '\'', '"', '`'], ""))));
    } else if written.starts_with(|c: char| c.is_ascii_digit()) && node.child_count() == 0 {
        let is_sign = matches!(found.as_slice(), [.., Token::Symbol(before), minus] if minus.is("-") && !")]".contains(before.as_str()))
            || matches!(found.as_slice(), [minus] if minus.is("-"));
        // The 0 in `items[0]` is an index, not an expected value.
        if matches!(found.as_slice(), [.., Token::Word(name), open] if open.is("[") && name != "in")
            && node.next_sibling().is_some_and(|next| next.kind() == "]")
        {
            return found.push(Token::Symbol(written.to_owned()));
        }
        let sign = if is_sign { found.pop().map_or("", |_| "-") } else { "" };
        found.push(Token::Value(format!("{sign}{}", normalize_number(written))));
    } else if node.child_count() > 0 {
        for child in children(node) {
            collect(child, source, found);
        }
    } else if written.starts_with(|c: char| c.is_alphabetic() || c == '_' || c == '$') {
        found.push(Token::Word(written.to_owned()));
    } else if !written.trim().is_empty() && written != ";" {
        found.push(Token::Symbol(written.to_owned()));
    }
}

/// Normalises a number, so that `1_000u32`, `1000L` and `1000.0` are equal.
fn normalize_number(written: &str) -> String {
    let plain = written.replace('_', "").to_lowercase();
    let digits = if plain.starts_with("0x") {
        &plain
    } else {
        plain.split(['u', 'i', 'f', 'l', 'd', 'n']).next().unwrap_or_default()
    };
    digits.trim_end_matches(".0").to_owned()
}
