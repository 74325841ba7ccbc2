//! Renders a run's summary as markdown, for a terminal or a pull request.

use planproof_model::CheckRun;
use planproof_model::text::{abbreviated_list, code_span};
use planproof_run::views::report::SliceReport;
use planproof_run::views::summary::{CheckRow, EvidenceRow, Summary};

use super::markdown::{escape, escape_whole, section, table};
use super::{report, units};
use crate::page::{Page, bold, command, plain};
use planproof_run::views::review::{ReviewItem, ReviewKind};

/// Returns the body of a pull request: the summary without colours or the commands that work only in this checkout.
pub fn for_pull_request(summary: &Summary) -> String {
    let mut page = Page::default();
    for paragraph in &summary.purpose {
        page.line([plain(escape_whole(paragraph))]);
        page.gap();
    }
    review_section(&mut page, &summary.review, false);
    evidence_sections(&mut page, summary);
    section(&mut page, "How to undo");
    page.line([plain("Each slice is one commit, which `git revert` can undo.")]);
    anstream::adapter::strip_str(&crate::page::to_ansi(&page)).to_string()
}

pub fn page(summary: &Summary) -> Page {
    let run = &summary.report;
    let mut page = Page::of([bold(format!("# {}: ", escape(&run.title))), report::status(run.status)]);
    page.gap();
    let of_plan = if run.plan == run.run { String::new() } else { format!(" of {}", code_span(&run.plan)) };
    page.line([plain(format!("Run {}{of_plan}, on {}, from {}.", run.run, code_span(&run.branch), run.base.short()))]);
    review_section(&mut page, &summary.review, true);
    evidence_sections(&mut page, summary);
    section(&mut page, "How to undo");
    page.line([plain(&summary.way_back)]);
    let steps: Vec<_> =
        summary.report.next.iter().filter(|step| !step.command.starts_with("planproof summary")).collect();
    if !steps.is_empty() {
        section(&mut page, "Next steps");
        for step in steps {
            page.line([plain(format!("- {} to {}", code_span(&step.command), step.purpose))]);
        }
    }
    page
}

/// Lists what a person should look at. A command follows the last of the items that it acts on.
fn review_section(page: &mut Page, items: &[ReviewItem], with_commands: bool) {
    section(page, "To review");
    if items.is_empty() {
        page.line([plain("There is no open question, deduction, changed test, plan edit, note or surviving mutant.")]);
    }
    for of_kind in items.chunk_by(|a, b| a.kind == b.kind) {
        page.gap();
        page.line([bold(format!("### {}", heading(of_kind[0].kind)))]);
        page.gap();
        for same_command in of_kind.chunk_by(|a, b| a.command == b.command) {
            for ReviewItem { slice, text, place, .. } in same_command {
                let place = place.as_ref().map(|place| format!(", {}", code_span(place))).unwrap_or_default();
                let owner = if slice == "plan" { "The plan".to_owned() } else { format!("Slice {}", escape(slice)) };
                page.line([plain(format!("- {owner}{place}: {}", escape_whole(text)))]);
            }
            if let Some(action) = same_command[0].command.as_ref().filter(|_| with_commands) {
                page.line([plain("  "), command(code_span(action))]);
            }
        }
    }
}

fn heading(kind: ReviewKind) -> &'static str {
    match kind {
        ReviewKind::Blocked => "Blocked",
        ReviewKind::Question => "Open questions",
        ReviewKind::Waiver => "Waived, not proven",
        ReviewKind::Deduction => "The auditor's deductions",
        ReviewKind::ChangedTest => "Changes to existing tests",
        ReviewKind::PlanEdit => "Edits to the plan since the run began",
        ReviewKind::Note => "The agent's notes, which are claims",
        ReviewKind::Survivor => "Mutants that no test noticed",
    }
}

