//! The `planproof doctor` command.

use planproof_project::Result;
use planproof_setup::doctor::{self, Diagnosis, Health};

use super::ExitCause;
use crate::page::{Page, bad, command, dim, good, plain, warn};
use crate::progress::Progress;
use crate::ui::{self, Ui};

/// Check everything that a run needs, and suggest a fix for each failure
///
/// Set-up and the checks run on HEAD, in a separate work tree. No agent call is made.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// List the set-up commands and the checks without running them
    #[arg(long)]
    quick: bool,
}

pub fn run(ui: &Ui, args: &Args) -> Result<ExitCause> {
    let diagnosis =
        doctor::diagnose(&std::env::current_dir()?, args.quick, &Progress::new(), &ui::Signals::catch()?.cancel)?;
    ui.print_result(&diagnosis, page)?;
    Ok(diagnosis.fault)
}

fn page(diagnosis: &Diagnosis) -> Page {
    let mut page = Page::default();
    for item in &diagnosis.items {
        let mark = match item.status {
            Health::Ok => good("ok       "),
            Health::Warning => warn("warning  "),
            Health::Fault => bad("fault    "),
        };
        let (first, rest) = item.detail.split_once('\n').unwrap_or((&item.detail, ""));
        page.line([mark, dim(format!("{:<9} ", item.name)), plain(first)]);
        page.block(21, rest, dim);
        if !item.hint.is_empty() {
            page.line([command(format!("{:>25}", "hint: ")), plain(&item.hint)]);
        }
    }
    page
}
