//! The `planproof run` command.

use std::path::{Path, PathBuf};

use planproof_backlog::tickets::Claim;
use planproof_calls::{RoleChoice, Roles};
use planproof_exec::Cmd;
use planproof_model::Choices;
use planproof_model::run::{Approval, RunStatus};
use planproof_pipeline::cycle::Queue;
use planproof_plan::proposal::Proposal;
use planproof_plan::{PlanFile, find_run};
use planproof_project::{Code, Error, ErrorKind, History, Project, Result};
use planproof_remote::driver_for;
use planproof_run::drivers::StartOptions;
use planproof_run::views::report::RunReport;

use super::{ExitCause, open_project, with_progress};
use crate::page::{Page, plain};
use crate::render;
use crate::ui::{self, Ui};

/// Run a plan to proven commits, or resume its run
///
/// Each slice is built, checked by the gates, audited and, if needed, fixed. Slices that pass are committed to a
/// separate branch; your checkout is not touched. Exits with 0 if every slice is proven, 1 if a slice is blocked, and 3
/// if the run is waiting.
#[derive(Debug, Default, clap::Args)]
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
    /// The agent that builds and fixes, and audits unless another is named
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// The agent that audits, or "none"
    #[arg(long, value_name = "NAME")]
    auditor: Option<String>,
    /// Hand the run to the workers on this Temporal server, or watch it there
    #[arg(long, value_name = "ADDR")]
    temporal: Option<String>,
    /// The workers' queue [default: `TEMPORAL_TASK_QUEUE`, or one named after the repository's first commit]
    #[arg(long, value_name = "NAME", requires = "temporal")]
    task_queue: Option<String>,
}

impl Args {
    /// Loads the plan with `--optional`, `--slice` and `--join` applied, prints its warnings, and builds its proposal.
    fn load(&self, project: &Project, path: &Path) -> Result<(PlanFile, Proposal)> {
        let group = |ids: &String| ids.split([',', '+']).map(|id| id.trim().to_owned()).collect();
        let choices = Choices {
            optional: self.optional,
            wanted: self.slice.iter().cloned().collect(),
            joins: self.join.iter().map(group).collect(),
        };
        let plan = PlanFile::load(project, path)?.choose(choices, self.restart)?;
        plan.warnings.iter().for_each(|warning| ui::print_stderr(&ui::warning(&plan.describe(warning))));
        let proposal = Proposal::new(project, &plan)?;
        Ok((plan, proposal))
    }

    fn roles(&self, project: &Project, plan: &PlanFile) -> Result<Roles> {
        let given = RoleChoice { agent: self.agent.clone(), auditor: self.auditor.clone() };
        let choice = if self.restart {
            given
        } else {
            planproof_run::drivers::local::opening::remembered_roles(project, plan, given)?
        };
        Roles::resolve(project, &choice, &plan.file)
    }
}

pub fn run(ui: &Ui, args: Args) -> Result<ExitCause> {
    let mut project = if args.dry_run { Project::open_read_only(&std::env::current_dir()?)? } else { open_project()? };
    if args.temporal.is_some() {
        project.become_fleet_client();
    }
    let (path, _claim) = match &args.plan {
        Some(path) => (path.clone(), None),
        None => default_plan(&project, &args)?,
    };
    if args.dry_run {
        return dry_run(ui, &project, &path, &args).map(|()| None);
    }
    let goal = args.slice.clone();
    let report = drive(&project, &path, args)?;
    ui.print_result(&report, |report| render::report::page(report, None))?;
    print_stop_reason(ui, &report);
    Ok(report.exit_cause(goal.as_deref()))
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
    let (plan, proposal) = args.load(project, path)?;
    let resumed = History::of_plan(project, &plan.path)?
        .map(|latest| latest.run)
        .filter(|run| run.ending.is_none() && !args.restart);
    let proposal = proposal.narrowed(&plan, resumed.as_ref(), args.slice.as_deref()).estimated(project)?;
    // A dry run must work before any agent is installed.
    let agents = match args.roles(project, &plan) {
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
pub(super) fn drive(project: &Project, path: &Path, args: Args) -> Result<RunReport> {
    let place = args
        .temporal
        .as_ref()
        .map(|address| planproof_remote::place(project, address, args.task_queue.as_deref()))
        .transpose()?;
    let (plan, proposal, roles, approve) = loop {
        let (plan, mut proposal) = args.load(project, path)?;
        let roles = args.roles(project, &plan)?;
        let earlier = History::of_plan(project, &plan.path)?.map(|history| history.run);
        let resumes_same_plan = !args.restart
            && earlier.is_some_and(|run| {
                run.ending.is_none() && run.config.plan == plan.plan && run.config.approval.allows_work()
            });
        let needs_approval = !proposal.approval.allows_work();
        if args.yes {
            proposal.approval = Approval::Granted;
        }
        if (needs_approval || !resumes_same_plan) && plan.plan.due().next().is_some() {
            ui::print_stderr(&render::proposal::page(
                &proposal.clone().estimated(project)?,
                Some(&roles.describe()),
                false,
            ));
        }
        if args.yes || !needs_approval || !ui::is_interactive() {
            break (plan, proposal, roles, args.yes);
        }
        match ui::ask("Run this plan?", &["proceed", "modify", "cancel"])? {
            "proceed" => break (plan, proposal, roles, true),
            "modify" => open_in_editor(&plan.file)?,
            _ => return Err(Error::new(ErrorKind::Waiting, Code::Cancelled, "cancelled; nothing was started")),
        }
    };
    let options = StartOptions {
        roles,
        approve,
        slice: args.slice,
        hint: args.hint,
        retry: args.retry,
        restart: args.restart,
        accept_broken_checks: args.accept_broken_checks,
        jobs: args.jobs.and_then(std::num::NonZeroU8::new),
    };
    let session = with_progress(project, |invocation| driver_for(invocation, place).start(&plan, &proposal, &options))?;
    ui::print_stderr(&Page::of([plain("")]));
    Ok(RunReport::of_session(project, &session))
}

/// Prints to stderr why the run stopped: its error or, if stdout is JSON or redirected, what it is waiting for.
pub(super) fn print_stop_reason(ui: &Ui, report: &RunReport) {
    match &report.error {
        Some(error) if error.kind == ErrorKind::Interrupted => {
            ui::print_stderr(&Page::of([plain("Interrupted. The same command resumes the run.")]));
        }
        Some(error) => ui::print_stderr(&ui::error_page(error)),
        None => {
            if let Some(waiting) = &report.waiting
                && (ui.is_json() || !ui::stdout_is_terminal())
            {
                ui::print_stderr(&Page::of([plain(format!(
                    "Waiting, since {}: {}",
                    waiting.message, waiting.command
                ))]));
            }
        }
    }
}

/// Opens `file` in the user's editor and waits for the editor to exit.
fn open_in_editor(file: &Path) -> Result<()> {
    let configured =
        ["VISUAL", "EDITOR"].iter().find_map(|name| std::env::var(name).ok().filter(|editor| !editor.is_empty()));
    let editor = configured.unwrap_or_else(|| "vi".to_owned());
    // Use a shell, because the variable may contain arguments.
    let status = Cmd::shell(&format!("{editor} \"$0\"")).arg(file).interact()?;
    if !status.success() {
        ui::print_stderr(&ui::warning(&format!("the editor, {editor}, failed ({status}); set $EDITOR to use another")));
    }
    Ok(())
}
