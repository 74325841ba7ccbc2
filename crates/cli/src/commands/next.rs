//! The `planproof next` command.

use std::path::PathBuf;

use planproof_project::Result;
use planproof_run::drivers::interactive::{self, Next, Options, Task};

use super::{ExitCause, open_project, with_progress};
use crate::page::{Page, bold, command, plain};

use crate::ui::Ui;

/// Get a plan's next step, for the agent that you are talking to
///
/// Starts or resumes the run, and prints a prompt and a work tree, or the run's result once it has ended. Repeating the
/// command prints the same step.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The plan, its item's id, or the id of its run
    plan: PathBuf,
    /// Approve the plan as written
    #[arg(long, short)]
    yes: bool,
    /// An agent that planproof starts itself for the audits, or "none" [default: roles.auditor, if that is set]
    #[arg(long, value_name = "NAME")]
    auditor: Option<String>,
    /// An agent that planproof starts itself for independent tests, or "none" [default: roles.tester, if that is set]
    #[arg(long, value_name = "NAME")]
    tester: Option<String>,
    /// Have independent tests written, and the whole branch reviewed
    #[arg(long)]
    thorough: bool,
    /// Advice for the agent; a blocked slice is retried with it
    #[arg(long, value_name = "TEXT")]
    hint: Option<String>,
    /// Retry blocked slices even though nothing has changed
    #[arg(long)]
    retry: bool,
}

pub fn run(ui: &Ui, args: &Args) -> Result<ExitCause> {
    let options = Options {
        approve: args.yes,
        auditor: args.auditor.as_deref(),
        tester: args.tester.as_deref(),
        thorough: args.thorough,
        hint: args.hint.as_deref(),
        retry: args.retry,
    };
    match with_progress(&open_project()?, |invocation| interactive::next(invocation, &args.plan, options))? {
        Next::Task(task) => ui.print_result(&*task, page).map(|()| None),
        Next::Report(report) => super::driving::print_report(ui, &report, None),
    }
}

fn page(task: &Task) -> Page {
    let mut page =
        Page::of([bold(format!("The {} of slice {} works in {}", task.role, task.slice, task.tree.display()))]);
    page.line([plain("Pass its reply on stdin to: "), command(&task.submit)]);
    page.gap();
    page.block(0, &task.prompt, plain);
    page
}
