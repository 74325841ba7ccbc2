//! The `planproof confirm` command.

use planproof_model::run::Answer;
use planproof_model::text::one_line;
use planproof_project::{History, Result};
use planproof_run::answers::question;
use serde_json::json;

use super::{Target, with_progress};
use crate::page::{Page, good, plain};
use crate::ui::Ui;

/// Confirm that a slice's manual steps are done
///
/// The slice has already passed its gates and its audit, and the next `planproof run` commits it. If a step reveals a
/// problem, `planproof reject --reason` sends the slice back to the fixer.
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// The slice whose steps are done [default: the first that waits]
    #[arg(long, value_name = "ID")]
    slice: Option<String>,
    /// What you did or saw, for the record
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    note: String,
}

pub fn run(ui: &Ui, args: &Args) -> Result<()> {
    let (project, history) = args.target.find()?;
    planproof_remote::refresh(&project);
    let run = History::with_id(&project, &history.run.metadata.id)?.run;
    let question = question::choose(&run, args.slice.as_deref(), Answer::Confirm)?;
    with_progress(&project, |invocation| {
        planproof_remote::answer(invocation, &run, &question, Answer::Confirm, &args.note)
    })?;
    let run = History::with_id(&project, &run.metadata.id)?.run;
    let slice = question.slice;
    let confirmation = run.slice(&slice).and_then(|state| state.confirmation.as_ref());
    ui.print_result(&json!({ "run": history.run.metadata.id, "slice": slice, "confirmation": confirmation }), |_| {
        let mut page = Page::default();
        confirmation
            .iter()
            .flat_map(|confirmation| &confirmation.steps)
            .for_each(|step| page.line([good("  confirmed  "), plain(one_line(step, 200))]));
        page.line(super::approve::what_follows(&project, &run));
        page
    })
}
