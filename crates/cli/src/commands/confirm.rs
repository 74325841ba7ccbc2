use planproof_model::text::one_line;
use planproof_project::Result;
use planproof_run::answers::confirm;
use planproof_run::marker::run_command;
use serde_json::json;

use super::Target;
use crate::page::{Page, command, good, plain};
use crate::ui::Ui;

/// Say that the steps which a slice leaves to a person are done
///
/// The slice has passed its gates and its audit by then, and the next `planproof run` commits it. If a step shows a
/// fault, `planproof reject --reason` sends the slice back to the fixer.
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// The slice, if several wait
    #[arg(long, value_name = "ID")]
    slice: Option<String>,
    /// What you did or saw, for the record
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    note: String,
}

pub fn run(ui: &Ui, args: &Args) -> Result<()> {
    let (project, history) = args.target.find()?;
    planproof_remote::refresh(&project);
    let (slice, confirmation) = confirm::confirm(&project, &history.run, args.slice.as_deref(), &args.note)?;
    let again = run_command(&project, &history.run.metadata.plan);
    ui.result(&json!({ "run": history.run.metadata.id, "slice": slice, "confirmation": confirmation }), |_| {
        let mut page = Page::default();
        confirmation.steps.iter().for_each(|step| page.line([good("  confirmed  "), plain(one_line(step, 200))]));
        page.line([plain(format!("To commit slice {slice} and go on: ")), command(again)]);
        page
    })
}
