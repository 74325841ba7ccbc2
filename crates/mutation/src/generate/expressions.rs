//! Mutants that change one operator, constant, condition or call. The five grammars name these nodes alike.

use planproof_gates::syntax::{Language, children, field, is_string, named_children};
use planproof_model::text::one_line;
use tree_sitter::Node;

use super::{Edit, MutantKind, SourceFile};

/// Each operator, its opposite, and for a comparison the operator that differs only at the boundary.
const OPERATORS: [(&str, &str, Option<&str>); 25] = [
    ("+", "-", None),
    ("-", "+", None),
    ("*", "+", None),
    ("/", "*", None),
    ("//", "*", None),
    ("%", "+", None),
    ("**", "*", None),
    ("+=", "-=", None),
    ("-=", "+=", None),
    ("==", "!=", None),
    ("!=", "==", None),
    ("===", "!==", None),
    ("!==", "===", None),
    ("<", ">=", Some("<=")),
    ("<=", ">", Some("<")),
    (">", "<=", Some(">=")),
    (">=", "<", Some(">")),
    ("&&", "||", None),
    ("||", "&&", None),
    ("and", "or", None),
    ("or", "and", None),
    ("is", "is not", None),
    ("is not", "is", None),
    ("in", "not in", None),
    ("not in", "in", None),
];

/// Returns whether nothing in the node is mutated: it is no behaviour, or a mutant of it could only throw.
pub fn is_off_limits(node: Node<'_>, source: &str) -> bool {
    let kind = node.kind();
    let is_declaration =
        ["import", "attribute_item", "decorator", "annotation", "use_", "package_", "macro_definition"]
            .iter()
            .any(|word| kind.contains(word));
    let is_type =
        kind == "type" || kind.ends_with("_type") || kind.starts_with("type_") || kind == "interface_declaration";
    let guards_throw = node
        .parent()
        .is_some_and(|parent| parent.child_by_field_name("condition") == Some(node) && is_guard(parent, source));
    is_declaration
        || is_type
        || guards_throw
        || kind == "assert_statement"
        || throws(node, source)
        || kind == "token_tree"
}

fn throws(node: Node<'_>, source: &str) -> bool {
    match node.kind() {
        "raise_statement" | "throw_statement" => true,
        "macro_invocation" => ["panic", "unreachable", "todo", "unimplemented"].contains(&field(node, "macro", source)),
        "call_expression" => field(node, "function", source) == "panic",
        "expression_statement" | "block" | "statement_block" | "statement_list" => {
            named_children(node).first().is_some_and(|first| throws(*first, source))
        }
        _ => false,
    }
}

/// Returns whether the node is an `if` that throws.
fn is_guard(node: Node<'_>, source: &str) -> bool {
    node.child_by_field_name("consequence").is_some_and(|block| throws(block, source))
}

pub fn edits(node: Node<'_>, file: &SourceFile<'_>) -> Vec<Edit> {
    let written = file.text_of(node);
    let replace = |kind, node: Node<'_>, replacement: &str| Edit {
        kind,
        range: node.byte_range(),
        replacement: replacement.to_owned(),
        change: format!("replace `{}` with `{}`", one_line(file.text_of(node), 60), one_line(replacement, 60)),
    };
    let expression = |replacement: &str| vec![replace(MutantKind::Expression, node, replacement)];
    match (node.kind(), written) {
        ("true" | "false" | "boolean_literal", "true") => expression("false"),
        ("true" | "false" | "boolean_literal", "false") => expression("true"),
        ("true" | "false", "True") => expression("False"),
        ("true" | "false", "False") => expression("True"),
        ("integer" | "integer_literal" | "int_literal" | "decimal_integer_literal" | "number", _) => {
            match written.replace('_', "").parse::<u32>() {
                Ok(number) if !is_tuple_index(node) => expression(&(u64::from(number) + 1).to_string()),
                _ => Vec::new(),
            }
        }
        ("not_operator" | "unary_operator" | "unary_expression", _) => match children(node)[..] {
            [sign, operand] if ["!", "not", "-"].contains(&sign.kind()) => expression(file.text_of(operand)),
            _ => Vec::new(),
        },
        ("if_statement" | "if_expression" | "elif_clause", _) => Vec::from_iter(without_branch(node, file)),
        ("expression_statement", _) if is_call(node) => {
            let nothing = if file.language == Language::Python { "pass" } else { "{}" };
            vec![Edit {
                change: format!("leave out `{}`", one_line(written, 60)),
                ..replace(MutantKind::Subtle, node, nothing)
            }]
        }
        _ if is_string(node) => match written.strip_suffix(['"', '\'']) {
            Some(start) if is_value(node) && !start.ends_with(['"', '\'']) || written.len() == 2 => {
                vec![replace(MutantKind::Subtle, node, &format!("{start}x{}", &written[start.len()..]))]
            }
            _ => Vec::new(),
        },
        _ => {
            let Some(operator) = operator_of(node) else { return Vec::new() };
            let Some((_, opposite, boundary)) = OPERATORS.iter().find(|(known, ..)| *known == operator.kind()) else {
                return Vec::new();
            };
            let subtle = boundary.map(|boundary| replace(MutantKind::Subtle, operator, boundary));
            std::iter::once(replace(MutantKind::Expression, operator, opposite)).chain(subtle).collect()
        }
    }
}

/// Returns the operator of a binary expression or a compound assignment, unless it joins strings.
fn operator_of(node: Node<'_>) -> Option<Node<'_>> {
    let operator = node.child_by_field_name("operator").or(node.child_by_field_name("operators"))?;
    let is_arithmetic = ["+", "+=", "%", "*", "/"].contains(&operator.kind());
    let joins_strings = is_arithmetic && named_children(node).into_iter().any(is_string);
    if joins_strings || node.kind() == "for_in_statement" { None } else { Some(operator) }
}

/// Returns the edit that makes an `if` never take its first branch.
fn without_branch(node: Node<'_>, file: &SourceFile<'_>) -> Option<Edit> {
    let condition = node.child_by_field_name("condition").filter(|condition| !condition.kind().starts_with("let_"))?;
    let written = file.text_of(condition);
    // The condition stays, so that the names in it are still used.
    let replacement = match file.language {
        Language::Python => format!("({written}) and False"),
        Language::JavaScript | Language::TypeScript => format!("({written} && Math.PI < 0)"),
        Language::Java => format!("({written} && false)"),
        Language::Rust | Language::Go => format!("({written}) && false"),
    };
    // Any other `if` already has a mutant for each operator of its condition.
    let is_only_mutant = is_guard(node, file.text) || !written.contains(['=', '<', '>', '!', '&', '|']);
    let kind = if is_only_mutant { MutantKind::Expression } else { MutantKind::Subtle };
    let change = format!("skip the branch for `{}`", one_line(written, 60));
    Some(Edit { kind, range: condition.byte_range(), replacement, change })
}

fn is_call(statement: Node<'_>) -> bool {
    statement.named_child(0).is_some_and(|call| ["call", "call_expression", "method_invocation"].contains(&call.kind()))
}

fn is_tuple_index(number: Node<'_>) -> bool {
    number.parent().is_some_and(|parent| parent.kind() == "field_expression")
}

/// Returns whether a string is a value, and not a docstring, a directive, a character or the name of a module.
fn is_value(string: Node<'_>) -> bool {
    let is_statement =
        string.parent().is_some_and(|parent| ["expression_statement", "export_statement"].contains(&parent.kind()));
    !is_statement && string.kind().contains("string")
}
