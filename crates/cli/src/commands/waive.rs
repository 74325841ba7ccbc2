//! The `planproof waive` command.

use planproof_project::Result;
use planproof_run::answers::waive;
use planproof_run::marker::run_command;
use serde_json::json;

use super::Target;
use crate::page::{Page, command, plain};
use crate::ui::Ui;

/// Waive one finding that blocks a slice
///
/// The slice is then recorded as waived, and never as proven. `planproof status` shows each finding's name in brackets.
#[derive(Debug, clap::Args)]
#[command(allow_missing_positional = true)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// The finding's name, such as `scope:README.md`; or just `scope`, if that is unambiguous
    finding: String,
    /// Why the finding is acceptable
    #[arg(long, value_name = "TEXT")]
    reason: String,
    /// The slice, if several are blocked
    #[arg(long, value_name = "ID")]
    slice: Option<String>,
}

pub fn run(ui: &Ui, args: &Args) -> Result<()> {
    let (project, history) = args.target.find()?;
    planproof_remote::refresh(&project);
    let (slice, waiver) = waive::waive(&project, &history.run, args.slice.as_deref(), &args.finding, &args.reason)?;
    let resume_command = run_command(&project, &history.run.metadata.plan);
    ui.print_result(&json!({ "run": history.run.metadata.id, "slice": slice, "waiver": waiver }), |_| {
        Page::of([plain(format!("Waived {} in slice {slice}. To continue: ", waiver.finding)), command(resume_command)])
    })
}
