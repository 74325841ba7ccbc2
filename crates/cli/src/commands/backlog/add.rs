use planproof_backlog::backlog::Tickets;
use planproof_project::Result;

use crate::render;
use crate::ui::Ui;

/// Add an item, which needs scoping unless you give a status
#[derive(Debug, clap::Args)]
pub struct Args {
    /// What is to be done, in one line
    title: String,
    #[command(flatten)]
    fields: super::Fields,
}

pub fn run(ui: &Ui, tickets: &Tickets, args: Args) -> Result<()> {
    ui.result(&tickets.add(&args.fields.changes(Some(args.title)))?, render::backlog::line)
}
