//! An unattended cycle: triage the backlog, plan one item, and build one plan.

mod queue;

use planproof_backlog::backlog;
use planproof_backlog::tickets::{self, Claim};
use planproof_calls::{RoleChoice, Roles};
use planproof_model::backlog::{Item, State, field};
use planproof_model::run::RunStatus;
use planproof_model::text::count;
use planproof_project::{Code, Error, ErrorKind, Invocation, Project, Result, records};
use planproof_run::drivers::local::LocalDriver;
use planproof_run::drivers::{Driver, StartOptions};
use planproof_run::notify;
use planproof_run::views::report::RunReport;
use serde::Serialize;
use serde_json::json;

pub use self::queue::{Queue, QueuedPlan, Wait};
pub(crate) use self::queue::{dependencies_landed, items_to_plan};
use crate::planning::{self, Planned};
use crate::triage::{self, Triage};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    Triage,
    Plan,
    Build,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum StageStatus {
    Done,
    /// There was nothing to do.
    Idle,
    Waiting,
    Failed,
}

/// The result of one stage of a cycle.
#[derive(Debug, Serialize)]
pub struct StageResult {
    pub stage: Stage,
    pub status: StageStatus,
    pub item: Option<String>,
    pub summary: String,
    /// The command that the user can run next.
    pub command: Option<String>,
    pub error: Option<Error>,
    #[serde(skip)]
    exit_cause: Option<ErrorKind>,
}

#[derive(Debug, Default, Serialize)]
pub struct Cycle {
    pub stages: Vec<StageResult>,
    pub triage: Option<Triage>,
    pub planned: Option<Planned>,
    pub run: Option<RunReport>,
}

impl Stage {
    pub const ALL: [Self; 3] = [Self::Triage, Self::Plan, Self::Build];

    pub fn name(self) -> &'static str {
        ["triage", "plan", "build"][self as usize]
    }

    /// Returns the next stage in the rotation, and advances the rotation whether or not that stage will succeed.
    pub fn in_turn(project: &Project) -> Result<Self> {
        let _lock = records::lock(project)?;
        let project_hash = planproof_project::digest([project.dir.as_str().as_bytes()]);
        let file = project.state().join(format!("turn-{}", &project_hash[..8]));
        let last = std::fs::read_to_string(&file).unwrap_or_default();
        let next = Self::ALL
            [Self::ALL.iter().position(|stage| stage.name() == last).map_or(0, |at| (at + 1) % Self::ALL.len())];
        fs_err::write(file, next.name())?;
        Ok(next)
    }

    fn step(self, status: StageStatus, summary: impl Into<String>) -> StageResult {
        let exit_cause = if status == StageStatus::Waiting { Some(ErrorKind::Waiting) } else { None };
        StageResult { stage: self, status, item: None, summary: summary.into(), command: None, error: None, exit_cause }
    }

    fn waiting_step(self, wait: &Wait) -> StageResult {
        StageResult {
            item: Some(wait.id.clone()),
            command: Some(wait.command.clone()),
            ..self.step(StageStatus::Waiting, format!("{} waits, since {}", wait.id, wait.why))
        }
    }

    fn failed_step(self, error: Error) -> StageResult {
        let status = if error.kind == ErrorKind::Waiting { StageStatus::Waiting } else { StageStatus::Failed };
        let step = self.step(status, error.message.lines().next().unwrap_or_default());
        StageResult { exit_cause: Some(error.kind), error: Some(error), ..step }
    }
}

impl Cycle {
    /// Runs `stages` in order. A stage that fails does not stop the later ones.
    ///
    /// With `yes`, every plan that has not been rejected counts as approved.
    pub fn run(invocation: &Invocation<'_>, stages: &[Stage], yes: bool) -> Result<Self> {
        let mut cycle = Self::default();
        // Each stage reports an unreadable backlog itself.
        for warning in planproof_backlog::backlog::Store::new(invocation.project)
            .read()
            .map(|(_, warnings)| warnings)
            .unwrap_or_default()
        {
            invocation.observer.warn(&warning);
        }
        for stage in Stage::ALL.into_iter().filter(|stage| stages.contains(stage)) {
            // A stage can take long, and another clone may hand a run to a fleet meanwhile.
            planproof_remote::refresh(invocation.project);
            let step = match stage {
                Stage::Triage => cycle.triage(invocation),
                Stage::Plan => cycle.plan(invocation, stages.contains(&Stage::Build), yes),
                Stage::Build => cycle.build(invocation, yes),
            };
            if invocation.cancel.is_requested() {
                return Err(Error::interrupted().hint("the next cycle resumes from here"));
            }
            crate::stages::record_cycle_stage(invocation.project, stage.name(), step.as_ref().err());
            cycle.stages.push(step.unwrap_or_else(|error| stage.failed_step(error)));
        }
        Ok(cycle)
    }

