use std::path::PathBuf;

use planproof_project::Result;
use planproof_run::drivers::interactive::{self, Next, Options, Task};

use super::{ExitCause, open_project, with_progress};
use crate::page::{Page, bold, command, plain};
use crate::render;
use crate::ui::Ui;

/// Get a plan's next step, for the agent that you are talking to
///
/// It starts or resumes the run, and gives a prompt and a tree to work in, or the run's result once it has ended. Given
/// again, it gives the same step.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The plan, or its item's id
    plan: PathBuf,
    /// Approve the plan as it stands
    #[arg(long, short)]
    yes: bool,
    /// An agent that planproof starts itself for the audits, or "none" [default: roles.auditor, if that is set]
    #[arg(long, value_name = "NAME")]
    auditor: Option<String>,
    /// Advice for the agent; a blocked slice is tried again with it
    #[arg(long, value_name = "TEXT")]
    hint: Option<String>,
    /// Try blocked slices again, though nothing has changed
    #[arg(long)]
    retry: bool,
}

pub fn run(ui: &Ui, args: &Args) -> Result<ExitCause> {
    let options =
        Options { approve: args.yes, auditor: args.auditor.as_deref(), hint: args.hint.as_deref(), retry: args.retry };
    match with_progress(&open_project()?, |invocation| interactive::next(invocation, &args.plan, options))? {
        Next::Task(task) => ui.result(&*task, page).map(|()| None),
        Next::Report(report) => {
            ui.result(&report, |report| render::report::page(report, None))?;
            super::run::explain(ui, &report);
            Ok(report.exit_cause(None))
        }
    }
}

fn page(task: &Task) -> Page {
    let mut page =
        Page::of([bold(format!("The {} of slice {} works in {}", task.role, task.slice, task.tree.display()))]);
    page.line([plain("Its reply goes on stdin to: "), command(&task.submit)]);
    page.gap();
    page.block(0, &task.prompt, plain);
    page
}
