//! The `planproof pr` commands.

use std::time::Duration;

use planproof_model::run::Run;
use planproof_plan::PlanFile;
use planproof_plan::proposal::Proposal;
use planproof_project::Result;
use planproof_project::gh::PullRequestState;
use planproof_run::additions::{FollowUp, Request};
use planproof_run::drivers::StartOptions;
use planproof_run::watch::{self, Options, Watched};

use super::driving::{Approved, Workers, print_stop_reason};
use super::{ExitCause, Target, with_progress};
use crate::page::{Page, plain};
use crate::render;
use crate::ui::Ui;

/// Work on a run's pull request
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    Watch(WatchArgs),
}

/// Turn the pull request's failed checks and review comments into follow-ups
///
/// Each follow-up is proven, pushed and answered. Only comments by people with write access count. The watch ends when
/// the pull request is merged, when a follow-up needs you, and at the limit or the budget.
#[derive(Debug, clap::Args)]
struct WatchArgs {
    #[command(flatten)]
    target: Target,
    /// Handle what is there now, and do not wait for more
    #[arg(long)]
    once: bool,
    /// The most follow-ups that the run gets from its pull request, over all watches
    #[arg(long, value_name = "N", default_value_t = 10)]
    limit: usize,
    /// The time between two looks
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u64).range(1..=86_400))]
    interval: u64,
    /// The remote that the pull request's branch is on
    #[arg(long, value_name = "NAME", default_value = "origin")]
    remote: String,
    #[command(flatten)]
    workers: Workers,
}

pub fn run(ui: &Ui, Args { command: Command::Watch(args) }: Args) -> Result<ExitCause> {
    let (mut project, history) = args.target.find()?;
    args.workers.prepare(&mut project);
    let workers = args.workers.continuing(&history.run);
    let interval = if args.once { None } else { Some(Duration::from_secs(args.interval)) };
    let options = Options { remote: &args.remote, limit: args.limit, interval };
    let watched = with_progress(&project, |invocation| {
        let drive = |run: &Run, follow_up: Option<FollowUp>| {
            let plan = PlanFile::of_run(&project, run);
            let roles = workers.roles(&project, &plan, false)?;
            let options = StartOptions { add: follow_up.map(Request::FollowUp), ..StartOptions::new(roles, false) };
            workers.start(invocation, &Approved { proposal: Proposal::new(&project, &plan)?, plan }, &options)
        };
        watch::watch(invocation, &history.run, options, &drive)
    })?;
    ui.print_result(&watched, page)?;
    print_stop_reason(ui, &watched.report);
    Ok(if watched.state == PullRequestState::Merged { None } else { watched.report.exit_cause(None) })
}

fn page(watched: &Watched) -> Page {
    let url = &watched.pull_request;
    if watched.state == PullRequestState::Merged {
        return Page::of([plain(format!("{url} is merged."))]);
    }
    let mut page = if watched.report.exit_cause(None).is_some() {
        render::report::page(&watched.report, None)
    } else {
        Page::default()
    };
    page.gap();
    page.line([plain(if watched.answered.is_empty() {
        format!("Nothing new was answered on {url}")
    } else {
        format!("Answered on {url}:")
    })]);
    for answered in &watched.answered {
        let outcome =
            answered.commit.as_ref().map_or("no change".to_owned(), |commit| format!("pushed {}", commit.short()));
        page.line([plain(format!("  {}: {outcome}", answered.title))]);
    }
    page
}
