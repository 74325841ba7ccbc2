//! The `planproof plan new` command.

use std::path::{Path, PathBuf};

use planproof_pipeline::planning::{self, Options};
use planproof_project::{Code, ErrorKind, Result};

use crate::commands::{ExitCause, open_project, with_progress};
use crate::render;
use crate::ui::{self, Ui};

/// Research a backlog item or an idea, and write a plan for it
///
/// A draft is sent back to the planner until its file paths are valid, it has the required sections, and its commands
/// fail before the work is done. On a terminal, the plan is then shown for review.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// An item's id, a sentence, a file, or a GitHub issue as '#12' or its URL [default: the top item]
    #[arg(value_name = "ID|IDEA")]
    idea: Option<String>,
    /// Skip the research, and accept a short plan
    #[arg(long)]
    quick: bool,
    /// Plan from this research report of your own
    #[arg(long, value_name = "FILE")]
    research: Option<PathBuf>,
    /// Stop once the research report is written, so that you can read and edit it
    #[arg(long, conflicts_with_all = ["quick", "research"])]
    review_research: bool,
    /// The agent that researches and plans
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
}

pub fn run(ui: &Ui, args: &Args) -> Result<ExitCause> {
    let project = open_project()?;
    let id = planning::item_for(&project, args.idea.as_deref())?;
    let options = Options {
        agent: args.agent.as_deref(),
        quick: args.quick,
        research: args.research.as_deref(),
        stops_after_research: args.review_research || planning::reviews_research(&project),
        is_unattended: false,
    };
    let planned =
        with_progress(&project, |invocation| planning::plan(invocation, &id, options)).map_err(
            |error| match error.code {
                Code::PlannerBlocked => error.hint(format!(
                    "answer with `planproof backlog set {id} --note TEXT`, then run `planproof plan new {id}`"
                )),
                _ => error,
            },
        )?;
    match &planned.plan {
        Some(plan) if ui::is_interactive() && !ui.is_json() => {
            super::review::review_interactively(ui, &project, Path::new(plan), options.agent)?;
        }
        _ => ui.print_result(&planned, render::planning::page)?,
    }
    Ok(if planned.plan.is_none() && !args.review_research { Some(ErrorKind::Waiting) } else { None })
}
