//! The `planproof cycle` command.

use planproof_pipeline::cycle::{Cycle, Stage};
use planproof_project::Result;
use planproof_project::config::Budget;

use super::{ExitCause, open_project, with_progress};
use crate::render;
use crate::ui::{self, Ui};

/// Triage, plan one item and build one plan, unattended
///
/// A cycle never prompts and never lands. The next cycle continues where this one stops. Exits with 0 on success or if
/// there was nothing to do, 1 if planning or building failed, and 3 if something is waiting for a person.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Approve plans as written, including any commands that the planner wrote
    #[arg(long, short)]
    yes: bool,
    /// Only these stages: triage, plan, build
    #[arg(long, value_name = "STAGE", value_delimiter = ',', value_parser = parse_stage)]
    stage: Vec<Stage>,
    /// Only the next stage in the rotation
    #[arg(long, conflicts_with = "stage")]
    in_turn: bool,
    /// The daily limit on agent usage, such as 5usd, 2000000tokens or 3h [default: budget.day]
    #[arg(long, value_name = "AMOUNT")]
    daily_budget: Option<Budget>,
}

fn parse_stage(name: &str) -> std::result::Result<Stage, &'static str> {
    Stage::ALL.into_iter().find(|stage| stage.name() == name).ok_or("the stages are triage, plan and build")
}

pub fn run(ui: &Ui, args: &Args) -> Result<ExitCause> {
    let mut project = open_project()?;
    project.override_daily_budget(args.daily_budget.unwrap_or_default());
    let stages = match args.stage.as_slice() {
        _ if args.in_turn => vec![Stage::in_turn(&project)?],
        [] => Stage::ALL.to_vec(),
        named => named.to_vec(),
    };
    let cycle = with_progress(&project, |invocation| Cycle::run(invocation, &stages, args.yes))?;
    cycle
        .stages
        .iter()
        .filter_map(|step| step.error.as_ref())
        .for_each(|error| ui::print_stderr(&ui::error_page(error)));
    ui.print_result(&cycle, render::cycle::page)?;
    Ok(cycle.exit_cause())
}
