//! The `planproof status` command.

use planproof_backlog::backlog::BacklogCache;
use planproof_pipeline::inbox;
use planproof_project::{History, Result};
use planproof_run::views::report::RunReport;
use planproof_workspace::disk_use::DiskUse;
use serde::Serialize;
use serde_json::json;

use super::{Target, open_project};
use crate::page::{Page, dim, plain};
use crate::render::{events, report, units};
use crate::ui::Ui;

/// Show a run's status and disk usage
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// List all runs
    #[arg(long, conflicts_with = "target")]
    all: bool,
    /// List everything that waits for a person, as the dashboard does
    #[arg(long, conflicts_with_all = ["target", "all"])]
    inbox: bool,
}

#[derive(Serialize)]
struct Status {
    #[serde(flatten)]
    report: RunReport,
    disk: DiskUse,
}

pub fn run(ui: &Ui, args: &Args) -> Result<()> {
    if args.all {
        return list(ui);
    }
    if args.inbox {
        return list_inbox(ui);
    }
    let (project, history) = args.target.find()?;
    ui.print_result(
        &Status { report: RunReport::new(&project, &history.run), disk: DiskUse::measure(&project, &history.run) },
        |Status { report, disk }| {
            report::page(
                report,
                Some(format!("{} in trees, {} in logs", units::bytes(disk.trees), units::bytes(disk.logs))),
            )
        },
    )
}

fn list(ui: &Ui) -> Result<()> {
    let project = open_project()?;
    let runs: Vec<_> = History::all(&project)?.iter().map(|history| RunReport::new(&project, &history.run)).collect();
    ui.print_result(&json!({ "runs": runs }), |_| {
        let ending = |run: &RunReport| run.ending.as_ref().map(events::describe_ending).unwrap_or_default();
        let rows: Vec<_> = runs
            .iter()
            .map(|run| [plain(&run.run), report::status(run.status), plain(&run.plan), dim(ending(run))])
            .collect();
        let mut page =
            if rows.is_empty() { Page::of([plain("No plan has been run here yet.")]) } else { Page::default() };
        page.table(0, &rows);
        page
    })
}

fn list_inbox(ui: &Ui) -> Result<()> {
    let project = open_project()?;
    let needs = inbox::all(&project, &*BacklogCache::shared().read(&project)?)?;
    ui.print_result(&json!({ "needs": needs, "total": needs.len() }), |_| crate::render::inbox::page(&needs))
}
