//! What `verify` found: for a terminal, for GitHub's annotations, and as markdown.

use planproof_model::Finding;
use planproof_model::run::RunStatus;
use planproof_model::text::{code_span, one_line};
use planproof_run::drivers::verify::{CheckedReceipt, Verification};

use super::markdown::{section, table, text};
use super::{events, units};
use crate::page::{Page, bad, bold, dim, good, plain};

fn headline(found: &Verification) -> String {
    let has_plan = found.slices.iter().any(|slice| slice.proof.is_some());
    match found.status {
        RunStatus::Completed if !found.remarks.waived.is_empty() => "passes, with waivers",
        RunStatus::Completed if has_plan => "proven",
        RunStatus::Completed => "passes the gates",
        _ => "not proven",
    }
    .to_owned()
}

fn receipt_words(receipt: &CheckedReceipt) -> String {
    let waived: Vec<_> = receipt.waivers.iter().map(|waiver| waiver.finding.as_str()).collect();
    match (receipt.faults.is_empty(), receipt.found) {
        (false, _) => "does not hold".to_owned(),
        (_, false) => "has the tree that it claims, and no note (git push origin refs/notes/planproof)".to_owned(),
        _ if waived.is_empty() => "holds".to_owned(),
        _ => format!("holds, and waives {}, which counts here only with --waive", waived.join(", ")),
    }
}

pub fn page(found: &Verification) -> Page {
    let verdict = if found.status == RunStatus::Completed { good } else { bad };
    let mut page = Page::of([
        bold(format!("{}: ", found.branch)),
        verdict(headline(found)),
        dim(format!(" ({}, since {})", units::changes(&found.files), found.base.short())),
    ]);
    events::gate_lines(&mut page, &found.checks, found.findings.is_empty(), &found.remarks);
    for receipt in &found.receipts {
        page.line([dim("  receipt  "), plain(format!("{} {}", receipt.commit.short(), receipt_words(receipt)))]);
    }
    for finding in &found.findings {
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

pub fn markdown(found: &Verification) -> Page {
    let mut page = Page::of([plain(format!("# planproof: {} {}", code_span(&found.branch), headline(found)))]);
    page.gap();
    page.line([plain(format!(
        "{}, from {} to {}.",
        units::changes(&found.files),
        found.base.short(),
        found.head.short()
    ))]);
    table(
        &mut page,
        "Findings",
        ["Name", "Finding"],
        found.findings.iter().map(|one| [code_span(&one.name()), text(&one.summary)]),
    );
    table(
        &mut page,
        "Checks",
        ["Command", "Result"],
        found.checks.iter().map(|run| [code_span(&run.command), text(&run.ending)]),
    );
    let receipts =
        found.receipts.iter().map(|one| [one.commit.short().to_owned(), text(&one.subject), text(&receipt_words(one))]);
    table(&mut page, "Receipts", ["Commit", "Subject", "Receipt"], receipts);
    let remarks = &found.remarks;
    let waived = remarks.waived.iter().map(|finding| format!("Waived: {}", finding.summary));
    let idle = remarks.idle_tests.iter().map(|name| format!("{name} passes without the change, so it shows nothing"));
    let asked = remarks
        .concessions
        .iter()
        .chain(&remarks.concerns)
        .map(|question| format!("To confirm: {}", question.text.lines().next().unwrap_or_default()));
    let notes: Vec<_> = waived.chain(idle).chain(asked).chain(remarks.notes.iter().cloned()).collect();
    if !notes.is_empty() {
        section(&mut page, "Also worth knowing");
        for note in notes {
            page.line([plain(format!("- {}", text(&note)))]);
        }
    }
    page
}

/// Workflow commands, one to a line. `in_repository` turns a project path into the one that GitHub knows.
pub fn annotations(found: &Verification, in_repository: impl Fn(&str) -> Option<String>) -> Page {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let mut page = Page::default();
    for Finding { reason, summary, detail, place, .. } in &found.findings {
        let place = place
            .as_ref()
            .and_then(|(path, line)| Some(format!("file={},line={line},", property(&in_repository(path)?))));
        page.line([plain(format!(
            "::error {}title=planproof {reason}::{}",
            place.unwrap_or_default(),
            data(format!("{summary}\n{detail}").trim())
        ))]);
    }
    for note in &found.remarks.notes {
        page.line([plain(format!("::notice title=planproof::{}", data(note)))]);
    }
    page
}
