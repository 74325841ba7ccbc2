//! The `planproof backlog show` command.

use planproof_backlog::backlog::Tickets;
use planproof_project::Result;

use crate::render;
use crate::ui::Ui;

/// Show an item, with the reason for each of its ratings, and its ticket's history
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The item's id, or just its number
    id: String,
}

pub fn run(ui: &Ui, tickets: &Tickets, args: &Args) -> Result<()> {
    ui.print_result(&tickets.show(&args.id)?, render::backlog::item)
}
