//! The `planproof stop` command.

use planproof_project::Result;
use planproof_run::marker::run_command;
use serde_json::json;

use super::{Target, with_progress};
use crate::page::{Page, command, plain};
use crate::ui::Ui;

/// Stop a run that another process is driving, as Ctrl-C there would
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
}

pub fn run(ui: &Ui, args: &Args) -> Result<()> {
    let (project, history) = args.target.find()?;
    let metadata = &history.run.metadata;
    let stopped = with_progress(&project, |invocation| planproof_remote::stop(invocation, &history.run))?;
    ui.print_result(&json!({ "run": metadata.id, "stopped": stopped }), |_| {
        if !stopped {
            return Page::of([plain(format!("Run {} is not running.", metadata.id))]);
        }
        Page::of([plain("Stopped. To resume: "), command(run_command(&project, &metadata.plan))])
    })
}
