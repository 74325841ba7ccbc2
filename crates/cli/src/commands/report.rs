//! The `planproof report` command.

use std::path::PathBuf;

use planproof_pipeline::measures;
use planproof_project::{Project, Result};

use crate::page::{Page, plain};
use crate::render;
use crate::ui::{self, Ui};

/// Show trends in loose ends, plans built, first-try rate and cost
///
/// Past weeks are scanned from git's history, and runs are read from the journal.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// How many weeks to look back
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u16).range(0..=104))]
    weeks: u16,
    /// Also write one HTML file with charts
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

pub fn run(ui: &Ui, args: &Args) -> Result<()> {
    let measures = measures::measure(&Project::open_read_only(&std::env::current_dir()?)?, args.weeks)?;
    if let Some(file) = &args.html {
        fs_err::write(file, measures::html(&measures)?)?;
        ui::print_stderr(&Page::of([plain(format!("Wrote {}", file.display()))]));
    }
    ui.print_result(&measures, render::measures::page)
}
