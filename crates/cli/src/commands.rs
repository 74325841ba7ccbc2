//! The subcommands, one per file. Each file has an `Args` struct, whose doc comments are the help text, and a `run`
//! function.

mod approve;
mod backlog;
mod clean;
mod completions;
mod confirm;
mod cycle;
mod demo;
mod diff;
mod dismiss;
mod do_request;
mod doctor;
mod driving;
mod followup;
mod gaps;
mod init;
mod land;
mod log;
mod manual;
mod mcp;
mod mend;
mod next;
pub mod overview;
mod plan;
mod pr;
mod reject;
mod report;
mod review;
mod rollback;
mod run;
mod scan;
mod schedule;
mod schema;
mod serve;
mod status;
mod stop;
mod submit;
mod summary;
mod sync;
mod triage;
mod verify;
mod waive;
mod worker;

use planproof_plan::find_run;
use planproof_project::{ErrorKind, History, Invocation, Project, Result};

use crate::progress::Progress;
use crate::ui::{self, Ui};

/// The reason for a non-zero exit code from a command that still printed its result. `None` means success.
type ExitCause = Option<ErrorKind>;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    Demo(demo::Args),
    Init(init::Args),
    Doctor(doctor::Args),
    Scan(scan::Args),
    Dismiss(dismiss::Args),
    Gaps(gaps::Args),
    Triage(triage::Args),
    Backlog(backlog::Args),
    Report(report::Args),
    Plan(plan::Args),
    Do(do_request::Args),
    Run(run::Args),
    Next(next::Args),
    Submit(submit::Args),
    Review(review::Args),
    Approve(approve::Args),
    Reject(reject::Args),
    Confirm(confirm::Args),
    Stop(stop::Args),
    Mend(mend::Args),
    Waive(waive::Args),
    Status(status::Args),
    Log(log::Args),
    Diff(diff::Args),
    Summary(summary::Args),
    Followup(followup::Args),
    Sync(sync::Args),
    Land(land::Args),
    Pr(pr::Args),
    Rollback(rollback::Args),
    Clean(clean::Args),
    Verify(verify::Args),
    Cycle(cycle::Args),
    Schedule(schedule::Args),
    Serve(serve::Args),
    Mcp(mcp::Args),
    Worker(worker::Args),
    Completions(completions::Args),
    Manual(manual::Args),
    Schema(schema::Args),
}

impl Command {
    pub fn run(self, ui: &Ui) -> Result<ExitCause> {
        let result = match self {
            Self::Demo(args) => return demo::run(ui, &args),
            Self::Doctor(args) => return doctor::run(ui, &args),
            Self::Plan(args) => return plan::run(ui, &args),
            Self::Run(args) => return run::run(ui, &args),
            Self::Do(args) => return do_request::run(ui, args),
            Self::Followup(args) => return followup::run(ui, args),
            Self::Sync(args) => return sync::run(ui, args),
            Self::Pr(args) => return pr::run(ui, args),
            Self::Verify(args) => return verify::run(ui, &args),
            Self::Scan(args) => return scan::run(ui, &args),
            Self::Cycle(args) => return cycle::run(ui, &args),
            Self::Next(args) => return next::run(ui, &args),
            Self::Submit(args) => return submit::run(ui, &args),
            Self::Serve(args) => serve::run(ui, args),
            Self::Worker(args) => worker::run(ui, &args),
            Self::Mcp(_) => mcp::run(),
            Self::Schedule(args) => schedule::run(ui, &args),
            Self::Dismiss(args) => dismiss::run(ui, &args),
            Self::Gaps(args) => gaps::run(ui, &args),
            Self::Triage(args) => triage::run(ui, &args),
            Self::Backlog(args) => backlog::run(ui, args),
            Self::Report(args) => report::run(ui, &args),
            Self::Waive(args) => waive::run(ui, &args),
            Self::Init(args) => init::run(ui, &args),
            Self::Review(args) => review::run(ui, &args),
            Self::Approve(args) => approve::run(ui, &args),
            Self::Reject(args) => reject::run(ui, &args),
            Self::Confirm(args) => confirm::run(ui, &args),
            Self::Stop(args) => stop::run(ui, &args),
            Self::Mend(args) => mend::run(ui, &args),
            Self::Status(args) => status::run(ui, &args),
            Self::Log(args) => log::run(ui, &args),
            Self::Diff(args) => diff::run(ui, &args),
            Self::Summary(args) => summary::run(ui, &args),
            Self::Land(args) => land::run(ui, &args),
            Self::Rollback(args) => rollback::run(ui, &args),
            Self::Clean(args) => clean::run(ui, &args),
            Self::Completions(args) => completions::run(&args),
            Self::Manual(args) => manual::run(ui, &args),
            Self::Schema(_) => schema::run(),
        };
        result.map(|()| None)
    }
}

#[derive(Debug, clap::Args)]
struct Target {
    /// A plan or the id of a run [default: the latest run]
    #[arg(value_name = "PLAN|RUN")]
    target: Option<String>,
}

impl Target {
    /// Returns the selected run and the project that it belongs to.
    fn find(&self) -> Result<(Project, History)> {
        let project = open_project()?;
        let history = find_run(&project, self.target.as_deref())?;
        Ok((project.of_run(&history.run)?, history))
    }
}

fn open_project() -> Result<Project> {
    open_project_at(&std::env::current_dir()?)
}

/// Opens the project that contains `folder`, and fetches the recent progress of runs on a fleet.
fn open_project_at(folder: &std::path::Path) -> Result<Project> {
    Project::open(folder).inspect(planproof_remote::catch_up)
}

/// Runs a long operation. Shows its progress on stderr, and turns Ctrl-C into a cancellation request.
fn with_progress<T>(project: &Project, work: impl FnOnce(&Invocation<'_>) -> Result<T>) -> Result<T> {
    let signals = ui::Signals::catch()?;
    let progress = Progress::new();
    let cancel = &signals.cancel;
    planproof_remote::refresh(project);
    let result = work(&Invocation { project, observer: &progress, cancel });
    // Ctrl-C also kills git, so report the interruption instead of git's failure.
    result.map_err(|error| if cancel.is_requested() { planproof_project::Error::interrupted() } else { error })
}
