//! Selects the next items to plan and the next plans to build.

use planproof_backlog::backlog::{self, Store};
use planproof_backlog::tickets::{self, Claim};
use planproof_model::backlog::{Backlog, Item, State, Status, field};
use planproof_model::run::{Approval, RunStatus};
use planproof_model::text::{code_span, one_line};
use planproof_model::unattended::{is_allowed, overlap};
use planproof_model::{Plan, commands_of};
use planproof_plan::proposal::Proposal;
use planproof_plan::{PlanFile, review};
use planproof_project::{ErrorKind, History, Project, Result};
use planproof_run::lock::PlanLock;
use planproof_run::views::report::RunReport;

use crate::planning;

/// The backlog's unbuilt plans. Each list has the started plans first, and is otherwise ordered oldest first.
#[derive(Debug, Default)]
pub struct Queue {
    pub ready: Vec<QueuedPlan>,
    pub waiting: Vec<Wait>,
    /// The files of each plan that another process is building.
    busy: Vec<Vec<String>>,
}

/// A plan that is ready to build.
#[derive(Debug)]
pub struct QueuedPlan {
    pub id: String,
    pub plan: PlanFile,
    pub proposal: Proposal,
    /// The plan has no approval, and is ready only because of `--yes`.
    pub needs_approval: bool,
    /// The plan's run is blocked, but the user has unblocked the item.
    pub was_blocked: bool,
    state: State,
}

/// A backlog item that cannot proceed until the user acts.
#[derive(Debug)]
pub struct Wait {
    pub id: String,
    pub why: String,
    /// The command that lets the item proceed.
    pub command: String,
    /// The item's plan has an error.
    pub(crate) is_unreadable: bool,
}

impl Wait {
    pub(super) fn new(id: &str, why: String, command: String) -> Self {
        Self { id: id.to_owned(), why, command, is_unreadable: false }
    }

    pub(super) fn for_research(item: &Item) -> Self {
        Self::new(&item.id, "its research report needs review".into(), format!("planproof plan new {}", item.id))
    }
}

/// Returns the items that need a plan: started items first, then those ready to plan, then those that need scoping.
pub fn items_to_plan(project: &Project) -> Result<Vec<Item>> {
    let backlog = Store::new(project).read()?.0;
    let mut items = Vec::new();
    for item in backlog.items.iter().filter(|item| item.state() <= State::Tasking && is_eligible(item)) {
        if dependencies_landed(item, |id| find(&backlog, id)) && planning::needs_plan(project, item)? {
            items.push(item.clone());
        }
    }
    items.sort_by_key(|item| (item.state() == State::Intake, item.status));
    Ok(items)
}

fn is_eligible(item: &Item) -> bool {
    item.status != Status::Deferred && item.warning.is_none()
}

/// Returns whether the ticket was approved and then moved back to an earlier state.
fn was_moved_back(project: &Project, item: &Item) -> Result<bool> {
    let history = Store::new(project).history(item)?;
    let latest_approved_state =
        history.iter().rev().map(|change| change.to).find(|state| *state >= State::Tasking && *state != State::Blocked);
    Ok(item.state() < State::Tasking && latest_approved_state == Some(State::Tasking))
}

/// Returns whether all of the item's dependencies have landed. They must have, because a run starts from HEAD.
pub fn dependencies_landed<'a>(item: &Item, find: impl Fn(&str) -> Option<&'a Item>) -> bool {
    let ids = item.ids_in(field::DEPENDS_ON).into_iter().filter(|id| tickets::is_id(id));
    ids.filter_map(find).all(|needed| needed.state() == State::Done)
}

fn find<'a>(backlog: &'a Backlog, id: &str) -> Option<&'a Item> {
    backlog.position(id).map(|index| &backlog.items[index])
}

impl Queue {
    /// Builds the queue from the backlog. With `yes`, every plan that has not been rejected counts as approved.
    pub fn of(project: &Project, yes: bool) -> Result<Self> {
        let backlog = Store::new(project).read()?.0;
        let unhindered = backlog.items.iter().filter(|item| dependencies_landed(item, |id| find(&backlog, id)));
        Self::among(project, unhindered, yes)
    }

