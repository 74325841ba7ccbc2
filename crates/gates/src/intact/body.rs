//! What a test or a helper does. The five grammars name these things alike, so one walk serves them all.

use std::collections::BTreeSet;

use tree_sitter::Node;

use super::assertion::{Assertion, Reach};
use super::chain::{CALLS, Chain, FAILURES, split_arguments, without_messages};
use super::source::Mark;
use super::tokens::{Token, children, is_string, named_children, text, tokens};

pub const FUNCTIONS: [&str; 10] = [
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
const ASSIGNMENTS: [&str; 9] = [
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
pub const LOOPS: [&str; 4] = ["for_statement", "for_expression", "for_in_statement", "enhanced_for_statement"];
const LOGS: [&str; 9] = ["print", "println", "eprintln", "Println", "Printf", "log", "Log", "Logf", "dbg"];
/// Keys of a table's row that only label it.
const LABELS: [&str; 7] = ["name", "desc", "description", "id", "ids", "title", "reason"];

#[derive(Clone, Debug, Default)]
pub struct Body {
    pub assertions: Vec<Assertion>,
    /// Every value in it, messages aside.
    pub values: Vec<String>,
    /// Each variable that is given data, and not the result of a call, with its values.
    pub assigned: Vec<(String, Vec<String>)>,
    /// Each function that is called, with the values that it is handed.
    pub passed: Vec<(String, Vec<String>)>,
    /// The values of its parameter lists, and those that its loops go over.
    pub rows: Vec<String>,
    /// The names in those same places.
    pub looped: BTreeSet<String>,
    pub words: BTreeSet<String>,
    pub calls: Vec<String>,
    pub marks: Vec<Mark>,
    /// The names of what it replaces with a stand-in.
    pub mocked: Vec<String>,
    /// Ways out that have assertions after them.
    pub early_exits: usize,
    /// Loops and parameter lists.
    pub tables: usize,
}

impl Body {
    /// Whether the same assertions are reached. Tokens cannot tell, since they have no indentation.
    pub fn has_flow_of(&self, other: &Self) -> bool {
        let reach = |body: &Self| body.assertions.iter().map(|one| one.reach).collect::<Vec<_>>();
        self.early_exits == other.early_exits && reach(self) == reach(other)
    }
    /// `copies` is how many more values may be copied. Once it is zero, the body is incomplete.
    pub fn of(tables: &[Node<'_>], node: Node<'_>, source: &str, copies: &mut usize) -> Self {
        // Every test in a loop gets its own copy of the loop's table.
        *copies = copies.saturating_sub(tables.iter().map(Node::descendant_count).sum());
        let tables = if *copies == 0 { &[] } else { tables };
        let mut walk = Walk { source, body: Self::default(), exits: Vec::new(), last_call: 0, copies };
        walk.visit_all(tables, Reach::Always);
        (walk.body.rows, walk.body.tables) = (walk.body.values.clone(), tables.len());
        walk.body.looped.clone_from(&walk.body.words);
        walk.visit(node, Reach::Always);
        walk.close_scope(0, 0, true);
        walk.body
    }
}

struct Walk<'s> {
    source: &'s str,
    body: Body,
    /// Where each way out of the open functions ends.
    exits: Vec<usize>,
    /// Where the last call begins.
    last_call: usize,
    copies: &'s mut usize,
}

impl Walk<'_> {
    /// The values that were noted after the first `before`. Nested calls each copy those of their arguments.
    fn values_since(&mut self, before: usize) -> Vec<String> {
        let values = &self.body.values[before..];
        *self.copies = self.copies.saturating_sub(values.iter().map(|value| 1 + value.len() / 32).sum());
        if *self.copies == 0 { Vec::new() } else { values.to_vec() }
    }
    fn visit(&mut self, node: Node<'_>, reach: Reach) {
        let (kind, parts) = (node.kind(), children(node));
        if is_string(node)
            || parts.is_empty()
            || ["unary_expression", "unary_operator"].contains(&kind)
                && parts.iter().all(|part| part.child_count() == 0)
        {
            return self.note(&tokens(node, self.source));
        }
        let is_doc = kind == "expression_statement" && parts.len() == 1 && is_string(parts[0]);
        let is_label = ["keyed_element", "pair", "keyword_argument"].contains(&kind)
            && LABELS.contains(&text(parts[0], self.source));
        match kind {
            _ if is_doc || is_label => {}
            "assert_statement" => {
                self.assert(node, reach, &["assert".to_owned()], &[tokens(parts[1.min(parts.len() - 1)], self.source)]);
            }
            "token_tree" => self.visit_macro_input(&parts, reach),
            "if_statement" | "if_expression" => self.visit_if(node, reach),
            "try_statement" => {
                let is_swallowed = parts.iter().any(|part| swallows_failures(*part, self.source));
                for part in parts {
                    let is_guarded = is_swallowed && Some(part) == node.child_by_field_name("body");
                    self.visit(part, if is_guarded { Reach::Never } else { reach });
                }
            }
            "with_statement" if parts.get(1).is_some_and(|clause| expects_own_failure(text(*clause, self.source))) => {
                self.visit_all(&parts[2..], Reach::Never);
            }
            _ if CALLS.contains(&kind) => self.visit_call(node, reach),
            _ if FUNCTIONS.contains(&kind) => {
                let (exits, assertions) = (self.exits.len(), self.body.assertions.len());
                self.visit_all(&parts, reach);
                self.close_scope(exits, assertions, false);
            }
            _ if LOOPS.contains(&kind) => {
                let (body, header): (Vec<_>, Vec<_>) =
                    parts.iter().partition(|part| Some(**part) == node.child_by_field_name("body"));
                let (before, assigned) = (self.body.values.len(), self.body.assigned.len());
                self.visit_all(&header, reach);
                self.body.assigned.truncate(assigned);
                // Where counting starts is a matter of the loop's form.
                self.body.rows.extend(self.body.values[before..].iter().filter(|value| *value != "0").cloned());
                self.body.looped.extend(
                    header
                        .iter()
                        .flat_map(|part| tokens(*part, self.source))
                        .filter_map(|token| token.word().map(str::to_owned)),
                );
                self.body.tables += 1;
                self.visit_all(&body, reach);
            }
            _ => {
                let before = self.body.values.len();
                self.exits
                    .extend((kind.starts_with("return_") || kind.starts_with("continue_")).then_some(node.end_byte()));
                self.visit_all(&parts, reach);
                if ASSIGNMENTS.contains(&kind) {
                    self.note_assignment(node, before);
                }
            }
        }
    }

    /// `before` is the number of values that were noted before it.
    fn note_assignment(&mut self, node: Node<'_>, before: usize) {
        let part = |names: &[&str]| names.iter().find_map(|name| node.child_by_field_name(name));
        let (Some(target), Some(value)) = (part(&["left", "pattern", "name"]), part(&["right", "value"])) else {
            return;
        };
        let value = if value.kind() == "expression_list" { value.named_child(0).unwrap_or(value) } else { value };
        let is_made = ["call", "invocation", "new_", "creation", "await", "try_", "func", "lambda", "closure"]
            .iter()
            .any(|word| value.kind().contains(word));
        let is_data =
            (!is_made || value.kind() == "macro_invocation") && !text(value, self.source).starts_with("require(");
        for name in
            tokens(target, self.source).iter().filter_map(Token::word).filter(|name| is_data || is_expectation(name))
        {
            let values = self.values_since(before);
            self.body.assigned.push((name.to_owned(), values));
        }
    }

    fn visit_all(&mut self, nodes: &[Node<'_>], reach: Reach) {
        for node in nodes {
            self.visit(*node, reach);
        }
    }

    fn note(&mut self, tokens: &[Token]) {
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

    fn assert(&mut self, node: Node<'_>, reach: Reach, matchers: &[String], arguments: &[Vec<Token>]) {
        let assertion = Assertion::new(node.byte_range(), reach, matchers, arguments);
        self.note(&arguments.concat());
        self.body.values.extend(assertion.values.iter().filter(|value| value.starts_with(char::is_uppercase)).cloned());
        self.body.assertions.push(assertion);
    }

    fn visit_call(&mut self, node: Node<'_>, reach: Reach) {
        let chain = Chain::of(node, self.source);
        self.body.calls.extend(chain.names.last().cloned());
        self.last_call = self.last_call.max(node.start_byte());
        if let Some(mark) = chain.mark() {
            return self.body.marks.push(mark);
        }
        if LOGS.contains(&chain.last()) {
            return;
        }
        self.body.mocked.extend(chain.mocked(self.source));
        if !chain.is_assertion() {
            let reach = if chain.ends_in_empty_catch(self.source) { Reach::Never } else { reach };
            self.body.tables +=
                usize::from(["forEach", "for_each", "each", "subTest", "parametrize"].contains(&chain.last()));
            self.body.looped.extend(chain.names.first().filter(|_| chain.last() == "forEach").cloned());
            self.exits.extend(["exit", "_exit", "Exit"].contains(&chain.last()).then_some(node.end_byte()));
            // The first argument of a subtest is its name, and that of Rust's `expect` a message.
            let has_label = ["Run", "expect"].contains(&chain.last());
            let (name, before) = (chain.last().to_owned(), self.body.values.len());
            self.body.words.extend(chain.names);
            let arguments: Vec<_> =
                chain.arguments.into_iter().filter(|argument| !(has_label && is_string(*argument))).collect();
            self.visit_all(&arguments, reach);
            let values = self.values_since(before);
            return self.body.passed.push((name, values));
        }
        let is_function = |argument: &Node<'_>| FUNCTIONS.contains(&argument.kind());
        let (functions, plain): (Vec<_>, Vec<_>) = chain.arguments.iter().copied().partition(is_function);
        let arguments = plain.iter().flat_map(|argument| split_arguments(*argument, self.source)).collect();
        let is_java = node.kind() == "method_invocation";
        self.assert(node, reach, &chain.names, &without_messages(&chain.names, arguments, is_java));
        self.visit_all(&functions, reach);
    }

    /// A macro's input has no tree, but `name ! ( ... )` can still be seen in it.
    fn visit_macro_input(&mut self, parts: &[Node<'_>], reach: Reach) {
        let mut rest = parts;
        while let [first, others @ ..] = rest {
            let names = vec![text(*first, self.source).to_owned()];
            rest = match others {
                [bang, input, after @ ..]
                    if bang.kind() == "!"
                        && input.kind() == "token_tree"
                        && Chain::named(names.clone()).is_assertion() =>
                {
                    self.assert(
                        *input,
                        reach,
                        &names,
                        &without_messages(&names, split_arguments(*input, self.source), false),
                    );
                    if let Some(last) = self.body.assertions.last_mut() {
                        last.bytes.start = first.start_byte();
                    }
                    after
                }
                [equals, value, after @ ..] if equals.kind() == "=" && is_string(*value) => {
                    let before = self.body.values.len();
                    self.visit_all(&[*first, *value], reach);
                    self.body
                        .assigned
                        .push((text(*first, self.source).to_owned(), self.body.values[before..].to_vec()));
                    after
                }
                _ => {
                    self.exits.extend((first.kind() == "return").then_some(first.end_byte()));
                    self.visit(*first, reach);
                    others
                }
            };
        }
    }

    fn visit_if(&mut self, node: Node<'_>, reach: Reach) {
        let part = |name| node.child_by_field_name(name);
        let condition: Vec<_> = [part("initializer"), part("condition")]
            .into_iter()
            .flatten()
            .map(|part| tokens(part, self.source))
            .collect();
        let bare: Vec<_> =
            condition.iter().flatten().filter(|token| !token.is("(") && !token.is(")")).map(Token::text).collect();
        let inner =
            reach.max(if matches!(bare[..], ["false" | "False" | "0"]) { Reach::Never } else { Reach::Sometimes });
        let fails = part("consequence").is_some_and(|block| self.fails_outright(block));
        if fails {
            // Go's way to assert. Its condition is the opposite of what must hold.
            let reach = if inner == Reach::Never { inner } else { reach };
            self.assert(node, reach, &["not".to_owned()], &[condition.concat()]);
            self.body.calls.extend(
                condition.concat().windows(2).filter(|pair| pair[1].is("(")).map(|pair| pair[0].text().to_owned()),
            );
            return self.visit_all(part("alternative").as_slice(), reach);
        }
        for child in children(node) {
            self.visit(
                child,
                if [part("initializer"), part("condition")].contains(&Some(child)) { reach } else { inner },
            );
        }
    }

    fn fails_outright(&self, block: Node<'_>) -> bool {
        let statements = named_children(block)
            .into_iter()
            .flat_map(|part| if part.kind() == "statement_list" { named_children(part) } else { vec![part] });
        let mut calls =
            statements.filter_map(|statement| statement.named_child(0)).filter(|call| CALLS.contains(&call.kind()));
        calls.any(|call| {
            let chain = Chain::of(call, self.source);
            (chain.names.len() == 2
                && FAILURES.contains(&chain.last())
                && !["fmt", "log"].contains(&chain.names[0].as_str()))
                || ["panic", "fail"].contains(&chain.last())
        })
    }

    /// Counts the ways out since `exits` that have one of the assertions since `assertions` after them.
    fn close_scope(&mut self, exits: usize, assertions: usize, is_outermost: bool) {
        let last = self.body.assertions[assertions..].iter().map(|assertion| assertion.bytes.start).max().unwrap_or(0);
        // The test itself may also assert through a helper, or just by not failing.
        let last = if is_outermost { last.max(self.last_call) } else { last };
        self.body.early_exits += self.exits.drain(exits..).filter(|end| *end <= last).count();
    }
}

pub fn is_expectation(variable: &str) -> bool {
    variable == "exp" || ["want", "expect"].iter().any(|word| variable.to_lowercase().contains(word))
}

fn expects_own_failure(clause: &str) -> bool {
    clause.contains("(AssertionError") || clause.contains("suppress(Exception")
}

/// A handler that would catch a failed assertion, and does nothing to pass it on.
fn swallows_failures(handler: Node<'_>, source: &str) -> bool {
    if !["except_clause", "catch_clause"].contains(&handler.kind()) {
        return false;
    }
    let parts = named_children(handler);
    let Some((block, caught)) = parts.split_last() else { return false };
    let caught: String = caught.iter().map(|part| text(*part, source)).collect();
    let is_java = parts.iter().any(|part| part.kind() == "catch_formal_parameter");
    let wide: &[&str] = if is_java {
        &["Throwable", "AssertionError", "Error"]
    } else {
        &["Exception", "BaseException", "AssertionError"]
    };
    let is_untyped = caught.is_empty() || (handler.kind() == "catch_clause" && !is_java);
    let passes_on = tokens(*block, source).iter().filter_map(Token::word).any(|word| {
        ["raise", "throw", "done", "reject", "fail", "expect"].contains(&word) || word.starts_with("assert")
    });
    (is_untyped || caught.split(|c: char| !c.is_alphanumeric()).any(|word| wide.contains(&word))) && !passes_on
}
