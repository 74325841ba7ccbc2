//! The `planproof verify` command.

use std::io::Write;
use std::path::PathBuf;

use planproof_model::Reason;
use planproof_project::{Code, Error, ErrorKind, Result};
use planproof_run::drivers::verify::{self, Request, Rules};

use super::{ExitCause, with_progress};
use crate::render::verification;
use crate::ui::{self, Ui};

/// Run the gates on any branch, and check its receipts
///
/// The configuration, and the plan if the base has it, come from the base. With a plan, its open slices are proven
/// together, audit included. Without one, the branch must add no credential, weaken no test and break no check. Under
/// GitHub Actions each finding is also given as an annotation.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The plan that the branch implements
    plan: Option<PathBuf>,
    /// The revision that the branch will be merged into
    #[arg(long, value_name = "REV")]
    base: String,
    /// The branch
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    head: String,
    /// Only this slice of the plan; may be repeated
    #[arg(long, value_name = "ID", requires = "plan")]
    slice: Vec<String>,
    /// The agent that audits, or "none"
    #[arg(long, value_name = "NAME")]
    auditor: Option<String>,
    /// Waive the finding with this name; may be repeated
    #[arg(long, value_name = "FINDING")]
    waive: Vec<String>,
    /// Also run each receipt's commands again on its own commit, and refuse a commit whose receipt is missing
    #[arg(long)]
    receipts: bool,
    /// Add a markdown report to this file
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Continue even if a test suite passes 0 tests on the base
    #[arg(long)]
    accept_broken_checks: bool,
}

pub fn run(ui: &Ui, args: &Args) -> Result<ExitCause> {
    let (project, rules) = Rules::load(&std::env::current_dir()?, &args.base)?;
    let request = Request {
        head: &args.head,
        plan: args.plan.as_deref(),
        slices: &args.slice,
        auditor: args.auditor.as_deref(),
        waived: &args.waive,
        rerun: args.receipts,
        accept_broken_checks: args.accept_broken_checks,
    };
    let result = with_progress(&project, |invocation| verify::verify(invocation, &rules, request))?;
    if let Some(path) = &args.report {
        let text = anstream::adapter::strip_str(&crate::page::to_ansi(&verification::markdown(&result))).to_string();
        let written = std::fs::File::options()
            .create(true)
            .append(true)
            .open(path)
            .and_then(|mut file| file.write_all(text.as_bytes()));
        written.map_err(|error| {
            Error::input(Code::Usage, format!("{} cannot be written: {error}", path.display()))
                .hint("name another file")
        })?;
    }
    let is_on_github = std::env::var_os("GITHUB_ACTIONS").is_some();
    let annotations = if is_on_github {
        verification::annotations(&result, |path| project.dir.to_repo(path))
    } else {
        crate::page::Page::default()
    };
    if ui.is_json() {
        ui::print_stderr(&annotations);
    }
    ui.print_result(&result, |result| {
        // GitHub's runner would execute any line of check output that looks like a workflow command.
        let mut page = if is_on_github {
            verification::page(result).without_workflow_commands()
        } else {
            verification::page(result)
        };
        page.append(&crate::page::plain(""), annotations);
        page
    })?;
    let lacks_program = result.findings.iter().any(|finding| finding.reason == Reason::CheckUnrunnable);
    Ok(if result.findings.is_empty() {
        None
    } else if lacks_program {
        Some(ErrorKind::Environment)
    } else {
        Some(ErrorKind::NotProven)
    })
}
