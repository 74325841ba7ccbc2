//! What a run would do.

use planproof_engine::Roles;
use planproof_engine::proposal::Proposal;
use planproof_model::run::Approval;
use planproof_model::text::some_of;

use crate::page::{Page, Span, bad, bold, command, dim, plain, wary};

pub fn page(proposal: &Proposal, roles: Option<&Roles>) -> Page {
    let mut page = Page::of([bold(&proposal.title), dim(format!(" ({})", proposal.plan))]);
    for slice in &proposal.slices {
        page.line([
            plain(format!("  Slice {}: {}", slice.id, slice.title)),
            dim(if slice.done { " (done)" } else { "" }),
        ]);
        slice.commands.iter().filter(|_| !slice.done).for_each(|own| page.line([dim("    $ "), command(own)]));
    }
    page.gap();

    let mut rows: Vec<[Span; 2]> = Vec::new();
    let mut list = |label: &str, style: fn(String) -> Span, items: Vec<String>| {
        let labels = std::iter::once(label).chain(std::iter::repeat(""));
        rows.extend(labels.zip(items).map(|(label, item)| [dim(label), style(item)]));
    };
    list("Create", plain, paths(&proposal.create));
    list("Modify", plain, paths(&proposal.modify));
    list("Delete", bad, paths(&proposal.delete));
    list("Set-up", command, proposal.setup.clone());
    list("Checks", command, proposal.checks.clone());
    list("Hooks", plain, proposal.hooks.iter().map(ToString::to_string).collect());
    list("Agents", plain, roles.iter().map(|roles| roles.describe()).collect());
    list("Complexity", plain, vec![proposal.complexity.to_owned()]);
    list("Risks", wary, proposal.risks.clone());
    list("Irreversible", bad, proposal.irreversible.clone());
    let unseen =
        (!proposal.uncommitted.is_empty()).then(|| format!("the run will not see {}", some_of(&proposal.uncommitted)));
    list("Uncommitted", wary, unseen.into_iter().collect());
    list(
        "Way back",
        plain,
        vec!["your checkout stays as it is until `planproof land`, which `planproof rollback` reverts".to_owned()],
    );
    let standing = match proposal.approval {
        Approval::NotNeeded => "not needed",
        Approval::Granted => "given",
        Approval::Rejected => "refused",
        Approval::Needed if proposal.triggers.is_empty() => "needed, since an earlier text was rejected",
        Approval::Needed => "needed",
    };
    let triggers = proposal.triggers.iter().map(|trigger| format!("- {trigger}"));
    list("Approval", plain, [standing.to_owned()].into_iter().chain(triggers).collect());
    page.table(2, &rows);
    page.gap();
    page
}

/// Every path, since this is what a person approves: on one line if they fit.
fn paths(paths: &[String]) -> Vec<String> {
    let joined = paths.join(", ");
    if paths.is_empty() || joined.len() > 80 { paths.to_vec() } else { vec![joined] }
}
