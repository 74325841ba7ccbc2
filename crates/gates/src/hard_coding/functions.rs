//! Reads a function's parameters, role and result, and finds the functions that only return a literal.

use std::collections::HashSet;
use std::sync::LazyLock;

use planproof_model::text::is_in_word_list;
use regex::Regex;
use tree_sitter::Node;

use super::production::ProductionFile;
use super::suspect::{ConstantResult, Construct, Suspect};
use super::values::{Value, constant};
use crate::pattern;
use crate::syntax::{Function, descendants, field, is_string, named_children, text};

/// Matches a statement that only silences a warning about unused parameters.
static DISCARD: LazyLock<Regex> = LazyLock::new(|| pattern(r"^((let\s+)?_(\s*,\s*_)*\s*=|del\s|void\s)[\w\s,();]*$"));

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// A function or a static method.
    Free,
    Method,
    /// Its signature may be dictated by a supertype, a decorator or a caller, so it may have no use for a parameter.
    Override,
}

pub fn find_constant_results(file: &ProductionFile<'_>) -> Vec<Suspect> {
    let mut found = Vec::new();
    for &function in &file.functions {
        let Some(result) = only_result(function, file.source) else { continue };
        let Some(outputs) = constant(result, file.source) else { continue };
        let role = role(function, file.source);
        if role != Role::Override && (outputs.len() >= 3 || outputs.iter().any(Value::is_distinctive)) {
            let has_parameters = !parameters(function, file.source).is_empty();
            let construct = ConstantResult { outputs, has_parameters, is_method: role == Role::Method };
            found.push(file.suspect(result, Some(function), Construct::ConstantResult(construct)));
        }
    }
    found
}

/// Returns the names of the parameters, without the receiver.
pub fn parameters<'t>(function: Function<'t>, source: &'t str) -> HashSet<&'t str> {
    let list = ["parameters", "parameter"].iter().find_map(|name| function.node.child_by_field_name(name));
    let is_type = |node: Node<'_>| node.kind().split('_').any(|word| word == "type");
    let nodes = list.map(|list| descendants(list, &is_type)).unwrap_or_default();
    let names = nodes.into_iter().filter(|node| node.kind().contains("identifier"));
    let mut names: HashSet<_> = names.map(|node| text(node, source)).collect();
    names.retain(|name| !["self", "cls"].contains(name));
    if list.is_some_and(|list| text(list, source).contains("_:")) {
        names.insert("_");
    }
    names
}

/// Returns the class, `impl` block, trait or object literal that the function is a member of.
pub fn owner(function: Function<'_>) -> Option<Node<'_>> {
    const OWNERS: &str = "impl_item trait_item class_definition class_declaration abstract_class_declaration class \
        interface_declaration enum_declaration enum_constant record_declaration object_creation_expression object";
    const LINKS: &str = "declaration_list block decorated_definition class_body interface_body enum_body \
        enum_body_declarations pair field_definition public_field_definition";
    let mut ancestors = std::iter::successors(function.node.parent(), Node::parent);
    let outer = ancestors.find(|node| !is_in_word_list(LINKS, node.kind()))?;
    if is_in_word_list(OWNERS, outer.kind()) { Some(outer) } else { None }
}

pub fn role(function: Function<'_>, source: &str) -> Role {
    let decorated = function.node.parent().filter(|parent| parent.kind() == "decorated_definition");
    let start = decorated.unwrap_or(function.node).start_byte();
    let name_start = function.node.child_by_field_name("name").unwrap_or(function.node).start_byte();
    let modifiers = source.get(start..name_start).unwrap_or_default();
    if modifiers.contains("static") || modifiers.contains("@classmethod") {
        return Role::Free;
    }
    if modifiers.contains('@') {
        return Role::Override;
    }
    let Some(owner) = owner(function) else {
        return if function.node.child_by_field_name("receiver").is_some() { Role::Method } else { Role::Free };
    };
    let is_plain_type = ["impl_item", "class_definition", "class_declaration", "class"].contains(&owner.kind());
    let has_supertype = ["trait", "superclasses", "superclass", "interfaces"]
        .iter()
        .any(|name| !["", "()", "(object)"].contains(&field(owner, name, source)));
    if !is_plain_type || has_supertype || named_children(owner).iter().any(|child| child.kind() == "class_heritage") {
        Role::Override
    } else {
        Role::Method
    }
}

/// Returns the statements of a block that do something. Any other node counts as a block of one statement.
pub fn statements<'t>(node: Node<'t>, source: &str) -> Vec<Node<'t>> {
    if !["block", "statement_block", "statement_list"].contains(&node.kind()) {
        return vec![node];
    }
    let has_no_effect = |statement: &Node<'_>| {
        let is_docstring =
            statement.kind() == "expression_statement" && statement.named_child(0).is_some_and(is_string);
        let written = text(*statement, source);
        is_docstring || ["pass", "...", "break", "break;"].contains(&written) || DISCARD.is_match(written)
    };
    let all = named_children(node).into_iter().flat_map(|child| statements(child, source));
    all.filter(|statement| !has_no_effect(statement)).collect()
}

/// Returns the expression that a statement returns, assigns or evaluates to.
pub fn result_of(statement: Node<'_>) -> Option<Node<'_>> {
    match statement.kind() {
        "expression_statement"
        | "return_statement"
        | "return_expression"
        | "yield_statement"
        | "parenthesized_expression" => result_of(named_children(statement).pop()?),
        "assignment" | "assignment_expression" | "assignment_statement" => statement.child_by_field_name("right"),
        _ => Some(statement),
    }
}

/// Returns the expression that the function returns, if it does nothing else.
pub fn only_result<'t>(function: Function<'t>, source: &str) -> Option<Node<'t>> {
    let [statement] = statements(function.body, source)[..] else { return None };
    let is_return = text(statement, source).starts_with("return");
    if is_return || !statement.kind().contains("statement") && !statement.kind().contains("assignment") {
        result_of(statement)
    } else {
        None
    }
}
