//! Styled lines of text, independent of where they are shown.

use serde::Serialize;

/// The style of a span. The dashboard uses the serialized name as a CSS class.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tone {
    Plain,
    Bold,
    Dim,
    Good,
    Bad,
    #[serde(rename = "wary")]
    Warn,
    Command,
}

/// A piece of text with one style.
#[derive(Clone, Debug, Serialize)]
pub struct Span(pub Tone, pub String);

pub fn plain(text: impl Into<String>) -> Span {
    Span(Tone::Plain, text.into())
}

pub fn bold(text: impl Into<String>) -> Span {
    Span(Tone::Bold, text.into())
}

pub fn dim(text: impl Into<String>) -> Span {
    Span(Tone::Dim, text.into())
}

pub fn good(text: impl Into<String>) -> Span {
    Span(Tone::Good, text.into())
}

pub fn bad(text: impl Into<String>) -> Span {
    Span(Tone::Bad, text.into())
}

pub fn warn(text: impl Into<String>) -> Span {
    Span(Tone::Warn, text.into())
}

pub fn command(text: impl Into<String>) -> Span {
    Span(Tone::Command, text.into())
}

/// Replaces line breaks, control characters other than tab, and bidirectional formatting characters with visible marks.
pub fn replace_control_chars(text: &str) -> String {
    let is_bidi_control = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let replace = |c: char| match c {
        '\t' => c,
        '\n' => '↵',
        _ if c.is_control() || is_bidi_control(c) => '\u{fffd}',
        _ => c,
    };
    text.chars().map(replace).collect()
}

/// A sequence of lines, each made of spans.
#[derive(Clone, Debug, Default)]
pub struct Page {
    lines: Vec<Vec<Span>>,
}

impl Page {
    /// Creates a page with one line.
    pub fn of(spans: impl IntoIterator<Item = Span>) -> Self {
        Self { lines: vec![spans.into_iter().collect()] }
    }

    /// Appends one line.
    pub fn line(&mut self, spans: impl IntoIterator<Item = Span>) {
        self.lines.push(spans.into_iter().collect());
    }

    /// Appends a blank line, unless the page is empty or already ends with one.
    pub fn gap(&mut self) {
        if self.lines.last().is_some_and(|last| !last.is_empty()) {
            self.lines.push(Vec::new());
        }
    }

    /// Appends each line of `text`, indented. Appends nothing if `text` is empty.
    pub fn block(&mut self, indent: usize, text: &str, style: fn(String) -> Span) {
        text.lines().for_each(|line| self.line([style(format!("{:indent$}{line}", ""))]));
    }

    /// Appends rows with aligned columns. A column that is empty in every row is omitted.
    pub fn table<const N: usize>(&mut self, indent: usize, rows: &[[Span; N]]) {
        let width = |column: usize| rows.iter().map(|row| row[column].1.chars().count()).max().unwrap_or(0);
        let widths: [usize; N] = std::array::from_fn(width);
        for row in rows {
            let cells = row.iter().zip(widths).filter(|(_, width)| *width > 0);
            let padded =
                cells.flat_map(|(cell, width)| [cell.clone(), plain(" ".repeat(width + 2 - cell.1.chars().count()))]);
            self.line([plain(" ".repeat(indent))].into_iter().chain(padded));
        }
    }

    /// Appends another page, with `margin` before its first line and equally wide padding before the others.
    pub fn append(&mut self, margin: &Span, other: Self) {
        let blank = plain(" ".repeat(margin.1.chars().count()));
        for (index, line) in other.lines.into_iter().enumerate() {
            self.line([if index == 0 { margin } else { &blank }.clone()].into_iter().chain(line));
        }
    }

    /// Breaks up any text that the GitHub Actions runner would interpret as a workflow command.
    pub fn without_workflow_commands(mut self) -> Self {
        for Span(_, text) in self.lines.iter_mut().flatten() {
            *text = text.replace("##[", "## [");
            if text.trim_start().starts_with("::") {
                *text = text.replacen("::", ": :", 1);
            }
        }
        self
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// Returns the lines, each without its trailing blank spans.
    pub fn lines(&self) -> impl Iterator<Item = &[Span]> {
        self.lines
            .iter()
            .map(|line| &line[..line.iter().rposition(|span| !span.1.trim().is_empty()).map_or(0, |last| last + 1)])
    }
}
