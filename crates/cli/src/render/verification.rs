//! Renders the result of `verify` for a terminal, as GitHub annotations, and as markdown.

use planproof_model::Finding;
use planproof_model::run::RunStatus;
use planproof_model::text::{code_span, one_line};
use planproof_run::drivers::verify::{CheckedReceipt, Verification};

use super::markdown::{escape, section, table};
use super::{events, units};
use crate::page::{Page, bad, bold, dim, good, plain};

fn headline(verification: &Verification) -> String {
    let has_plan = verification.slices.iter().any(|slice| slice.proof.is_some());
    match verification.status {
        RunStatus::Completed if !verification.remarks.waived.is_empty() => "passes, with waivers",
        RunStatus::Completed if has_plan => "proven",
        RunStatus::Completed => "passes the gates",
        _ => "not proven",
    }
    .to_owned()
}

fn describe_receipt(receipt: &CheckedReceipt) -> String {
    let waived: Vec<_> = receipt.waivers.iter().map(|waiver| waiver.finding.as_str()).collect();
    match (receipt.faults.is_empty(), receipt.found) {
        (false, _) => "does not hold".to_owned(),
        (_, false) => "has the tree that it claims, and no note (git push origin refs/notes/planproof)".to_owned(),
        _ if waived.is_empty() => "holds".to_owned(),
        _ => format!("holds, and waives {}, which counts here only with --waive", waived.join(", ")),
    }
}

pub fn page(verification: &Verification) -> Page {
    let verdict = if verification.status == RunStatus::Completed { good } else { bad };
    let mut page = Page::of([
        bold(format!("{}: ", verification.branch)),
        verdict(headline(verification)),
        dim(format!(" ({}, since {})", units::changes(&verification.files), verification.base.short())),
    ]);
    events::gate_lines(&mut page, &verification.checks, verification.findings.is_empty(), &verification.remarks);
    for receipt in &verification.receipts {
        page.line([dim("  receipt  "), plain(format!("{} {}", receipt.commit.short(), describe_receipt(receipt)))]);
    }
    for finding in &verification.findings {
        page.gap();
        page.line([
            bad(format!("{}: ", finding.reason)),
            plain(&finding.summary),
            dim(format!("  [{}]", one_line(&finding.name(), 200))),
        ]);
        page.block(4, &finding.detail, dim);
    }
    page
}

pub fn markdown(verification: &Verification) -> Page {
    let mut page =
        Page::of([plain(format!("# planproof: {} {}", code_span(&verification.branch), headline(verification)))]);
    page.gap();
    page.line([plain(format!(
        "{}, from {} to {}.",
        units::changes(&verification.files),
        verification.base.short(),
        verification.head.short()
    ))]);
    table(
        &mut page,
        "Findings",
        ["Name", "Finding"],
        verification.findings.iter().map(|finding| [code_span(&finding.name()), escape(&finding.summary)]),
    );
    table(
        &mut page,
        "Checks",
        ["Command", "Result"],
        verification.checks.iter().map(|run| [code_span(&run.command), escape(&run.ending)]),
    );
    let receipts = verification.receipts.iter().map(|receipt| {
        [receipt.commit.short().to_owned(), escape(&receipt.subject), escape(&describe_receipt(receipt))]
    });
    table(&mut page, "Receipts", ["Commit", "Subject", "Receipt"], receipts);
    let remarks = &verification.remarks;
    let changes = remarks.test_changes.iter().map(|change| [escape(&change.to_string())]);
    table(&mut page, "Changes to existing tests", ["Change"], changes);
    let survivors = remarks
        .mutants
        .survivors
        .iter()
        .map(|one| [code_span(&format!("{}:{}", one.path, one.line)), escape(&one.change)]);
    table(&mut page, &format!("Mutants: {}", remarks.mutants), ["Where", "No test noticed"], survivors);
    let waived = remarks.waived.iter().map(|finding| format!("Waived: {}", finding.summary));
    let idle = remarks.idle_tests.iter().map(|name| format!("{name} passes without the change, so it proves nothing"));
    let questions = remarks
        .permitted_test_changes
        .iter()
        .chain(&remarks.concerns)
        .map(|question| format!("To confirm: {}", question.text.lines().next().unwrap_or_default()));
    let notes: Vec<_> = waived.chain(idle).chain(questions).chain(remarks.notes.iter().cloned()).collect();
    if !notes.is_empty() {
        section(&mut page, "Also worth knowing");
        for note in notes {
            page.line([plain(format!("- {}", escape(&note)))]);
        }
    }
    page
}

/// Returns GitHub workflow commands, one per line. `in_repository` converts a project path to a path from the
/// repository's root.
pub fn annotations(verification: &Verification, in_repository: impl Fn(&str) -> Option<String>) -> Page {
    let escape_data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let escape_property = |text: &str| escape_data(text).replace(':', "%3A").replace(',', "%2C");
    let mut page = Page::default();
    let place = |path: &str, line: usize| Some(format!("file={},line={line},", escape_property(&in_repository(path)?)));
    for Finding { reason, summary, detail, location, .. } in &verification.findings {
        let place = location.as_ref().and_then(|location| place(&location.path, location.line));
        page.line([plain(format!(
            "::error {}title=planproof {reason}::{}",
            place.unwrap_or_default(),
            escape_data(format!("{summary}\n{detail}").trim())
        ))]);
    }
    for survivor in &verification.remarks.mutants.survivors {
        let place = place(&survivor.path, survivor.line).unwrap_or_default();
        let message = escape_data(&format!("No test notices this change: {}", survivor.change));
        page.line([plain(format!("::warning {place}title=planproof survivor::{message}"))]);
    }
    for change in &verification.remarks.test_changes {
        let place = place(&change.path, 1).unwrap_or_default();
        page.line([plain(format!(
            "::notice {place}title=planproof test change::{}",
            escape_data(&change.to_string())
        ))]);
    }
    for note in &verification.remarks.notes {
        page.line([plain(format!("::notice title=planproof::{}", escape_data(note)))]);
    }
    page
}
