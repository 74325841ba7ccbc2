//! A run whose agent is the one that the user is talking to. It gets each action with `next`, and answers with `submit`.

use std::path::{Path, PathBuf};

use fs_err as fs;
use planproof_calls::Roles;
use planproof_calls::calling::{BRIEF_FILE, PROMPT_FILE};
use planproof_calls::prompts::Prompts;
use planproof_model::Role;
use planproof_model::run::{Action, Run};
use planproof_plan::proposal::Proposal;
use planproof_plan::{PlanFile, find_run};
use planproof_project::files::write_whole;
use planproof_project::{Code, Error, ErrorKind, History, Invocation, Project, Result, shell_word};
use planproof_workspace::trees::Lease;
use serde::Serialize;
use serde_json::Value;

use crate::drivers::local::{Local, require_own};
use crate::drivers::{Driver, StartOptions};
use crate::lock::PlanLock;
use crate::perform::handed::{HANDED, Handed, folder, handed};
use crate::perform::{self, Performer, Step};
use crate::views::report::RunReport;

pub const REPLY_LIMIT: usize = 4 << 20;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'a> {
    pub approve: bool,
    /// An agent that planproof starts itself, or "none".
    pub auditor: Option<&'a str>,
    pub hint: Option<&'a str>,
    /// Try blocked slices again though nothing has changed.
    pub retry: bool,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Next {
    Task(Box<Task>),
    /// The run has ended, or waits for someone else.
    Report(Box<RunReport>),
}

#[derive(Debug, Serialize)]
pub struct Task {
    pub run: String,
    pub action: u32,
    pub role: Role,
    pub slice: String,
    /// The project's root in the tree to work on.
    pub tree: PathBuf,
    pub prompt: String,
    pub brief: Value,
    /// The shell command that takes the reply, from any folder.
    pub submit: String,
}

/// Drives the run up to its next action for an agent. Asked again, it gives the same one and leaves its files alone.
pub fn next(invocation: &Invocation<'_>, given: &Path, options: Options<'_>) -> Result<Next> {
    let project = invocation.project;
    let plan = PlanFile::load(project, given)?;
    plan.warnings.iter().for_each(|warning| invocation.observer.warn(&plan.describe(warning)));
    let earlier = History::of_plan(project, &plan.path)?.and_then(|latest| handed(project, &latest.run)?.auditor);
    let auditor = options.auditor.or(earlier.as_deref());
    let start = starting(project, &plan, Options { auditor, ..options })?;
    let session = Local(*invocation).start(&plan, &Proposal::new(project, &plan)?, &start)?;
    let (run, prompts) = (&session.run, Prompts::load(project)?);
    let performer = Performer::new(invocation, &start.roles, &prompts);
    let open = run.actions().iter().find(|action| session.fault.is_none() && performer.awaits_answer(run, action));
    let Some((action, role)) = open.and_then(|action| Some((action, action.task.role()?))) else {
        return Ok(Next::Report(Box::new(RunReport::of_session(project, &session))));
    };
    let (_lock, lease) = (PlanLock::take(project, &plan.path, &run.metadata.id)?, lease(project, run)?);
    let (step, logs) = (step(invocation, &performer, &lease, run, action), perform::logs(project, run, action));
    if handed(project, run).is_some_and(|handed| handed.action == action.id)
        && lease.root().exists()
        && logs.join(BRIEF_FILE).exists()
    {
        step.hand_over_again()?;
    } else {
        planproof_git::remove(&lease.note(HANDED))?;
        step.hand_over()?;
    }
    write_whole(
        &lease.note(HANDED),
        &serde_json::to_vec(&Handed { action: action.id, auditor: auditor.map(str::to_owned) })?,
    )?;
    Ok(Next::Task(Box::new(Task {
        run: run.metadata.id.clone(),
        action: action.id,
        role,
        slice: action.task.slice().unwrap_or_default().to_owned(),
        tree: lease.root().components().collect(),
        prompt: fs::read_to_string(logs.join(PROMPT_FILE))?,
        brief: serde_json::from_slice(&fs::read(logs.join(BRIEF_FILE))?)?,
        submit: format!(
            "(cd {} && planproof submit {} --action {})",
            shell_word(&project.root.to_string_lossy()),
            run.metadata.id,
            action.id
        ),
    })))
}

