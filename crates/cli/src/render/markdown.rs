//! Helpers for writing a markdown report.

use planproof_model::text::{code_span, one_line};

use crate::page::{Page, bold, plain};

/// Returns `raw` as one line of at most 300 characters, with all markdown syntax but code spans escaped.
pub fn escape(raw: &str) -> String {
    escape_whole(&one_line(raw, 300))
}

/// Like [`escape`], for text that is not to be cut.
pub fn escape_whole(raw: &str) -> String {
    let line = one_line(raw, usize::MAX);
    let (mut escaped, mut copied) = (String::new(), 0);
    for (range, code) in planproof_markdown::inline::code_spans(&line).into_iter().filter(|(_, code)| !code.is_empty())
    {
        escaped.extend([escape_prose(&line[copied..range.start]), code_span(code)]);
        copied = range.end;
    }
    escaped + &escape_prose(&line[copied..])
}

fn escape_prose(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        if "\\`*_[]<>&~".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

pub fn section(page: &mut Page, title: &str) {
    page.gap();
    page.line([bold(format!("## {title}"))]);
    page.gap();
}

/// Appends a section that holds a table. Appends nothing if there are no rows.
pub fn table<const N: usize>(page: &mut Page, title: &str, header: [&str; N], rows: impl Iterator<Item = [String; N]>) {
    const MAX_PADDED_WIDTH: usize = 60;
    let rows: Vec<_> = rows.map(|row| row.map(|cell| cell.replace('|', "\\|"))).collect();
    if rows.is_empty() {
        return;
    }
    section(page, title);
    let width = |column: usize| {
        rows.iter().map(|row| row[column].chars().count()).fold(header[column].len(), usize::max).min(MAX_PADDED_WIDTH)
    };
    let widths: [usize; N] = std::array::from_fn(width);
    for row in [header.map(String::from), widths.map(|width| "-".repeat(width))].iter().chain(&rows) {
        let cells: Vec<_> = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        page.line([plain(format!("| {} |", cells.join(" | ")))]);
    }
}
