//! The `planproof reject` command.

use std::path::PathBuf;

use planproof_project::Result;

use crate::ui::Ui;

/// Reject a plan, or the change that its run is waiting on
///
/// A rejected plan does not run until it is approved. A rejected change goes back to the fixer, with the reason.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The plan, a markdown file
    plan: PathBuf,
    /// The slice whose question is answered [default: the first that waits]
    #[arg(long, value_name = "ID")]
    slice: Option<String>,
    /// The reason for the rejection
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

pub fn run(ui: &Ui, args: &Args) -> Result<()> {
    super::approve::review(
        ui,
        &args.plan,
        args.slice.as_deref(),
        planproof_model::run::Answer::Reject,
        args.reason.as_deref().unwrap_or_default(),
    )
}
