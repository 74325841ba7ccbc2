//! The `planproof plan revise` command.

use std::path::PathBuf;

use planproof_pipeline::planning::{Revision, revise};
use planproof_project::Result;

use crate::commands::{open_project, with_progress};
use crate::render;
use crate::ui::Ui;

/// Revise a plan based on your feedback
///
/// Increments the plan's revision, adds to its history, shows what changed and invalidates its approval. If the planner
/// fails, the plan is unchanged and the feedback is kept for the next try.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The plan, or its item's id
    plan: PathBuf,
    /// What should change
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    feedback: String,
    /// The agent that plans
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
}

pub fn run(ui: &Ui, args: &Args) -> Result<()> {
    let revision = Revision { feedback: &args.feedback, agent: args.agent.as_deref(), ..Revision::default() };
    let planned = with_progress(&open_project()?, |invocation| revise(invocation, &args.plan, revision))?;
    ui.print_result(&planned, render::planning::page)
}
