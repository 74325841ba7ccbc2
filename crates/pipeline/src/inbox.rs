//! Everything that waits for a person. `status --inbox`, the API and the dashboard all show this list.
//!
//! Its cost depends only on open work: ended runs, ended tickets and finished plans are not read.

mod plans;
mod runs;

use std::collections::HashSet;

use planproof_backlog::backlog::Snapshot;
use planproof_backlog::tickets;
use planproof_model::backlog::{Item, State, Status, field};
use planproof_model::run::{OpenQuestion, Run, RunStatus};
use planproof_project::{History, Project, Result, shell_quote};
use planproof_store::StageResult;
use serde::Serialize;

pub use self::runs::of_run;
use crate::overview::plan_key;
use crate::{planning, stages};

/// One thing that a person must do.
#[derive(Clone, Debug, Serialize)]
pub struct Need {
    pub kind: NeedKind,
    pub title: String,
    pub why: String,
    /// The command that acts on it.
    pub command: String,
    pub ticket: Option<String>,
    /// The plan's path in the repository.
    pub plan: Option<String>,
    pub run: Option<String>,
    pub slice: Option<String>,
    pub slice_title: Option<String>,
    pub question: Option<OpenQuestion>,
    /// The names of a blocked slice's findings that can be waived.
    pub waivable: Vec<String>,
    /// A blocked slice has its answer, and waits for its turn.
    pub is_answered: bool,
    pub failure: Option<StageResult>,
}

/// The kinds, most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum NeedKind {
    Question,
    /// A slice or a ticket.
    Blocked,
    /// A stage of planning or of a cycle, or a plan that cannot be read.
    Failed,
    /// A plan needs approval.
    Approval,
    /// A research report needs review.
    Research,
    /// A run has stopped, and can be resumed.
    Paused,
    /// A run is complete, but the plan's own criteria were not proven.
    Unproven,
    /// A run is ready to land.
    Proven,
    /// A plan is ready to be built.
    Ready,
}

impl Need {
    fn new(kind: NeedKind, title: &str, why: impl Into<String>, command: String) -> Self {
        Self {
            kind,
            title: title.to_owned(),
            why: why.into(),
            command,
            ticket: None,
            plan: None,
            run: None,
            slice: None,
            slice_title: None,
            question: None,
            waivable: Vec::new(),
            is_answered: false,
            failure: None,
        }
    }

    fn of_item(kind: NeedKind, item: &Item, why: impl Into<String>, verb: &str) -> Self {
        let (title, command) = (format!("{}: {}", item.id, item.title), format!("planproof {verb} {}", item.id));
        Self { ticket: Some(item.id.clone()), ..Self::new(kind, &title, why, command) }
    }
}

/// Returns everything that waits, most urgent first.
pub fn all(project: &Project, backlog: &Snapshot) -> Result<Vec<Need>> {
    let mut needs = Vec::new();
    // A plan is listed for one cause: its run, or else a failure, or else its approval.
    let mut listed_plans = HashSet::new();
    for id in project.journal.unsettled_runs()? {
        let run = History::with_id(project, &id)?.run;
        // In a monorepo, each project has its own inbox.
        if run.metadata.project != project.dir {
            continue;
        }
        let item = tickets::item_in(project, backlog, &run.metadata.plan);
        if item.is_some_and(|item| is_done(item, &run)) {
            // If this fails, the run is only looked at again.
            let _ = project.journal.settle_run(&id);
            continue;
        }
        if run.ending.is_some() || item.is_some_and(is_set_aside) {
            continue;
        }
        let ticket = item.map(|item| item.id.clone());
        let of_run = of_run(project, &run)?;
        if !of_run.is_empty() || run.status() != RunStatus::Completed {
            listed_plans.insert(run.metadata.plan.clone());
        }
        needs.extend(of_run.into_iter().map(|need| Need { ticket: ticket.clone(), ..need }));
    }
    for failure in project.journal.open_failures()? {
        if let Some(need) = of_failure(project, backlog, &failure)? {
            listed_plans.insert(failure.subject);
            needs.push(need);
        }
    }
    let unlisted = |state| {
        let items = backlog.in_state(state).iter().map(|index| &backlog.items[*index]);
        items.filter(|item| !listed_plans.contains(&plan_key(project, item)))
    };
    for item in unlisted(State::Blocked) {
        let why = item.get(field::BLOCKED_REASON).unwrap_or("no reason was given");
        needs.push(Need::of_item(NeedKind::Blocked, item, why, "backlog show"));
    }
    for item in unlisted(State::Research).filter(|item| planning::has_unread_report(project, item)) {
        needs.push(Need::of_item(NeedKind::Research, item, "its research report needs review", "plan new"));
    }
    needs.extend(plans::waiting(project, backlog, &listed_plans)?);
    needs.sort_by_key(|need| need.kind);
    Ok(needs)
}

/// Returns whether a person has retired or deferred the ticket.
fn is_set_aside(item: &Item) -> bool {
    matches!(item.status, Status::Retired | Status::Deferred)
}

/// Returns whether the run's work has reached its target in a way that only the ticket shows, such as a squash.
fn is_done(item: &Item, run: &Run) -> bool {
    item.state() == State::Done && run.status() == RunStatus::Completed
}

/// Returns `None` if a person has dealt with the failure in another way.
fn of_failure(project: &Project, backlog: &Snapshot, failure: &StageResult) -> Result<Option<Need>> {
    let why = format!("its {} failed: {}", failure.stage, failure.error.as_deref().unwrap_or_default());
    let is_about_plan = project.repo.top.join(&failure.subject).is_file();
    let plan = if is_about_plan { Some(failure.subject.clone()) } else { None };
    let review = project.journal.last_review(&failure.subject)?;
    if review.is_some_and(|review| !review.digest.is_empty() && review.at > failure.at) {
        return Ok(None);
    }
    let verb = match failure.stage.as_str() {
        stages::PLANNING => "plan new",
        stages::REVISION => "plan revise",
        stages::RESEARCH => "plan research",
        _ => "cycle",
    };
    let need = match (&failure.ticket, &plan) {
        (Some(id), _) => match backlog.get(id) {
            Ok(item) if item.state() != State::Done && !is_set_aside(item) && item.get(field::PARTS).is_none() => {
                Need::of_item(NeedKind::Failed, item, why, verb)
            }
            _ => return Ok(None),
        },
        (None, Some(plan)) => {
            let shown = project.shown(plan);
            Need::new(NeedKind::Failed, &shown, why, format!("planproof {verb} {}", shell_quote(&shown)))
        }
        (None, None) if verb == "cycle" => Need::new(NeedKind::Failed, "A cycle", why, "planproof cycle".to_owned()),
        (None, None) => return Ok(None),
    };
    Ok(Some(Need { plan, failure: Some(failure.clone()), ..need }))
}
