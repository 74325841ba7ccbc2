//! Renders a proposal: what a run would do, and whether it needs approval.

use planproof_model::SliceKind;
use planproof_model::run::Approval;
use planproof_model::text::{abbreviated_list, count, one_line};
use planproof_plan::estimate::Estimate;
use planproof_plan::proposal::{Proofs, Proposal, ProposedSlice};

use super::units;
use crate::page::{Page, Span, bad, bold, command, dim, plain, warn};

/// Renders the proposal. `in_full` adds each slice's scope, dependencies and number of audited criteria.
pub fn page(proposal: &Proposal, agents: Option<&str>, in_full: bool) -> Page {
    let mut page = Page::of([bold(&proposal.title), dim(format!(" ({})", proposal.plan))]);
    for slice in &proposal.slices {
        page.line([plain(format!("  Slice {}: {}", slice.id, slice.title)), dim(remark(slice))]);
        if slice.done || slice.left_out {
            continue;
        }
        if in_full && !slice.depends_on.is_empty() {
            page.line([dim("    after: "), plain(slice.depends_on.join(", "))]);
        }
        if in_full && slice.purpose != SliceKind::Person {
            page.line([
                dim("    scope: "),
                plain(if slice.scope.is_empty() { "open".to_owned() } else { slice.scope.join(", ") }),
            ]);
        }
        proof_lines(&mut page, &slice.proofs, in_full);
    }
    let closing = &proposal.closing;
    if closing.judged + closing.commands.len() + closing.manual.len() > 0 {
        page.line([plain("  With the last slice, for the whole plan:")]);
        proof_lines(&mut page, closing, true);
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
    list("Services", command, proposal.services.clone());
    list("Hooks", plain, proposal.hooks.iter().map(ToString::to_string).collect());
    list("Documents", plain, paths(&proposal.documents));
    list("Agents", plain, agents.iter().map(ToString::to_string).collect());
    list("Proof", plain, proposal.strength.iter().map(|strength| format!("at best {strength}")).collect());
    list("Complexity", plain, vec![proposal.complexity.to_owned()]);
    let estimate = |estimate: &Estimate| {
        let price = estimate.usd.map_or("an unknown price".to_owned(), units::dollars);
        format!(
            "{} of work and {price}, based on {}",
            units::duration(estimate.millis),
            count(estimate.earlier_slices, "earlier slice")
        )
    };
    list("Estimate", plain, proposal.estimate.iter().map(estimate).collect());
    list("Risks", warn, proposal.risks.clone());
    list("Irreversible", bad, proposal.irreversible.clone());
    if !proposal.uncommitted.is_empty() {
        list("Uncommitted", warn, vec![format!("the run will not see {}", abbreviated_list(&proposal.uncommitted))]);
    }
    list(
        "Undo",
        plain,
        vec!["your checkout stays as it is until `planproof land`, which `planproof rollback` reverts".to_owned()],
    );
    let approval = match proposal.approval {
        Approval::NotNeeded if has_manual_steps(proposal) => {
            "the run starts without one, and its manual steps will wait for you"
        }
        Approval::NotNeeded => "not needed",
        Approval::Granted => "given",
        Approval::Rejected => "refused",
        Approval::Needed if proposal.triggers.is_empty() => "needed, since an earlier text was rejected or sent back",
        Approval::Needed => "needed",
    };
    let triggers = proposal.triggers.iter().map(|trigger| format!("- {trigger}"));
    list("Approval", plain, [approval.to_owned()].into_iter().chain(triggers).collect());
    page.table(2, &rows);
    page.gap();
    page
}

fn has_manual_steps(proposal: &Proposal) -> bool {
    let due = proposal.slices.iter().filter(|slice| !slice.done && !slice.left_out).map(|slice| &slice.proofs);
    due.chain([&proposal.closing]).any(|proofs| !proofs.manual.is_empty())
}

fn remark(slice: &ProposedSlice) -> &'static str {
    match slice.purpose {
        _ if slice.done => " (done)",
        _ if slice.left_out => " (left out, unless run with --optional)",
        SliceKind::FailingTests => " (its tests may fail until the plan ends)",
        _ => "",
    }
}

fn proof_lines(page: &mut Page, proofs: &Proofs, with_audit: bool) {
    proofs.commands.iter().for_each(|command_line| page.line([dim("    $ "), command(command_line)]));
    if with_audit && proofs.judged > 0 {
        page.line([
            dim("    audit: "),
            plain(format!("{} {}", proofs.judged, if proofs.judged == 1 { "criterion" } else { "criteria" })),
        ]);
    }
    proofs.manual.iter().for_each(|step| page.line([warn("    for you: "), plain(one_line(step, 200))]));
}

/// Returns the paths joined on one line if they fit, or else one per line. None is omitted, because the user approves
/// this list.
fn paths(paths: &[String]) -> Vec<String> {
    let joined = paths.join(", ");
    if paths.is_empty() || joined.len() > 80 { paths.to_vec() } else { vec![joined] }
}
