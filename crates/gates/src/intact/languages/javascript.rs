//! Recognises JavaScript and TypeScript tests.

use planproof_model::paths::file_name;
use tree_sitter::Node;

use super::super::body::FUNCTION_KINDS;
use super::super::chain::CallChain;
use super::super::source::Mark;
use super::{Conventions, Item};
use crate::syntax::{field, is_string, named_children, text};

pub struct JavaScript;

impl Conventions for JavaScript {
    fn is_discovered(&self, path: &str) -> bool {
        (planproof_model::files::is_test(path) || file_name(path).contains("-test."))
            && !super::is_in_ignored_folder(path)
    }

    fn item<'t>(&self, node: Node<'t>, source: &str) -> Option<Item<'t>> {
        let name = field(node, "name", source);
        match node.kind() {
            "function_declaration" if !declares_tests(node, source) => {
                Some(Item::function(name, false, node, node.child_by_field_name("body")?))
            }
            "variable_declarator" if !declares_tests(node, source) => match node.child_by_field_name("value")? {
                function if FUNCTION_KINDS.contains(&function.kind()) => {
                    Some(Item::function(name, false, node, function))
                }
                _ => Some(Item::data(name, node)),
            },
            "call_expression" => classify_call(node, source),
            _ => None,
        }
    }
}

fn declares_tests(node: Node<'_>, source: &str) -> bool {
    [" it(", " test(", " describe("].iter().any(|call| text(node, source).contains(call))
}

/// Classifies a call as a test (`it`), a group (`describe`) or a set-up hook (`beforeEach`).
fn classify_call<'t>(node: Node<'t>, source: &str) -> Option<Item<'t>> {
    let CallChain { names, arguments, .. } = CallChain::of(node, source);
    let first = names.first()?.as_str();
    let function = arguments.iter().rfind(|argument| FUNCTION_KINDS.contains(&argument.kind()));
    let body = function.and_then(|function| function.child_by_field_name("body"));
    if let Some(hook) = names.iter().find(|name| name.starts_with("before")) {
        return Some(Item::function(hook, false, node, body?));
    }
    let kind = ["x", "f"].iter().find_map(|prefix| first.strip_prefix(prefix)).unwrap_or(first);
    let is_group = ["describe", "suite", "context"]
        .iter()
        .any(|word| kind.starts_with(word) || names.iter().any(|name| name == word));
    // `testOrSkip` and `itIf` are tests too.
    let is_test = ["it", "test", "specify"]
        .iter()
        .any(|word| kind.strip_prefix(word).is_some_and(|rest| !rest.starts_with(char::is_lowercase)));
    let own_arguments = named_children(node.child_by_field_name("arguments")?);
    if !is_group && !is_test {
        return None;
    }
    let title = own_arguments.first().filter(|title| is_string(**title) || body.is_some())?;
    let name = text(*title, source).trim_matches(['\'', '"', '`']).replace('\\', "");

    let options =
        own_arguments.iter().filter(|argument| argument.kind() == "object").flat_map(|object| named_children(*object));
    let options = options
        .filter(|pair| field(*pair, "value", source) != "false")
        .map(|pair| text(pair, source).split(':').next().unwrap_or_default());
    let prefix = &first[..first.len() - kind.len()];
    let mut words: Vec<_> = names.iter().map(String::as_str).chain(options).chain([prefix]).collect();
    if kind.to_lowercase().contains("skip") {
        words.push("skip");
    }
    let mark = |word: &str| match word {
        "skip" | "x" | "todo" | "skipIf" | "runIf" | "fixme" => Some(Mark::skip("")),
        "only" | "f" => Some(Mark::focus()),
        "failing" | "fails" => Some(Mark::expected_failure()),
        _ => None,
    };
    let marks = words.into_iter().filter_map(mark).collect();
    let tables = if names.iter().any(|name| name == "each" || name == "for") {
        arguments.iter().copied().filter(|a| !own_arguments.contains(a)).collect()
    } else {
        Vec::new()
    };
    Some(if is_group {
        Item::Group { name, is_discovered: true, marks, body: body?, tables }
    } else {
        Item::function(&name, true, node, body.or(own_arguments.last().copied())?).annotated(
            node.start_byte(),
            marks,
            tables,
        )
    })
}
