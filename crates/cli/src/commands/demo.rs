//! The `planproof demo` command.

use std::path::{Path, PathBuf};

use planproof_project::{Project, Result, shell_quote};
use planproof_server::Options;
use planproof_setup::demo;

use super::ExitCause;
use crate::page::{Page, bold, command, dim, plain};
use crate::render;
use crate::ui::{self, Ui};

/// See a whole run on a small repository, with no agent or key
///
/// The agents' replies are scripted; the work trees, checks, gates and commits are real. One attempt is wrong, and is
/// caught and fixed.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// A new folder for the repository [default: one in planproof's home]
    folder: Option<PathBuf>,
    /// Then serve its dashboard, with tickets and a plan to approve
    #[arg(long)]
    serve: bool,
}

pub fn run(ui: &Ui, args: &Args) -> Result<ExitCause> {
    let folder = demo::create(args.folder.as_deref())?;
    let mut intro = Page::of([
        bold("This is a demo. "),
        plain("No model is called: the agents' replies are scripted. Everything else is real."),
    ]);
    intro.line([plain("Watch slice 2, whose first attempt passes its own command and breaks an older test.")]);
    intro.gap();
    ui::print_stderr(&intro);
    let report = super::run::drive(&Project::open(&folder)?, Path::new(demo::PLAN), &super::run::Args::default())?;
    if args.serve && report.error.is_none() {
        super::with_progress(&Project::open(&folder)?, demo::add_backlog)?;
        let options = Options { listen: "127.0.0.1:0".to_owned(), hosts: Vec::new() };
        return super::serve::serve(ui, &folder, &options).map(|()| None);
    }
    ui.print_result(&report, |report| render::report::page(report, None))?;
    report.error.iter().for_each(|error| ui::print_stderr(&ui::error_page(error)));
    let mut outro = Page::of([plain("")]);
    outro.line([dim("To try those commands: "), command(format!("cd {}", shell_quote(&folder.to_string_lossy())))]);
    ui::print_stderr(&outro);
    Ok(report.exit_cause(None))
}
