//! The `planproof run` command.

use std::path::{Path, PathBuf};

use planproof_backlog::tickets::Claim;
use planproof_calls::Roles;
use planproof_model::Choices;
use planproof_model::run::RunStatus;
use planproof_pipeline::cycle::Queue;
use planproof_plan::proposal::Proposal;
use planproof_plan::{PlanFile, find_run};
use planproof_project::{Code, Error, ErrorKind, History, Project, Result};

use planproof_run::drivers::StartOptions;
use planproof_run::views::report::RunReport;

use super::driving::{Workers, print_report};
use super::{ExitCause, open_project};
use crate::page::plain;
use crate::render;
use crate::ui::{self, Ui};

/// Run a plan to proven commits, or resume its run
///
/// Each slice is built, checked by the gates, audited and, if needed, fixed. Slices that pass are committed to a
/// separate branch; your checkout is not touched. Exits with 0 if every slice is proven, 1 if a slice is blocked, and 3
/// if the run is waiting.
#[derive(Debug, Default, clap::Args)]
#[command(after_help = "Examples:
  planproof run docs/plans/export.md --dry-run   See what it would do
  planproof run docs/plans/export.md --jobs 4    Build independent slices side by side
  planproof run --hint \"Use the csv module\"      Retry a blocked slice with advice")]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct Args {
    /// The plan: a markdown file, a folder that holds one, or an item's id [default: the backlog's oldest approved
    /// plan, or else that of the latest run]
    plan: Option<PathBuf>,
    /// Approve the plan as written
    #[arg(long, short)]
    yes: bool,
    /// Run only this slice, and those that it depends on
    #[arg(long, value_name = "ID")]
    slice: Option<String>,
    /// Build up to this many independent slices at once [default: `jobs` in planproof.toml, or 1; on a fleet, 16]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=255))]
    jobs: Option<u8>,
    /// Show the order, scope, commands, agents and approval, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Do the plan's optional tasks too
    #[arg(long)]
    optional: bool,
    /// Build and prove these slices, and those between them, as one
    #[arg(long, value_name = "ID,ID")]
    join: Vec<String>,
    /// Advice for the agent; a blocked slice is retried with it
    #[arg(long, value_name = "TEXT")]
    hint: Option<String>,
    /// Retry blocked slices even though nothing has changed
    #[arg(long)]
    retry: bool,
    /// Abandon the plan's run, and begin a new one from HEAD
    #[arg(long)]
    restart: bool,
    /// Continue even if a check is broken on the base commit, and so cannot catch regressions
    #[arg(long)]
    accept_broken_checks: bool,
    #[command(flatten)]
    workers: Workers,
}

impl Args {
    /// Loads the plan with `--optional`, `--slice` and `--join` applied, and prints its warnings.
    fn load(&self, project: &Project, path: &Path) -> Result<PlanFile> {
        let group = |ids: &String| ids.split([',', '+']).map(|id| id.trim().to_owned()).collect();
        let choices = Choices {
            optional: self.optional,
            wanted: self.slice.iter().cloned().collect(),
            joins: self.join.iter().map(group).collect(),
        };
        let plan = if self.restart { PlanFile::load_anew(project, path) } else { PlanFile::load(project, path) };
        let plan = plan?.choose(choices, self.restart)?;
        plan.warnings.iter().for_each(|warning| ui::print_stderr(&ui::warning(&plan.describe(warning))));
        Ok(plan)
    }
}

pub fn run(ui: &Ui, args: &Args) -> Result<ExitCause> {
    let mut project = if args.dry_run { Project::open_read_only(&std::env::current_dir()?)? } else { open_project()? };
    args.workers.prepare(&mut project);
    let (path, _claim) = match &args.plan {
        Some(path) => (path.clone(), None),
        None => default_plan(&project, args)?,
    };
    if args.dry_run {
        return dry_run(ui, &project, &path, args).map(|()| None);
    }
    print_report(ui, &drive(&project, &path, args)?, args.slice.as_deref())
}

/// Chooses a plan when none was named.
///
/// Returns the backlog's oldest approved plan, with a claim on it unless this is a dry run. Falls back to the latest
/// run's plan if there is none, or if a flag such as `--retry` refers to an existing run.
fn default_plan(project: &Project, args: &Args) -> Result<(PathBuf, Option<Claim>)> {
    let latest = History::latest(project)?.map(|history| history.run);
    let is_unfinished = latest.as_ref().is_some_and(|run| run.ending.is_none() && run.status() != RunStatus::Completed);
    if !(args.retry || args.restart || args.hint.is_some() || args.slice.is_some()) {
        // A damaged backlog must not prevent resuming a run.
        let queue = Queue::of(project, args.yes && !is_unfinished)
            .or_else(|error| if is_unfinished { Ok(Queue::default()) } else { Err(error) })?;
        if args.dry_run
            && let Some(first) = queue.ready.first()
        {
            return Ok((first.plan.file.clone(), None));
        }
        if !queue.ready.is_empty()
            && let Some((candidate, claim)) = queue.claim(project)?
        {
            return Ok((candidate.plan.file.clone(), Some(claim)));
        }
        if !is_unfinished && let Some(wait) = queue.waiting.first() {
            return Err(Error::new(
                ErrorKind::Waiting,
                Code::Approval,
                format!("{} waits, since {}", wait.id, wait.why),
            )
            .hint(&wait.command));
        }
    }
    Ok((project.repo.top.join(find_run(project, None)?.run.metadata.plan), None))
}

fn dry_run(ui: &Ui, project: &Project, path: &Path, args: &Args) -> Result<()> {
    let plan = args.load(project, path)?;
    let proposal = Proposal::new(project, &plan)?;
    let resumed = History::of_plan(project, &plan.path)?
        .map(|latest| latest.run)
        .filter(|run| run.ending.is_none() && !args.restart);
    let proposal = proposal.narrowed(&plan, resumed.as_ref(), args.slice.as_deref()).estimated(project)?;
    // A dry run must work before any agent is installed.
    let agents = match args.workers.roles(project, &plan, args.restart) {
        Err(error) if error.kind == ErrorKind::Environment => format!("none: {error}"),
        roles => roles?.describe(),
    };
    let mut result = serde_json::to_value(&proposal)?;
    result["dry_run"] = true.into();
    result["agents"] = agents.as_str().into();
    ui.print_result(&result, |_| {
        let mut page = render::proposal::page(&proposal, Some(&agents), true);
        page.line([plain("This was a dry run: nothing was run or changed.")]);
        page
    })
}

/// Shows the proposal, asks for approval if needed, and drives the run until it finishes or has to stop.
pub(super) fn drive(project: &Project, path: &Path, args: &Args) -> Result<RunReport> {
    let options = StartOptions {
        slice: args.slice.clone(),
        hint: args.hint.clone(),
        retry: args.retry,
        restart: args.restart,
        accept_broken_checks: args.accept_broken_checks,
        jobs: args.jobs.and_then(std::num::NonZeroU8::new),
        ..StartOptions::new(Roles::default(), args.yes)
    };
    args.workers.drive(project, &|| args.load(project, path), options)
}
