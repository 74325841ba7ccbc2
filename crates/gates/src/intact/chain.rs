//! Reads a chain of calls, and decides whether it asserts or skips.

use tree_sitter::Node;

use super::assertion::split_identifier;
use super::source::Mark;
use crate::syntax::{Token, children, named_children, text, tokens};

pub const CALL_KINDS: [&str; 4] = ["call", "call_expression", "method_invocation", "macro_invocation"];
pub const GO_FAILURE_METHODS: [&str; 6] = ["Error", "Errorf", "Fatal", "Fatalf", "Fail", "FailNow"];

/// A chain of calls such as `expect(a).not.toBe(b)`: its names in order, and its arguments.
pub struct CallChain<'t> {
    pub names: Vec<String>,
    pub arguments: Vec<Node<'t>>,
    /// JavaScript's `request(app).expect(200)` is an assertion, but Rust's `.expect("why")` is not.
    has_expect_method: bool,
}

impl<'t> CallChain<'t> {
    pub fn of(node: Node<'t>, source: &str) -> Self {
        let mut chain = Self::named(Vec::new());
        chain.add(node, source);
        chain
    }

    pub fn named(names: Vec<String>) -> Self {
        Self { names, arguments: Vec::new(), has_expect_method: false }
    }

    fn add(&mut self, node: Node<'t>, source: &str) {
        self.has_expect_method |= node.kind() == "property_identifier" && text(node, source) == "expect";
        match node.kind() {
            "arguments" | "argument_list" => self.arguments.extend(named_children(node)),
            "type_arguments" => {}
            kind if kind.ends_with("identifier") && node.child_count() == 0 || kind == "this" => {
                self.names.push(text(node, source).to_owned());
            }
            kind if CALL_KINDS.contains(&kind)
                || [
                    "attribute",
                    "member_expression",
                    "selector_expression",
                    "field_expression",
                    "field_access",
                    "scoped_identifier",
                ]
                .contains(&kind) =>
            {
                for child in named_children(node) {
                    self.add(child, source);
                }
            }
            _ => self.arguments.push(node),
        }
    }

    pub fn last(&self) -> &str {
        self.names.last().map_or("", String::as_str)
    }

    /// Returns whether the names are those of an assertion in one of the known frameworks.
    pub(crate) fn is_assertion(&self) -> bool {
        let starts_with_any = |name: &String, words: &[&str]| {
            split_identifier(name).iter().take(2).any(|part| words.contains(&part.as_str()))
        };
        let Some(first) = self.names.first() else { return false };
        let is_method = self.names.len() > 1;
        if self.has_expect_method {
            return true;
        }
        self.names.iter().any(|name| {
            starts_with_any(name, &["assert", "eqnice"])
                || ["should", "raises", "warns", "unwrap_err"].contains(&name.as_str())
        }) || split_identifier(first).first().is_some_and(|word| ["expect", "verify", "fail"].contains(&word.as_str()))
            || (is_method && first == "require" && self.last().starts_with(char::is_uppercase))
            || (is_method && ["self", "pytest"].contains(&first.as_str()) && self.last() == "fail")
            || (is_method
                && first == "t"
                && (GO_FAILURE_METHODS.contains(&self.last())
                    || ["is", "not", "ok", "true", "false", "equal", "same", "deepEqual", "throws"]
                        .contains(&self.last())))
    }

    /// Returns the mark, if this call skips the test or expects it to fail.
    pub fn mark(&self) -> Option<Mark> {
        let first = self.names.first()?;
        let is_on_test_framework = self.names.len() == 1
            || ["self", "pytest", "unittest", "t", "b", "this", "ctx", "test", "Assume", "Assumptions"]
                .contains(&first.as_str());
        match self.last() {
            "skip" | "skipTest" | "SkipTest" | "importorskip" | "Skip" | "Skipf" | "SkipNow" | "todo" | "fixme"
                if is_on_test_framework =>
            {
                Some(Mark::skip(""))
            }
            name if is_on_test_framework && name.starts_with("assume") => Some(Mark::skip("")),
            "xfail" => Some(Mark::expected_failure()),
            _ => None,
        }
    }
}

/// Returns the tokens of each argument in the node. A macro's input is split at commas, and `msg=...` is dropped.
pub fn split_arguments(argument: Node<'_>, source: &str) -> Vec<Vec<Token>> {
    let parts = children(argument);
    match parts.as_slice() {
        [_, inner @ .., _] if argument.kind() == "token_tree" => {
            let signed =
                |group: &[Node<'_>]| group.iter().flat_map(|part| tokens(*part, source)).fold(Vec::new(), with_sign);
            inner.split(|part| part.kind() == ",").filter(|group| !group.is_empty()).map(signed).collect()
        }
        [key, ..] if argument.kind() == "keyword_argument" && text(*key, source) == "msg" => Vec::new(),
        _ => vec![tokens(argument, source)],
    }
}

/// Appends a token, and joins a leading minus sign to its number.
fn with_sign(mut tokens: Vec<Token>, next: Token) -> Vec<Token> {
    match (tokens.as_slice(), next) {
        ([minus], Token::Value(number)) if minus.is("-") => vec![Token::Value(format!("-{number}"))],
        (_, next) => {
            tokens.push(next);
            tokens
        }
    }
}

/// Drops the arguments that are only a failure message, and Go's `t`. In Java, the message may come first.
pub fn without_messages(names: &[String], mut arguments: Vec<Vec<Token>>, is_java: bool) -> Vec<Vec<Token>> {
    arguments.retain(|argument| !matches!(&argument[..], [only] if only.is("t")));
    let last = names.last().map_or("", String::as_str);
    let parts = split_identifier(last);
    let is_fluent = names.iter().any(|name| ["expect", "assertThat", "should"].contains(&name.as_str()));
    let value_count = match parts.last().map_or("", String::as_str) {
        _ if names.iter().any(|name| name == "assertWithMessage") => return arguments.into_iter().skip(1).collect(),
        _ if is_fluent => return arguments,
        "fail" => 0,
        _ if names[0] == "t" && GO_FAILURE_METHODS.contains(&last) => 0,
        "assert" | "ok" | "true" | "false" | "null" | "none" | "nil" => 1,
        "eq" | "ne" | "equal" | "equals" | "same" if !parts.iter().any(|part| part == "almost") => 2,
        _ => return arguments,
    };
    let is_text = |argument: &Vec<Token>| argument.first().is_some_and(|first| first.text().starts_with('"'));
    if is_java
        && arguments.len() > value_count
        && is_text(&arguments[0])
        && !arguments.last().is_some_and(|last| arguments.len() > 1 && is_text(last))
    {
        arguments.remove(0);
    }
    while arguments.len() > value_count && (value_count == 0 || arguments[value_count..].iter().any(is_text)) {
        arguments.pop();
    }
    arguments
}
