//! The `planproof plan tasks` command.

use std::path::PathBuf;

use planproof_pipeline::planning::{Revision, revise};
use planproof_project::Result;

use crate::commands::{open_project, with_progress};
use crate::render;
use crate::ui::Ui;

/// Break any high-level plan into slices that can be proven
///
/// The slices are added to the plan as its next revision. The rest of its text is unchanged.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The plan, or its item's id
    plan: PathBuf,
    /// How to split the work
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    feedback: String,
    /// The agent that plans
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
}

pub fn run(ui: &Ui, args: &Args) -> Result<()> {
    let revision =
        Revision { feedback: &args.feedback, only_slices: true, agent: args.agent.as_deref(), is_unattended: false };
    let planned = with_progress(&open_project()?, |invocation| revise(invocation, &args.plan, revision))?;
    ui.print_result(&planned, render::planning::page)
}
