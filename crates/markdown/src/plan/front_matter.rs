//! Parses a plan's YAML front matter: its name, its status and Cursor's todos.
//!
//! Parsing is line by line, because editors write invalid YAML and progress marks need byte offsets.

use std::ops::Range;

use crate::lines::{Line, LineKind};

#[derive(Clone, Debug)]
pub struct Field {
    pub key: String,
    pub value: String,
    /// The index of the field's first line.
    pub line: usize,
    /// The byte range of the value on the first line, without quotes or a trailing comment.
    pub range: Range<usize>,
    /// The key's column.
    pub column: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Fields(pub Vec<Field>);

impl Fields {
    pub fn get(&self, key: &str) -> Option<&Field> {
        self.0.iter().find(|field| field.key == key)
    }

    /// Returns the key's value, or an empty string if the key is absent.
    pub fn value(&self, key: &str) -> &str {
        self.get(key).map_or("", |field| &field.value)
    }
}

/// An entry of the `todos` list in a Cursor plan.
#[derive(Clone, Debug)]
pub struct Todo {
    pub fields: Fields,
    pub lines: Range<usize>,
}

#[derive(Debug, Default)]
pub struct FrontMatter {
    pub fields: Fields,
    pub todos: Vec<Todo>,
}

pub fn read(lines: &[Line<'_>]) -> FrontMatter {
    let Some(open) = lines.iter().position(|line| line.kind == LineKind::FrontMatter) else {
        return FrontMatter::default();
    };
    let inside =
        open + 1..open + lines[open..].iter().take_while(|line| line.kind == LineKind::FrontMatter).count() - 1;
    let top = fields(lines, inside.clone(), 0);
    let Some(list) = top.get("todos") else { return FrontMatter { fields: top, todos: Vec::new() } };
    let end = top.0.iter().map(|field| field.line).find(|line| *line > list.line).unwrap_or(inside.end);
    let margin = lines[list.line + 1..end].iter().find(|line| is_entry(line)).map(|line| line.indent);
    let starts: Vec<_> =
        (list.line + 1..end).filter(|at| is_entry(&lines[*at]) && Some(lines[*at].indent) == margin).collect();
    let todo = |(start, end): (&usize, usize)| {
        let fields = fields(lines, *start..end, key_of(&lines[*start])?.1);
        Some(Todo { fields, lines: *start..end })
    };
    let todos = starts.iter().zip(starts.iter().copied().skip(1).chain([end])).filter_map(todo).collect();
    FrontMatter { fields: top, todos }
}

fn is_entry(line: &Line<'_>) -> bool {
    crate::inline::bullet(&line.text).is_some()
}

/// Returns the key at the start of the line, after any list marker, and the key's column.
fn key_of<'a>(line: &'a Line<'_>) -> Option<(&'a str, usize)> {
    let found = pattern!(r"^([-*+•] +)?([A-Za-z_][\w-]*):( |$)").captures(&line.text)?;
    Some((found.get(2)?.as_str(), line.indent + found.get(1).map_or(0, |dash| dash.as_str().chars().count())))
}

/// Parses the fields in `range` whose keys are at `column`.
///
/// A tab makes the column uncertain, so a todo's known keys are accepted at any column after one.
fn fields(lines: &[Line<'_>], range: Range<usize>, column: usize) -> Fields {
    let is_field = |at: &usize| {
        let is_known = |key: &str| {
            column > 0 && ["id", "content", "status", "dependencies"].contains(&key) && lines[*at].raw.starts_with('\t')
        };
        key_of(&lines[*at]).is_some_and(|(key, found)| found == column || is_known(key))
    };
    let starts: Vec<_> = range.clone().filter(is_field).collect();
    let field = |(start, end): (&usize, usize)| {
        let line = &lines[*start];
        let (key, column) = key_of(line)?;
        let after = line.raw.split_once(':')?.1;
        let is_padding = |c: char| c.is_whitespace() || "\"'“”‘’".contains(c);
        let from = line.raw.len() - after.trim_start_matches(is_padding).len();
        let written = line.raw[from..].split(" #").next()?.trim_end_matches(is_padding);
        let first = line.text.split_once(':')?.1.trim();
        let source = lines[start + 1..end].iter().fold(first.to_owned(), |source, more| source + "\n  " + &more.text);
        let value = parse_scalar(if ["todos", "status"].contains(&key) { written } else { &source });
        Some(Field {
            key: key.to_lowercase(),
            value,
            line: *start,
            range: line.document_range(from..from + written.len()),
            column,
        })
    };
    Fields(starts.iter().zip(starts.iter().copied().skip(1).chain([range.end])).filter_map(field).collect())
}

/// Returns the text of a YAML value. Only quoted and block scalars are parsed; others are literal, including colons.
fn parse_scalar(source: &str) -> String {
    let parsed =
        if source.starts_with(['"', '\'', '>', '|']) { serde_saphyr::from_str::<String>(source).ok() } else { None };
    let text = parsed.unwrap_or_else(|| source.trim_matches(['“', '”', '‘', '’']).to_owned());
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
