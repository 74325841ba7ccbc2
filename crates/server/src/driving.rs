//! Starts and continues runs in the background.

use planproof_calls::{RoleChoice, Roles};
use planproof_model::run::Run;
use planproof_plan::PlanFile;
use planproof_plan::proposal::Proposal;
use planproof_project::{Code, Error, ErrorKind, History, Project, Result};
use planproof_remote::driver_for;
use planproof_run::drivers::local::opening::remembered_roles;
use planproof_run::drivers::{StartOptions, interactive};
use planproof_run::lock::PlanLock;
use planproof_run::marker::fleet_of;

use crate::app::App;
use crate::work::{BUILDING, Progress};

/// Who builds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Builder {
    /// The agent that the run was started with, or else the configured one.
    Agent,
    /// The session stops at the next step for an agent.
    Interactive,
}

impl Builder {
    pub fn of(run: &Run) -> Self {
        if run.was_built_interactively() { Self::Interactive } else { Self::Agent }
    }
}

/// Returns the options of a plain `planproof run`. [`drive`] fills in the roles.
pub fn plain_options() -> StartOptions {
    StartOptions::new(Roles::default(), false)
}

/// Starts or resumes an approved plan's run. A run that was on a fleet resumes on that fleet.
pub fn drive(
    app: &App,
    mut project: Project,
    plan: PlanFile,
    builder: Builder,
    options: StartOptions,
) -> Result<Progress> {
    let place = fleet_of(&project, &plan.path)?;
    if place.is_some() {
        project.become_fleet_client();
    }
    let proposal = Proposal::new(&project, &plan)?;
    if !proposal.approval.allows_work() {
        return Err(Error::new(ErrorKind::Waiting, Code::Approval, "the plan needs a person's approval")
            .hint("approve it first"));
    }
    let roles = match builder {
        Builder::Agent => {
            Roles::resolve(&project, &remembered_roles(&project, &plan, RoleChoice::default())?, &plan.file)?
        }
        Builder::Interactive => interactive::roles(&project, &plan, RoleChoice::default())?,
    };
    let options = StartOptions { roles, ..options };
    // An error in the run itself is recorded in its journal, so the result can be dropped.
    app.work.start(project, &plan.path.clone(), BUILDING, move |invocation| {
        driver_for(invocation, place).start(&plan, &proposal, &options).map(drop)
    })
}

/// Lets a run act on an answer to `slice`, unless a process drives it already.
///
/// The answer stands even if the run cannot continue, so that is reported in the progress and not as a failure.
pub fn continue_after_answer(app: &App, project: Project, run: &Run, slice: &str) -> Progress {
    let id = run.metadata.id.clone();
    let resume = move || {
        app.work.wait_for_end(&run.metadata.plan, || PlanLock::is_held(&project, run));
        let run = History::with_id(&project, &run.metadata.id)?.run;
        if PlanLock::is_held(&project, &run) || run.actions().is_empty() {
            return Ok(Progress::default());
        }
        // A run that was limited to some slices keeps that limit, unless the answered slice is outside it.
        let is_within_goal = run.wanted_slices().iter().any(|state| state.slice.id == slice);
        let goal = if is_within_goal { run.goal.clone() } else { None };
        let options = StartOptions { slice: goal, ..plain_options() };
        let plan = PlanFile::load(&project, &project.repo.top.join(&run.metadata.plan))?;
        drive(app, project, plan, Builder::of(&run), options)
    };
    let progress = resume().unwrap_or_else(|error: Error| {
        let message = format!("the answer is recorded, but the run cannot continue: {error}; {}", error.hint);
        // Another driver that has just started acts on the answer.
        Progress { error: if error.code == Code::RunHeld { None } else { Some(message) }, ..Progress::default() }
    });
    Progress { run: Some(id), ..progress }
}