/// Takes the reply and the tree's files, and puts them through the gates.
pub fn submit(invocation: &Invocation<'_>, target: &str, action: Option<u32>, reply: &str) -> Result<RunReport> {
    let project = invocation.project;
    let metadata = find_run(project, Some(target))?.run.metadata;
    let lock = PlanLock::take(project, &metadata.plan, &metadata.id)?;
    let run = History::with_id(project, &metadata.id)?.run;
    require_own(project, &run)?;
    let refusal = |why: String| {
        Error::input(Code::NoAction, format!("{why}; nothing was changed")).hint(format!(
            "`planproof next {}` gives what is to be done now",
            shell_word(&project.shown(&metadata.plan))
        ))
    };
    let handed = handed(project, &run).ok_or_else(|| refusal("no action has been handed out".into()))?;
    if let Some(other) = action.filter(|id| *id != handed.action) {
        return Err(refusal(format!("the action that was handed out last is {}, not {other}", handed.action)));
    }
    if reply.len() > REPLY_LIMIT {
        return Err(refusal(format!("the reply is longer than {} MiB", REPLY_LIMIT >> 20)));
    }
    let plan = PlanFile::load(project, &project.repo.top.join(&metadata.plan))?;
    let (start, prompts) = (
        starting(project, &plan, Options { auditor: handed.auditor.as_deref(), ..Options::default() })?,
        Prompts::load(project)?,
    );
    let performer = Performer::new(invocation, &start.roles, &prompts);
    let open = run.actions().iter().find(|open| open.id == handed.action && performer.awaits_answer(&run, open));
    let open = open.ok_or_else(|| {
        refusal(format!("action {} has been answered already, or is no longer wanted", handed.action))
    })?;
    step(invocation, &performer, &lease(project, &run)?, &run, open).take_back(reply)?;
    drop(lock);
    // As any other session, so that it takes up what has been edited meanwhile.
    Ok(RunReport::of_session(project, &Local(*invocation).start(&plan, &Proposal::new(project, &plan)?, &start)?))
}

fn starting(project: &Project, plan: &PlanFile, options: Options<'_>) -> Result<StartOptions> {
    Ok(StartOptions {
        jobs: Some(std::num::NonZeroU8::MIN),
        hint: options.hint.map(str::to_owned),
        retry: options.retry,
        ..StartOptions::new(Roles::interactive(project, options.auditor, &plan.file)?, options.approve)
    })
}

/// Why `submit` does not exit with 0, if the run can neither go on nor is proven.
pub fn exit_cause(report: &RunReport) -> Option<ErrorKind> {
    report.exit_cause(None).filter(|_| {
        report.error.is_some()
            || report.waiting.as_ref().is_none_or(|waiting| waiting.cause != planproof_model::run::WaitCause::Agent)
    })
}

fn step<'a>(
    invocation: &'a Invocation<'a>,
    with: &'a Performer<'a>,
    lease: &'a Lease<'a>,
    run: &'a Run,
    action: &'a Action,
) -> Step<'a> {
    Step { with, project: invocation.project, observer: invocation.observer, lease, run, action, may_be_begun: true }
}

fn lease<'p>(project: &'p Project, run: &Run) -> Result<Lease<'p>> {
    Lease::try_at(project, &folder(project, run))?.ok_or_else(|| {
        Error::new(ErrorKind::Waiting, Code::RunHeld, "another process has the run's tree")
            .hint("give the command again")
    })
}
