use planproof_engine::{Project, Result, backlog};

use crate::render;
use crate::ui::Ui;

/// Show an item, with the reason for each of its ratings, and its ticket's history
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Its id, or just the number
    id: String,
}

pub fn run(ui: &Ui, project: &Project, args: &Args) -> Result<()> {
    ui.result(&backlog::show(project, &args.id)?, render::backlog::item)
}
