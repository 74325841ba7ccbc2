use std::path::{Path, PathBuf};

use planproof_model::run::Approval;
use planproof_plan::PlanFile;
use planproof_plan::proposal::Proposal;
use planproof_project::Result;
use planproof_run::drivers::local::Local;
use planproof_run::drivers::{Driver, Reviewed};
use planproof_run::marker::run_command;
use serde_json::json;

use super::{open_project, with_progress};
use crate::page::{Page, command, plain};
use crate::render;
use crate::ui::{self, Ui};

/// Approve a plan as it stands, or the change that its run waits with
///
/// An approval holds for the text that was read: an edit voids it, and planproof's progress marks do not.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The plan, a markdown file
    plan: PathBuf,
}

pub fn run(ui: &Ui, args: &Args) -> Result<()> {
    review(ui, &args.plan, true, "")
}

pub(super) fn review(ui: &Ui, path: &Path, approved: bool, note: &str) -> Result<()> {
    let project = open_project()?;
    let plan = PlanFile::load(&project, path)?;
    let proposal = Proposal::new(&project, &plan)?;
    let slices = match with_progress(&project, |invocation| Local(*invocation).review(&plan, approved, note))? {
        Reviewed::Changes(slices) => slices,
        Reviewed::Plan => Vec::new(),
    };
    if approved && slices.is_empty() {
        ui::tell(&render::proposal::page(&Proposal { approval: Approval::Granted, ..proposal.clone() }, None, false));
    }
    let run = run_command(&project, &plan.path);
    let (plan, verb) = (plan.argument(), if approved { "Approved" } else { "Rejected" });
    ui.result(&json!({ "plan": proposal.plan, "approved": approved, "slices": slices, "proposal": proposal }), |_| {
        Page::of(match (slices.as_slice(), approved) {
            ([], true) => [plain(format!("{verb}. To run it: ")), command(&run)],
            ([], false) => {
                [plain(format!("{verb}. It will not run before: ")), command(format!("planproof approve {plan}"))]
            }
            _ => [plain(format!("{verb} the change of slice {}. To go on: ", slices.join(", "))), command(&run)],
        })
    })
}
