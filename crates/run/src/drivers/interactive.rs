//! The interactive driver, for the agent that the user is talking to.
//!
//! That agent gets each action with `next`, and replies with `submit`.

use std::path::{Path, PathBuf};

use fs_err as fs;
use planproof_calls::calling::{BRIEF_FILE, PROMPT_FILE};
use planproof_calls::prompts::Prompts;
use planproof_calls::{RoleChoice, Roles};
use planproof_exec::Cmd;
use planproof_model::Role;
use planproof_model::run::{Action, Run};
use planproof_model::text::fenced;
use planproof_plan::proposal::Proposal;
use planproof_plan::{PlanFile, find_run};
use planproof_project::files::write_atomically;
use planproof_project::{Code, Error, ErrorKind, History, Invocation, Project, Result, shell_quote};
use planproof_workspace::trees::Lease;
use serde::Serialize;
use serde_json::Value;

use crate::drivers::local::opening::remembered_roles;
use crate::drivers::local::{LocalDriver, require_same_project};
use crate::drivers::{Driver, StartOptions};
use crate::lock::PlanLock;
use crate::perform::assignment::{self, ASSIGNMENT_NOTE, Assignment};
use crate::perform::{self, ActionContext, Performer};
use crate::views::report::RunReport;

/// The largest reply that `submit` accepts, in bytes.
pub const REPLY_LIMIT: usize = 4 << 20;

/// The prompt's variables that hold long texts. `next` leaves them out of `brief`, since the prompt has them.
///
/// Each is a JSON pointer to an object, or to a list of objects, and the keys to remove there.
const LONG_VARIABLES: [(&str, &[&str]); 5] = [
    ("", &["diff", "guidance", "independent_tests", "earlier", "later"]),
    ("/plan", &["context", "documents"]),
    ("/slice", &["text", "attachment"]),
    ("/commands", &["output"]),
    ("/findings", &["detail"]),
];

#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'a> {
    pub approve: bool,
    /// An agent that planproof starts itself, or "none".
    pub auditor: Option<&'a str>,
    /// An agent that planproof starts itself for independent tests, or "none".
    pub tester: Option<&'a str>,
    pub thorough: bool,
    pub hint: Option<&'a str>,
    /// Retry blocked slices even if nothing has changed.
    pub retry: bool,
}

/// The result of `next`.
#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Next {
    Task(Box<Task>),
    /// The run has ended, or waits for something other than this agent.
    Report(Box<RunReport>),
}

/// An action for the interactive agent to perform.
#[derive(Debug, Serialize)]
pub struct Task {
    pub run: String,
    pub action: u32,
    pub role: Role,
    pub slice: String,
    /// The project's root directory inside the work tree to use.
    pub tree: PathBuf,
    pub prompt: String,
    /// The prompt's variables, without the long texts.
    pub brief: Value,
    /// A JSON file with all the prompt's variables.
    pub brief_file: PathBuf,
    /// A shell command that runs its argument, a command line, in `tree` with the environment of the checks.
    pub exec: String,
    /// The shell command that submits the reply. It works from any directory.
    pub submit: String,
}

