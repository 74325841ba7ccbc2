use planproof_engine::{Driver, Result};
use serde_json::json;

use super::{Target, with_driver};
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
    let origin = &history.run.origin;
    let stopped = with_driver(&project, |driver| driver.stop(&history.run))?;
    ui.result(&json!({ "run": origin.id, "stopped": stopped }), |_| {
        if !stopped {
            return Page::of([plain(format!("Run {} is not running.", origin.id))]);
        }
        Page::of([plain("Stopped. To resume: "), command(project.run_command(&origin.plan))])
    })
}
