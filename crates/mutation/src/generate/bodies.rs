//! Mutants that make a function return a fixed value at once.
//!
//! The old body stays after the new `return`. Without it, Go and strict Rust would reject the unused names.

use itertools::Itertools;
use planproof_gates::syntax::{Function, Language, Token, field, is_string, named_children, tokens};
use tree_sitter::Node;

use super::{Edit, MutantKind, SourceFile};

/// Returns the edits for one function, best first. `literals` are more values that it may return.
pub fn edits(function: &Function<'_>, file: &SourceFile<'_>, literals: &[String]) -> Vec<Edit> {
    let result = |name| field(function.node, name, file.text).split_whitespace().join(" ");
    let values = match file.language {
        Language::Python => untyped_values(function, &["", "1", "\"x\"", "True", "False", "0", "[]"], literals, file),
        Language::JavaScript | Language::TypeScript => {
            untyped_values(function, &["undefined", "1", "\"x\"", "true", "false", "0", "[]"], literals, file)
        }
        Language::Rust => rust_values(&result("return_type"), literals),
        Language::Go => go_values(function.node.child_by_field_name("result"), file, literals),
        Language::Java => java_values(&result("type"), literals),
    };
    let is_no_change = |value: &String| already_returns(function, value, file);
    values
        .into_iter()
        .unique()
        .filter(|value| !is_no_change(value))
        .filter_map(|value| edit(function, &value, file))
        .collect()
}

fn edit(function: &Function<'_>, value: &str, file: &SourceFile<'_>) -> Option<Edit> {
    let body = function.body;
    let statement = format!("return {value}").trim_end().to_owned();
    let inside_braces = body.start_byte() + 1..body.start_byte() + 1;
    let (range, replacement) = match file.language {
        Language::Python => {
            // The docstring stays first, since it may hold doctests.
            let first =
                named_children(body).into_iter().find(|statement| !is_docstring(*statement)).or(body.named_child(0))?;
            let indent = file.text[..first.start_byte()].rsplit('\n').next().unwrap_or_default();
            let separator = if indent.trim().is_empty() { format!("\n{indent}") } else { "; ".to_owned() };
            (first.start_byte()..first.start_byte(), format!("{statement}{separator}"))
        }
        Language::JavaScript | Language::TypeScript => {
            let value =
                if file.language == Language::TypeScript { format!("{value} as never") } else { value.to_owned() };
            // TypeScript rejects code that it can see to be unreachable.
            if body.kind() == "statement_block" {
                (inside_braces, format!(" if (Math.PI > 0) return {value};"))
            } else {
                (body.byte_range(), format!("Math.PI > 0 ? {value} : ({})", file.text_of(body)))
            }
        }
        Language::Rust => (inside_braces, format!(" if true {{ {statement}; }}")),
        Language::Go => (inside_braces, format!(" if true {{ {statement} }};")),
        Language::Java => (inside_braces, format!(" if (true) {statement};")),
    };
    let what =
        if ["", "undefined"].contains(&value) { "return at once".to_owned() } else { format!("return `{value}`") };
    Some(Edit { kind: MutantKind::Body, range, replacement, change: format!("make {} {what}", function.name) })
}

fn is_docstring(statement: Node<'_>) -> bool {
    statement.kind() == "expression_statement" && statement.named_child(0).is_some_and(is_string)
}

/// Returns whether the body does nothing but return this value, so that the mutant would change nothing.
fn already_returns(function: &Function<'_>, value: &str, file: &SourceFile<'_>) -> bool {
    const NOTHING: [&str; 5] = ["return", "pass", "...", "None", "undefined"];
    let body = function.body;
    let parts = if body.kind().contains("block") { named_children(body) } else { vec![body] };
    let is_significant = |word: &&str| !word.is_empty() && !NOTHING.contains(word);
    let written = parts.into_iter().filter(|part| !is_docstring(*part)).map(|part| file.text_of(part));
    let words = written.flat_map(|text| text.split([' ', ';', '\n', '\t'])).filter(is_significant);
    value.split(' ').filter(is_significant).eq(words)
}

