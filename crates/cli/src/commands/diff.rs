//! The `planproof diff` command.

use planproof_project::Result;
use planproof_run::views::summary::Diff;

use super::Target;
use crate::page::{Page, bad, bold, command, good, plain};
use crate::ui::{self, Ui};

/// Show what a run has changed
///
/// By default, shows the run's proven work, or its last attempt if nothing has passed. The plan's progress marks are
/// omitted.
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Only this slice: its commit, or its last attempt
    #[arg(long, value_name = "ID")]
    slice: Option<String>,
    /// The last attempt that has not passed
    #[arg(long)]
    attempt: bool,
}

pub fn run(ui: &Ui, args: &Args) -> Result<()> {
    let (project, history) = args.target.find()?;
    let diff = Diff::new(&project, &history.run, args.slice.as_deref(), args.attempt)?;
    if !diff.proven {
        ui::print_stderr(&ui::warning(&format!(
            "this is an attempt, {}, and not on the run's branch",
            diff.to.short()
        )));
    }
    if diff.truncated {
        ui::print_stderr(&ui::warning(&format!(
            "the diff is truncated; for the full diff: git diff {} {}",
            diff.from.short(),
            diff.to.short()
        )));
    }
    if !ui.is_json() && !ui::stdout_is_terminal() {
        return ui::print(diff.diff.as_bytes());
    }
    ui.print_result(&diff, |diff| page(diff.diff.lines()))
}

/// Colours the lines of a diff.
pub(super) fn page<'a>(lines: impl Iterator<Item = &'a str>) -> Page {
    let mut page = Page::default();
    for line in lines {
        let style = match line.as_bytes().first() {
            Some(b'+') => good,
            Some(b'-') => bad,
            Some(b'@') => command,
            Some(b' ') => plain,
            _ => bold,
        };
        page.line([style(line)]);
    }
    page
}
