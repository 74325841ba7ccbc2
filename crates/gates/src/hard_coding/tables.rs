//! Finds the entries of literal tables in which a function looks up its arguments.

use std::collections::{HashMap, HashSet};

use tree_sitter::Node;

use super::production::ProductionFile;
use super::suspect::{Construct, Mapping, Suspect};
use super::values::{callee_name, constant, last_name};
use crate::syntax::{descendants, field, named_children};

/// A table with more entries than this is reference data.
const ENTRY_LIMIT: usize = 30;

pub fn find(file: &ProductionFile<'_>) -> Vec<Suspect> {
    let definitions: HashMap<_, _> = file.nodes.iter().filter_map(|(node, _)| definition(*node, file.source)).collect();
    let mut seen = HashSet::new();
    let mut found = Vec::new();
    for &(node, function) in &file.nodes {
        let (Some(function), Some((receiver, key))) = (function, lookup(node, file.source)) else { continue };
        let table = definitions.get(last_name(file.text(receiver))).copied().unwrap_or(receiver);
        // A literal key reads a field of a record.
        if constant(key, file.source).is_some() || !seen.insert(table.start_byte()) {
            continue;
        }
        let entries = entries(table, file.source);
        if entries.len() > ENTRY_LIMIT {
            continue;
        }
        for [key, value] in entries {
            let (Some(inputs), Some(outputs)) = (constant(key, file.source), constant(value, file.source)) else {
                continue;
            };
            let table = table.start_byte();
            let mapping = Mapping { inputs, outputs, table, is_beside_arithmetic: false, extends_old_table: false };
            found.push(file.suspect(key, Some(function), Construct::Mapping(mapping)));
        }
    }
    found
}

/// Returns the name and the value of a variable, constant or field that the node defines.
pub fn definition<'t>(node: Node<'t>, source: &'t str) -> Option<(&'t str, Node<'t>)> {
    let (name, value) = match node.kind() {
        "assignment" | "assignment_expression" | "short_var_declaration" => ("left", "right"),
        "variable_declarator" | "var_spec" | "const_item" | "static_item" | "public_field_definition" => {
            ("name", "value")
        }
        "let_declaration" => ("pattern", "value"),
        _ => return None,
    };
    let name = last_name(field(node, name, source));
    if name.is_empty() { None } else { Some((name, node.child_by_field_name(value)?)) }
}

/// Returns the table and the key of `table[key]` or `table.get(key)`.
fn lookup<'t>(node: Node<'t>, source: &str) -> Option<(Node<'t>, Node<'t>)> {
    match node.kind() {
        "subscript" | "subscript_expression" | "index_expression" => {
            let [table, key, ..] = named_children(node)[..] else { return None };
            Some((table, key))
        }
        "call" | "call_expression" | "method_invocation"
            if ["get", "getOrDefault"].contains(&callee_name(node, source)) =>
        {
            let table =
                node.child_by_field_name("object").or_else(|| node.child_by_field_name("function")?.named_child(0))?;
            Some((table, node.child_by_field_name("arguments")?.named_child(0)?))
        }
        _ => None,
    }
}

/// Returns the key and the value of each outermost entry.
fn entries<'t>(table: Node<'t>, source: &str) -> Vec<[Node<'t>; 2]> {
    let mut found = Vec::new();
    let mut end = 0;
    for node in descendants(table, &|_| false) {
        if node.start_byte() < end {
            continue;
        }
        let parts = match node.kind() {
            "pair" | "keyed_element" => named_children(node),
            "array" | "array_expression" => {
                let rows = named_children(node).into_iter();
                let rows = rows.filter(|row| ["array", "tuple_expression"].contains(&row.kind()));
                rows.map(named_children).filter(|row| row.len() == 2).flatten().collect()
            }
            "method_invocation"
                if field(node, "object", source).ends_with("Map")
                    && ["of", "entry"].contains(&callee_name(node, source)) =>
            {
                node.child_by_field_name("arguments").map(named_children).unwrap_or_default()
            }
            _ => continue,
        };
        found.extend(parts.as_chunks::<2>().0);
        end = node.end_byte();
    }
    found
}
