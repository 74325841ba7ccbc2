//! The start of a session: decides whether to resume a run or start one, and applies changes since the last session.

use std::path::Path;

use planproof_calls::RoleChoice;
use planproof_calls::prompts::Prompts;
use planproof_git::RefEdit;

use planproof_model::run::{
    Approval, Continuation, Ending, Event, Input, OnWait, ResumeRequest, Run, RunConfig, RunFlags, RunMetadata,
};
use planproof_model::{Choices, Snapshot};
use planproof_plan::proposal::Proposal;
use planproof_plan::{PlanFile, review};
use planproof_project::history::branch_ref;
use planproof_project::project::ProcessRole;
use planproof_project::{Code, Error, History, Invocation, Project, Result, credentials, digest};

use super::continuity;
use crate::additions;
use crate::answers::mend;
use crate::drivers::StartOptions;

/// The run that a session will drive, and the events that are still to be journalled for it.
pub struct Opening {
    /// The run as the journal has it, or `None` for a new run.
    pub known: Option<Run>,
    /// The run after `events`.
    pub run: Run,
    pub events: Vec<Event>,
    /// An earlier run that this one replaces.
    pub abandoned: Option<Run>,
}

/// Starts or resumes the plan's run in memory. The caller journals the events and abandons any replaced run.
pub fn open(
    invocation: &Invocation<'_>,
    plan: &PlanFile,
    proposal: &Proposal,
    options: &StartOptions,
    prompts: &Prompts,
) -> Result<Opening> {
    let project = invocation.project;
    let head = project.head()?;
    let goal = options.slice.as_ref().and_then(|id| plan.plan.slice_containing(id)).map(|slice| slice.id.clone());
    credentials::reject_new_credentials(project, &project.dir.from_repo(&plan.path), &plan.text)?;
    if let Some(pin) = &plan.pin {
        let path = planproof_plan::pin::path_for(project.dir.from_repo(&plan.path));
        credentials::reject_new_credentials(project, &path.display().to_string(), &pin.text)?;
    }
    let mut commands = proposal.checks.iter().chain(&proposal.setup).chain(&proposal.services);
    if commands.any(|command| planproof_secrets::redact(command) != *command)
        || project.process_role == ProcessRole::Client
    {
        credentials::reject_new_credentials(project, planproof_model::files::CONFIG_FILE, &project.config.source)?;
    }
    if options.approve {
        review::record(project, plan, true, "")?;
    }
    let latest = History::of_plan(project, &plan.path)?.map(|history| history.run);
    let agents = match &latest {
        Some(run) if run.ending.is_none() && !options.restart => run.agents_after_switch(options.roles.describe()),
        _ => options.roles.describe(),
    };
    let mut run_config = run_config(project, plan, proposal, options, latest.as_ref());
    run_config.settings = settings_digest(project, plan, &agents, prompts)?;
    run_config.agents = agents;
    let mut known = None;
    let mut abandoned = None;
    let mut inherited = Vec::new();
    if let Some(run) = latest {
        let checkout = continuity::checkout_state(project, &run, &head)?;
        let continuation = if plan.is_stored {
            Continuation::Resume
        } else {
            run.continuation(&plan.plan, &checkout, options.restart)
        };
        if matches!(continuation, Continuation::StartNew | Continuation::Restart) && !options.restart {
            inherited = run.work_left_for(&plan.plan);
        }
        match continuation {
            Continuation::Finished => {
                return Ok(Opening { known: Some(run.clone()), run, events: Vec::new(), abandoned });
            }
            Continuation::StartNew => {}
            Continuation::Resume => known = Some(run),
            Continuation::OtherPlan if !checkout.contains_run => {
                invocation.observer.warn(&format!(
                    "{} holds another plan now, which gets a new run; the earlier work stays on {}, \
                     and `planproof land {}` lands it",
                    plan.shown, run.metadata.branch, run.metadata.id
                ));
                abandoned = Some(run);
            }
            Continuation::OtherPlan | Continuation::Restart => abandoned = Some(run),
        }
    }
    if known.as_ref().is_some_and(|run| run.config.on_wait.is_none()) {
        run_config.on_wait = project.config.on_wait;
    }
    let reviews_by_default = match &known {
        Some(run) => run.config.final_review,
        None => options.roles.reviews_by_default(plan.plan.due().count()),
    };
    run_config.final_review =
        run_config.flags.thorough || project.config.audit.final_review.unwrap_or(reviews_by_default);
    let (mut run, mut events) = match &known {
        Some(run) => {
            continuity::check_edits(invocation, run, plan, &head)?;
            (run.clone(), Vec::new())
        }
        None => Run::start(new_run_metadata(project, plan, head, abandoned.as_ref())?, run_config.clone()),
    };

    // Apply every input before the machine decides. Otherwise it could call an agent for a step that the next input
    // makes obsolete.
    let run_config = if plan.is_stored { run_config } else { run.with_closing_slice(run_config) };
    let mut inputs = match &options.add {
        Some(request) => additions::inputs(invocation, &run, request)?,
        None => Vec::new(),
    };
    for (slice, work) in inherited {
        // `clean` may have deleted it.
        if project.repo.has_commit(&work)? {
            inputs.push(Input::Inherited { slice, work });
        }
    }
    let keeps_baseline = run.may_keep_baseline(&run_config) && !options.retry;
    if run.config != run_config {
        inputs
            .push(Input::Revised { replaced: run.replaced_slices(&run_config.plan), run_config: Box::new(run_config) });
    }
    if known.is_some() || goal.is_some() {
        inputs.push(Input::Resumed { goal, keeps_baseline });
    }
    let mut revised = run.clone();
    revised.record_inputs(inputs.clone())?;
    inputs.extend(revised.resume_inputs(resume_request(project, &revised, options)?));
    events.extend(run.record_inputs(inputs)?);
    events.extend(run.make_due_decisions());
    Ok(Opening { known, run, events, abandoned })
}

