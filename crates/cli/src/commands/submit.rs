//! The `planproof submit` command.

use std::io::{self, IsTerminal, Read};

use planproof_project::Result;
use planproof_run::drivers::interactive;

use super::{ExitCause, open_project, with_progress};
use crate::render;
use crate::ui::Ui;

/// Submit the step that `next` returned, with the agent's reply on stdin
///
/// The files in the step's work tree go through the gates. Exits with 0 if the run is proven or can continue.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The plan, or its item's id
    plan: String,
    /// The action that the reply is for; any other is refused
    #[arg(long, value_name = "ID")]
    action: Option<u32>,
}

pub fn run(ui: &Ui, args: &Args) -> Result<ExitCause> {
    let mut reply = Vec::new();
    if !io::stdin().is_terminal() {
        io::stdin().take(interactive::REPLY_LIMIT as u64 + 1).read_to_end(&mut reply)?;
    }
    let reply = planproof_model::encoding::decode(&reply).text;
    let report =
        with_progress(&open_project()?, |invocation| interactive::submit(invocation, &args.plan, args.action, &reply))?;
    ui.print_result(&report, |report| render::report::page(report, None))?;
    let exit_cause = interactive::exit_cause(&report);
    if exit_cause.is_some() {
        super::driving::print_stop_reason(ui, &report);
    }
    Ok(exit_cause)
}
