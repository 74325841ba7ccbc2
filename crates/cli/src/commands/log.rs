use planproof_engine::Result;
use planproof_model::run::Run;
use serde_json::json;

use super::Target;
use crate::page::{Page, dim};
use crate::render::story::{self, Detail};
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
    let mut run = Run::replay(history.entries.first().map(|entry| &entry.event))?;
    ui.result(&json!({ "run": history.run.origin.id, "logs": logs, "events": history.entries }), |_| {
        let mut page = Page::default();
        for entry in &history.entries {
            run.apply(&entry.event);
            let time =
                entry.at.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%m-%d %H:%M:%S  ").to_string();
            page.append(&dim(time), story::tell(&run, &entry.event, Detail::All));
        }
        if let Some(folder) = &logs {
            page.gap();
            page.line([dim(format!("Prompts, replies and whole output are in {folder}"))]);
        }
        page
    })
}