/// Returns the session's configuration, without what depends on whether the run is resumed.
fn run_config(
    project: &Project,
    plan: &PlanFile,
    proposal: &Proposal,
    options: &StartOptions,
    latest: Option<&Run>,
) -> RunConfig {
    let RoleChoice { agent, auditor, tester, thorough } = options.roles.choice.clone();
    let flags = RunFlags {
        agent,
        auditor,
        tester,
        thorough,
        jobs: options.jobs,
        accept_broken_checks: options.accept_broken_checks,
    };
    let flags = if options.restart { flags } else { flags.or(&flags_of(latest)) };
    // The checks of a finished run are not detected again in HEAD, which may have moved far from it.
    let checks = match latest {
        Some(run) if plan.is_stored && project.config.checks.is_none() => run.config.checks.clone(),
        _ => proposal.checks.clone(),
    };
    RunConfig {
        on_wait: project.config.on_wait.or(Some(OnWait::Continue)),
        plan: plan.plan.clone(),
        text: plan.text.clone(),
        encoding: plan.encoding,
        choices: plan.choices.clone(),
        settings: String::new(),
        agents: String::new(),
        checks,
        has_auditor: options.roles.has_auditor(),
        has_tester: options.roles.has_tester,
        final_review: false,
        jobs: job_count(project, options, &flags),
        flags,
        audit: project.config.audit,
        policy: project.config.approval.clone(),
        approval: if options.approve { Approval::Granted } else { proposal.approval },
    }
}

/// Returns a digest of everything that affects a slice's proof, except the plan's text.
fn settings_digest(project: &Project, plan: &PlanFile, agents: &str, prompts: &Prompts) -> Result<String> {
    let mut parts =
        [&project.config.text_affecting_verdicts(), prompts.overrides(), agents].map(str::to_owned).to_vec();
    parts.extend(plan.plan.documents.iter().map(|document| document.text.clone()));
    if plan.choices != Choices::default() {
        parts.push(serde_json::to_string(&plan.choices)?);
    }
    Ok(digest(parts.iter().map(String::as_bytes)))
}

