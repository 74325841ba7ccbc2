//! Summarises the body of a test or helper. The five grammars name their nodes alike, so one visitor serves them all.

use std::collections::BTreeSet;

use tree_sitter::Node;

use super::assertion::Assertion;
use super::chain::{CALL_KINDS, CallChain, GO_FAILURE_METHODS, split_arguments, without_messages};
use super::source::Mark;
use crate::syntax::{Token, children, is_string, named_children, text, tokens};

pub const FUNCTION_KINDS: [&str; 10] = [
    "function_definition",
    "lambda",
    "arrow_function",
    "function_expression",
    "function_declaration",
    "func_literal",
    "closure_expression",
    "lambda_expression",
    "function_item",
    "method_declaration",
];
const ASSIGNMENT_KINDS: [&str; 9] = [
    "const_item",
    "static_item",
    "assignment",
    "let_declaration",
    "variable_declarator",
    "short_var_declaration",
    "var_spec",
    "const_spec",
    "assignment_statement",
];
pub const LOOP_KINDS: [&str; 4] = ["for_statement", "for_expression", "for_in_statement", "enhanced_for_statement"];
const LOG_FUNCTIONS: [&str; 9] = ["print", "println", "eprintln", "Println", "Printf", "log", "Log", "Logf", "dbg"];
/// The keys that only label a row of a test table.
const LABEL_KEYS: [&str; 7] = ["name", "desc", "description", "id", "ids", "title", "reason"];

/// The assertions, values and calls of one test, helper or data definition.
///
/// A "table" is a loop or a parameter list that runs the same code on several rows of values.
#[derive(Clone, Debug, Default)]
pub struct Body {
    pub assertions: Vec<Assertion>,
    /// Every value in the body, except for messages.
    pub values: Vec<String>,
    /// Each variable that is assigned literal data or is named like an expected value, with its values.
    pub assigned: Vec<(String, Vec<String>)>,
    /// Each called function, with the values passed to it.
    pub passed: Vec<(String, Vec<String>)>,
    /// The values in its parameter lists and loop headers.
    pub table_values: Vec<String>,
    /// The identifiers in its parameter lists and loop headers.
    pub table_words: BTreeSet<String>,
    /// The identifiers that it uses.
    pub words: BTreeSet<String>,
    /// The last name of each call chain.
    pub calls: Vec<String>,
    pub marks: Vec<Mark>,

    /// The number of `return`, `continue` and exit statements that come before an assertion.
    pub early_exits: usize,
    /// The number of loops and parameter lists.
    pub tables: usize,
}

impl Body {
    /// Summarises `node`, which is run on the rows in `tables`.
    ///
    /// `copy_budget` is how many more values may be copied, which bounds memory. If it ends at zero, the result is
    /// incomplete.
    pub fn of(tables: &[Node<'_>], node: Node<'_>, source: &str, copy_budget: &mut usize) -> Self {
        // Every test in a loop gets its own copy of the loop's table.
        *copy_budget = copy_budget.saturating_sub(tables.iter().map(Node::descendant_count).sum());
        let tables = if *copy_budget == 0 { &[] } else { tables };
        let mut visitor = Visitor { source, body: Self::default(), exits: Vec::new(), last_call: 0, copy_budget };
        visitor.visit_all(tables);
        visitor.body.table_values = visitor.body.values.clone();
        visitor.body.tables = tables.len();
        visitor.body.table_words.clone_from(&visitor.body.words);
        visitor.visit(node);
        visitor.close_scope(0, 0, true);
        visitor.body
    }
}

struct Visitor<'s> {
    source: &'s str,
    body: Body,
    /// The end offset of each exit statement in the functions that are still being visited.
    exits: Vec<usize>,
    /// The start offset of the last call.
    last_call: usize,
    copy_budget: &'s mut usize,
}

