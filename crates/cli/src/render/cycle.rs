//! Renders the outcome of each stage of a cycle.

use planproof_model::text::one_line;
use planproof_pipeline::cycle::{Cycle, StageResult, StageStatus};

use crate::page::{Page, bad, bold, command, dim, good, plain, warn};

pub fn page(cycle: &Cycle) -> Page {
    let row = |step: &StageResult| {
        let status = match step.status {
            StageStatus::Done => good("done"),
            StageStatus::Idle => dim("idle"),
            StageStatus::Waiting => warn("waiting"),
            StageStatus::Failed => bad("failed"),
        };
        [bold(step.stage.name()), status, plain(one_line(&step.summary, 240))]
    };
    let mut page = Page::default();
    page.table(0, &cycle.stages.iter().map(row).collect::<Vec<_>>());
    for next in cycle.stages.iter().filter_map(|step| step.command.as_ref()) {
        page.line([dim("Next: "), command(next)]);
    }
    page
}
