//! The `planproof sync` command.

use planproof_project::Result;
use planproof_run::additions::{self, Request};
use planproof_run::views::report::RunReport;

use super::driving::{Workers, print_report};
use super::{ExitCause, Target};
use crate::page::{Page, plain};
use crate::ui::{self, Ui};

/// Bring a finished run up to date with its target branch
///
/// The target is merged into the run's branch, so no commit is rewritten. A fixer resolves any conflict, and the merge
/// must pass the commands of all slices. If it does not, the branch stays as it was.
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// The branch to merge, such as origin/main [default: the branch that the run began on]
    #[arg(long, value_name = "BRANCH")]
    onto: Option<String>,
    #[command(flatten)]
    workers: Workers,
}

pub fn run(ui: &Ui, args: Args) -> Result<ExitCause> {
    let (mut project, history) = args.target.find()?;
    let run = &history.run;
    args.workers.prepare(&mut project);
    additions::require_finished(&project, run)?;
    let Some(target) = additions::sync_target(&project, run, args.onto.as_deref())? else {
        ui::print_stderr(&Page::of([plain("The run is up to date with its target.")]));
        return print_report(ui, &RunReport::new(&project, run), None);
    };
    args.workers.continuing(run).add(ui, &project, run, Request::Sync(target))
}
