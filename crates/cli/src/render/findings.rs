//! Renders the findings of a scan.

use planproof_backlog::scan::{Report, ReportedFinding};
use planproof_model::text::{count, one_line};
use planproof_project::Project;

use crate::page::{Page, bad, bold, command, dim, good, plain};

const FINDINGS_SHOWN: usize = 8;
const PLACES_SHOWN: usize = 2;

/// Renders the findings, grouped by kind. Without `in_full`, shows only the first few findings and locations.
pub fn page(project: &Project, report: &Report, in_full: bool) -> Page {
    let mut page = Page::default();
    let (findings, places) = if in_full { (usize::MAX, usize::MAX) } else { (FINDINGS_SHOWN, PLACES_SHOWN) };
    for group in report.findings.chunk_by(|a, b| a.found.kind == b.found.kind) {
        let kind = group[0].found.kind;
        page.line([bold(format!("{kind} ({})", group.len())), dim(format!("  {}", kind.description()))]);
        // New findings are what fails a CI job, so always show all of them.
        let shown: Vec<_> = group
            .iter()
            .enumerate()
            .filter(|(index, finding)| *index < findings || finding.new == Some(true))
            .collect();
        for (_, ReportedFinding { found, new }) in &shown {
            page.line([
                bad(if *new == Some(true) { "  new: " } else { "  " }),
                plain(&found.title),
                dim(format!("  [{}]", found.id)),
            ]);
            for place in found.evidence.iter().take(places) {
                let is_in_title = found.title.contains(place.text.trim_start_matches(['#', '-', '[', ']', ' ']));
                page.line([
                    command(format!("    {}:{}", project.shown_from_root(&place.path), place.line)),
                    dim(if is_in_title { String::new() } else { format!("  {}", one_line(&place.text, 80)) }),
                ]);
            }
            let more = found.evidence.len().max(found.cleanup.len()) - found.evidence.len().min(places);
            if more > 0 {
                page.block(4, &format!("and {more} more"), dim);
            }
        }
        if shown.len() < group.len() {
            page.line([dim(format!("  and {} more: planproof scan --kind {kind}", group.len() - shown.len()))]);
        }
        page.gap();
    }
    let new = report.findings.iter().filter(|finding| finding.new == Some(true)).count();
    let mut counts = Vec::new();
    if report.findings.iter().any(|finding| finding.new.is_some()) {
        counts.push(format!(", {new} new"));
    }
    if report.dismissed > 0 {
        counts.push(format!(", {} dismissed", report.dismissed));
    }
    let more = counts.concat();
    if report.findings.is_empty() {
        page.line([good("No dead ends"), plain(more)]);
    } else {
        page.line([bold(count(report.findings.len(), "finding")), plain(more)]);
        page.table(
            2,
            &[
                [command("planproof triage"), dim("rank them in a backlog")],
                [command("planproof dismiss ID"), dim("silence one permanently")],
            ],
        );
    }
    page
}
