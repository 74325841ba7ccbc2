use planproof_project::Result;
use serde_json::json;

use super::Target;
use crate::page::dim;
use crate::render::events;
use crate::ui::Ui;

/// Show all that happened in a run, with the output behind each refusal
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
}

pub fn run(ui: &Ui, args: &Args) -> Result<()> {
    let (project, history) = args.target.find()?;
    let logs = Some(history.logs(&project)).filter(|folder| folder.exists()).map(|folder| folder.display().to_string());
    let mut page = events::all(&history)?;
    ui.result(&json!({ "run": history.run.metadata.id, "logs": logs, "events": history.entries }), |_| {
        if let Some(folder) = &logs {
            page.gap();
            page.line([dim(format!("Prompts, replies and whole output are in {folder}"))]);
        }
        page
    })
}
