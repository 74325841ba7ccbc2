//! The `planproof approve` command.

use std::path::{Path, PathBuf};

use planproof_model::run::{Answer, Approval, Run};
use planproof_pipeline::plan_sheet::PlanSheet;
use planproof_plan::PlanFile;
use planproof_plan::proposal::Proposal;
use planproof_project::{History, Project, Result};
use planproof_run::lock::PlanLock;
use planproof_run::marker::{resume_command, run_command};
use serde_json::json;

use super::{open_project, with_progress};
use crate::page::{Page, Span, command, plain};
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
    /// The slice whose question is answered [default: the first that waits]
    #[arg(long, value_name = "ID")]
    slice: Option<String>,
}

pub fn run(ui: &Ui, args: &Args) -> Result<()> {
    review(ui, &args.plan, args.slice.as_deref(), Answer::Approve, "")
}

/// Records an approval or a rejection. It applies to a question of the plan's run if there is one, and otherwise to the
/// plan.
pub(super) fn review(ui: &Ui, path: &Path, slice: Option<&str>, answer: Answer, note: &str) -> Result<()> {
    let project = open_project()?;
    planproof_remote::refresh(&project);
    let sheet = PlanSheet::new(&project, &PlanFile::load(&project, path)?.path)?;
    let answered = with_progress(&project, |invocation| sheet.answer(invocation, slice, answer, note))?;
    let PlanSheet { file: plan, proposal, .. } = sheet;
    let slices = Vec::from_iter(answered.map(|question| question.slice));
    let approved = answer == Answer::Approve;
    let latest = History::of_plan(&project, &plan.path)?;
    if approved && slices.is_empty() {
        ui::print_stderr(&render::proposal::page(
            &Proposal { approval: Approval::Granted, ..proposal.clone() },
            None,
            false,
        ));
    }
    let unfinished = latest.as_ref().filter(|latest| latest.run.ending.is_none());
    let run =
        unfinished.map_or_else(|| run_command(&project, &plan.path), |latest| resume_command(&project, &latest.run));
    let plan = plan.argument();
    let verb = past(answer);
    ui.print_result(
        &json!({ "plan": proposal.plan, "approved": approved, "slices": slices, "proposal": proposal }),
        |_| {
            if let (Some(slice), Some(latest)) = (slices.first(), &latest) {
                return Page::of(
                    [plain(format!("{verb} the change of slice {slice}. "))]
                        .into_iter()
                        .chain(what_follows(&project, &latest.run)),
                );
            }
            Page::of(if approved {
                [plain(format!("{verb}. To run it: ")), command(&run)]
            } else {
                [
                    plain(format!("{verb} the plan. It will not run until you approve it: ")),
                    command(format!("planproof approve {plan}")),
                ]
            })
        },
    )
}

pub(super) fn past(answer: Answer) -> &'static str {
    match answer {
        Answer::Approve => "Approved",
        Answer::Confirm => "Confirmed",
        Answer::Reject => "Rejected",
    }
}

/// Says how the run continues after an answer.
pub(super) fn what_follows(project: &Project, run: &Run) -> Vec<Span> {
    if PlanLock::is_held(project, run) {
        vec![plain("The run goes on.")]
    } else {
        vec![plain("To continue: "), command(resume_command(project, run))]
    }
}
