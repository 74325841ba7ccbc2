//! Renders the areas that no agent covers, as markdown.

use planproof_backlog::scan::Gap;
use planproof_model::text::code_span;

use super::markdown::{escape, section, table};
use crate::page::{Page, bold, plain};

pub fn page(gaps: &[Gap]) -> Page {
    let mut page = Page::of([bold("# Agent coverage gaps")]);
    if gaps.is_empty() {
        page.gap();
        page.line([plain("No area was found that lacks an agent, a prompt or a skill.")]);
        return page;
    }
    table(
        &mut page,
        "Summary",
        ["Gap", "Evidence", "Proposed agent"],
        gaps.iter().map(|gap| [escape(&gap.gap), gap.evidence.clone(), code_span(&gap.agent)]),
    );
    section(&mut page, "Recommendations");
    for (gap, number) in gaps.iter().zip(1..) {
        page.gap();
        page.line([bold(format!("### {number}. {}", code_span(&gap.agent)))]);
        page.line([plain(format!("- **Gap**: Nothing covers {}.", gap.evidence))]);
        page.line([plain(format!("- **Mission**: {}.", gap.mission))]);
        page.line([plain(format!("- **Priority**: {}", gap.priority))]);
    }
    page
}