/// Drives the run up to its next action for an agent.
///
/// A repeated call returns the same action, and does not touch the files in its work tree.
pub fn next(invocation: &Invocation<'_>, plan_path: &Path, options: Options<'_>) -> Result<Next> {
    let project = invocation.project;
    let plan = PlanFile::load(project, plan_path)?;
    plan.warnings.iter().for_each(|warning| invocation.observer.warn(&plan.describe(warning)));
    let earlier_auditor =
        History::of_plan(project, &plan.path)?.and_then(|latest| assignment::read(project, &latest.run)?.auditor);
    let auditor = options.auditor.or(earlier_auditor.as_deref());
    let start = start_options(project, &plan, Options { auditor, ..options })?;
    let session = LocalDriver(*invocation).start(&plan, &Proposal::new(project, &plan)?, &start)?;
    let run = &session.run;
    let prompts = Prompts::load(project)?;
    let performer = Performer::new(invocation, &start.roles, &prompts);
    let open = run.actions().iter().find(|action| session.error.is_none() && performer.awaits_submission(run, action));
    let Some((action, role)) = open.and_then(|action| Some((action, action.task.role()?))) else {
        return Ok(Next::Report(Box::new(RunReport::of_session(project, &session))));
    };
    let _lock = PlanLock::take(project, &plan.path, &run.metadata.id)?;
    let lease = lease(project, run)?;
    let step = step(invocation, &performer, &lease, run, action);
    let logs = perform::logs(project, run, action);
    if assignment::read(project, run).is_some_and(|assigned| assigned.action == action.id)
        && lease.root().exists()
        && logs.join(BRIEF_FILE).exists()
    {
        step.refresh_assignment()?;
    } else {
        planproof_git::remove(&lease.state_file(ASSIGNMENT_NOTE))?;
        step.prepare_assignment()?;
    }
    write_atomically(
        &lease.state_file(ASSIGNMENT_NOTE),
        &serde_json::to_vec(&Assignment { action: action.id, auditor: auditor.map(str::to_owned) })?,
    )?;
    let script = logs.join("exec.sh");
    let shell = Cmd::user_command(r#"eval "$*""#).arg("planproof");
    fs::write(&script, lease.with_tree_environment(shell).to_script())?;
    let exec = format!("sh {}", shell_quote(&script.to_string_lossy()));
    let mut prompt = fs::read_to_string(logs.join(PROMPT_FILE))?;
    if role.writes() {
        prompt.push_str(
            "\n# Running commands\n\nYour shell lacks the tools of the work tree, such as those in its `.venv`. ",
        );
        prompt.push_str("Run each command like this, from any folder:\n\n");
        prompt.push_str(&fenced(&format!("{exec} 'COMMAND'"), "sh"));
        prompt.push('\n');
    }
    Ok(Next::Task(Box::new(Task {
        run: run.metadata.id.clone(),
        action: action.id,
        role,
        slice: action.task.slice().unwrap_or_default().to_owned(),
        tree: lease.root().components().collect(),
        prompt,
        brief: without_long_variables(serde_json::from_slice(&fs::read(logs.join(BRIEF_FILE))?)?),
        brief_file: logs.join(BRIEF_FILE),
        exec,
        submit: format!(
            "(cd {} && planproof submit {} --action {})",
            shell_quote(&project.root.to_string_lossy()),
            run.metadata.id,
            action.id
        ),
    })))
}

fn without_long_variables(mut brief: Value) -> Value {
    for (pointer, keys) in LONG_VARIABLES {
        let holders = match brief.pointer_mut(pointer) {
            Some(Value::Array(list)) => list.iter_mut().collect(),
            other => Vec::from_iter(other),
        };
        for object in holders.into_iter().filter_map(Value::as_object_mut) {
            object.retain(|key, _| !keys.contains(&key.as_str()));
        }
    }
    brief
}

/// Stores the reply and the work tree's files as the result of the assigned action, and resumes the run.
pub fn submit(invocation: &Invocation<'_>, target: &str, action: Option<u32>, reply: &str) -> Result<RunReport> {
    let project = invocation.project;
    let metadata = find_run(project, Some(target))?.run.metadata;
    let lock = PlanLock::take(project, &metadata.plan, &metadata.id)?;
    let run = History::with_id(project, &metadata.id)?.run;
    require_same_project(project, &run)?;
    let refusal = |why: String| {
        Error::input(Code::NoAction, format!("{why}; nothing was changed"))
            .hint(format!("`planproof next {}` shows the current action", shell_quote(&project.shown(&metadata.plan))))
    };
    let assigned = assignment::read(project, &run).ok_or_else(|| refusal("no action has been handed out".into()))?;
    if let Some(other) = action.filter(|id| *id != assigned.action) {
        return Err(refusal(format!("the action that was handed out last is {}, not {other}", assigned.action)));
    }
    if reply.len() > REPLY_LIMIT {
        return Err(refusal(format!("the reply is longer than {} MiB", REPLY_LIMIT >> 20)));
    }
    let plan = PlanFile::load(project, &project.repo.top.join(&metadata.plan))?;
    let start = start_options(project, &plan, Options::default())?;
    let prompts = Prompts::load(project)?;
    let performer = Performer::new(invocation, &start.roles, &prompts);
    let open = run.actions().iter().find(|open| open.id == assigned.action && performer.awaits_submission(&run, open));
    let open = open.ok_or_else(|| {
        refusal(format!("action {} has been answered already, or is no longer needed", assigned.action))
    })?;
    step(invocation, &performer, &lease(project, &run)?, &run, open).store_submission(reply)?;
    drop(lock);
    // Resume like any other session, so that edits made in the meantime are picked up.
    Ok(RunReport::of_session(project, &LocalDriver(*invocation).start(&plan, &Proposal::new(project, &plan)?, &start)?))
}

/// Returns the roles of a run that the interactive agent builds. Roles that `given` omits come from its last session.
pub fn roles(project: &Project, plan: &PlanFile, given: RoleChoice) -> Result<Roles> {
    let earlier_auditor =
        History::of_plan(project, &plan.path)?.and_then(|latest| assignment::read(project, &latest.run)?.auditor);
    let auditor = given.auditor.clone().or(earlier_auditor);
    Roles::interactive(project, &RoleChoice { auditor, ..remembered_roles(project, plan, given)? }, &plan.file)
}

fn start_options(project: &Project, plan: &PlanFile, options: Options<'_>) -> Result<StartOptions> {
    let given = RoleChoice {
        agent: None,
        auditor: options.auditor.map(str::to_owned),
        tester: options.tester.map(str::to_owned),
        thorough: options.thorough,
    };
    Ok(StartOptions {
        hint: options.hint.map(str::to_owned),
        retry: options.retry,
        ..StartOptions::new(roles(project, plan, given)?, options.approve)
    })
}

/// Returns why `submit` exits with a non-zero code. A run that only waits for the agent's next step is a success.
pub fn exit_cause(report: &RunReport) -> Option<ErrorKind> {
    let waits_for_agent = report.error.is_none()
        && report.waiting.as_ref().is_some_and(|waiting| waiting.cause == planproof_model::run::WaitCause::Agent);
    if waits_for_agent { None } else { report.exit_cause(None) }
}

fn step<'a>(
    invocation: &'a Invocation<'a>,
    with: &'a Performer<'a>,
    lease: &'a Lease<'a>,
    run: &'a Run,
    action: &'a Action,
) -> ActionContext<'a> {
    ActionContext {
        performer: with,
        project: invocation.project,
        observer: invocation.observer,
        lease,
        run,
        action,
        may_have_started: true,
    }
}

fn lease<'p>(project: &'p Project, run: &Run) -> Result<Lease<'p>> {
    Lease::try_acquire_at(project, &assignment::tree_folder(project, run))?.ok_or_else(|| {
        Error::new(ErrorKind::Waiting, Code::RunHeld, "another process is using the run's work tree")
            .hint("run the command again")
    })
}
