//! What the commands that drive a run have in common: their flags, the plan's approval, and the result.

use std::path::Path;

use planproof_calls::{RoleChoice, Roles};
use planproof_exec::Cmd;
use planproof_model::run::{Approval, Run};
use planproof_plan::PlanFile;
use planproof_plan::proposal::Proposal;
use planproof_project::{Code, Error, ErrorKind, History, Invocation, Project, Result};
use planproof_remote::driver_for;
use planproof_run::additions::Request;
use planproof_run::drivers::local::opening::remembered_roles;
use planproof_run::drivers::{StartOptions, interactive};
use planproof_run::views::report::{RunReport, Session};

use super::{ExitCause, with_progress};
use crate::page::{Page, plain};
use crate::render;
use crate::ui::{self, Ui};

/// The flags that choose who does the work.
#[derive(Debug, Default, clap::Args)]
pub struct Workers {
    /// The agent that builds and fixes, and audits unless another is named
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// The agent that audits, or "none"
    #[arg(long, value_name = "NAME")]
    auditor: Option<String>,
    /// The agent that writes independent tests, or "none"
    #[arg(long, value_name = "NAME")]
    tester: Option<String>,
    /// Have independent tests written, and the whole branch reviewed
    #[arg(long)]
    thorough: bool,
    /// Hand the run to the workers on this Temporal server, or watch it there
    #[arg(long, value_name = "ADDR")]
    temporal: Option<String>,
    /// The workers' queue [default: `TEMPORAL_TASK_QUEUE`, or one named after the repository's first commit]
    #[arg(long, value_name = "NAME", requires = "temporal")]
    task_queue: Option<String>,
    /// The interactive agent builds, whoever has built the run so far.
    #[arg(skip)]
    pub is_interactive: bool,
}

impl Workers {
    /// Makes the process a fleet's client, if the flags name a fleet.
    pub fn prepare(&self, project: &mut Project) {
        if self.temporal.is_some() {
            project.become_fleet_client();
        }
    }

    /// Resolves the agents. Those that no flag names are as the plan's run had them, unless it is restarted.
    pub fn roles(&self, project: &Project, plan: &PlanFile, restart: bool) -> Result<Roles> {
        let given = RoleChoice {
            agent: self.agent.clone(),
            auditor: self.auditor.clone(),
            tester: self.tester.clone(),
            thorough: self.thorough,
        };
        if self.is_interactive {
            return interactive::roles(project, plan, given);
        }
        Roles::resolve(project, &if restart { given } else { remembered_roles(project, plan, given)? }, &plan.file)
    }

    /// Leaves the work to the interactive agent if that has built the run, and no flag names another.
    pub fn continuing(self, run: &Run) -> Self {
        let is_interactive = run.was_built_interactively() && self.agent.is_none() && self.temporal.is_none();
        Self { is_interactive, ..self }
    }

    /// Drives the run here or on the fleet.
    pub fn start(&self, invocation: &Invocation<'_>, approved: &Approved, options: &StartOptions) -> Result<Session> {
        let place = |address: &String| planproof_remote::place(invocation.project, address, self.task_queue.as_deref());
        driver_for(invocation, self.temporal.as_ref().map(place).transpose()?).start(
            &approved.plan,
            &approved.proposal,
            options,
        )
    }

    /// Asks for approval if the plan needs it, and drives its run until it finishes or has to stop.
    ///
    /// `load` reads the plan, and is called again after the user has edited it.
    pub fn drive(
        &self,
        project: &Project,
        load: &dyn Fn() -> Result<PlanFile>,
        options: StartOptions,
    ) -> Result<RunReport> {
        if let Some(address) = &self.temporal {
            planproof_remote::place(project, address, self.task_queue.as_deref())?;
        }
        let (approved, roles, approve) = loop {
            let plan = load()?;
            let mut proposal = Proposal::new(project, &plan)?;
            let roles = self.roles(project, &plan, options.restart)?;
            let needs_approval = !proposal.approval.allows_work();
            if options.approve {
                proposal.approval = Approval::Granted;
            }
            if (needs_approval || is_new_plan(project, &plan, options.restart)?) && plan.plan.due().next().is_some() {
                ui::print_stderr(&render::proposal::page(
                    &proposal.clone().estimated(project)?,
                    Some(&roles.describe()),
                    false,
                ));
            }
            if options.approve || !needs_approval || !ui::is_interactive() {
                break (Approved { plan, proposal }, roles, options.approve);
            }
            match ui::ask("Run this plan?", &["proceed", "modify", "cancel"])? {
                "proceed" => break (Approved { plan, proposal }, roles, true),
                "modify" => open_in_editor(&plan.file)?,
                _ => return Err(Error::new(ErrorKind::Waiting, Code::Cancelled, "cancelled; nothing was started")),
            }
        };
        let options = StartOptions { roles, approve, ..options };
        let session = with_progress(project, |invocation| self.start(invocation, &approved, &options))?;
        ui::print_stderr(&Page::of([plain("")]));
        Ok(RunReport::of_session(project, &session))
    }

    /// Adds a follow-up or a merge to a finished run, drives it, and prints the result.
    pub fn add(&self, ui: &Ui, project: &Project, run: &Run, request: Request) -> Result<ExitCause> {
        let options = StartOptions { add: Some(request), ..StartOptions::new(Roles::default(), false) };
        print_report(ui, &self.drive(project, &|| Ok(PlanFile::of_run(project, run)), options)?, None)
    }
}

/// A plan, with the proposal that its approval is about.
pub struct Approved {
    pub plan: PlanFile,
    pub proposal: Proposal,
}

/// Returns whether the user has yet to see the plan's proposal. A request is too short to need one.
fn is_new_plan(project: &Project, plan: &PlanFile, restart: bool) -> Result<bool> {
    let is_resumed =
        |History { run, .. }| run.ending.is_none() && run.config.plan == plan.plan && run.config.approval.allows_work();
    Ok(!plan.plan.is_request() && (restart || !History::of_plan(project, &plan.path)?.is_some_and(is_resumed)))
}

/// Prints the result of a session. `goal` is the slice named by `--slice`.
pub fn print_report(ui: &Ui, report: &RunReport, goal: Option<&str>) -> Result<ExitCause> {
    ui.print_result(report, |report| render::report::page(report, None))?;
    print_stop_reason(ui, report);
    Ok(report.exit_cause(goal))
}

/// Prints to stderr why the run stopped: its error or, if stdout is JSON or redirected, what it is waiting for.
pub fn print_stop_reason(ui: &Ui, report: &RunReport) {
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
