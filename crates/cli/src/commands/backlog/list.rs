use planproof_engine::{Project, Result, backlog};

use crate::render;
use crate::ui::{self, Ui};
use planproof_model::backlog::Status;

/// List the items, best first
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Only items with this status
    #[arg(long, value_name = "STATUS", value_delimiter = ',', value_parser = super::status)]
    status: Vec<Status>,
}

pub fn run(ui: &Ui, project: &Project, args: &Args) -> Result<()> {
    let listing = backlog::list(project, &args.status)?;
    listing.warnings.iter().for_each(|warning| ui::tell(&ui::warning(warning)));
    ui.result(&listing, |listing| render::backlog::table(&listing.items))
}
