//! The `planproof confirm` command.

use planproof_model::text::one_line;
use planproof_project::Result;
use planproof_run::answers::confirm;
use planproof_run::marker::run_command;
use serde_json::json;

use super::Target;
use crate::page::{Page, command, good, plain};
use crate::ui::Ui;

/// Confirm that a slice's manual steps are done
///
/// The slice has already passed its gates and its audit, and the next `planproof run` commits it. If a step reveals a
/// problem, `planproof reject --reason` sends the slice back to the fixer.
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// The slice, if several are waiting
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
    let resume_command = run_command(&project, &history.run.metadata.plan);
    ui.print_result(&json!({ "run": history.run.metadata.id, "slice": slice, "confirmation": confirmation }), |_| {
        let mut page = Page::default();
        confirmation.steps.iter().for_each(|step| page.line([good("  confirmed  "), plain(one_line(step, 200))]));
        page.line([plain(format!("To commit slice {slice} and continue: ")), command(resume_command)]);
        page
    })
}
