//! The `planproof land` command.

use planproof_model::run::Run;
use planproof_model::text::count;
use planproof_project::{Project, Result, shell_quote};
use planproof_run::landing::{self, LandingMethod, Offer};
use planproof_run::views;

use super::{Target, with_progress};
use crate::page::{Page, dim, plain};
use crate::render;
use crate::ui::{self, Ui};

/// Merge a run's proven commits into the branch that it started from
///
/// If that branch has moved, the combined tree is checked first. Uncommitted work is never lost, and history is never
/// rewritten.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  planproof land                Merge the latest run
  planproof land --squash       The same, as one commit
  planproof land --pr --draft   Open a draft pull request instead")]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Do not ask for confirmation
    #[arg(long, short)]
    yes: bool,
    /// Land on this branch instead
    #[arg(long, value_name = "BRANCH")]
    onto: Option<String>,
    /// Land the run as one commit
    #[arg(long, conflicts_with = "pr")]
    squash: bool,
    /// Push the commits and open a pull request with gh, or update the open one
    #[arg(long)]
    pr: bool,
    /// One pull request for each slice, each on top of the one before
    #[arg(long, requires = "pr")]
    stack: bool,
    /// Open the pull request as a draft
    #[arg(long, requires = "pr")]
    draft: bool,
    /// The remote to push to
    #[arg(long, value_name = "NAME", requires = "pr", default_value = "origin")]
    remote: String,
}

pub fn run(ui: &Ui, args: &Args) -> Result<()> {
    let (project, history) = args.target.find()?;
    let run = &history.run;
    let onto = landing::land_target(&project, run, args.onto.as_deref())?;
    show_test_changes(run);
    if args.pr {
        return open_pull_requests(
            ui,
            &project,
            run,
            Offer { remote: &args.remote, base: &onto, is_stacked: args.stack, is_draft: args.draft },
            args.yes,
        );
    }
    for warning in views::landing::warnings(run) {
        ui::print_stderr(&ui::warning(&warning));
    }
    let question = format!("Land {} of \"{}\" on {onto}?", count(run.commits().len(), "commit"), run.config.plan.title);
    let mut flag = args.onto.as_ref().map(|onto| format!(" --onto {}", shell_quote(onto))).unwrap_or_default();
    if args.squash {
        flag.push_str(" --squash");
    }
    ui::confirm(&question, args.yes, &format!("planproof land {}{flag}", run.metadata.id))?;
    ui::ignore_hangup()?;
    ui.print_result(
        &with_progress(&project, |invocation| landing::land(invocation, run, &onto, args.squash))?,
        |moved| {
            let slices = count(moved.slices.len(), "slice");
            let at = moved.commit.short();
            let message = match moved.how {
                LandingMethod::Already => format!("{onto} already contains this run."),
                LandingMethod::Merge => format!("Landed {slices} on {onto} by a merge, {at}, which breaks no check."),
                LandingMethod::Squash => format!("Landed {slices} on {onto} as one commit, {at}."),
                _ => format!("Landed {slices} on {onto}, which is now at {at}."),
            };
            Page::of([plain(message), dim(" `planproof rollback` undoes this.")])
        },
    )
}

/// Lists the changes to existing tests, which a person should see before agreeing to land them.
fn show_test_changes(run: &Run) {
    let changes = views::landing::test_changes(run);
    if !changes.is_empty() {
        let mut page = Page::of([plain("This run changes existing tests:")]);
        render::events::test_change_lines(&mut page, &changes);
        ui::print_stderr(&page);
    }
}

/// Implements `--pr`: after confirmation, pushes the run's commits and opens or updates their pull requests.
fn open_pull_requests(ui: &Ui, project: &Project, run: &Run, offer: Offer<'_>, yes: bool) -> Result<()> {
    let question = format!(
        "Push {} to {}, for a pull request into {}?",
        count(run.commits().len(), "commit"),
        offer.remote,
        offer.base
    );
    let flags = format!(
        "--pr --remote {} --onto {}{}{}",
        shell_quote(offer.remote),
        shell_quote(offer.base),
        if offer.is_stacked { " --stack" } else { "" },
        if offer.is_draft { " --draft" } else { "" }
    );
    ui::confirm(&question, yes, &format!("planproof land {} {flags}", run.metadata.id))?;
    let offered = with_progress(project, |invocation| {
        landing::offer(invocation, run, offer, &render::summary::for_pull_request)
    })?;
    ui.print_result(&serde_json::json!({"run": run.metadata.id, "pull_requests": offered}), |_| {
        let mut page = Page::default();
        for pull_request in &offered {
            page.line([
                plain(format!("{} {}", if pull_request.created { "Opened" } else { "Updated" }, pull_request.url)),
                dim(format!("  {} into {}", pull_request.branch, pull_request.base)),
            ]);
        }
        page
    })
}
