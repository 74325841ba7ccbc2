//! Finds comments and attributes that silence a linter or a type checker.

use std::sync::LazyLock;

use regex::Regex;

use super::production::{MATCH_LIMIT, ProductionFile};
use super::suspect::{Construct, Suspect};
use crate::pattern;

/// Matches a directive with the rules that it names, but without a reason that follows.
static DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
    let in_comment = [
        r"((ruff|flake8): *)?(noqa|NOQA)(: *[A-Z]+[0-9]+(, *[A-Z]+[0-9]+)*)?",
        r"(type|pyright|ty|mypy): *ignore(\[[\w, -]*\])?",
        r"pylint: *disable[\w-]*=[\w,-]+",
        r"eslint-disable[\w-]*( +[\w@/][\w@/-]*(, *[\w@/-]+)*)?",
        r"@ts-(ignore|nocheck|expect-error)",
        r"(biome|deno-lint)-ignore( +[\w/-]+)?",
        r"nolint(:[\w,]+)?",
        r"lint:(file-)?ignore +\w+",
        "#?nosec|NOSONAR|NOPMD",
    ];
    let attribute = r"#!?\[(cfg_attr\([^\]]*)?(allow|expect)\(\s*[\w:]+(,\s*[\w:]+)*";
    let annotation = r"@Suppress(FB)?Warnings\([^)]{0,200}";
    pattern(&format!(r"(?<comment>(#|//|/\*) *({}))|{attribute}|{annotation}", in_comment.join("|")))
});

pub fn find(file: &ProductionFile<'_>) -> Vec<Suspect> {
    let mut found = Vec::new();
    for captures in DIRECTIVE.captures_iter(file.source).take(MATCH_LIMIT) {
        let Some(node) = captures.get(0).and_then(|directive| file.node_at(directive.range())) else { continue };
        let is_in_effect = match captures.name("comment") {
            Some(_) => node.kind().ends_with("comment") && node.kind() != "doc_comment",
            None => ["attribute_item", "inner_attribute_item", "annotation"].contains(&node.kind()),
        };
        if is_in_effect {
            let directive = captures[0].split_whitespace().collect();
            found.push(file.suspect(node, None, Construct::Suppression { directive }));
        }
    }
    found
}
