//! Renders the results of planning, revising and research.

use planproof_pipeline::planning::Planned;
use planproof_project::shell_quote;

use crate::page::{Page, bad, bold, command, dim, good, plain};

pub fn page(planned: &Planned) -> Page {
    let mut page = changes(planned);
    let id = planned.id.as_deref().unwrap_or_default();
    if !planned.parts.is_empty() {
        page.line([plain(format!("It was too large for one plan, and is now {}.", planned.parts.join(", ")))]);
    }
    let Some(plan) = &planned.plan else {
        page.line([plain(format!("Wrote {}.", planned.research.as_deref().unwrap_or_default()))]);
        page.table(2, &[[command(format!("planproof plan new {id}")), dim("plan from it, once you have read it")]]);
        return page;
    };
    page.line([plain(match planned.revision.unwrap_or(1) {
        _ if planned.drafts == 0 => format!("{id} already has a plan: {plan}"),
        1 => format!("Planned {id} in {plan}"),
        revision => format!("Wrote revision {revision} of {plan}"),
    })]);
    let name = planned.id.clone().unwrap_or_else(|| shell_quote(plan));
    let steps =
        [("plan review", "", "read it, and approve it or give feedback"), ("run", " --yes", "approve it and build it")];
    page.table(
        2,
        &steps.map(|(verb, flags, purpose)| [command(format!("planproof {verb} {name}{flags}")), dim(purpose)]),
    );
    page
}

/// Renders the result of `plan research`.
pub fn researched(planned: &Planned) -> Page {
    let mut page = Page::of([plain(format!("Wrote {}.", planned.research.as_deref().unwrap_or_default()))]);
    let name = planned.id.clone().unwrap_or_else(|| shell_quote(planned.plan.as_deref().unwrap_or_default()));
    page.table(2, &[[command(format!("planproof plan revise {name}")), dim("update the plan with this research")]]);
    page
}

/// Renders the diff from the plan's previous revision, if there is one.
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

/// Renders a plan's markdown source, with its headings in bold.
pub fn text(plan: &str) -> Page {
    let mut page = Page::default();
    plan.lines().for_each(|line| page.line([if line.starts_with('#') { bold(line) } else { plain(line) }]));
    page.gap();
    page
}
