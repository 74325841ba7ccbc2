//! The `planproof summary` command.

use planproof_project::Result;
use planproof_run::views::summary::Summary;

use super::Target;
use crate::render;
use crate::ui::Ui;

/// Show what to review in a run, and then its evidence, as markdown
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  planproof summary               Read the latest run's
  planproof summary > review.md   Save it")]
pub struct Args {
    #[command(flatten)]
    target: Target,
}

pub fn run(ui: &Ui, args: &Args) -> Result<()> {
    let (project, history) = args.target.find()?;
    ui.print_result(&Summary::new(&project, &history.run)?, render::summary::page)
}