    /// Like [`Self::of`], but only for `candidates`, and without checking that their dependencies have landed.
    pub(crate) fn among<'a>(project: &Project, candidates: impl Iterator<Item = &'a Item>, yes: bool) -> Result<Self> {
        let store = Store::new(project);
        let mut queue = Self::default();
        let mut items = Vec::new();
        for item in candidates.filter(|item| item.state() <= State::Implementation && is_eligible(item)) {
            let file = project.root.join(tickets::plan_path(project, item));
            if file.exists() && !planning::needs_plan(project, item)? {
                let planned = store
                    .history(item)?
                    .into_iter()
                    .find(|change| change.to >= State::Planning)
                    .map(|change| change.at);
                items.push((item.state() != State::Implementation, planned, item, file));
            }
        }
        items.sort_by_key(|(is_not_started, planned, item, _)| (*is_not_started, *planned, item.id.clone()));
        for (.., item, file) in items {
            match PlanFile::load(project, &file).and_then(|plan| Ok((Proposal::new(project, &plan)?, plan))) {
                Ok((proposal, plan)) => queue.classify(project, item, plan, proposal, yes)?,
                Err(error) if error.kind == ErrorKind::Input => {
                    let why = format!("its plan cannot be run: {error}");
                    let command = format!("planproof plan check {}", item.id);
                    queue.waiting.push(Wait { is_unreadable: true, ..Wait::new(&item.id, why, command) });
                }
                Err(error) => return Err(error),
            }
        }
        Ok(queue)
    }

    /// Adds the plan to `busy`, `waiting` or `ready`. A rejected plan is left out.
    fn classify(
        &mut self,
        project: &Project,
        item: &Item,
        plan: PlanFile,
        proposal: Proposal,
        yes: bool,
    ) -> Result<()> {
        let id = item.id.clone();
        let latest = History::of_plan(project, &plan.path)?.map(|latest| latest.run);
        // Without records, the ticket does not say that its plan has been built or is blocked.
        let is_over = |run: &planproof_model::run::Run| {
            let has_stopped = run.ending.is_none() && matches!(run.status(), RunStatus::Completed | RunStatus::Blocked);
            plan.plan.due().next().is_none() || (has_stopped && plan.is_followed_by(run))
        };
        if !project.config.records && latest.as_ref().is_some_and(is_over) {
            return Ok(());
        }
        let run = latest.filter(|run| run.ending.is_none());
        if run.as_ref().is_some_and(|run| PlanLock::is_held(project, run)) {
            self.busy.push(files(project, &plan.plan));
            return Ok(());
        }
        let run = run.filter(|run| plan.is_followed_by(run) && run.config.approval.allows_work());
        let is_stuck = |run: &&planproof_model::run::Run| run.status() == RunStatus::Waiting && run.goal.is_none();
        let wait = match (
            run.as_ref().filter(is_stuck).and_then(|run| RunReport::new(project, run).waiting),
            proposal.approval,
        ) {
            (_, Approval::Rejected) => return Ok(()),
            (Some(waiting), _) => Some((waiting.message, waiting.command)),
            (None, Approval::Granted) if was_moved_back(project, item)? => Some((
                format!("it was moved back to {} after its approval", item.state()),
                format!("planproof approve {id}"),
            )),
            (None, Approval::Granted) => None,
            _ if planning::has_feedback(project, &project.dir.from_repo(&plan.path)) => {
                Some(("feedback on its plan has not been acted on".to_owned(), format!("planproof plan revise {id}")))
            }
            _ if yes && !review::was_rejected(project, &plan.path)? => None,
            _ => reason_to_wait(project, &plan, &proposal)?.map(|why| (why, format!("planproof approve {id}"))),
        };
        match wait {
            Some((why, command)) => self.waiting.push(Wait::new(&id, why, command)),
            None => self.ready.push(QueuedPlan {
                needs_approval: yes && proposal.approval != Approval::Granted,
                was_blocked: run.is_some_and(|run| run.status() == RunStatus::Blocked),
                state: item.state(),
                id,
                plan,
                proposal,
            }),
        }
        Ok(())
    }

    /// Claims the first ready plan that no other process has claimed and that shares no file with a plan being built.
    pub fn claim(&self, project: &Project) -> Result<Option<(&QueuedPlan, Claim)>> {
        for candidate in &self.ready {
            let files = files(project, &candidate.plan.plan);
            if !self.busy.iter().any(|theirs| overlap(&files, theirs))
                && let Some(claim) = Claim::take(project, &candidate.id, Some(&files))?
                && backlog::get(project, &candidate.id)?.state() == candidate.state
            {
                return Ok(Some((candidate, claim)));
            }
        }
        Ok(None)
    }

    pub(super) fn has_claimable_plan(&self, project: &Project) -> Result<bool> {
        Ok(self.claim(project)?.is_some())
    }
}

/// Returns why an unapproved plan may not be built unattended, or `None` if it may.
fn reason_to_wait(project: &Project, plan: &PlanFile, proposal: &Proposal) -> Result<Option<String>> {
    if proposal.approval == Approval::Needed {
        let why = proposal.triggers.first().map(|trigger| format!(": {trigger}")).unwrap_or_default();
        return Ok(Some(format!("its plan needs a person's approval{why}")));
    }
    let checks = project.setup_and_checks(&project.head()?.commit)?.checks;
    let mut commands =
        plan.plan.due().flat_map(planproof_model::Slice::commands).chain(commands_of(&plan.plan.criteria));
    let unknown = commands.find(|command| !is_allowed(command, &checks, &project.config.cycle.allow_commands));
    Ok(unknown.map(|command| format!("nobody has approved its command {}", code_span(&one_line(command, 100)))))
}

/// Returns the repository paths and globs that the plan may change. An empty list means any file, as in [`overlap`].
fn files(project: &Project, plan: &Plan) -> Vec<String> {
    if plan.files.is_empty() && plan.due().any(|slice| slice.files.is_empty() && !slice.only_verifies()) {
        return Vec::new();
    }
    plan.due()
        .flat_map(|slice| &slice.files)
        .chain(&plan.files)
        .filter_map(|file| project.dir.to_repo(&file.path))
        .collect()
}
