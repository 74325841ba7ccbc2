//! The `planproof clean` command.

use planproof_model::text::count;
use planproof_plan::find_run;
use planproof_project::{History, Result};
use planproof_run::clean;

use super::{Target, open_project};
use crate::page::{Page, dim, plain};
use crate::render::units;
use crate::ui::{self, Ui};

/// Free disk space: delete idle work trees, and a finished run's attempts and logs
///
/// A branch is deleted only after it has landed. A resumable run keeps its attempts unless it is abandoned.
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Clean up after all runs
    #[arg(long, conflicts_with = "target")]
    all: bool,
    /// Abandon the run even though it could be resumed; its proven commits stay on its branch
    #[arg(long)]
    abandon: bool,
    /// Do not ask before abandoning
    #[arg(long, short)]
    yes: bool,
}

pub fn run(ui: &Ui, args: &Args) -> Result<()> {
    let project = open_project()?;
    planproof_remote::refresh(&project);
    let runs = match (&args.target.target, args.all) {
        (_, true) => History::all(&project)?,
        (Some(target), _) => vec![find_run(&project, Some(target))?],
        (None, _) => History::latest(&project)?.into_iter().collect(),
    };
    let unfinished: Vec<_> = runs
        .iter()
        .filter(|history| history.run.ending.is_none())
        .map(|history| history.run.metadata.id.as_str())
        .collect();
    if args.abandon && !unfinished.is_empty() {
        let retry_command = format!("planproof clean {} --abandon", if args.all { "--all" } else { unfinished[0] });
        ui::confirm(
            &format!("Abandon {}, and drop the unproven attempts?", unfinished.join(", ")),
            args.yes,
            &retry_command,
        )?;
    }
    ui.print_result(&clean::clean(&project, &crate::progress::Progress::new(), &runs, args.abandon)?, |cleaned| {
        let trees = count(cleaned.trees, "tree");
        let attempts = count(cleaned.attempts, "attempt");
        let mut page =
            Page::of([plain(format!("Removed {trees} and {attempts}, and freed {}.", units::bytes(cleaned.bytes)))]);
        cleaned
            .branches
            .iter()
            .for_each(|branch| page.line([plain(format!("Deleted the branch {branch}, which had landed."))]));
        cleaned.kept.iter().for_each(|run| {
            page.line([dim(format!("Run {run} can be resumed, and keeps its attempts; --abandon deletes them."))]);
        });
        page
    })
}
