//! The `planproof backlog list` command.

use planproof_backlog::backlog::Tickets;
use planproof_model::backlog::Status;
use planproof_project::Result;

use crate::render;
use crate::ui::{self, Ui};

/// List the items, highest priority first
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Only items with this status
    #[arg(long, value_name = "STATUS", value_delimiter = ',', value_parser = super::parse_status)]
    status: Vec<Status>,
}

pub fn run(ui: &Ui, tickets: &Tickets, args: &Args) -> Result<()> {
    let listing = tickets.list(&args.status)?;
    listing.warnings.iter().for_each(|warning| ui::print_stderr(&ui::warning(warning)));
    ui.print_result(&listing, |listing| render::backlog::table(&listing.items))
}
