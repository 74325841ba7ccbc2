//! The `planproof backlog next` command.

use planproof_backlog::backlog::Tickets;
use planproof_project::Result;

use crate::render;
use crate::ui::Ui;

/// Show the top item that is ready to plan, or else the top item that needs scoping
///
/// Exits with 1 if there is neither.
#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(ui: &Ui, tickets: &Tickets) -> Result<()> {
    ui.print_result(
        &tickets.next(&|warning| crate::ui::print_stderr(&crate::ui::warning(warning)))?,
        render::backlog::item,
    )
}
