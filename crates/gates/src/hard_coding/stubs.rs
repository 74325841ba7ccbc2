//! Finds functions that are declared but not written.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::functions::{Role, owner, parameters, role, statements};
use super::production::ProductionFile;
use super::suspect::{Construct, Suspect};
use super::values::{callee_name, last_name};
use crate::pattern;
use crate::syntax::{Function, Language, field, named_children};

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(unimplemented!|raise NotImplementedError|(throw|raise|panic|return .*(errors\.New|Errorf))[^\n]*(?i:not (yet )?implemented|unimplemented|todo))",
    )
});

static ABSTRACT_CLASS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"ABC|Protocol|Abstract|Interface|Mixin|^Base|Base$"));

pub fn find(file: &ProductionFile<'_>) -> Vec<Suspect> {
    let base_classes = base_classes(file);
    let mut found = Vec::new();
    for &(node, function) in &file.nodes {
        if node.kind() == "macro_invocation" && callee_name(node, file.source) == "todo" {
            found.push(file.suspect(node, function, Construct::Stub));
        }
    }
    for &function in &file.functions {
        let location = match statements(function.body, file.source)[..] {
            [] if is_empty_without_reason(function, file) => function.node,
            [statement] if PLACEHOLDER.is_match(file.text(statement)) => statement,
            _ => continue,
        };
        if !is_abstract(function, file, &base_classes) {
            found.push(file.suspect(location, Some(function), Construct::Stub));
        }
    }
    found
}

/// Returns whether an empty function takes arguments, and nothing shows that it is meant to do nothing with them.
fn is_empty_without_reason(function: Function<'_>, file: &ProductionFile<'_>) -> bool {
    let body = file.text(function.body);
    let is_explained = (body.contains("//") || body.contains("/*")) && !body.contains("TODO");
    // Neither Go's interfaces nor Python's special methods are marked as overrides.
    let may_be_required = match role(function, file.source) {
        Role::Free => false,
        Role::Method => {
            file.language == Language::Go || function.name.ends_with("__") || function.name == "constructor"
        }
        Role::Override => true,
    };
    !is_explained && !may_be_required && parameters(function, file.source).iter().any(|name| !name.starts_with('_'))
}

/// Returns the names of the classes that others in the file extend.
fn base_classes<'t>(file: &ProductionFile<'t>) -> HashSet<&'t str> {
    let lists = file.nodes.iter().filter_map(|(node, _)| match node.kind() {
        "class_definition" => node.child_by_field_name("superclasses"),
        "class_heritage" | "superclass" => Some(*node),
        _ => None,
    });
    lists.flat_map(named_children).map(|base| last_name(file.text(base))).collect()
}

fn is_abstract(function: Function<'_>, file: &ProductionFile<'_>, base_classes: &HashSet<&str>) -> bool {
    let decorated = function.node.parent().filter(|parent| parent.kind() == "decorated_definition");
    let decorators = decorated.and_then(|node| file.source.get(node.start_byte()..function.node.start_byte()));
    if decorators.is_some_and(|text| ["abstract", "overload", "dispatch"].iter().any(|word| text.contains(word))) {
        return true;
    }
    owner(function).is_some_and(|owner| {
        let name = field(owner, "name", file.source);
        let superclasses = field(owner, "superclasses", file.source);
        ["trait_item", "interface_declaration", "abstract_class_declaration"].contains(&owner.kind())
            || base_classes.contains(name)
            || ABSTRACT_CLASS.is_match(name)
            || superclasses.contains("ABC")
            || superclasses.contains("Protocol")
    })
}
