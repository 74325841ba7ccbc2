//! Renders a parsed plan for `plan show`.

use planproof_model::text::{abbreviated_list, count, one_line};
use planproof_model::{Criterion, CriterionStatus, PlannedFile, SliceKind};
use planproof_plan::pin::Pinned;
use planproof_plan::plan_view::{PlanView, SliceView};
use planproof_project::shell_quote;

use crate::page::{Page, Span, bold, command, dim, good, plain, warn};

/// A table row: label, value and note.
type Row = [Span; 3];

pub fn page(view: &PlanView) -> Page {
    let done = view.slices.iter().filter(|slice| slice.done).count();
    let mut page = Page::of([
        bold(&view.title),
        dim(format!(" ({}, {}, {done} done)", view.plan, count(view.slices.len(), "slice"))),
    ]);
    if let Some(pin) = &view.pin {
        page.line([dim(format!("As pinned in {pin}"))]);
    }
    let mut previous: Option<&SliceView> = None;
    for slice in &view.slices {
        if !(slice.done && previous.is_some_and(|previous| previous.done)) {
            page.gap();
        }
        page.line([
            bold(format!("Slice {}: {}", slice.id, slice.title)),
            status_label(slice),
            dim(format!("  line {}", slice.line)),
        ]);
        if !slice.done {
            page.table(2, &rows(slice, previous));
        }
        previous = Some(slice);
    }
    let documents = view.documents.iter().map(|path| [dim("reads"), plain(path), plain("")]);
    let criteria = view.criteria.iter().map(|criterion| {
        criterion_row(
            criterion,
            criterion.command.as_ref().is_some_and(|command_line| view.checks.contains(command_line)),
        )
    });
    let plan_rows: Vec<_> = documents.chain(view.files.iter().map(file_row)).chain(criteria).collect();
    if !plan_rows.is_empty() {
        page.gap();
        page.line([bold("The whole plan")]);
        page.table(2, &plan_rows);
    }
    page
}

/// Renders the result of `plan pin`.
pub fn pinned(pinned: &Pinned) -> Page {
    let mut page = Page::of([plain(match &pinned.read[..] {
        _ if pinned.created => {
            format!("Wrote {}. Edit it to correct the reading, and commit it with the plan.", pinned.pin)
        }
        [] if pinned.replaced.is_empty() => format!("{} fits the plan, and is unchanged.", pinned.pin),
        [] => format!("Updated {}.", pinned.pin),
        read => format!("Updated {}. Read again: {}.", pinned.pin, abbreviated_list(read)),
    })]);
    if !pinned.replaced.is_empty() {
        let sections = abbreviated_list(&pinned.replaced);
        page.line([warn(format!("These sections no longer fitted, and are kept as comments at its end: {sections}."))]);
    }
    page.table(2, &[[command(format!("planproof plan show {}", shell_quote(&pinned.plan))), dim("see the reading")]]);
    page
}

fn status_label(slice: &SliceView) -> Span {
    match slice.purpose {
        _ if slice.done => good("  done"),
        _ if slice.optional => warn("  optional"),
        SliceKind::Person => warn("  for a person"),
        SliceKind::FailingTests => warn("  adds failing tests"),
        _ => plain(""),
    }
}

/// Returns a slice's rows. Its dependencies are listed only if they differ from the default, the previous slice.
fn rows(slice: &SliceView, previous: Option<&SliceView>) -> Vec<Row> {
    let mut rows = Vec::new();
    let mut list = |label: &str, items: &[String]| {
        rows.push([
            dim(label),
            plain(if items.is_empty() { "nothing".to_owned() } else { abbreviated_list(items) }),
            plain(""),
        ]);
    };
    if !slice.depends_on.iter().eq(previous.map(|previous| &previous.id)) {
        list("after", &slice.depends_on);
    }
    if !slice.changeable_tests.is_empty() {
        list("may change", &slice.changeable_tests);
    }
    if !slice.joins.is_empty() {
        list("joins", &slice.joins);
    }
    if !slice.mentions.is_empty() && slice.files.is_empty() {
        list("mentions", &slice.mentions);
    }
    rows.extend(slice.files.iter().map(file_row));
    rows.extend(
        slice
            .criteria
            .iter()
            .filter(|criterion| criterion.standing != CriterionStatus::Ticked)
            .map(|criterion| criterion_row(criterion, false)),
    );
    rows
}

fn file_row(file: &PlannedFile) -> Row {
    [dim(if file.implied { "change" } else { file.action.verb() }), plain(&file.path), plain("")]
}

/// Returns a criterion's row. `is_check` means that its command is one of the checks that run after every slice.
fn criterion_row(criterion: &Criterion, is_check: bool) -> Row {
    let note = match criterion.standing {
        CriterionStatus::Optional => "optional",
        _ if is_check => "after each slice",
        _ if criterion.command.is_some() && criterion.judged => "and audited",
        _ => "",
    };
    match &criterion.command {
        Some(command_line) => [dim("run"), command(command_line), dim(note)],
        None if criterion.manual => [warn("person"), plain(one_line(&criterion.text, 90)), dim(note)],
        None => [dim("audit"), plain(one_line(&criterion.text, 90)), dim(note)],
    }
}
