//! The `planproof do` command.

use planproof_calls::Roles;
use planproof_plan::PlanFile;
use planproof_plan::plan_file::store_request;
use planproof_project::Result;
use planproof_run::drivers::StartOptions;

use super::driving::{Workers, print_report};
use super::{ExitCause, open_project};
use crate::ui::{self, Ui};

/// Make one small change, without a plan, as a proven commit
///
/// The change is built, checked and audited on a branch of its own, as a plan's slice is. Nothing is written to your
/// checkout. Later commands take the run's id in place of a plan.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  planproof do \"Add a --quiet flag that hides the progress bar\"
  planproof do - < request.txt")]
pub struct Args {
    /// What to change, or - to read that from stdin
    request: String,
    /// Approve the request, if it names a change that needs approval
    #[arg(long, short)]
    yes: bool,
    /// Continue even if a check is broken on the base commit, and so cannot catch regressions
    #[arg(long)]
    accept_broken_checks: bool,
    /// Leave the work to the agent that you are talking to, which gets it with `next`
    #[arg(long, conflicts_with_all = ["agent", "auditor", "temporal"])]
    next: bool,
    #[command(flatten)]
    workers: Workers,
}

pub fn run(ui: &Ui, mut args: Args) -> Result<ExitCause> {
    let mut project = open_project()?;
    args.workers.is_interactive = args.next;
    args.workers.prepare(&mut project);
    project.head()?;
    let file = store_request(&project, &ui::text_or_stdin(&args.request)?)?;
    let options = StartOptions {
        accept_broken_checks: args.accept_broken_checks,
        ..StartOptions::new(Roles::default(), args.yes)
    };
    print_report(ui, &args.workers.drive(&project, &|| PlanFile::load(&project, &file), options)?, None)
}