    /// Returns the most serious reason why a stage did not succeed, which decides the exit code.
    pub fn exit_cause(&self) -> Option<ErrorKind> {
        let order = [ErrorKind::Input, ErrorKind::Environment, ErrorKind::NotProven, ErrorKind::Waiting];
        order.into_iter().find(|kind| self.stages.iter().any(|step| step.exit_cause == Some(*kind)))
    }

    fn triage(&mut self, invocation: &Invocation<'_>) -> Result<StageResult> {
        let triage = self.triage.insert(triage::triage(invocation, triage::Options::default())?);
        triage.notes.iter().for_each(|note| invocation.observer.warn(note));
        let status = if triage.decisions.is_empty() { StageStatus::Idle } else { StageStatus::Done };
        Ok(Stage::Triage.step(
            status,
            format!("{}, {}", count(triage.decisions.len(), "decision"), count(triage.open_items, "open item")),
        ))
    }

    /// Plans the highest-ranked item, unless an existing plan is waiting for the user or is about to be built.
    fn plan(&mut self, invocation: &Invocation<'_>, builds_next: bool, yes: bool) -> Result<StageResult> {
        let project = invocation.project;
        let queue = Queue::of(project, yes)?;
        match queue.waiting.first() {
            _ if builds_next && queue.has_claimable_plan(project)? => {
                return Ok(Stage::Plan.step(StageStatus::Idle, "an existing plan must be built first"));
            }
            Some(wait) if builds_next => {
                return Ok(Stage::Plan.step(StageStatus::Idle, format!("the plan of {} comes first", wait.id)));
            }
            Some(wait) => return Ok(Stage::Plan.waiting_step(wait)),
            None => {}
        }
        let reviews_research = project.config.plan.review_research && !yes;
        for item in items_to_plan(project)? {
            let Some(_claim) = Claim::take(project, &item.id, None)? else { continue };
            // Another cycle may have planned it since the list was made.
            let item = backlog::get(project, &item.id)?;
            if item.state() == State::Blocked || !planning::needs_plan(project, &item)? {
                continue;
            }
            if reviews_research && planning::has_unread_report(project, &item) {
                return Ok(Stage::Plan.waiting_step(&Wait::for_research(&item)));
            }
            let options = planning::Options {
                stops_after_research: reviews_research,
                is_unattended: !yes,
                ..planning::Options::default()
            };
            return match planning::plan_claimed(invocation, &item.id, options) {
                Ok(planned) => self.finish_planning(invocation, &item, planned, yes),
                Err(error) => planning_failed(invocation, &item, error),
            };
        }
        Ok(Stage::Plan.step(StageStatus::Idle, "no item is ready to plan"))
    }

    /// Stores the result of planning, and sends a notification if the new plan or report needs the user.
    fn finish_planning(
        &mut self,
        invocation: &Invocation<'_>,
        item: &Item,
        planned: Planned,
        yes: bool,
    ) -> Result<StageResult> {
        let planned = self.planned.insert(planned);
        let Some(plan) = &planned.plan else {
            let wait = Wait::for_research(&backlog::get(invocation.project, planned.id.as_ref().unwrap_or(&item.id))?);
            notify_waiting(invocation, &wait);
            return Ok(Stage::Plan.waiting_step(&wait));
        };
        Queue::of(invocation.project, yes)?
            .waiting
            .iter()
            .filter(|wait| Some(&wait.id) == planned.id.as_ref())
            .for_each(|wait| notify_waiting(invocation, wait));
        Ok(StageResult { item: planned.id.clone(), ..Stage::Plan.step(StageStatus::Done, format!("wrote {plan}")) })
    }

