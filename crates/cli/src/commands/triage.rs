//! The `planproof triage` command.

use planproof_pipeline::triage::{Options, triage};
use planproof_project::Result;

use super::{open_project, with_progress};
use crate::render;
use crate::ui::{self, Ui};

/// Turn the findings of a scan into a ranked backlog
///
/// Adds items, closes those whose cause is gone, retires dead ones, and writes a record of its decisions. Values that a
/// person has set are preserved. If nothing is new, nothing changes.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The agent that rates, merges and scopes the new items, or "none" [default: roles.triager]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Ask the agent about all open items, not only the new ones
    #[arg(long)]
    all: bool,
    /// Show what the rules would decide, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(ui: &Ui, args: &Args) -> Result<()> {
    let project = open_project()?;
    let options = Options { agent: args.agent.as_deref(), all: args.all, dry_run: args.dry_run };
    let result = with_progress(&project, |invocation| triage(invocation, options))?;
    result.notes.iter().for_each(|note| ui::print_stderr(&ui::warning(note)));
    ui.print_result(&result, |result| render::backlog::triage(result, args.dry_run))
}
