//! A run whose agent is the one that the user is talking to. It gets each action with `next`, and answers with `submit`.

use std::path::{Path, PathBuf};

use fs_err as fs;
use planproof_model::Role;
use planproof_model::run::{Action, Run};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Code;
use crate::calling::{BRIEF_FILE, PROMPT_FILE};
use crate::local::{PlanLock, require_own};
use crate::perform::{self, Performer, Step};
use crate::prompts::Prompts;
use crate::proposal::Proposal;
use crate::report::RunReport;
use crate::trees::{Lease, write_whole};
use crate::{
    Driver, Error, ErrorKind, History, Local, PlanFile, Project, Result, Roles, StartOptions, mend, shell_word,
};

pub const REPLY_LIMIT: usize = 4 << 20;
const HANDED: &str = "handed";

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

/// What the tree was last laid out for.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Handed {
    action: u32,
    auditor: Option<String>,
}

/// Drives the run up to its next action for an agent. Asked again, it gives the same one and leaves its files alone.
pub fn next(driver: &Local<'_>, given: &Path, options: Options<'_>) -> Result<Next> {
    let project = driver.project;
    let plan = PlanFile::load(project, given)?;
    plan.warnings.iter().for_each(|warning| driver.observer.warn(&plan.describe(warning)));
    let earlier = History::of_plan(project, &plan.path)?.and_then(|latest| handed(project, &latest.run)?.auditor);
    let auditor = options.auditor.or(earlier.as_deref());
    let start = starting(project, &plan, Options { auditor, ..options })?;
    let session = driver.start(&plan, &Proposal::new(project, &plan)?, &start)?;
    let (run, prompts) = (&session.run, Prompts::load(project)?);
    let performer = Performer::new(driver, &start.roles, &prompts);
    let open = run.actions().iter().find(|action| session.fault.is_none() && performer.awaits_answer(run, action));
    let Some((action, role)) = open.and_then(|action| Some((action, action.task.role()?))) else {
        return Ok(Next::Report(Box::new(RunReport::of_session(project, &session))));
    };
    let (_lock, lease) = (PlanLock::take(project, &plan.path, &run.origin.id)?, lease(project, run)?);
    let (step, logs) = (step(driver, &performer, &lease, run, action), perform::logs(project, run, action));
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
        run: run.origin.id.clone(),
        action: action.id,
        role,
        slice: action.task.slice().unwrap_or_default().to_owned(),
        tree: lease.root().components().collect(),
        prompt: fs::read_to_string(logs.join(PROMPT_FILE))?,
        brief: serde_json::from_slice(&fs::read(logs.join(BRIEF_FILE))?)?,
        submit: format!(
            "(cd {} && planproof submit {} --action {})",
            shell_word(&project.root.to_string_lossy()),
            run.origin.id,
            action.id
        ),
    })))
}

/// Takes the reply and the tree's files, and puts them through the gates.
pub fn submit(driver: &Local<'_>, target: &str, action: Option<u32>, reply: &str) -> Result<RunReport> {
    let project = driver.project;
    let origin = History::find(project, Some(target))?.run.origin;
    let lock = PlanLock::take(project, &origin.plan, &origin.id)?;
    let run = History::find(project, Some(&origin.id))?.run;
    require_own(project, &run)?;
    let refusal = |why: String| {
        Error::input(Code::NoAction, format!("{why}; nothing was changed"))
            .hint(format!("`planproof next {}` gives what is to be done now", shell_word(&project.shown(&origin.plan))))
    };
    let handed = handed(project, &run).ok_or_else(|| refusal("no action has been handed out".into()))?;
    if let Some(other) = action.filter(|id| *id != handed.action) {
        return Err(refusal(format!("the action that was handed out last is {}, not {other}", handed.action)));
    }
    if reply.len() > REPLY_LIMIT {
        return Err(refusal(format!("the reply is longer than {} MiB", REPLY_LIMIT >> 20)));
    }
    let plan = PlanFile::load(project, &project.repo.top.join(&origin.plan))?;
    let (start, prompts) = (
        starting(project, &plan, Options { auditor: handed.auditor.as_deref(), ..Options::default() })?,
        Prompts::load(project)?,
    );
    let performer = Performer::new(driver, &start.roles, &prompts);
    let open = run.actions().iter().find(|open| open.id == handed.action && performer.awaits_answer(&run, open));
    let open = open.ok_or_else(|| {
        refusal(format!("action {} has been answered already, or is no longer wanted", handed.action))
    })?;
    step(driver, &performer, &lease(project, &run)?, &run, open).take_back(reply)?;
    drop(lock);
    // As any other session, so that it takes up what has been edited meanwhile.
    Ok(RunReport::of_session(project, &driver.start(&plan, &Proposal::new(project, &plan)?, &start)?))
}

fn starting(project: &Project, plan: &PlanFile, options: Options<'_>) -> Result<StartOptions> {
    Ok(StartOptions {
        jobs: Some(std::num::NonZeroU8::MIN),
        hint: options.hint.map(str::to_owned),
        retry: options.retry,
        ..StartOptions::new(Roles::inside(project, options.auditor, &plan.file)?, options.approve)
    })
}

/// An agent of planproof's own has the action now, so the tree that was handed out for it is stale.
pub(crate) fn withdraw(project: &Project, run: &Run, action: &Action) -> Result<()> {
    let was_handed = handed(project, run).is_some_and(|handed| handed.action == action.id);
    if was_handed {
        planproof_git::remove(&crate::trees::note_in(&folder(project, run), HANDED))?;
    }
    Ok(())
}

/// Why `submit` does not exit with 0, if the run can neither go on nor is proven.
pub fn shortfall(report: &RunReport) -> Option<ErrorKind> {
    report
        .shortfall(None)
        .filter(|_| report.error.is_some() || report.waiting.as_ref().is_none_or(|waiting| waiting.cause != "agent"))
}

fn step<'a>(
    driver: &'a Local<'a>,
    with: &'a Performer<'a>,
    lease: &'a Lease<'a>,
    run: &'a Run,
    action: &'a Action,
) -> Step<'a> {
    Step { with, project: driver.project, observer: driver.observer, lease, run, action, may_be_begun: true }
}

/// The tree holds work between two commands, so like one for mending it is never in the pool.
pub(crate) fn folder(project: &Project, run: &Run) -> PathBuf {
    project.home.trees().join(format!("{}{}", mend::PREFIX, run.origin.id))
}

fn lease<'p>(project: &'p Project, run: &Run) -> Result<Lease<'p>> {
    Lease::try_at(project, &folder(project, run))?.ok_or_else(|| {
        Error::new(ErrorKind::Waiting, Code::RunHeld, "another process has the run's tree")
            .hint("give the command again")
    })
}

fn handed(project: &Project, run: &Run) -> Option<Handed> {
    serde_json::from_slice(&std::fs::read(crate::trees::note_in(&folder(project, run), HANDED)).ok()?).ok()
}