/// Ends a run permanently. If HEAD already contains its commits, it is recorded as landed.
///
/// Its commits are kept. Its branch is deleted if it has no commits and is not checked out.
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

/// Fails if the run belongs to another project in the repository, since that project has different checks.
pub(crate) fn require_same_project(project: &Project, run: &Run) -> Result<()> {
    if run.metadata.project == project.dir {
        return Ok(());
    }
    let root = project.shown(run.metadata.project.as_str());
    Err(Error::input(Code::Usage, format!("this plan's run belongs to the project in ./{root}"))
        .hint("run the command there"))
}

/// Collects the user's flags, and any attempts that were edited with `planproof mend`.
fn resume_request(project: &Project, run: &Run, options: &StartOptions) -> Result<ResumeRequest> {
    let mut hand_edits = Vec::new();
    for state in run.wanted_slices().into_iter().filter(|state| state.is_stuck()) {
        if let Some(work) = mend::commit_edits(project, run, state)? {
            hand_edits.push((state.slice.id.clone(), work));
        }
    }
    Ok(ResumeRequest { retry: options.retry, hint: options.hint.clone(), hand_edits })
}

/// Chooses an id and an unused branch name for a new run.
fn new_run_metadata(
    project: &Project,
    plan: &PlanFile,
    base: Snapshot,
    abandoned: Option<&Run>,
) -> Result<RunMetadata> {
    let suffix: String = std::iter::repeat_with(|| fastrand::digit(36)).take(5).collect();
    // Git cannot have both a branch `planproof` and branches under `planproof/`.
    let separator = if project.repo.branch("planproof")?.is_some() { '-' } else { '/' };
    let stem = format!("planproof{separator}{}", branch_slug(plan));
    let mut branch = stem.clone();
    let remote_branches =
        if project.process_role == ProcessRole::Client { project.repo.branches_of_origin()? } else { Vec::new() };
    for number in 2.. {
        let existing = project.repo.branch(&branch)?;
        let will_be_deleted = |run: &Run| {
            run.metadata.branch == branch
                && existing.as_ref().is_some_and(|b| b.commit == run.metadata.base.commit && b.checkout.is_none())
        };
        if (existing.is_none() || abandoned.is_some_and(will_be_deleted))
            && !remote_branches.contains(&branch)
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
        commits_plan: !plan.is_outside_repository() && !project.repo.ignores(&plan.path)?,
        branch,
        base,
        base_branch: project.repo.current_branch()?,
    })
}

/// Derives a branch name from the plan's file name, or from its title if the file name is generic.
fn branch_slug(plan: &PlanFile) -> String {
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

/// Returns the agents that the plan's unfinished run was given by flags, for the roles that `given` leaves open.
pub fn remembered_roles(project: &Project, plan: &PlanFile, given: RoleChoice) -> Result<RoleChoice> {
    let flags = flags_of(History::of_plan(project, &plan.path)?.as_ref().map(|latest| &latest.run));
    Ok(RoleChoice {
        agent: given.agent.or(flags.agent),
        auditor: given.auditor.or(flags.auditor),
        tester: given.tester.or(flags.tester),
        thorough: given.thorough || flags.thorough,
    })
}

fn flags_of(latest: Option<&Run>) -> RunFlags {
    latest.filter(|run| run.ending.is_none()).map(|run| run.config.flags.clone()).unwrap_or_default()
}

fn job_count(project: &Project, options: &StartOptions, flags: &RunFlags) -> usize {
    const ON_A_FLEET: usize = 16;
    match flags.jobs.or(project.config.jobs) {
        // An interactive agent works on one slice at a time.
        _ if options.roles.get(planproof_model::Role::Builder).is_none() => 1,
        Some(jobs) => jobs.get().into(),
        None if project.process_role == ProcessRole::Client => ON_A_FLEET,
        None => 1,
    }
}
