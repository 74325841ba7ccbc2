//! The `planproof scan` command.

use std::path::PathBuf;

use planproof_backlog::scan::{self, Baseline};
use planproof_model::dead_end::DeadEndKind;
use planproof_project::{ErrorKind, Project, Result};

use super::ExitCause;
use crate::page::{Page, plain};
use crate::render;
use crate::ui::{self, Ui};

/// Find the repository's dead ends, each with its evidence
///
/// Finds referenced scripts and paths that are missing, unfinished plans, skipped tests, stalled proposals, open issues,
/// failing agents, TODOs and stale reports. It needs no model and no set-up, and changes nothing.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Only findings of this kind, such as missing-script or todo
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = parse_kind)]
    kind: Vec<DeadEndKind>,
    /// Show every finding and every location, not only the first few of each kind
    #[arg(long)]
    all: bool,
    /// Exit with 1 if a finding is new: not in the backlog or, with --base, not in that commit
    #[arg(long)]
    fail_on_new: bool,
    /// The commit to compare with, such as the branch that a pull request goes into
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Also write the findings to this file as SARIF
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
    /// Print only the paths of the stale reports, one per line
    #[arg(long, conflicts_with = "kind")]
    cleanup: bool,
}

fn parse_kind(name: &str) -> std::result::Result<DeadEndKind, String> {
    DeadEndKind::ALL
        .into_iter()
        .find(|kind| kind.to_string() == name)
        .ok_or_else(|| format!("the kinds are {}", DeadEndKind::ALL.map(|kind| kind.to_string()).join(", ")))
}

pub fn run(ui: &Ui, args: &Args) -> Result<ExitCause> {
    let project = Project::open_read_only(&std::env::current_dir()?)?;
    let baseline = match args.base.as_deref() {
        Some(base) => Some(Baseline::Commit(base)),
        None if args.fail_on_new => Some(Baseline::Backlog),
        None => None,
    };
    let report = scan::scan(&project, if args.cleanup { &[DeadEndKind::StaleArtifact] } else { &args.kind }, baseline)?;
    if let Some(file) = &args.sarif {
        fs_err::write(file, serde_json::to_vec_pretty(&scan::sarif(&project, &report))?)?;
    }
    ui.print_result(&report, |report| {
        if !args.cleanup {
            return render::findings::page(&project, report, args.all || !args.kind.is_empty());
        }
        let mut page = Page::default();
        report
            .findings
            .iter()
            .flat_map(|finding| &finding.found.cleanup)
            .for_each(|path| page.line([plain(project.shown_from_root(path))]));
        page
    })?;
    report.notes.iter().for_each(|note| ui::print_stderr(&ui::warning(note)));
    let has_new = report.findings.iter().any(|finding| finding.new == Some(true));
    Ok(if args.fail_on_new && has_new { Some(ErrorKind::NotProven) } else { None })
}
