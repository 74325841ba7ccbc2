//! The `planproof diff` command.

use planproof_model::{Change, FileAction};
use planproof_project::{Project, Result};
use planproof_run::views::summary::Diff;

use super::Target;
use crate::page::{Page, bad, bold, command, dim, good, plain};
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
    /// List the files and their numbers of changed lines
    #[arg(long)]
    stat: bool,
    /// Only these files, folders or globs
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<String>,
}

pub fn run(ui: &Ui, args: &Args) -> Result<()> {
    let (project, history) = args.target.find()?;
    let mut diff = Diff::new(&project, &history.run, args.slice.as_deref(), args.attempt)?;
    if !args.paths.is_empty() {
        diff = diff.limited_to(&project, &args.paths)?;
    }
    if !diff.proven {
        ui::print_stderr(&ui::warning(&format!(
            "this is an attempt, {}, and not on the run's branch",
            diff.to.short()
        )));
    }
    if args.stat {
        return ui.print_result(&Diff { diff: String::new(), truncated: false, ..diff }, |diff| stat(&project, diff));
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

fn stat(project: &Project, diff: &Diff) -> Page {
    let row = |change: &Change| {
        let action = if change.action == FileAction::Modify { "" } else { change.action.past() };
        [
            plain(project.shown_from_root(&change.path)),
            good(format!("+{}", change.added)),
            bad(format!("-{}", change.removed)),
            dim(action),
        ]
    };
    let mut page = Page::default();
    page.table(0, &diff.files.iter().map(row).collect::<Vec<_>>());
    page.line([bold(crate::render::units::changes(&diff.files))]);
    page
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
