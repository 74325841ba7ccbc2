//! The `planproof backlog add` command.

use planproof_backlog::backlog::Tickets;
use planproof_project::Result;

use crate::render;
use crate::ui::Ui;

/// Add an item, with the status needs-scoping unless you give another
#[derive(Debug, clap::Args)]
pub struct Args {
    /// A one-line description of the work
    title: String,
    #[command(flatten)]
    fields: super::Fields,
}

pub fn run(ui: &Ui, tickets: &Tickets, args: Args) -> Result<()> {
    ui.print_result(&tickets.add(&args.fields.into_changes(Some(args.title)))?, render::backlog::line)
}
