//! What a scan has found.

use planproof_backlog::scan::{Listed, Report};
use planproof_model::text::{count, one_line};
use planproof_project::Project;

use crate::page::{Page, bad, bold, command, dim, good, plain};

const FINDINGS_SHOWN: usize = 8;
const PLACES_SHOWN: usize = 2;

pub fn page(project: &Project, report: &Report, in_full: bool) -> Page {
    let mut page = Page::default();
    let (findings, places) = if in_full { (usize::MAX, usize::MAX) } else { (FINDINGS_SHOWN, PLACES_SHOWN) };
    for of_a_kind in report.findings.chunk_by(|a, b| a.found.kind == b.found.kind) {
        let kind = of_a_kind[0].found.kind;
        page.line([bold(format!("{kind} ({})", of_a_kind.len())), dim(format!("  {}", kind.description()))]);
        // What is new is why a job fails, so none of it is left out.
        let shown: Vec<_> =
            of_a_kind.iter().enumerate().filter(|(index, one)| *index < findings || one.new == Some(true)).collect();
        for (_, Listed { found, new }) in &shown {
            page.line([
                bad(if *new == Some(true) { "  new: " } else { "  " }),
                plain(&found.title),
                dim(format!("  [{}]", found.id)),
            ]);
            for place in found.evidence.iter().take(places) {
                let is_said = found.title.contains(place.text.trim_start_matches(['#', '-', '[', ']', ' ']));
                page.line([
                    command(format!("    {}:{}", project.shown_from_root(&place.path), place.line)),
                    dim(if is_said { String::new() } else { format!("  {}", one_line(&place.text, 80)) }),
                ]);
            }
            let more = found.evidence.len().max(found.cleanup.len()) - found.evidence.len().min(places);
            page.block(4, &if more > 0 { format!("and {more} more") } else { String::new() }, dim);
        }
        if shown.len() < of_a_kind.len() {
            page.line([dim(format!("  and {} more: planproof scan --kind {kind}", of_a_kind.len() - shown.len()))]);
        }
        page.gap();
    }
    let new = report.findings.iter().filter(|one| one.new == Some(true)).count();
    let counts = [
        (report.findings.iter().any(|one| one.new.is_some()), format!(", {new} new")),
        (report.dismissed > 0, format!(", {} dismissed", report.dismissed)),
    ];
    let more: String = counts.into_iter().filter_map(|(is_told, words)| is_told.then_some(words)).collect();
    if report.findings.is_empty() {
        page.line([good("No dead ends"), plain(more)]);
    } else {
        page.line([bold(count(report.findings.len(), "finding")), plain(more)]);
        page.table(
            2,
            &[
                [command("planproof triage"), dim("rank them in a backlog")],
                [command("planproof dismiss ID"), dim("silence one for good")],
            ],
        );
    }
    page
}
