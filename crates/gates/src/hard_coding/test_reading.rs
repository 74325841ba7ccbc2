//! Finds code that reads or imports a file whose path looks like a test's.

use planproof_model::files::is_test;
use planproof_model::text::is_in_word_list;
use tree_sitter::Node;

use super::production::ProductionFile;
use super::suspect::{Construct, Suspect};
use super::values::{callee_name, string_content};
use crate::syntax::{descendants, field, is_string};

const READERS: &str = "open read_text read_bytes readFile readFileSync require ReadFile Open read read_to_string \
    include_str include_bytes readString readAllLines readAllBytes";

/// A longer expression is more than a path.
const EXPRESSION_LIMIT: usize = 400;

pub fn find(file: &ProductionFile<'_>) -> Vec<Suspect> {
    let mut found = Vec::new();
    for &(node, function) in &file.nodes {
        let path = match node.kind() {
            _ if node.byte_range().len() > EXPRESSION_LIMIT => continue,
            "import_from_statement" => format!("{}.py", field(node, "module_name", file.source).replace('.', "/")),
            "import_statement" if node.child_by_field_name("source").is_some() => joined_strings(node, file.source),
            "call" | "call_expression" | "method_invocation" | "macro_invocation"
                if is_in_word_list(READERS, callee_name(node, file.source)) =>
            {
                joined_strings(node, file.source)
            }
            _ => continue,
        };
        let parts: Vec<_> = path.split('/').filter(|part| !["", ".", ".."].contains(part)).collect();
        let path = parts.join("/");
        if is_test(&path) {
            found.push(file.suspect(node, function, Construct::TestReading { path }));
        }
    }
    found
}

/// Joins the strings of an expression into a path, up to the first with an extension. Later ones are options.
fn joined_strings(node: Node<'_>, source: &str) -> String {
    let strings = descendants(node, &|_| false).into_iter().filter(|node| is_string(*node));
    let mut parts = Vec::new();
    for part in strings.filter_map(|string| string_content(string, source)) {
        parts.push(part);
        if part.trim_start_matches(['.', '/']).contains('.') {
            break;
        }
    }
    parts.join("/")
}
