use planproof_engine::{Project, Result, backlog};

use crate::render;
use crate::ui::Ui;

/// Show the best item that is ready to plan, or else the best that needs scoping
///
/// Exits with 1 if there is neither.
#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(ui: &Ui, project: &Project) -> Result<()> {
    ui.result(&backlog::next(project)?, render::backlog::item)
}
