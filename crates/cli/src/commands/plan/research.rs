//! The `planproof plan research` command.

use std::path::PathBuf;

use planproof_pipeline::planning::research_more;
use planproof_project::Result;

use crate::commands::{open_project, with_progress};
use crate::render;
use crate::ui::Ui;

/// Send a plan back for more research
///
/// The research report is rewritten, and the plan is marked research-needed until `plan revise` incorporates it.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The plan, or its item's id
    plan: PathBuf,
    /// What to research
    #[arg(long, alias = "feedback", value_name = "TEXT", default_value = "", hide_default_value = true)]
    focus: String,
    /// The agent that researches
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
}

pub fn run(ui: &Ui, args: &Args) -> Result<()> {
    let planned = with_progress(&open_project()?, |invocation| {
        research_more(invocation, &args.plan, &args.focus, args.agent.as_deref())
    })?;
    ui.print_result(&planned, render::planning::researched)
}
