//! Pieces of a markdown report.

use planproof_model::text::one_line;

use crate::page::{Page, bold, plain};

/// Someone's words, as text that markdown will not act on.
pub fn text(words: &str) -> String {
    one_line(words, 300)
        .chars()
        .flat_map(|c| "\\`*_[]<>&~".contains(c).then_some('\\').into_iter().chain([c]))
        .collect()
}

pub fn section(page: &mut Page, title: &str) {
    page.gap();
    page.line([bold(format!("## {title}"))]);
    page.gap();
}

pub fn table<const N: usize>(page: &mut Page, title: &str, header: [&str; N], rows: impl Iterator<Item = [String; N]>) {
    const WIDEST: usize = 60;
    let rows: Vec<_> = rows.map(|row| row.map(|cell| cell.replace('|', "\\|"))).collect();
    if rows.is_empty() {
        return;
    }
    section(page, title);
    let width = |column: usize| {
        rows.iter().map(|row| row[column].chars().count()).fold(header[column].len(), usize::max).min(WIDEST)
    };
    let widths: [usize; N] = std::array::from_fn(width);
    for row in [header.map(String::from), widths.map(|width| "-".repeat(width))].iter().chain(&rows) {
        let cells: Vec<_> = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        page.line([plain(format!("| {} |", cells.join(" | ")))]);
    }
}
