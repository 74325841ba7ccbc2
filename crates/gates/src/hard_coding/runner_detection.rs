//! Finds code that can tell whether tests are running.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use super::functions::{only_result, result_of, statements};
use super::production::{MATCH_LIMIT, ProductionFile, is_inert};
use super::suspect::{Construct, RunnerDetection, Suspect};
use super::tables::definition;
use super::values::string_content;
use crate::pattern;
use crate::syntax::{Function, is_string, named_children};

/// The most probes in one file that are followed to their use.
const PROBE_LIMIT: usize = 100;

/// Matches a direct look at the runner. The group that takes part is the marker.
static PROBE: LazyLock<Regex> = LazyLock::new(|| {
    let variables = "PYTEST_CURRENT_TEST|PYTEST_VERSION|PYTEST_XDIST_WORKER|JEST_WORKER_ID\
        |VITEST(?:_WORKER_ID|_POOL_ID)?|NODE_TEST_CONTEXT|NEXTEST(?:_RUN_ID)?";
    let python_runner = r#"["'](?:_?pytest|unittest|nose2?)["']"#;
    let alternatives = [
        format!(r#"(?i:env)\w*(?:\.get|::var|::var_os|!)?[.\[(]\s*["']?({variables})\b"#),
        format!(r#"["']({variables})["']\s+(?:not\s+)?in\s"#),
        format!(r"{python_runner}\s+(?:not\s+)?in\s+(sys\.modules|sys\.argv)"),
        format!(r"(sys\.modules|sys\.argv)(?:\.get\(|\[|\[0\]\.endswith\(){python_runner}"),
        r"\b(typeof (?:jest|vi|mocha|jasmine))\s*[!=]=".to_owned(),
        r"\b(cfg!\((?:test|not\(test\))\))".to_owned(),
        r"\b(testing\.Testing)\(\)".to_owned(),
        r#"\b(flag\.Lookup)\("test\."#.to_owned(),
        r#"\b(os\.Args)\[0\],\s*"[._]test"#.to_owned(),
        r#"\b(forName|getProperty)\("(?:org\.junit|org\.testng|surefire\.|org\.gradle\.test)"#.to_owned(),
    ];
    pattern(&alternatives.join("|").replace(r"\b", r"(?-u:\b)"))
});

/// Matches the usual ways to configure a program differently for its tests.
static TEST_MODE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(NODE_ENV)["'\]]*\s*[!=]==?\s*["']test["']|#\[(cfg\(not\(test\)\))\]"#));

static STACK_INSPECTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(inspect\.stack|inspect\.currentframe|sys\._getframe|traceback\.(?:extract|format)_stack|getStackTrace|StackWalker|runtime\.Caller|debug\.Stack|Backtrace::|thread::current)|(Error\(\))\)?\.stack",
    )
});

/// Matches a string by which a stack frame can be known as a test's.
static TEST_FRAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^[\w./:]*(Test|junit|jest|mocha|pytest|unittest)[\w./:]*$|^([\w./:]*[_./:])?test(s|ing)?([_./:][\w./:]*)?$",
    )
});

pub fn find(file: &ProductionFile<'_>) -> Vec<Suspect> {
    let mut probes = matches(file, &PROBE);
    probes.extend(stack_probes(file));
    let mut found = Vec::new();
    let mut add = |node, marker: &str, decides_result| {
        let detection = RunnerDetection { marker: marker.to_owned(), decides_result };
        found.push(file.suspect(node, file.function_around(node), Construct::RunnerDetection(detection)));
    };
    if !probes.is_empty() {
        let deciding = deciding_nodes(file);
        let deciding_names: HashSet<_> = file
            .nodes
            .iter()
            .filter(|(node, _)| node.kind().contains("identifier") && deciding.contains(&node.id()))
            .map(|(node, _)| file.text(*node))
            .collect();
        for (node, marker) in probes.into_iter().take(PROBE_LIMIT) {
            let name = name_given_to(file, node);
            add(node, marker, deciding.contains(&node.id()) || name.is_some_and(|name| deciding_names.contains(name)));
        }
    }
    for (node, marker) in matches(file, &TEST_MODE) {
        add(node, marker, false);
    }
    found
}

/// Returns the node and the marker of each match in the code, outside comments and strings.
fn matches<'t>(file: &ProductionFile<'t>, regex: &Regex) -> Vec<(Node<'t>, &'t str)> {
    let located = regex.captures_iter(file.source).take(MATCH_LIMIT).filter_map(|captures| {
        let marker = captures.iter().skip(1).flatten().next()?.as_str();
        Some((file.node_at(captures.get(0)?.range())?, marker))
    });
    located.filter(|(node, _)| !is_inert(*node)).collect()
}

/// Returns the strings that name a test in functions that inspect the call stack.
fn stack_probes<'t>(file: &ProductionFile<'t>) -> Vec<(Node<'t>, &'t str)> {
    let inspections = matches(file, &STACK_INSPECTION).into_iter();
    let markers: HashMap<_, _> =
        inspections.filter_map(|(node, marker)| Some((file.function_around(node)?.node.id(), marker))).collect();
    let probe = |&(node, function): &(Node<'t>, Option<Function<'t>>)| {
        let marker = *markers.get(&function?.node.id())?;
        if is_string(node) && TEST_FRAME.is_match(string_content(node, file.source)?) {
            Some((node, marker))
        } else {
            None
        }
    };
    file.nodes.iter().filter_map(probe).collect()
}

/// Returns the name of the variable that holds the probe's result, or of the function that only returns it.
fn name_given_to<'t>(file: &ProductionFile<'t>, probe: Node<'t>) -> Option<&'t str> {
    if let Some(function) = file.function_around(probe)
        && only_result(function, file.source).is_some()
    {
        return Some(function.name);
    }
    let ancestors = std::iter::successors(Some(probe), Node::parent).take(6);
    ancestors.filter_map(|node| definition(node, file.source)).map(|(name, _)| name).next()
}

/// Returns the ids of the nodes in the conditions that choose what a function returns.
fn deciding_nodes(file: &ProductionFile<'_>) -> HashSet<usize> {
    // The expressions whose value is returned.
    let mut returned = HashSet::new();
    let mut deciding = HashSet::new();
    // A parent comes before its children, so one pass is enough.
    for &(node, function) in &file.nodes {
        let Some(function) = function else { continue };
        let has_implicit_result = function.node.child_by_field_name("return_type").is_some()
            && function.node.kind() == "function_item"
            || function.node.kind() == "arrow_function" && function.body.kind() != "statement_block";
        if node.kind().starts_with("return_") {
            returned.extend(result_of(node).map(|result| result.id()));
        } else if node == function.body && has_implicit_result {
            returned.extend(statements(node, file.source).pop().and_then(result_of).map(|result| result.id()));
        }
        if deciding.contains(&node.id()) {
            deciding.extend(named_children(node).iter().map(Node::id));
        }
        let condition = match node.kind() {
            "conditional_expression" => named_children(node).get(1).copied(),
            _ => node.child_by_field_name("condition"),
        };
        let returns_value = || {
            let last = node.child_by_field_name("consequence").and_then(|body| statements(body, file.source).pop());
            // Returning nothing only skips some work.
            last.is_some_and(|last| {
                file.text(last).starts_with("return")
                    && result_of(last).is_some_and(|result| !["nil", "None", "Ok(())"].contains(&file.text(result)))
            })
        };
        if let Some(condition) = condition
            && (returned.contains(&node.id()) || returns_value())
        {
            deciding.insert(condition.id());
        }
    }
    deciding
}
