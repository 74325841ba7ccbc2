use std::path::PathBuf;

use planproof_pipeline::planning::{Revision, revise};
use planproof_project::Result;

use crate::commands::{open_project, with_progress};
use crate::render;
use crate::ui::Ui;

/// Have a high-level plan, anyone's, turned into slices that can be proven
///
/// The slices are added to the plan as its next revision. Its other words stay.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The plan, or its item's id
    plan: PathBuf,
    /// How the work is to be cut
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
    ui.result(&planned, render::planning::page)
}
