use planproof_model::text::count;
use planproof_project::Result;
use planproof_run::landing;

use super::{Target, with_progress};
use crate::page::{Page, plain};
use crate::ui::{self, Ui};

/// Take back a run that has landed, with one commit that reverts it
///
/// Later commits and uncommitted work stay. So does the plan, without the run's progress marks.
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

pub fn run(ui: &Ui, args: &Args) -> Result<()> {
    let (project, history) = args.target.find()?;
    let run = &history.run;
    let onto = landing::rollback_target(&project, run)?;
    let question =
        format!("Revert {} of \"{}\" on {onto}?", count(run.passed().len(), "commit"), run.config.plan.title);
    ui::confirm(&question, args.yes, &format!("planproof rollback {}", run.metadata.id))?;
    ui::outlive_terminal()?;
    ui.result(&with_progress(&project, |invocation| landing::roll_back(invocation, run, &onto))?, |moved| {
        Page::of([plain(format!(
            "Reverted {} on {onto}, with {}.",
            count(moved.slices.len(), "slice"),
            moved.commit.short()
        ))])
    })
}
