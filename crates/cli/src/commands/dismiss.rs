use planproof_backlog::scan;
use planproof_project::Result;
use serde_json::json;

use super::open_project;
use crate::page::{Page, plain};
use crate::ui::Ui;

/// Silence a finding of `scan`, or a gap, for good
///
/// It is listed in .planproof/dismissed.md. Commit that file, and it holds for everyone and in CI.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Its id, or its subject if only one finding has that
    finding: String,
    /// Why it is no dead end
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    reason: String,
    /// Have the finding with this id reported again
    #[arg(long, conflicts_with = "reason")]
    undo: bool,
}

pub fn run(ui: &Ui, args: &Args) -> Result<()> {
    let project = open_project()?;
    let (id, said) = if args.undo {
        scan::restore(&project, &args.finding)?;
        (args.finding.clone(), format!("{} is reported again.", args.finding))
    } else {
        let found = scan::dismiss(&project, &args.finding, &args.reason)?;
        (found.id, format!("Dismissed, in .planproof/dismissed.md: {}", found.title))
    };
    ui.result(&json!({ "id": id, "dismissed": !args.undo }), |_| Page::of([plain(said)]))
}
