//! The start of a session: which run it continues, and what has changed since the last one.

use std::path::Path;

use planproof_calls::prompts::Prompts;
use planproof_git::RefEdit;
use planproof_markdown::{SIZE_LIMIT, decode, read_plan};
use planproof_model::run::{
    Approval, Ending, Event, Input, Run, RunConfig, RunMetadata, SliceState, SliceStatus, Task,
};
use planproof_model::{Call, Choices, Reason, Snapshot};
use planproof_plan::proposal::Proposal;
use planproof_plan::{PlanFile, review};
use planproof_project::history::branch_ref;
use planproof_project::project::Part;
use planproof_project::{Code, Error, History, Invocation, Project, Result, credentials, digest};

use super::continuity;
use crate::answers::mend;
use crate::drivers::StartOptions;

pub struct Opening {
    /// The run as the journal has it, unless it is new.
    pub known: Option<Run>,
    /// The run after `events`.
    pub run: Run,
    pub events: Vec<Event>,
    /// An earlier run that this one replaces.
    pub abandoned: Option<Run>,
}

pub fn open(
    invocation: &Invocation<'_>,
    plan: &PlanFile,
    proposal: &Proposal,
    options: &StartOptions,
    prompts: &Prompts,
) -> Result<Opening> {
    let project = invocation.project;
    let head = project.head()?;
    let goal = options.slice.as_ref().and_then(|id| plan.plan.slice_holding(id)).map(|slice| slice.id.clone());
    credentials::refuse_in(project, &project.dir.from_repo(&plan.path), &plan.text)?;
    let commands = proposal.checks.iter().chain(&proposal.setup);
    if commands.into_iter().any(|command| planproof_secrets::redact(command) != *command)
        || project.part == Part::Client
    {
        credentials::refuse_in(project, planproof_model::files::CONFIG_FILE, &project.config.source)?;
    }
    if options.approve {
        review::record(project, plan, true, "")?;
    }
    let latest = History::of_plan(project, &plan.path)?.map(|history| history.run);
    let agents = agents(latest.as_ref().filter(|run| run.ending.is_none() && !options.restart), options);
    let run_config = RunConfig {
        plan: plan.plan.clone(),
        text: plan.text.clone(),
        encoding: plan.encoding,
        choices: plan.choices.clone(),
        settings: settings(project, plan, &agents, prompts)?,
        agents,
        checks: proposal.checks.clone(),
        has_auditor: options.roles.has_auditor(),
        jobs: options.jobs.or(project.config.jobs).map_or(1, |jobs| jobs.get().into()),
        audit: project.config.audit,
        policy: project.config.approval.clone(),
        approval: if options.approve { Approval::Granted } else { proposal.approval },
    };

    let is_all_done = plan.plan.due().next().is_none();
    let (known, abandoned) = match latest {
        // Nothing is left to do, and this run is how it came to be so.
        Some(run) if is_all_done && !options.restart && run.slices.iter().all(SliceState::is_done) => {
            return Ok(Opening { known: Some(run.clone()), run, events: Vec::new(), abandoned: None });
        }
        Some(run) if run.ending.is_some() => (None, None),
        Some(run) if options.restart || is_overtaken(project, &run, &head)? => (None, Some(run)),
        Some(run) if continuity::is_another_plan(project, &run, &plan.plan, &head)? => {
            if !project.repo.is_ancestor(&run.tip.commit, &head.commit)? {
                invocation.observer.warn(&format!(
                    "{} holds another plan now, which gets a new run; the earlier work stays on {}, and `planproof land {}` lands it",
                    plan.shown, run.metadata.branch, run.metadata.id
                ));
            }
            (None, Some(run))
        }
        resumable => (resumable, None),
    };
    let (mut run, mut events) = match &known {
        Some(run) => {
            continuity::check_edits(invocation, run, plan, &head)?;
            (run.clone(), Vec::new())
        }
        None => Run::start(metadata(project, plan, head, abandoned.as_ref())?, run_config.clone()),
    };

    // Every input is in before the machine decides, or it would pay an agent for a step that the next input outdates.
    let mut inputs = Vec::new();
    if run.config != run_config {
        inputs.push(Input::Revised {
            replaced: continuity::replaced(&run, &run_config.plan),
            run_config: Box::new(run_config),
        });
    }
    inputs.extend((known.is_some() || goal.is_some()).then_some(Input::Resumed { goal }));
    let mut revised = run.clone();
    revised.note(inputs.clone())?;
    inputs.extend(requests(project, &revised, options)?);
    events.extend(run.note(inputs)?);
    events.extend(run.settle());
    Ok(Opening { known, run, events, abandoned })
}

