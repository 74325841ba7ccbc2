//! The `planproof log` command.

use planproof_project::Result;
use serde_json::json;

use super::Target;
use crate::page::dim;
use crate::render::events;
use crate::ui::Ui;

/// Show every event of a run, with the output that caused each refusal
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
}

pub fn run(ui: &Ui, args: &Args) -> Result<()> {
    let (project, history) = args.target.find()?;
    let logs = Some(history.logs(&project)).filter(|folder| folder.exists()).map(|folder| folder.display().to_string());
    let mut page = events::render_history(&history)?;
    ui.print_result(&json!({ "run": history.run.metadata.id, "logs": logs, "events": history.entries }), |_| {
        if let Some(folder) = &logs {
            page.gap();
            page.line([dim(format!("Prompts, replies and full output are in {folder}"))]);
        }
        page
    })
}
