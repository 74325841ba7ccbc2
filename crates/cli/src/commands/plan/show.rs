//! The `planproof plan show` command.

use std::path::PathBuf;

use planproof_plan::PlanFile;
use planproof_plan::plan_view::PlanView;
use planproof_project::{Project, Result};

use crate::render;
use crate::ui::{self, Ui};

/// Show how planproof parses a plan: slices, files, commands, criteria and progress
///
/// It needs no repository or configuration, and changes nothing.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The plan: a markdown file, or a folder that holds one
    plan: PathBuf,
}

pub fn run(ui: &Ui, args: &Args) -> Result<()> {
    let cwd = std::env::current_dir()?;
    let plan = match Project::open_read_only(&cwd) {
        Ok(project) => PlanFile::read(&project, &args.plan)?,
        Err(_) => PlanFile::read_without_project(&cwd, &args.plan)?,
    };
    let view = PlanView::new(plan);
    ui.print_result(&view, render::plan::page)?;
    if !ui.is_json() {
        view.warnings.iter().for_each(|warning| ui::print_stderr(&ui::warning(warning)));
    }
    Ok(())
}
