//! The `planproof plan pin` command.

use std::path::PathBuf;

use planproof_plan::pin;
use planproof_project::{Project, Result};

use crate::render;
use crate::ui::Ui;

/// Write how a plan is read to a file beside it, which you can edit to correct the reading
///
/// From then on that file, the pin, decides each slice's files, commands, criteria and dependencies. After an edit to
/// the plan, run this again: it reads the changed parts, and keeps the rest of the pin. Delete the pin to undo it.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The plan: a markdown file, or a folder that holds one
    plan: PathBuf,
}

pub fn run(ui: &Ui, args: &Args) -> Result<()> {
    let project = Project::open_read_only(&std::env::current_dir()?)?;
    ui.print_result(&pin::write(&project, &args.plan)?, render::plan::pinned)
}
