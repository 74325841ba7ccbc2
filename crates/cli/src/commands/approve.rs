//! The `planproof approve` command.

use std::path::{Path, PathBuf};

use planproof_model::run::Approval;
use planproof_plan::PlanFile;
use planproof_plan::proposal::Proposal;
use planproof_project::Result;
use planproof_run::drivers::local::LocalDriver;
use planproof_run::drivers::{Driver, Reviewed};
use planproof_run::marker::run_command;
use serde_json::json;

use super::{open_project, with_progress};
use crate::page::{Page, command, plain};
use crate::render;
use crate::ui::{self, Ui};

/// Approve a plan as written, or the change that its run is waiting on
///
/// An approval applies to the plan's current text. Editing the plan invalidates it; planproof's own progress marks do
/// not.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The plan, a markdown file
    plan: PathBuf,
}

pub fn run(ui: &Ui, args: &Args) -> Result<()> {
    review(ui, &args.plan, true, "")
}

/// Records an approval or a rejection. It applies to the changes that the plan's run is waiting on, if there are any,
/// and otherwise to the plan.
pub(super) fn review(ui: &Ui, path: &Path, approved: bool, note: &str) -> Result<()> {
    let project = open_project()?;
    let plan = PlanFile::load(&project, path)?;
    let proposal = Proposal::new(&project, &plan)?;
    let slices = match with_progress(&project, |invocation| LocalDriver(*invocation).review(&plan, approved, note))? {
        Reviewed::Changes(slices) => slices,
        Reviewed::Plan => Vec::new(),
    };
    if approved && slices.is_empty() {
        ui::print_stderr(&render::proposal::page(
            &Proposal { approval: Approval::Granted, ..proposal.clone() },
            None,
            false,
        ));
    }
    let run = run_command(&project, &plan.path);
    let plan = plan.argument();
    let verb = if approved { "Approved" } else { "Rejected" };
    ui.print_result(
        &json!({ "plan": proposal.plan, "approved": approved, "slices": slices, "proposal": proposal }),
        |_| {
            Page::of(match (slices.as_slice(), approved) {
                ([], true) => [plain(format!("{verb}. To run it: ")), command(&run)],
                ([], false) => [
                    plain(format!("{verb}. It will not run until you approve it: ")),
                    command(format!("planproof approve {plan}")),
                ],
                _ => [plain(format!("{verb} the change of slice {}. To continue: ", slices.join(", "))), command(&run)],
            })
        },
    )
}