/// Going between `run` and `next` is no edit, or it would get a failed audit a second opinion.
fn agents(earlier: Option<&Run>, options: &StartOptions) -> String {
    let now = options.roles.describe();
    let is_switch =
        |then: &&String| !then.is_empty() && then.starts_with(Call::INSIDE) != now.starts_with(Call::INSIDE);
    earlier.map(|run| &run.config.agents).filter(is_switch).cloned().unwrap_or(now)
}

/// A digest of all but the plan's text that bears on a slice's proof.
fn settings(project: &Project, plan: &PlanFile, agents: &str, prompts: &Prompts) -> Result<String> {
    let mut parts = [&project.config.bearing_on_proof(), prompts.overrides(), agents].map(str::to_owned).to_vec();
    parts.extend(plan.plan.documents.iter().map(|document| document.text.clone()));
    if plan.choices != Choices::default() {
        parts.push(serde_json::to_string(&plan.choices)?);
    }
    Ok(digest(parts.iter().map(String::as_bytes)))
}

/// Ends a run for good, as landed if someone has merged it. Its commits stay; a branch without any goes.
pub fn abandon(project: &Project, run: &mut Run) -> Result<()> {
    let branch = project.repo.branch(&run.metadata.branch)?;
    if let Some(empty) = branch.filter(|branch| branch.commit == run.metadata.base.commit && branch.checkout.is_none())
    {
        let delete = RefEdit::Delete { name: &branch_ref(&run.metadata.branch), from: &empty.commit };
        project.repo.edit_refs(&[delete], "abandon a run")?;
    }
    let commit = run.tip.commit.clone();
    let ending =
        match project.repo.current_branch()?.filter(|name| *name != run.metadata.branch && !run.passed().is_empty()) {
            Some(onto) if project.repo.is_ancestor(&commit, &project.head()?.commit)? => {
                Ending::Landed { onto, commit, with_additions: None }
            }
            _ => Ending::Abandoned,
        };
    let events = run.accept(Input::Ended { ending })?;
    Ok(project.journal.append(&run.metadata.id, &events, jiff::Timestamp::now())?)
}

/// Whether HEAD is a better base than the run's: no agent has worked yet, or the work has been merged by other means.
fn is_overtaken(project: &Project, run: &Run, head: &Snapshot) -> Result<bool> {
    if head.commit == run.metadata.base.commit || project.repo.current_branch()?.as_ref() == Some(&run.metadata.branch)
    {
        return Ok(false);
    }
    let passed = run.passed();
    if passed.is_empty() {
        let is_building = run.actions().iter().any(|action| matches!(action.task, Task::Build { .. }));
        return Ok(!is_building && run.slices.iter().all(|state| state.attempts.is_empty()));
    }
    let committed =
        run.metadata.plan_in_repo().map_or(Ok(None), |path| project.repo.read(&head.commit, path, SIZE_LIMIT))?;
    let plan = decode(&committed.unwrap_or_default())
        .and_then(|(text, _)| read_plan(&text))
        .map(|reading| reading.plan)
        .unwrap_or_default();
    let mut ids = passed.iter().flat_map(|state| state.slice.written_ids());
    Ok(*head != run.tip && ids.all(|id| plan.slice(id).is_some_and(|slice| slice.done))
        || head.commit == run.tip.commit && project.repo.current_branch()?.is_some())
}

