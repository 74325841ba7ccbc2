//! The `planproof rollback` command.

use planproof_model::text::count;
use planproof_project::Result;
use planproof_run::landing;

use super::{Target, with_progress};
use crate::page::{Page, plain};
use crate::ui::{self, Ui};

/// Undo a landed run with one revert commit
///
/// Later commits and uncommitted work are kept. The plan is kept too, without the run's progress marks.
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Do not ask for confirmation
    #[arg(long, short)]
    yes: bool,
}

pub fn run(ui: &Ui, args: &Args) -> Result<()> {
    let (project, history) = args.target.find()?;
    let run = &history.run;
    let onto = landing::rollback_target(&project, run)?;
    let question =
        format!("Revert {} of \"{}\" on {onto}?", count(run.commits().len(), "commit"), run.config.plan.title);
    ui::confirm(&question, args.yes, &format!("planproof rollback {}", run.metadata.id))?;
    ui::ignore_hangup()?;
    ui.print_result(&with_progress(&project, |invocation| landing::roll_back(invocation, run, &onto))?, |moved| {
        Page::of([plain(format!(
            "Reverted {} on {onto}, with {}.",
            count(moved.slices.len(), "slice"),
            moved.commit.short()
        ))])
    })
}