impl Visitor<'_> {
    /// Copies the values recorded after the first `before`. Nested calls each copy their arguments, hence the budget.
    fn values_since(&mut self, before: usize) -> Vec<String> {
        let values = &self.body.values[before..];
        *self.copy_budget = self.copy_budget.saturating_sub(values.iter().map(|value| 1 + value.len() / 32).sum());
        if *self.copy_budget == 0 { Vec::new() } else { values.to_vec() }
    }

    fn visit(&mut self, node: Node<'_>) {
        let (kind, parts) = (node.kind(), children(node));
        if is_string(node)
            || parts.is_empty()
            || ["unary_expression", "unary_operator"].contains(&kind)
                && parts.iter().all(|part| part.child_count() == 0)
        {
            return self.record_tokens(&tokens(node, self.source));
        }
        let is_doc = kind == "expression_statement" && parts.len() == 1 && is_string(parts[0]);
        let is_label = ["keyed_element", "pair", "keyword_argument"].contains(&kind)
            && LABEL_KEYS.contains(&text(parts[0], self.source));
        match kind {
            _ if is_doc || is_label => {}
            "assert_statement" => {
                self.record_assertion(
                    node,
                    &["assert".to_owned()],
                    &[tokens(parts[1.min(parts.len() - 1)], self.source)],
                );
            }
            "token_tree" => self.visit_macro_input(&parts),
            "if_statement" | "if_expression" => self.visit_if(node),

            _ if CALL_KINDS.contains(&kind) => self.visit_call(node),
            _ if FUNCTION_KINDS.contains(&kind) => {
                let exits = self.exits.len();
                let assertions = self.body.assertions.len();
                self.visit_all(&parts);
                self.close_scope(exits, assertions, false);
            }
            _ if LOOP_KINDS.contains(&kind) => {
                let (body, header): (Vec<_>, Vec<_>) =
                    parts.iter().partition(|part| Some(**part) == node.child_by_field_name("body"));
                let before = self.body.values.len();
                let assigned = self.body.assigned.len();
                self.visit_all(&header);
                self.body.assigned.truncate(assigned);
                // A counter's initial 0 depends on the style of loop, and is not test data.
                self.body.table_values.extend(self.body.values[before..].iter().filter(|value| *value != "0").cloned());
                self.body.table_words.extend(
                    header
                        .iter()
                        .flat_map(|part| tokens(*part, self.source))
                        .filter_map(|token| token.word().map(str::to_owned)),
                );
                self.body.tables += 1;
                self.visit_all(&body);
            }
            _ => {
                let before = self.body.values.len();
                if kind.starts_with("return_") || kind.starts_with("continue_") {
                    self.exits.push(node.end_byte());
                }
                self.visit_all(&parts);
                if ASSIGNMENT_KINDS.contains(&kind) {
                    self.record_assignment(node, before);
                }
            }
        }
    }

    /// `before` is the number of values that were recorded before the assignment was visited.
    fn record_assignment(&mut self, node: Node<'_>, before: usize) {
        let part = |names: &[&str]| names.iter().find_map(|name| node.child_by_field_name(name));
        let (Some(target), Some(value)) = (part(&["left", "pattern", "name"]), part(&["right", "value"])) else {
            return;
        };
        let value = if value.kind() == "expression_list" { value.named_child(0).unwrap_or(value) } else { value };
        let is_computed = ["call", "invocation", "new_", "creation", "await", "try_", "func", "lambda", "closure"]
            .iter()
            .any(|word| value.kind().contains(word));
        let is_data =
            (!is_computed || value.kind() == "macro_invocation") && !text(value, self.source).starts_with("require(");
        for name in tokens(target, self.source)
            .iter()
            .filter_map(Token::word)
            .filter(|name| is_data || is_expected_value_name(name))
        {
            let values = self.values_since(before);
            self.body.assigned.push((name.to_owned(), values));
        }
    }

    fn visit_all(&mut self, nodes: &[Node<'_>]) {
        for node in nodes {
            self.visit(*node);
        }
    }

    fn record_tokens(&mut self, tokens: &[Token]) {
        for token in tokens {
            match token {
                Token::Value(value) => self.body.values.push(value.clone()),
                Token::Word(word) if ["true", "false"].contains(&word.to_lowercase().as_str()) => {
                    self.body.values.push(word.to_lowercase());
                }
                Token::Word(word) => drop(self.body.words.insert(word.clone())),
                Token::Symbol(_) => {}
            }
        }
    }

    fn record_assertion(&mut self, node: Node<'_>, matchers: &[String], arguments: &[Vec<Token>]) {
        let assertion = Assertion::new(node.start_byte(), matchers, arguments);
        self.record_tokens(&arguments.concat());
        self.body.values.extend(assertion.values.iter().filter(|value| value.starts_with(char::is_uppercase)).cloned());
        self.body.assertions.push(assertion);
    }

    fn visit_call(&mut self, node: Node<'_>) {
        let chain = CallChain::of(node, self.source);
        self.body.calls.extend(chain.names.last().cloned());
        self.last_call = self.last_call.max(node.start_byte());
        if let Some(mark) = chain.mark() {
            return self.body.marks.push(mark);
        }
        if LOG_FUNCTIONS.contains(&chain.last()) {
            return;
        }

        if !chain.is_assertion() {
            self.body.tables +=
                usize::from(["forEach", "for_each", "each", "subTest", "parametrize"].contains(&chain.last()));
            if chain.last() == "forEach" {
                self.body.table_words.extend(chain.names.first().cloned());
            }
            if ["exit", "_exit", "Exit"].contains(&chain.last()) {
                self.exits.push(node.end_byte());
            }
            // The string argument of Go's `t.Run` is a name, and that of Rust's `expect` is a message.
            let has_label = ["Run", "expect"].contains(&chain.last());
            let name = chain.last().to_owned();
            let before = self.body.values.len();
            self.body.words.extend(chain.names);
            let arguments: Vec<_> =
                chain.arguments.into_iter().filter(|argument| !(has_label && is_string(*argument))).collect();
            self.visit_all(&arguments);
            let values = self.values_since(before);
            return self.body.passed.push((name, values));
        }
        let is_function = |argument: &Node<'_>| FUNCTION_KINDS.contains(&argument.kind());
        let (functions, plain): (Vec<_>, Vec<_>) = chain.arguments.iter().copied().partition(is_function);
        let arguments = plain.iter().flat_map(|argument| split_arguments(*argument, self.source)).collect();
        let is_java = node.kind() == "method_invocation";
        self.record_assertion(node, &chain.names, &without_messages(&chain.names, arguments, is_java));
        self.visit_all(&functions);
    }

    /// Visits a Rust macro's input. It has no syntax tree, but `name ! ( ... )` can still be recognised in its tokens.
    fn visit_macro_input(&mut self, parts: &[Node<'_>]) {
        let mut rest = parts;
        while let [first, others @ ..] = rest {
            let names = vec![text(*first, self.source).to_owned()];
            rest = match others {
                [bang, input, after @ ..]
                    if bang.kind() == "!"
                        && input.kind() == "token_tree"
                        && CallChain::named(names.clone()).is_assertion() =>
                {
                    self.record_assertion(
                        *input,
                        &names,
                        &without_messages(&names, split_arguments(*input, self.source), false),
                    );
                    after
                }
                [equals, value, after @ ..] if equals.kind() == "=" && is_string(*value) => {
                    let before = self.body.values.len();
                    self.visit_all(&[*first, *value]);
                    self.body
                        .assigned
                        .push((text(*first, self.source).to_owned(), self.body.values[before..].to_vec()));
                    after
                }
                _ => {
                    if first.kind() == "return" {
                        self.exits.push(first.end_byte());
                    }
                    self.visit(*first);
                    others
                }
            };
        }
    }

    fn visit_if(&mut self, node: Node<'_>) {
        let part = |name| node.child_by_field_name(name);
        let condition: Vec<_> = [part("initializer"), part("condition")]
            .into_iter()
            .flatten()
            .map(|part| tokens(part, self.source))
            .collect();
        let fails = part("consequence").is_some_and(|block| self.fails_unconditionally(block));
        if fails {
            // This is how Go asserts: the condition is the opposite of what must hold.

            self.record_assertion(node, &["not".to_owned()], &[condition.concat()]);
            self.body.calls.extend(
                condition.concat().windows(2).filter(|pair| pair[1].is("(")).map(|pair| pair[0].text().to_owned()),
            );
            return self.visit_all(part("alternative").as_slice());
        }
        self.visit_all(&children(node));
    }

    /// Returns whether one of the block's own statements fails the test, such as `t.Fatal(...)` or `panic(...)`.
    fn fails_unconditionally(&self, block: Node<'_>) -> bool {
        let statements = named_children(block)
            .into_iter()
            .flat_map(|part| if part.kind() == "statement_list" { named_children(part) } else { vec![part] });
        let mut calls = statements
            .filter_map(|statement| statement.named_child(0))
            .filter(|call| CALL_KINDS.contains(&call.kind()));
        calls.any(|call| {
            let chain = CallChain::of(call, self.source);
            (chain.names.len() == 2
                && GO_FAILURE_METHODS.contains(&chain.last())
                && !["fmt", "log"].contains(&chain.names[0].as_str()))
                || ["panic", "fail"].contains(&chain.last())
        })
    }

    /// Ends a function, and counts its exits that come before one of its assertions.
    ///
    /// `exits` and `assertions` are the lengths of those lists when the function began.
    fn close_scope(&mut self, exits: usize, assertions: usize, is_outermost: bool) {
        let last = self.body.assertions[assertions..].iter().map(|assertion| assertion.start_byte).max().unwrap_or(0);
        // In the test itself any call counts, since it may assert in a helper or fail by throwing.
        let last = if is_outermost { last.max(self.last_call) } else { last };
        self.body.early_exits += self.exits.drain(exits..).filter(|end| *end <= last).count();
    }
}

pub fn is_expected_value_name(variable: &str) -> bool {
    variable == "exp" || ["want", "expect"].iter().any(|word| variable.to_lowercase().contains(word))
}
