use planproof_pipeline::cycle::{Cycle, Stage};
use planproof_project::Result;
use planproof_project::config::Budget;

use super::{ExitCause, open_project, with_progress};
use crate::render;
use crate::ui::{self, Ui};

/// Triage, plan one item and build one plan, as far as that goes without a person
///
/// It never prompts and never lands, and the next cycle goes on from where this one stops. Exits with 0 if all went
/// through or there was nothing to do, 1 if a plan or a build failed, and 3 if something waits for a person.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Approve plans as they stand, with whatever commands the planner wrote
    #[arg(long, short)]
    yes: bool,
    /// Only these stages: triage, plan, build
    #[arg(long, value_name = "STAGE", value_delimiter = ',', value_parser = stage)]
    stage: Vec<Stage>,
    /// Only the stage whose turn it is
    #[arg(long, conflicts_with = "stage")]
    in_turn: bool,
    /// The most that agents may use in a day, such as 5usd, 2000000tokens or 3h [default: budget.day]
    #[arg(long, value_name = "AMOUNT")]
    daily_budget: Option<Budget>,
}

fn stage(name: &str) -> std::result::Result<Stage, &'static str> {
    Stage::ALL.into_iter().find(|stage| stage.name() == name).ok_or("the stages are triage, plan and build")
}

pub fn run(ui: &Ui, args: &Args) -> Result<ExitCause> {
    let mut project = open_project()?;
    project.limit_day(args.daily_budget.unwrap_or_default());
    let stages = match args.stage.as_slice() {
        _ if args.in_turn => vec![Stage::in_turn(&project)?],
        [] => Stage::ALL.to_vec(),
        named => named.to_vec(),
    };
    let cycle = with_progress(&project, |invocation| Cycle::turn(invocation, &stages, args.yes))?;
    cycle.stages.iter().filter_map(|step| step.error.as_ref()).for_each(|error| ui::tell(&ui::error_page(error)));
    ui.result(&cycle, render::cycle::page)?;
    Ok(cycle.exit_cause())
}
