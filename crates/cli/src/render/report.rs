//! Renders a run's status and the commands that the user can run next.

use planproof_model::mutation::Mutants;
use planproof_model::run::{IndependentStatus, RunStatus, SliceStatus};
use planproof_model::strength::Level;
use planproof_model::text::{abbreviated_list, one_line};
use planproof_model::verdict::Proof;
use planproof_run::views::report::{RunReport, SliceReport};

use super::{events, units};
use crate::page::{Page, Span, bad, bold, command, dim, good, plain, warn};

/// The number of lines shown of each finding's output. `planproof log` shows everything that was stored.
const DETAIL_LINES: usize = 20;

/// Renders the report. `disk` is the run's formatted disk usage, if it should be shown.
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
                dim(if finding.subject == planproof_model::Subject::Attempt {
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
    page.table(2, &fact_rows(report, disk));
    if !report.next.is_empty() {
        page.gap();
        page.table(2, &report.next.iter().map(|step| [command(&step.command), dim(step.purpose)]).collect::<Vec<_>>());
    }
    page
}

/// Returns the labelled rows that follow the slices. Rows that do not apply to this run are omitted.
fn fact_rows(report: &RunReport, disk: Option<String>) -> Vec<[Span; 2]> {
    let mut rows = Vec::new();
    let mut add = |label: &str, text: String| rows.push([dim(label), plain(text)]);
    if !report.activity.is_empty() {
        add("Doing", report.activity.join("; "));
    }
    if report.error.is_none()
        && let Some(waiting) = &report.waiting
    {
        add("Waiting", one_line(&waiting.message, 300));
    }
    for edit in &report.plan_edits {
        add("Edit", format!("{}: {}", edit.slice, edit.what));
    }
    if let Some(strength) = report.strength
        && strength.level != Level::Strong
    {
        add("Proof", strength.to_string());
    }
    let survivors = report.slices.iter().any(|slice| !slice.mutants.survivors.is_empty());
    if survivors {
        add("Mutants", format!("{}; `summary` lists the others", mutants(report)));
    }
    let changed: Vec<_> =
        report.slices.iter().flat_map(|slice| &slice.test_changes).map(|change| one_line(&change.name, 50)).collect();
    if !changed.is_empty() {
        add("Changed tests", abbreviated_list(&changed));
    }
    let left_out: Vec<_> =
        report.slices.iter().flat_map(|slice| &slice.left_out).map(|task| one_line(task, 50)).collect();
    if !left_out.is_empty() {
        add("Left out", format!("{} (`run --optional` does such tasks)", abbreviated_list(&left_out)));
    }
    let unproven: Vec<_> = report.unproven.iter().map(|criterion| one_line(criterion, 50)).collect();
    if !unproven.is_empty() {
        add(
            "Not proven",
            format!("the plan's own criteria, since its last slice was marked done: {}", abbreviated_list(&unproven)),
        );
    }
    if let Some(ending) = &report.ending {
        add("Ended", events::describe_ending(ending));
    }
    add("Run", format!("{}, on the branch {}", report.run, report.branch));
    if report.cost.calls > 0 {
        add("Cost", units::cost(&report.cost));
    }
    if let Some(disk) = disk {
        add("Disk", disk);
    }
    rows
}

/// Adds up the counts of the slices' mutants.
pub fn mutants(report: &RunReport) -> Mutants {
    let all = || report.slices.iter().map(|slice| &slice.mutants);
    Mutants {
        tried: all().map(|mutants| mutants.tried).sum(),
        caught: all().map(|mutants| mutants.caught).sum(),
        survivors: Vec::new(),
    }
}

pub fn status(status: RunStatus) -> Span {
    match status {
        RunStatus::Completed => good("completed"),
        RunStatus::Blocked => bad("blocked"),
        RunStatus::Running => plain("running"),
        RunStatus::Waiting => warn("waiting"),
        RunStatus::Closed => dim("closed"),
    }
}

pub fn slice_status(status: SliceStatus) -> Span {
    match status {
        SliceStatus::Passed => good("passed"),
        SliceStatus::Blocked => bad("blocked"),
        SliceStatus::Running => plain("running"),
        SliceStatus::Waiting => warn("waiting"),
        SliceStatus::Pending => dim("pending"),
        SliceStatus::Skipped => dim("skipped"),
        SliceStatus::LeftOut => dim("left out"),
    }
}

/// Summarizes a slice: its commit, proof and grade, and the reasons why attempts were refused.
pub fn note(slice: &SliceReport) -> String {
    let proof = slice.proof.map(|proof| match proof {
        Proof::Confirmed => "confirmed by a person".to_owned(),
        _ if slice.unchanged => "no change was needed".to_owned(),
        Proof::Commands => "proven by commands".to_owned(),
        Proof::Waived => "waived, not proven".to_owned(),
        Proof::Audit => "proven by audit".to_owned(),
    });
    let reasons: Vec<_> = slice.reasons.iter().map(ToString::to_string).collect();
    let after = if slice.commit.is_some() || slice.status == SliceStatus::Waiting { "after " } else { "" };
    let mut parts = Vec::new();
    parts.extend(slice.commit.as_ref().map(|commit| commit.short().to_owned()));
    parts.extend(proof);
    parts.extend(slice.grade.map(|grade| format!("grade {grade}")));
    match slice.independent_tests {
        IndependentStatus::Passed => parts.push("independent tests pass".to_owned()),
        IndependentStatus::Discarded => parts.push("independent tests discarded".to_owned()),
        IndependentStatus::None => {}
    }
    if !slice.held_by.is_empty() {
        parts.push("has a question".to_owned());
    } else if let Some(bottom) = &slice.behind {
        parts.push(format!("ready, to be committed after slice {bottom}"));
    }
    if slice.commit.is_some() && !slice.failing_tests.is_empty() {
        parts.push("its tests failed on purpose".to_owned());
    }
    if !reasons.is_empty() {
        parts.push(format!("{after}{}", reasons.join(", ")));
    }
    parts.join(", ")
}
