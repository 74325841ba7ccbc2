//! What planning has written.

use planproof_pipeline::planning::Planned;
use planproof_project::shell_word;

use crate::page::{Page, bad, bold, command, dim, good, plain};

pub fn page(planned: &Planned) -> Page {
    let (mut page, id) = (changes(planned), planned.id.as_deref().unwrap_or_default());
    if !planned.parts.is_empty() {
        page.line([plain(format!("It was too large for one plan, and is now {}.", planned.parts.join(", ")))]);
    }
    let Some(plan) = &planned.plan else {
        page.line([plain(format!("Wrote {}.", planned.research.as_deref().unwrap_or_default()))]);
        page.table(2, &[[command(format!("planproof plan new {id}")), dim("plan from it, once you have read it")]]);
        return page;
    };
    page.line([plain(match planned.revision.unwrap_or(1) {
        _ if planned.drafts == 0 => format!("{id} has its plan already: {plan}"),
        1 => format!("Planned {id} in {plan}"),
        revision => format!("Wrote revision {revision} of {plan}"),
    })]);
    let name = planned.id.clone().unwrap_or_else(|| shell_word(plan));
    let steps =
        [("plan review", "", "read it, and approve it or give feedback"), ("run", " --yes", "approve it and build it")];
    page.table(
        2,
        &steps.map(|(verb, flags, purpose)| [command(format!("planproof {verb} {name}{flags}")), dim(purpose)]),
    );
    page
}

pub fn researched(planned: &Planned) -> Page {
    let mut page = Page::of([plain(format!("Wrote {}.", planned.research.as_deref().unwrap_or_default()))]);
    let name = planned.id.clone().unwrap_or_else(|| shell_word(planned.plan.as_deref().unwrap_or_default()));
    page.table(2, &[[command(format!("planproof plan revise {name}")), dim("have the plan take it in")]]);
    page
}

pub fn changes(planned: &Planned) -> Page {
    let mut page = Page::default();
    for line in planned.diff.iter().flat_map(|diff| diff.lines()) {
        page.line([match line.chars().next() {
            Some('+') => good(line),
            Some('-') => bad(line),
            _ => dim(line),
        }]);
    }
    page.gap();
    page
}

/// A plan's markdown.
pub fn text(plan: &str) -> Page {
    let mut page = Page::default();
    plan.lines().for_each(|line| page.line([if line.starts_with('#') { bold(line) } else { plain(line) }]));
    page.gap();
    page
}