/// `defaults` begins with the value of a function that returns nothing.
fn untyped_values(
    function: &Function<'_>,
    defaults: &[&str],
    literals: &[String],
    file: &SourceFile<'_>,
) -> Vec<String> {
    let has = |word: &str| tokens(function.body, file.text).iter().any(|token: &Token| token.is(word));
    let is_expression = !function.body.kind().contains("block");
    if function.name == "constructor" || has("yield") {
        // A constructor must call `super`, and a generator's caller does not get its return value.
        return if has("super") { Vec::new() } else { vec![defaults[0].to_owned()] };
    }
    let is_empty = already_returns(function, "", file) && !function.name.starts_with("__");
    if !(is_expression || has("return") || is_empty) {
        return vec![defaults[0].to_owned()];
    }
    let (first, rest) = defaults.split_at(2);
    let owned = |values: &[&str]| values.iter().map(|value| (*value).to_owned()).collect::<Vec<_>>();
    [owned(first), literals.to_vec(), owned(rest)].concat()
}

/// Returns the values for a boolean, a number or a string. Other types have none.
fn simple_values(name: &str, literals: &[String]) -> Option<Vec<String>> {
    let with_literals = |defaults: [&str; 2], fits: fn(&&String) -> bool| {
        Some(defaults.map(str::to_owned).into_iter().chain(literals.iter().filter(fits).cloned()).collect())
    };
    match name.trim_end_matches(|c: char| c.is_ascii_digit()) {
        "bool" | "boolean" => with_literals(["false", "true"], |_| false),
        "i" | "u" | "isize" | "usize" | "int" | "uint" | "long" | "short" | "byte" | "float" | "double" => {
            with_literals(["0", "1"], |literal| !literal.starts_with('"'))
        }
        "f" => with_literals(["0.0", "1.0"], |_| false),
        "string" | "String" | "&str" | "&'static str" => {
            with_literals(["\"\"", "\"x\""], |literal| literal.starts_with('"'))
        }
        _ => None,
    }
}

fn rust_values(result: &str, literals: &[String]) -> Vec<String> {
    let (outer, arguments) = result.strip_suffix('>').and_then(|rest| rest.split_once('<')).unwrap_or((result, ""));
    let wrapped = |variant: &str| {
        let values = rust_values(first_argument(arguments), literals).into_iter();
        values.map(|value| format!("{variant}({})", if value.is_empty() { "()" } else { &value })).collect::<Vec<_>>()
    };
    match outer.rsplit("::").next().unwrap_or(outer) {
        "" | "()" => vec![String::new()],
        "!" => Vec::new(),
        "String" => {
            simple_values(outer, literals).into_iter().flatten().map(|value| format!("{value}.into()")).collect()
        }
        "Option" => [vec!["None".to_owned()], wrapped("Some")].concat(),
        "Result" => wrapped("Ok"),
        _ if result.starts_with("impl ") || result.contains("dyn ") => Vec::new(),
        _ => simple_values(result, literals).unwrap_or_else(|| vec!["Default::default()".to_owned()]),
    }
}

/// Returns the first of a type's arguments: `Vec<(A, B)>` in `Vec<(A, B)>, Error`.
fn first_argument(arguments: &str) -> &str {
    let mut depth = 0;
    let ends_it = |c: char| {
        depth += i32::from("<([".contains(c)) - i32::from(">)]".contains(c));
        c == ',' && depth == 0
    };
    arguments.split(ends_it).next().unwrap_or(arguments).trim()
}

fn go_values(result: Option<Node<'_>>, file: &SourceFile<'_>, literals: &[String]) -> Vec<String> {
    let mut types = Vec::new();
    match result {
        None => return vec![String::new()],
        Some(list) if list.kind() == "parameter_list" => {
            for declaration in named_children(list) {
                let names = declaration.children_by_field_name("name", &mut declaration.walk()).count();
                types.extend(std::iter::repeat_n(field(declaration, "type", file.text), names.max(1)));
            }
        }
        Some(only) => types.push(file.text_of(only)),
    }
    let values = |name: &str| {
        let is_nullable = ["*", "[]", "map[", "func(", "chan "].iter().any(|start| name.starts_with(start))
            || ["error", "any"].contains(&name);
        simple_values(name, literals)
            .unwrap_or_else(|| vec![if is_nullable { "nil".to_owned() } else { format!("*new({name})") }])
    };
    let Some((first, others)) = types.split_first() else { return vec![String::new()] };
    let others: String = others.iter().flat_map(|name| [", ".to_owned(), values(name).swap_remove(0)]).collect();
    values(first).into_iter().map(|value| value + &others).collect()
}

fn java_values(result: &str, literals: &[String]) -> Vec<String> {
    match result {
        "void" => vec![String::new()],
        "char" => vec!["'x'".to_owned()],
        _ => simple_values(result, literals).unwrap_or_else(|| vec!["null".to_owned()]),
    }
}
