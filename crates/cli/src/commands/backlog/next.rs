use planproof_backlog::backlog::Tickets;
use planproof_project::Result;

use crate::render;
use crate::ui::Ui;

/// Show the best item that is ready to plan, or else the best that needs scoping
///
/// Exits with 1 if there is neither.
#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(ui: &Ui, tickets: &Tickets) -> Result<()> {
    ui.result(&tickets.next(&|warning| crate::ui::tell(&crate::ui::warning(warning)))?, render::backlog::item)
}
