//! Where a run stands, and the way on.

use planproof_model::run::{RunStatus, SliceStatus};
use planproof_model::strength::Level;
use planproof_model::text::{one_line, some_of};
use planproof_model::verdict::Proof;
use planproof_run::views::report::{RunReport, SliceReport};

use super::{events, units};
use crate::page::{Page, Span, bad, bold, command, dim, good, plain, wary};

/// Lines shown of each finding's output. `log` has all that was kept.
const DETAIL_LINES: usize = 20;

pub fn page(report: &RunReport, disk: Option<String>) -> Page {
    let mut page = Page::of([bold(format!("{}: ", report.title)), status(report.status)]);
    let rows = report.slices.iter().map(|slice| {
        [plain(&slice.id), slice_status(slice.status), plain(one_line(&slice.title, 60)), dim(note(slice))]
    });
    page.table(2, &rows.collect::<Vec<_>>());
    for slice in report.slices.iter().filter(|slice| !slice.findings.is_empty() || !slice.held_by.is_empty()) {
        page.gap();
        page.line([bold(format!(
            "Slice {} {}:",
            slice.id,
            if slice.findings.is_empty() { "waits for a person" } else { "is blocked" }
        ))]);
        slice.held_by.iter().for_each(|rule| page.line([plain(format!("  {rule}"))]));
        for finding in &slice.findings {
            page.line([
                bad(format!("  {}: ", finding.reason)),
                plain(&finding.summary),
                dim(if finding.subject.is_empty() {
                    String::new()
                } else {
                    format!("  [{}]", one_line(&finding.name(), 200))
                }),
            ]);
            let lines: Vec<_> = finding.detail.lines().collect();
            page.block(4, &lines[..lines.len().min(DETAIL_LINES)].join("\n"), dim);
            page.block(4, if lines.len() > DETAIL_LINES { "(`planproof log` has more)" } else { "" }, dim);
        }
    }
    page.gap();
    let left_out: Vec<_> =
        report.slices.iter().flat_map(|slice| &slice.left_out).map(|task| one_line(task, 50)).collect();
    let unproven: Vec<_> = report.unproven.iter().map(|criterion| one_line(criterion, 50)).collect();
    let facts = [
        ("Doing", (!report.activity.is_empty()).then(|| report.activity.join("; "))),
        (
            "Waiting",
            report.waiting.as_ref().filter(|_| report.error.is_none()).map(|waiting| one_line(&waiting.message, 300)),
        ),
        (
            "Proof",
            report.strength.filter(|strength| strength.level != Level::Strong).map(|strength| strength.to_string()),
        ),
        (
            "Left out",
            (!left_out.is_empty()).then(|| format!("{} (`run --optional` does such tasks)", some_of(&left_out))),
        ),
        (
            "Not proven",
            (!report.unproven.is_empty()).then(|| {
                format!("the plan's own criteria, since its last slice was marked done: {}", some_of(&unproven))
            }),
        ),
        ("Ended", report.ending.as_ref().map(events::ending_words)),
        ("Run", Some(format!("{}, on the branch {}", report.run, report.branch))),
        ("Cost", (report.cost.calls > 0).then(|| units::cost(&report.cost))),
        ("Disk", disk),
    ];
    page.table(2, &facts.into_iter().filter_map(|(label, text)| Some([dim(label), plain(text?)])).collect::<Vec<_>>());
    if !report.next.is_empty() {
        page.gap();
        page.table(2, &report.next.iter().map(|step| [command(&step.command), dim(step.purpose)]).collect::<Vec<_>>());
    }
    page
}

pub fn status(status: RunStatus) -> Span {
    match status {
        RunStatus::Completed => good("completed"),
        RunStatus::Blocked => bad("blocked"),
        RunStatus::Running => plain("running"),
        RunStatus::Waiting => wary("waiting"),
        RunStatus::Closed => dim("closed"),
    }
}

pub fn slice_status(status: SliceStatus) -> Span {
    match status {
        SliceStatus::Passed => good("passed"),
        SliceStatus::Blocked => bad("blocked"),
        SliceStatus::Running => plain("running"),
        SliceStatus::Waiting => wary("waiting"),
        SliceStatus::Pending => dim("pending"),
        SliceStatus::Skipped => dim("skipped"),
        SliceStatus::LeftOut => dim("left out"),
    }
}

/// The slice's commit and proof, and what was refused on the way.
pub fn note(slice: &SliceReport) -> String {
    let proof = slice.proof.map(|proof| match proof {
        Proof::Confirmed => "confirmed by a person".to_owned(),
        _ if slice.unchanged => "no change was due".to_owned(),
        Proof::Commands => "proven by commands".to_owned(),
        Proof::Waived => "waived, not proven".to_owned(),
        Proof::Audit => "proven by audit".to_owned(),
    });
    let reasons: Vec<_> = slice.reasons.iter().map(ToString::to_string).collect();
    let after = if slice.commit.is_some() { "after " } else { "" };
    let parts = [
        slice.commit.as_ref().map(|commit| commit.short().to_owned()),
        proof,
        slice.grade.map(|grade| format!("grade {grade}")),
        (slice.commit.is_some() && !slice.failing_tests.is_empty()).then(|| "its tests failed on purpose".to_owned()),
        (!reasons.is_empty()).then(|| format!("{after}{}", reasons.join(", "))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
