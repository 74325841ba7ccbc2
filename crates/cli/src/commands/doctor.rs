use planproof_project::Result;
use planproof_setup::doctor::{self, Diagnosis, Health};

use super::ExitCause;
use crate::page::{Page, bad, command, dim, good, plain, wary};
use crate::progress::Progress;
use crate::ui::{self, Ui};

/// Try each thing that a run needs, and say how to mend what fails
///
/// Set-up and the checks are run on HEAD, in a tree of planproof's own. No agent is paid.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Name the set-up and the checks without running them
    #[arg(long)]
    quick: bool,
}

pub fn run(ui: &Ui, args: &Args) -> Result<ExitCause> {
    let diagnosis =
        doctor::examine(&std::env::current_dir()?, args.quick, &Progress::new(), &ui::Signals::catch()?.cancel)?;
    ui.result(&diagnosis, page)?;
    Ok(diagnosis.fault)
}

fn page(diagnosis: &Diagnosis) -> Page {
    let mut page = Page::default();
    for item in &diagnosis.items {
        let mark = match item.status {
            Health::Ok => good("ok       "),
            Health::Warning => wary("warning  "),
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
