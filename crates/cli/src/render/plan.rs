//! A plan as it was read.

use planproof_model::text::{count, one_line, some_of};
use planproof_model::{Criterion, PlannedFile, Purpose, Standing};
use planproof_plan::plan_view::{PlanView, SliceView};

use crate::page::{Page, Span, bold, command, dim, good, plain, wary};

type Row = [Span; 3];

pub fn page(view: &PlanView) -> Page {
    let done = view.slices.iter().filter(|slice| slice.done).count();
    let mut page = Page::of([
        bold(&view.title),
        dim(format!(" ({}, {}, {done} done)", view.plan, count(view.slices.len(), "slice"))),
    ]);
    let mut previous: Option<&SliceView> = None;
    for slice in &view.slices {
        if !(slice.done && previous.is_some_and(|previous| previous.done)) {
            page.gap();
        }
        page.line([
            bold(format!("Slice {}: {}", slice.id, slice.title)),
            standing(slice),
            dim(format!("  line {}", slice.line)),
        ]);
        if !slice.done {
            page.table(2, &rows(slice, previous));
        }
        previous = Some(slice);
    }
    let documents = view.documents.iter().map(|path| [dim("reads"), plain(path), plain("")]);
    let criteria = view
        .criteria
        .iter()
        .map(|one| criterion(one, one.command.as_ref().is_some_and(|own| view.checks.contains(own))));
    let wide: Vec<_> = documents.chain(view.files.iter().map(file)).chain(criteria).collect();
    if !wide.is_empty() {
        page.gap();
        page.line([bold("The whole plan")]);
        page.table(2, &wide);
    }
    page
}

fn standing(slice: &SliceView) -> Span {
    match slice.purpose {
        _ if slice.done => good("  done"),
        _ if slice.optional => wary("  optional"),
        Purpose::Person => wary("  for a person"),
        Purpose::FailingTests => wary("  adds failing tests"),
        Purpose::Build | Purpose::Verify => plain(""),
    }
}

fn rows(slice: &SliceView, previous: Option<&SliceView>) -> Vec<Row> {
    let mut rows = Vec::new();
    let mut list = |label: &str, items: &[String]| {
        rows.push([dim(label), plain(if items.is_empty() { "nothing".to_owned() } else { some_of(items) }), plain("")]);
    };
    if !slice.depends_on.iter().eq(previous.map(|previous| &previous.id)) {
        list("after", &slice.depends_on);
    }
    for (label, items) in [("joins", &slice.joins), ("mentions", &slice.mentions)] {
        if !items.is_empty() && (label == "joins" || slice.files.is_empty()) {
            list(label, items);
        }
    }
    rows.extend(slice.files.iter().map(file));
    rows.extend(slice.criteria.iter().filter(|one| one.standing != Standing::Ticked).map(|one| criterion(one, false)));
    rows
}

fn file(file: &PlannedFile) -> Row {
    [dim(if file.implied { "change" } else { file.action.verb() }), plain(&file.path), plain("")]
}

fn criterion(one: &Criterion, is_check: bool) -> Row {
    let note = match one.standing {
        Standing::Optional => "optional",
        _ if is_check => "after each slice",
        _ if one.command.is_some() && one.judged => "and audited",
        _ => "",
    };
    match &one.command {
        Some(own) => [dim("run"), command(own), dim(note)],
        None if one.manual => [wary("person"), plain(one_line(&one.text, 90)), dim(note)],
        None => [dim("audit"), plain(one_line(&one.text, 90)), dim(note)],
    }
}