/// Renders the slices, and the tables of what proves them.
fn evidence_sections(page: &mut Page, summary: &Summary) {
    let run = &summary.report;
    section(page, "Slices");
    for slice in &run.slices {
        let note = report::note(slice);
        let note = if note.is_empty() { note } else { format!(" ({note})") };
        page.line([
            plain(format!("- Slice {}, {}: ", slice.id, escape(&slice.title))),
            report::slice_status(slice.status),
            plain(note),
        ]);
    }

    if let Some(strength) = run.strength {
        page.gap();
        let mutants = report::mutants(run);
        let mutants =
            if mutants.tried == 0 { "No mutant was tried".to_owned() } else { format!("Mutation: {mutants}") };
        page.line([plain(format!("The proof is {strength}. {mutants}."))]);
    }

    let files = summary.files.iter().map(|change| {
        [code_span(&change.path), change.action.past().to_owned(), format!("+{} -{}", change.added, change.removed)]
    });
    table(page, &format!("Changes: {}", units::changes(&summary.files)), ["File", "Change", "Lines"], files);
    let evidence = summary.evidence.iter().map(|row| [row.slice.clone(), criterion(row), proof(row)]);
    table(page, "Evidence", ["Slice", "Criterion", "Proof"], evidence);

    // The last slice has run every command. Of the others, only a result that is not a plain pass says more.
    let last = summary.checks.last().map(|row| &row.slice);
    let is_notable = |run: &CheckRun| !run.passed() || run.flaky || !run.rewrote.is_empty();
    let checks = summary
        .checks
        .iter()
        .filter(|row| Some(&row.slice) == last || is_notable(&row.item.run))
        .map(|row| [row.slice.clone(), code_span(&row.item.run.command), check_result(&row.item)]);
    table(page, "Checks", ["Slice", "Command", "Result"], checks);

    let mut rows: Vec<[String; 3]> = Vec::new();
    for row in run.slices.iter().flat_map(remarks) {
        match rows.iter_mut().find(|same| same[1..] == row[1..]) {
            Some(same) => same[0].extend([", ", &row[0]]),
            None => rows.push(row),
        }
    }
    table(page, "Also worth knowing", ["Slice", "What", "Detail"], rows.into_iter());

    section(page, "Cost");
    page.line([plain(format!("{}.", units::cost(&run.cost)))]);
}

/// Returns a slice's rows for the "Also worth knowing" table.
fn remarks(slice: &SliceReport) -> Vec<[String; 3]> {
    let granted = slice.amendments.iter().map(|entry| {
        (
            if !entry.needs.is_empty() && slice.commit.is_none() {
                "files that the agent asks for"
            } else if entry.by_person {
                "files granted by a person"
            } else {
                "files granted by the policy"
            },
            format!("{}: {}", abbreviated_list(&entry.files), entry.reason),
        )
    });

    let idle = slice
        .idle_tests
        .iter()
        .map(|name| ("a new test that proves nothing", format!("{name} passes without the change")));
    let settled =
        slice.settled_disputes.iter().map(|one| ("ordered by the plan", format!("{}: \"{}\"", one.summary, one.quote)));

    let notes = slice.notes.iter().map(|note| ("not examined", note.clone()));
    let failing = if slice.failing_tests.is_empty() {
        None
    } else {
        Some(("tests that failed on purpose", abbreviated_list(&slice.failing_tests)))
    };
    let confirmed = slice
        .confirmation
        .iter()
        .filter(|given| !given.note.is_empty())
        .map(|given| ("a person's note", given.note.clone()));
    granted
        .chain(failing)
        .chain(confirmed)
        .chain(settled)
        .chain(idle)
        .chain(notes)
        .map(|(what, detail)| [slice.id.clone(), what.to_owned(), escape(&detail)])
        .collect()
}

fn criterion(row: &EvidenceRow) -> String {
    match &row.command {
        Some(command) if row.citations.is_empty() => format!("{} exits 0", code_span(command)),
        // The further lines of a criterion that planproof adds are material for the auditor.
        _ => escape(row.text.split("\nBefore:\n").next().unwrap_or_default()),
    }
}

fn proof(row: &EvidenceRow) -> String {
    let ran = row
        .command
        .as_ref()
        .map(|_| if row.failed_before { "failed before, passes now" } else { "passes, as it did before" });
    let cited = row.citations.iter().map(|evidence| code_span(&evidence.to_string()));
    let confirmed = row.confirmed_by.iter().map(|by| format!("confirmed by {}", escape(by)));
    ran.map(str::to_owned).into_iter().chain(cited).chain(confirmed).collect::<Vec<_>>().join("; ")
}

fn check_result(CheckRow { run, failed_before, excused }: &CheckRow) -> String {
    let verdict = match (run.passed(), failed_before) {
        (true, _) if run.flaky => "passed at the second try (flaky)",
        (true, _) => "passed",
        (false, _) if *excused => "failed as expected, because of tests that were added to fail",
        (false, true) => "failed, as it did before",
        (false, false) => "failed",
    };
    let rewrote = if run.rewrote.is_empty() {
        String::new()
    } else {
        format!("; rewrote {}", escape(&abbreviated_list(&run.rewrote)))
    };
    format!("{verdict}, {}{rewrote}", units::duration(run.millis))
}
