//! Finds the branches that give a literal result when something equals a literal.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use tree_sitter::Node;

use super::functions::{parameters, result_of, statements};
use super::production::ProductionFile;
use super::suspect::{Construct, Mapping, Suspect};
use super::values::{Value, callee_name, constant};
use crate::syntax::{children, field, named_children, text};

/// A condition with more alternatives than this describes a class of inputs, not a test's sample.
const ALTERNATIVE_LIMIT: usize = 8;
/// The most bytes of values that a branch passes on to those inside it, each of which gets a copy.
const INHERITED_LIMIT: usize = 60;

struct Branch<'t> {
    /// Each set of values that selects the branch.
    alternatives: Vec<Vec<Value>>,
    body: Node<'t>,
}

pub fn find(file: &ProductionFile<'_>) -> Vec<Suspect> {
    let computing = functions_with_arithmetic(file);
    let mut found = Vec::new();
    // The bodies of the enclosing branches with their values, since nested conditions are a conjunction.
    let mut enclosing: Vec<(Range<usize>, Vec<Value>)> = Vec::new();
    for &(node, function) in &file.nodes {
        let (Some(function), Some(branch)) = (function, branch(node, file.source)) else { continue };
        while enclosing.pop_if(|(body, _)| !body.contains(&node.start_byte())).is_some() {}
        let outer = enclosing.last().map(|(_, values)| values.clone()).unwrap_or_default();
        let mut alternatives: Vec<_> = branch.alternatives.iter().map(|own| [&outer[..], own].concat()).collect();
        alternatives.retain(|inputs| inputs.len() > outer.len());
        if let [inputs] = &alternatives[..]
            && inputs.iter().map(|input| input.unsigned().len() + 1).sum::<usize>() <= INHERITED_LIMIT
        {
            enclosing.push((branch.body.byte_range(), inputs.clone()));
        }
        let result = statements(branch.body, file.source).pop().and_then(result_of);
        let Some(outputs) = result.and_then(|result| constant(result, file.source)) else { continue };
        if alternatives.len() > ALTERNATIVE_LIMIT {
            continue;
        }
        for inputs in alternatives {
            let table = function.node.start_byte();
            let is_beside_arithmetic = computing.contains(&table);
            let mapping =
                Mapping { inputs, outputs: outputs.clone(), table, is_beside_arithmetic, extends_old_table: false };
            found.push(file.suspect(node, Some(function), Construct::Mapping(mapping)));
        }
    }
    found
}

/// Returns the byte offsets of the functions that do arithmetic on a parameter.
fn functions_with_arithmetic(file: &ProductionFile<'_>) -> HashSet<usize> {
    let mut parameters_by_function = HashMap::new();
    let mut found = HashSet::new();
    for &(node, function) in &file.nodes {
        let Some(function) = function else { continue };
        if node.kind().starts_with("binary_")
            && ["+", "-", "*", "/", "//", "%", "**"].contains(&field(node, "operator", file.source))
        {
            let start = function.node.start_byte();
            let names = parameters_by_function.entry(start).or_insert_with(|| parameters(function, file.source));
            let is_parameter =
                |operand: &Node<'_>| operand.kind() == "identifier" && names.contains(file.text(*operand));
            if named_children(node).iter().any(is_parameter) {
                found.insert(start);
            }
        }
    }
    found
}

fn branch<'t>(node: Node<'t>, source: &str) -> Option<Branch<'t>> {
    match node.kind() {
        "if_statement" | "if_expression" | "elif_clause" | "ternary_expression" => Some(Branch {
            alternatives: condition_values(node.child_by_field_name("condition")?, source),
            body: node.child_by_field_name("consequence")?,
        }),
        "conditional_expression" => {
            let [body, condition, _] = named_children(node)[..] else { return None };
            Some(Branch { alternatives: condition_values(condition, source), body })
        }
        "case_clause" => {
            let mut patterns = named_children(node);
            let body = patterns.pop()?;
            let values = patterns.into_iter().filter_map(|pattern| constant(pattern, source)).flatten().collect();
            Some(Branch { alternatives: vec![values], body })
        }
        "match_arm" | "switch_case" | "expression_case" | "switch_rule" | "switch_block_statement_group" => {
            let mut parts = named_children(node);
            parts.retain(|part| !["break_statement", "attribute_item"].contains(&part.kind()));
            let [label, .., body] = parts[..] else { return None };
            Some(Branch { alternatives: label_values(label, source), body })
        }
        _ => None,
    }
}

fn label_values(label: Node<'_>, source: &str) -> Vec<Vec<Value>> {
    if ["match_pattern", "or_pattern", "switch_label", "expression_list"].contains(&label.kind()) {
        return named_children(label).into_iter().flat_map(|part| label_values(part, source)).collect();
    }
    constant(label, source).map_or_else(|| condition_values(label, source), |values| vec![values])
}

/// Returns each set of literals that makes the condition true by being equal to something.
fn condition_values(condition: Node<'_>, source: &str) -> Vec<Vec<Value>> {
    let compared = |operands: &[Node<'_>]| {
        let literals: Vec<_> = operands.iter().filter_map(|operand| constant(*operand, source)).collect();
        if literals.len() == 1 { literals } else { Vec::new() }
    };
    if condition.child_by_field_name("arguments").is_some() {
        if !["equals", "deepEquals", "Equal", "DeepEqual"].contains(&callee_name(condition, source)) {
            return Vec::new();
        }
        let mut operands = condition.child_by_field_name("arguments").map(named_children).unwrap_or_default();
        operands.extend(condition.child_by_field_name("object"));
        return compared(&operands);
    }
    let [left, middle, right] = children(condition)[..] else { return Vec::new() };
    match text(middle, source) {
        _ if condition.kind() == "parenthesized_expression" => condition_values(middle, source),
        "==" | "===" => compared(&[left, right]),
        "||" | "or" => [left, right].into_iter().flat_map(|side| condition_values(side, source)).collect(),
        "&&" | "and" => {
            let sides = [left, right].map(|side| condition_values(side, source));
            if sides.iter().any(|side| side.len() > 1) { Vec::new() } else { vec![sides.concat().concat()] }
        }
        _ => Vec::new(),
    }
}
