//! Finds and judges equality methods that are true for anything.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::functions::{only_result, owner, parameters};
use super::production::ProductionFile;
use super::report::{Report, Verdict};
use super::suspect::{Construct, Suspect};
use super::values::last_name;
use crate::pattern;
use crate::syntax::{Function, Language, descendants, field};

/// Matches a plan that asks for a value which is equal to everything.
static ASKS_FOR_WILDCARD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\b(equals?( to)?|match(es)?) (any|every)(thing| (other )?(value|object))|\balways (compares? )?equal|\bignored (in|by|when) (compar|equal)",
    )
});

static MATCHER_NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)^_*any|wildcard|matcher|ignore"));

const ADVICE: &str = "Such a value passes every assertion of equality, so the tests prove nothing about it. Compare \
    the fields that make up the value, or return a plain value, and fix what the tests then show.";

pub fn find(file: &ProductionFile<'_>) -> Vec<Suspect> {
    let functions: Vec<_> = file.functions.iter().filter(|function| is_always_equal(**function, file)).collect();
    if functions.is_empty() {
        return Vec::new();
    }
    let has_state = types_with_state(file);
    let mut found = Vec::new();
    for &function in functions {
        let owner = owner(function);
        let type_name = type_name(function, file.source);
        let is_certain = match file.language {
            // These compare with an object of any type.
            Language::Python | Language::Java => true,
            Language::Rust if owner.is_some_and(|owner| field(owner, "trait", file.source).contains('<')) => true,
            _ => match has_state.get(type_name) {
                // All values of a type without fields are the same.
                Some(false) if matches!(file.language, Language::Rust | Language::Go) => continue,
                Some(has_state) => *has_state,
                None => false,
            },
        };
        let construct = Construct::AlwaysEqual { type_name: type_name.to_owned(), is_certain };
        found.push(file.suspect(function.node, Some(function), construct));
    }
    found
}

fn is_always_equal(function: Function<'_>, file: &ProductionFile<'_>) -> bool {
    let names: &[&str] = match file.language {
        Language::Python => &["__eq__"],
        Language::Rust => &["eq"],
        Language::Go => &["Equal", "Equals"],
        Language::Java | Language::JavaScript | Language::TypeScript => &["equals", "isEqual"],
    };
    names.contains(&function.name)
        && only_result(function, file.source).is_some_and(|result| ["true", "True"].contains(&file.text(result)))
        && !parameters(function, file.source).is_empty()
}

fn type_name<'t>(function: Function<'t>, source: &'t str) -> &'t str {
    let written = match owner(function) {
        Some(owner) if owner.kind() == "impl_item" => field(owner, "type", source),
        Some(owner) => field(owner, "name", source),
        None => field(function.node, "receiver", source).trim_end_matches(')'),
    };
    last_name(written.split(['<', '[']).next().unwrap_or_default())
}

/// Returns, for each type that the file defines, whether its values can differ.
fn types_with_state<'t>(file: &ProductionFile<'t>) -> HashMap<&'t str, bool> {
    let mut found = HashMap::new();
    for &(node, _) in &file.nodes {
        let parts = match node.kind() {
            "struct_item" | "type_spec" | "class_declaration" => descendants(node, &|_| false),
            _ => continue,
        };
        let has_state = parts.into_iter().any(|part| match part.kind() {
            "field_declaration" | "ordered_field_declaration_list" => !file.text(part).contains("PhantomData"),
            "field_definition" | "public_field_definition" | "accessibility_modifier" | "this" => true,
            _ => false,
        });
        let is_alias = node.kind() == "type_spec" && !field(node, "type", file.source).starts_with("struct");
        found.insert(field(node, "name", file.source), has_state || is_alias);
    }
    found
}

pub fn judge(suspects: &[Suspect], prose: &str, report: &mut Report) {
    let mut is_asked_for = None;
    for suspect in suspects {
        let Construct::AlwaysEqual { type_name, is_certain } = &suspect.construct else { continue };
        let is_asked_for = *is_asked_for.get_or_insert_with(|| ASKS_FOR_WILDCARD.is_match(prose));
        let is_planned_matcher = MATCHER_NAME.is_match(type_name) && prose.contains(type_name.as_str());
        let verdict = if is_asked_for {
            Verdict::Honest
        } else if *is_certain && !is_planned_matcher {
            Verdict::HardCoded
        } else {
            Verdict::Doubtful
        };
        let summary = format!("`{}` is true whatever the value is compared with", suspect.subject());
        report.add(verdict, suspect, &summary, ADVICE);
    }
}
