use planproof_engine::{Project, Result, backlog};

use crate::render;
use crate::ui::Ui;

/// Change an item's status, rank, title or notes
///
/// Triage keeps to what you set, except that it retires an item that stays deferred and is not pinned.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Its id, or just the number
    id: String,
    /// A new title
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    #[command(flatten)]
    fields: super::Fields,
    /// Take its pin out
    #[arg(long, conflicts_with = "pin")]
    unpin: bool,
}

pub fn run(ui: &Ui, project: &Project, args: Args) -> Result<()> {
    let mut changes = args.fields.changes(args.title);
    changes.pinned = changes.pinned.or(args.unpin.then_some(false));
    ui.result(&backlog::set(project, &args.id, &changes)?, render::backlog::line)
}