    fn build(&mut self, invocation: &Invocation<'_>, yes: bool) -> Result<StageResult> {
        let project = invocation.project;
        let queue = Queue::of(project, yes)?;
        let Some((candidate, _claim)) = queue.claim(project)? else {
            queue
                .waiting
                .iter()
                .filter(|wait| !was_notified(invocation.project, wait))
                .for_each(|wait| notify_waiting(invocation, wait));
            return Ok(queue.waiting.first().map_or_else(
                || Stage::Build.step(StageStatus::Idle, "no plan is ready to build"),
                |wait| Stage::Build.waiting_step(wait),
            ));
        };
        let choice =
            planproof_run::drivers::local::opening::remembered_roles(project, &candidate.plan, RoleChoice::default())?;
        let roles = Roles::resolve(project, &choice, &candidate.plan.file)?;
        let options =
            StartOptions { retry: candidate.was_blocked, ..StartOptions::new(roles, candidate.needs_approval) };
        let run = self.run.insert(RunReport::of_session(
            project,
            &LocalDriver(*invocation).start(&candidate.plan, &candidate.proposal, &options)?,
        ));
        let id = &candidate.id;
        let passed = run.slices.iter().filter(|slice| slice.commit.is_some()).count();
        let step = match (&run.error, &run.waiting) {
            (Some(error), _) => Stage::Build.failed_step(error.clone()),
            (_, Some(waiting)) => {
                Stage::Build.waiting_step(&Wait::new(id, waiting.message.clone(), waiting.command.clone()))
            }
            _ if run.status == RunStatus::Completed => {
                let step = Stage::Build.step(
                    StageStatus::Done,
                    format!("{id} is proven, in {} on {}", count(passed, "commit"), run.branch),
                );
                StageResult { command: Some(format!("planproof land {id}")), ..step }
            }
            _ => {
                let blocked = run
                    .slices
                    .iter()
                    .find_map(|slice| Some(format!("slice {}: {}", slice.id, slice.findings.first()?.summary)));
                let recorded = backlog::get(project, id)?.get(field::BLOCKED_REASON).map(str::to_owned);
                let why = recorded.or(blocked).unwrap_or_default();
                StageResult {
                    command: Some(format!("planproof status {id}")),
                    ..Stage::Build.step(StageStatus::Failed, format!("{id} is blocked at {why}"))
                }
            }
        };
        Ok(StageResult { item: Some(id.clone()), exit_cause: run.exit_cause(None), ..step })
    }
}

/// Reports a planning failure. An item that the planner cannot plan is blocked, so later cycles do not retry it.
fn planning_failed(invocation: &Invocation<'_>, item: &Item, error: Error) -> Result<StageResult> {
    // If the item was just split, the failure belongs to its first part.
    let whole = backlog::get(invocation.project, &item.id)?;
    let item =
        &whole.ids_in(field::PARTS).first().map_or(Ok(whole.clone()), |id| backlog::get(invocation.project, id))?;
    let mut step = StageResult { item: Some(item.id.clone()), ..Stage::Plan.failed_step(error) };
    if step.error.as_ref().is_some_and(|error| [Code::NoPlan, Code::PlannerBlocked].contains(&error.code)) {
        tickets::walk(invocation.project, &item.id, State::Blocked, &step.summary)?;
        let wait = Wait::new(&item.id, step.summary.clone(), format!("planproof plan new {}", item.id));
        notify_waiting(invocation, &wait);
        step.command = Some(wait.command);
    }
    Ok(step)
}

/// Returns the file that holds the reason last notified for the item, so that each cycle does not repeat it.
fn notification_file(project: &Project, wait: &Wait) -> std::path::PathBuf {
    project
        .state()
        .join(format!("told-{}", &planproof_project::digest([project.dir.as_str(), &wait.id].map(str::as_bytes))[..16]))
}

fn was_notified(project: &Project, wait: &Wait) -> bool {
    std::fs::read_to_string(notification_file(project, wait)).is_ok_and(|why| why == wait.why)
}

fn notify_waiting(invocation: &Invocation<'_>, wait: &Wait) {
    // If this fails, the notification is only repeated.
    let _ = std::fs::write(notification_file(invocation.project, wait), &wait.why);
    notify::send(
        invocation,
        "waiting",
        &format!("{} waits, since {}", wait.id, wait.why),
        json!({"item": wait.id, "command": wait.command}),
    );
}
