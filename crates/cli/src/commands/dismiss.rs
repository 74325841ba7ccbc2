//! The `planproof dismiss` command.

use planproof_backlog::scan;
use planproof_project::Result;
use serde_json::json;

use super::open_project;
use crate::page::{Page, plain};
use crate::ui::Ui;

/// Permanently silence a `scan` finding or a gap
///
/// The finding is recorded in .planproof/dismissed.md. Commit that file to apply the dismissal for everyone and in CI.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The finding's id, or its subject if that is unique
    finding: String,
    /// Why this is not a dead end
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    reason: String,
    /// Report the finding with this id again
    #[arg(long, conflicts_with = "reason")]
    undo: bool,
}

pub fn run(ui: &Ui, args: &Args) -> Result<()> {
    let project = open_project()?;
    let (id, message) = if args.undo {
        scan::restore(&project, &args.finding)?;
        (args.finding.clone(), format!("{} is reported again.", args.finding))
    } else {
        let found = scan::dismiss(&project, &args.finding, &args.reason)?;
        (found.id, format!("Dismissed, in .planproof/dismissed.md: {}", found.title))
    };
    ui.print_result(&json!({ "id": id, "dismissed": !args.undo }), |_| Page::of([plain(message)]))
}
