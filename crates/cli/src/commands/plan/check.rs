//! The `planproof plan check` command.

use std::path::PathBuf;

use planproof_plan::PlanFile;
use planproof_plan::plan_check::PlanCheck;
use planproof_project::{ErrorKind, Project, Result};

use crate::commands::ExitCause;
use crate::render;
use crate::ui::Ui;

/// Find what would go wrong in a run of a plan, line by line
///
/// Compares the plan with HEAD and with the installed programs, without running any of its commands. Exits with 1 if it
/// finds errors.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The plan: a markdown file, or a folder that holds one
    plan: PathBuf,
    /// Exit with 1 for warnings too
    #[arg(long)]
    strict: bool,
}

pub fn run(ui: &Ui, args: &Args) -> Result<ExitCause> {
    let project = Project::open_read_only(&std::env::current_dir()?)?;
    let check = PlanCheck::new(&project, &PlanFile::read(&project, &args.plan)?)?;
    ui.print_result(&check, render::diagnostics::page)?;
    let has_failed = !check.errors.is_empty() || (args.strict && !check.warnings.is_empty());
    Ok(if has_failed { Some(ErrorKind::NotProven) } else { None })
}
