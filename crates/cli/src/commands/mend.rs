//! The `planproof mend` command.

use planproof_project::Result;
use planproof_run::answers::mend;
use planproof_run::marker::run_command;

use super::{Target, with_progress};
use crate::page::{Page, command, plain};
use crate::ui::{self, Ui};

/// Check out a blocked slice's attempt to fix by hand, and print its folder
///
/// Edit the files there; there is no need to commit. The next `planproof run`, from your own checkout, puts them through
/// the same gates and audit.
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// The slice [default: the first that is blocked]
    #[arg(long, value_name = "ID")]
    slice: Option<String>,
}

pub fn run(ui: &Ui, args: &Args) -> Result<()> {
    let (project, history) = args.target.find()?;
    let checkout = with_progress(&project, |invocation| mend::open(invocation, &history.run, args.slice.as_deref()))?;
    let resume_command = run_command(&project, &history.run.metadata.plan);
    ui::print_stderr(&Page::of([
        plain(format!("Fix slice {} in this folder, then come back here and run: ", checkout.slice)),
        command(resume_command),
    ]));
    ui.print_result(&checkout, |checkout| Page::of([plain(checkout.tree.display().to_string())]))
}
