//! Literal values, and how unlikely each is to appear in code by chance.

use std::fmt;

use planproof_model::text::one_line;
use tree_sitter::Node;

use crate::syntax::{field, is_string, named_children, text};

/// An expression with more values than this is data, not an answer to one test.
const VALUE_COUNT_LIMIT: usize = 40;
const TEXT_LIMIT: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// A decimal number, without separators, a type suffix or trailing zeros after the point.
    Number(String),
    /// The text between a string's quotes, as it is written.
    Text(String),
}

impl Value {
    /// Reads a decimal number. Other bases are left out, since they are used for codes and masks.
    pub fn number(written: &str) -> Option<Self> {
        let plain = written.replace('_', "");
        let end = plain.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(plain.len());
        let (digits, suffix) = plain.split_at(end);
        if !suffix.is_empty() && !suffix.starts_with(['u', 'i', 'f', 'F', 'l', 'L', 'd', 'D', 'n']) {
            return None;
        }
        digits.parse::<f64>().ok()?;
        let digits = if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits };
        Some(Self::Number(digits.to_owned()))
    }

    /// Returns the text to search for. It has no sign, since a minus may as well be an operator or a dash.
    pub fn unsigned(&self) -> &str {
        match self {
            Self::Number(digits) => digits.trim_start_matches('-'),
            Self::Text(text) => text,
        }
    }

    pub fn as_number(&self) -> Option<f64> {
        if let Self::Number(digits) = self { digits.parse().ok() } else { None }
    }

    /// Returns whether it is more than a base case such as 0, 1 or an empty string.
    pub fn is_distinctive(&self) -> bool {
        match self {
            Self::Number(_) => self.unsigned().len() >= 2,
            Self::Text(text) => text.chars().filter(|c| c.is_alphanumeric()).count() >= 2 && text.len() >= 3,
        }
    }

    /// Returns the number of significant digits of a number that looks picked at random, and 0 for any other value.
    ///
    /// Years, and powers of two and their neighbours, do not look picked at random.
    pub fn arbitrary_digits(&self) -> usize {
        let Self::Number(_) = self else { return 0 };
        let is_usual = self.unsigned().parse::<u128>().is_ok_and(|number| {
            (1900..=2100).contains(&number) || number.is_power_of_two() || number.wrapping_add(1).is_power_of_two()
        });
        if is_usual { 0 } else { self.unsigned().replace('.', "").trim_matches('0').len() }
    }

    /// Returns whether it looks like a test's sample, not like a name or a round number.
    pub fn is_sample(&self) -> bool {
        match self {
            Self::Number(_) => self.arbitrary_digits() >= 3,
            Self::Text(text) => self.is_distinctive() && text.contains([' ', ',']),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(digits) => f.write_str(&one_line(digits, 40)),
            Self::Text(text) => write!(f, "\"{}\"", one_line(text, 40)),
        }
    }
}

/// Returns the numbers and strings of an expression or pattern that is made of nothing but literals.
///
/// Booleans and nulls are accepted, and add no value.
pub fn constant(node: Node<'_>, source: &str) -> Option<Vec<Value>> {
    let mut values = Vec::new();
    collect(node, source, &mut values)?;
    Some(values)
}

fn collect(node: Node<'_>, source: &str, values: &mut Vec<Value>) -> Option<()> {
    let written = text(node, source);
    if values.len() > VALUE_COUNT_LIMIT || node.named_child_count() > 2 * VALUE_COUNT_LIMIT {
        return None;
    }
    if is_string(node) {
        values.push(Value::Text(string_content(node, source)?.to_owned()));
        return Some(());
    }
    let parts = match node.kind() {
        _ if ["true", "false", "True", "False", "None", "nil", "null"].contains(&written) => Vec::new(),
        _ if written.len() <= 50 && is_number(node, written) => {
            values.push(Value::number(written)?);
            Vec::new()
        }
        "call" | "call_expression" | "method_invocation" => converted_operands(node, source)?,
        "macro_invocation" if field(node, "macro", source) == "vec" => named_children(node).split_off(1),
        "composite_literal" | "struct_expression" => vec![node.child_by_field_name("body")?],
        "array_creation_expression" => vec![node.child_by_field_name("value")?],
        // The names of a record's fields are not values.
        "pair" | "keyed_element" | "field_initializer" => vec![named_children(node).pop()?],
        "tuple"
        | "list"
        | "set"
        | "dictionary"
        | "array"
        | "object"
        | "tuple_expression"
        | "array_expression"
        | "expression_list"
        | "parenthesized_expression"
        | "reference_expression"
        | "literal_value"
        | "literal_element"
        | "array_initializer"
        | "field_initializer_list"
        | "token_tree"
        | "tuple_pattern"
        | "slice_pattern"
        | "list_pattern"
        | "case_pattern" => named_children(node),
        _ => return None,
    };
    parts.into_iter().try_for_each(|part| collect(part, source, values))
}

fn is_number(node: Node<'_>, written: &str) -> bool {
    let (digits, children) = written.strip_prefix('-').map_or((written, 0), |digits| (digits, 1));
    digits.starts_with(|c: char| c.is_ascii_digit())
        && node.named_child_count() <= children
        && !digits.contains([' ', '-', '+', '(', ','])
}

/// Returns the text between the quotes, or `None` if the string is interpolated or very long.
pub fn string_content<'s>(node: Node<'_>, source: &'s str) -> Option<&'s str> {
    let written = text(node, source);
    let is_interpolation = |child: &Node<'_>| ["interpolation", "template_substitution"].contains(&child.kind());
    if written.len() > TEXT_LIMIT || node.kind() == "regex" || named_children(node).iter().any(is_interpolation) {
        return None;
    }
    let quoted = written.trim_start_matches(|c: char| c.is_ascii_alphabetic()).trim_matches('#');
    Some(quoted.trim_matches(quoted.chars().next()?))
}

/// Returns the operands of a call that only wraps or converts them, such as `Some(1)` or `"a".to_owned()`.
fn converted_operands<'t>(call: Node<'t>, source: &str) -> Option<Vec<Node<'t>>> {
    const WRAPPERS: [&str; 9] = ["Some", "Ok", "from", "of", "asList", "valueOf", "resolve", "Decimal", "float64"];
    let arguments = named_children(call.child_by_field_name("arguments")?);
    match callee_name(call, source) {
        "to_string" | "to_owned" | "to_vec" | "into" => {
            Some(vec![call.child_by_field_name("function")?.child_by_field_name("value")?])
        }
        name if WRAPPERS.contains(&name) => Some(arguments),
        _ => None,
    }
}

/// Returns the last part of the name of what a call or a macro invocation calls.
pub fn callee_name<'s>(call: Node<'_>, source: &'s str) -> &'s str {
    let callee = ["function", "name", "macro"].iter().find_map(|name| call.child_by_field_name(name));
    last_name(callee.map_or("", |callee| text(callee, source)))
}

/// Returns the identifier that ends a path such as `self.table`, or an empty string.
pub fn last_name(path: &str) -> &str {
    path.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default()
}