/// Another project of the repository has other checks.
pub fn require_own(project: &Project, run: &Run) -> Result<()> {
    if run.metadata.project == project.dir {
        return Ok(());
    }
    let root = project.shown(run.metadata.project.as_str());
    Err(Error::input(Code::Usage, format!("this plan's run belongs to the project in ./{root}"))
        .hint("give the command there"))
}

/// What the user asks of slices that are stuck: by a flag, by mending an attempt, or just by running again.
fn requests(project: &Project, run: &Run, options: &StartOptions) -> Result<Vec<Input>> {
    let wanted = run.goal.as_deref().map(|goal| run.config.plan.needed_for(goal));
    let is_wanted = |state: &&SliceState| wanted.as_ref().is_none_or(|wanted| wanted.contains(state.slice.id.as_str()));
    let open: Vec<_> = run.slices.iter().filter(|state| !state.is_done()).filter(is_wanted).collect();
    let mut inputs = Vec::new();
    for state in open.iter().filter(|state| state.is_stuck()) {
        let slice = state.slice.id.clone();
        // What stopped for an agent or a missing program may well go through now.
        let last = state.attempts.last().map(planproof_model::run::Attempt::findings).unwrap_or_default();
        let was_not_the_work =
            last.iter().any(|finding| !finding.reason.judges_work() && finding.reason != Reason::AgentBlocked);
        if let Some(work) = mend::take(project, run, state)? {
            inputs.push(Input::Mended { slice, work });
        } else if state.status() == SliceStatus::Blocked && (options.retry || was_not_the_work) {
            inputs.push(Input::RetryAsked { slice });
        }
    }
    let hinted = open
        .iter()
        .find(|state| state.is_stuck())
        .or(open.iter().find(|state| Some(&state.slice.id) == run.goal.as_ref()));
    if let (Some(hint), Some(state)) = (&options.hint, hinted.or(open.first())) {
        inputs.push(Input::Hinted { slice: state.slice.id.clone(), hint: hint.clone() });
    }
    Ok(inputs)
}

fn metadata(project: &Project, plan: &PlanFile, base: Snapshot, abandoned: Option<&Run>) -> Result<RunMetadata> {
    let suffix: String = std::iter::repeat_with(|| fastrand::digit(36)).take(5).collect();
    // A branch cannot also be a folder of branches.
    let separator = if project.repo.branch("planproof")?.is_some() { '-' } else { '/' };
    let stem = format!("planproof{separator}{}", slug(plan));
    let mut branch = stem.clone();
    let elsewhere = if project.part == Part::Client { project.repo.branches_of_origin()? } else { Vec::new() };
    for number in 2.. {
        let existing = project.repo.branch(&branch)?;
        let is_about_to_go = |run: &Run| {
            run.metadata.branch == branch
                && existing.as_ref().is_some_and(|b| b.commit == run.metadata.base.commit && b.checkout.is_none())
        };
        if (existing.is_none() || abandoned.is_some_and(is_about_to_go))
            && !elsewhere.contains(&branch)
            && !project.journal.is_branch_taken(&branch, &plan.path)?
        {
            break;
        }
        branch = format!("{stem}-{number}");
    }
    Ok(RunMetadata {
        id: format!("{}-{suffix}", jiff::ZonedDateTime::now().strftime("%Y%m%d")),
        project: project.dir.clone(),
        plan: plan.path.clone(),
        commits_plan: !plan.lies_outside() && !project.repo.ignores(&plan.path)?,
        branch,
        base,
        base_branch: project.repo.current_branch()?,
    })
}

/// A name for the branch: the file's, or the plan's title where the file's says nothing.
fn slug(plan: &PlanFile) -> String {
    let stem = Path::new(&plan.path).file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let name = if ["plan", "tasks", "todo", "readme", "index"].contains(&stem.as_str()) {
        plan.plan.title.to_lowercase()
    } else {
        stem
    };
    let words: Vec<_> = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let slug = words.join("-");
    if slug.is_empty() {
        "plan".to_owned()
    } else {
        planproof_model::text::head(&slug, 60).trim_end_matches('-').to_owned()
    }
}
