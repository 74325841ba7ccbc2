//! The `planproof plan review` command.

use std::path::{Path, PathBuf};

use planproof_pipeline::planning::{self, Revision};
use planproof_plan::PlanFile;
use planproof_plan::proposal::Proposal;
use planproof_project::{Code, Error, ErrorKind, Project, Result};
use serde_json::json;

use crate::commands::{open_project, with_progress};
use crate::page::{Page, command, plain};
use crate::render;
use crate::ui::{self, Ui};

/// Read a plan in the terminal, and approve it, give feedback or ask for more research
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The plan, or its item's id
    plan: PathBuf,
    /// The agent that researches and plans
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
}

pub fn run(ui: &Ui, args: &Args) -> Result<()> {
    let project = open_project()?;
    if !ui::is_interactive() {
        let plan = PlanFile::load(&project, &args.plan)?.argument();
        return Err(Error::new(ErrorKind::Waiting, Code::Confirmation, "a review needs a terminal")
            .hint(format!("`planproof approve {plan}`, or `planproof plan revise {plan} --feedback TEXT`")));
    }
    review_interactively(ui, &project, &args.plan, args.agent.as_deref())
}

/// Shows the plan and acts on the user's feedback, repeating until the user approves it or cancels.
pub(super) fn review_interactively(ui: &Ui, project: &Project, path: &Path, agent: Option<&str>) -> Result<()> {
    let mut shown_text = String::new();
    let (plan, approved) = loop {
        let plan = PlanFile::load(project, path)?;
        if plan.text != shown_text {
            ui::print_stderr(&render::planning::text(&plan.text));
            shown_text.clone_from(&plan.text);
        }
        ui::discard_pending_input();
        ui::print_stderr(&render::proposal::page(&Proposal::new(project, &plan)?, None, false));
        let revised = match ui::ask("What about this plan?", &["approve", "feedback", "research", "cancel"])? {
            "approve" if !PlanFile::load(project, path)?.is_same_version(&plan) => {
                ui::print_stderr(&ui::warning(
                    "the plan was edited during the review, so it is not approved; this is how it reads now",
                ));
                continue;
            }
            "approve" => {
                break planproof_pipeline::plan_sheet::record_review(project, &plan, true, "")
                    .map(|()| (plan, true))?;
            }
            "feedback" => {
                let feedback = ui::ask_text("What should change?")?;
                with_progress(project, |invocation| {
                    planning::revise(invocation, path, Revision { feedback: &feedback, agent, ..Revision::default() })
                })
            }
            "research" => {
                let focus = ui::ask_text("What should be researched?")?;
                with_progress(project, |invocation| {
                    planning::research_more(invocation, path, &focus, agent)?;
                    planning::revise(invocation, path, Revision { agent, ..Revision::default() })
                })
            }
            _ => break (plan, false),
        };
        match revised {
            Ok(revised) => {
                ui::print_stderr(&render::planning::changes(&revised));
                shown_text = PlanFile::load(project, path)?.text;
            }
            Err(error) if error.kind == ErrorKind::Interrupted => return Err(error),
            Err(error) => ui::print_stderr(&ui::error_page(&error)),
        }
    };
    ui.print_result(&json!({"plan": plan.shown, "approved": approved}), |_| {
        let (message, verb) = if approved {
            ("Approved. To build it: ", "run")
        } else {
            ("The plan is kept, unapproved. To review it later: ", "plan review")
        };
        Page::of([plain(message), command(format!("planproof {verb} {}", plan.argument()))])
    })
}
