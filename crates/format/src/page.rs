//! Lines of text, each part with its tone.

use serde::Serialize;

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tone {
    Plain,
    Bold,
    Dim,
    Good,
    Bad,
    Wary,
    Command,
}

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

pub fn wary(text: impl Into<String>) -> Span {
    Span(Tone::Wary, text.into())
}

pub fn command(text: impl Into<String>) -> Span {
    Span(Tone::Command, text.into())
}

/// The text with each control character shown as a mark, line breaks too.
pub fn harmless(text: &str) -> String {
    let reorders = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let shown = |c: char| match c {
        '\t' => c,
        '\n' => '↵',
        _ if c.is_control() || reorders(c) => '\u{fffd}',
        _ => c,
    };
    text.chars().map(shown).collect()
}

#[derive(Clone, Debug, Default)]
pub struct Page {
    lines: Vec<Vec<Span>>,
}

impl Page {
    pub fn of(spans: impl IntoIterator<Item = Span>) -> Self {
        Self { lines: vec![spans.into_iter().collect()] }
    }

    pub fn line(&mut self, spans: impl IntoIterator<Item = Span>) {
        self.lines.push(spans.into_iter().collect());
    }

    /// A blank line, unless there is one already.
    pub fn gap(&mut self) {
        if self.lines.last().is_some_and(|last| !last.is_empty()) {
            self.lines.push(Vec::new());
        }
    }

    /// Text of several lines, each indented.
    pub fn block(&mut self, indent: usize, text: &str, style: fn(String) -> Span) {
        text.lines().for_each(|line| self.line([style(format!("{:indent$}{line}", ""))]));
    }

    /// Rows whose columns line up.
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

    /// Adds another page, with `margin` before its first line and as much space before the others.
    pub fn append(&mut self, margin: &Span, other: Self) {
        let blank = plain(" ".repeat(margin.1.chars().count()));
        for (index, line) in other.lines.into_iter().enumerate() {
            self.line([if index == 0 { margin } else { &blank }.clone()].into_iter().chain(line));
        }
    }

    /// Without anything that GitHub's runner takes for a command.
    pub fn defused(mut self) -> Self {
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

    /// Each without the space at its end.
    pub fn lines(&self) -> impl Iterator<Item = &[Span]> {
        self.lines
            .iter()
            .map(|line| &line[..line.iter().rposition(|span| !span.1.trim().is_empty()).map_or(0, |last| last + 1)])
    }
}
