//! The morning after: what waits for a person, and what the latest runs came to.

use std::collections::HashSet;

use jiff::Timestamp;
use planproof_model::backlog::{Item, State, field};
use planproof_model::run::{Approval, RunStatus};
use planproof_project::{History, Project, Result};
use planproof_run::views::report::RunReport;
use serde::Serialize;

use crate::cycle::Queue;
use crate::{plan_sheet, planning};

const RUNS_LOOKED_AT: usize = 50;

#[derive(Debug, Serialize)]
pub struct Overview {
    pub needs: Vec<Need>,
    /// Newest first.
    pub runs: Vec<Dated>,
}

#[derive(Debug, Serialize)]
pub struct Dated {
    #[serde(flatten)]
    pub report: RunReport,
    /// Of its last event.
    pub at: Timestamp,
}

#[derive(Debug, Serialize)]
pub struct Need {
    pub kind: Kind,
    pub title: String,
    pub why: String,
    pub place: Place,
}

/// The most pressing first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Review,
    Blocked,
    Waiting,
    Proven,
    Approved,
}

/// Where a person can act on it.
#[derive(Debug, Serialize)]
#[serde(tag = "kind", content = "name", rename_all = "kebab-case")]
pub enum Place {
    Plan(String),
    Run(String),
    Ticket(String),
}

impl Dated {
    pub fn of(project: &Project, history: &History) -> Self {
        Self {
            report: RunReport::new(project, &history.run),
            at: history.entries.last().map_or(Timestamp::MIN, |last| last.at),
        }
    }
}

impl Overview {
    /// `items` are the backlog's.
    pub fn new(project: &Project, items: &[Item]) -> Result<Self> {
        let (mut needs, mut runs, mut seen, mut told_of) = (Vec::new(), Vec::new(), HashSet::new(), HashSet::new());
        let queue = Queue::of(project, false)?;
        let item = |id: &str| items.iter().find(|item| item.id == id);
        let plan_of = |item: &Item| plan_sheet::of_item(project, item);
        let of_item = |item: &Item, kind, why: &str, place| Need {
            kind,
            title: format!("{}: {}", item.id, item.title),
            why: why.to_owned(),
            place,
        };
        for (wait, item) in queue.waiting.iter().filter_map(|wait| Some((wait, item(&wait.id)?))) {
            if let Some(plan) = plan_of(item).filter(|_| !wait.is_of_run) {
                told_of.insert(plan.clone());
                needs.push(of_item(item, Kind::Review, &wait.why, Place::Plan(plan)));
            }
        }
        for history in History::page(project, 0, RUNS_LOOKED_AT)?.0 {
            let (dated, run) = (Dated::of(project, &history), &history.run);
            let plan = &run.metadata.plan;
            let is_merged = || {
                project
                    .repo
                    .is_ancestor(&run.tip.commit, &project.head()?.commit)
                    .map_err(planproof_project::Error::from)
            };
            if seen.insert(plan.clone())
                && run.ending.is_none()
                && told_of.insert(plan.clone())
                && !(run.status() == RunStatus::Completed && is_merged()?)
            {
                needs.extend(of_run(
                    &dated.report,
                    plan_sheet::standing(project, plan).unwrap_or(run.config.approval),
                    plan,
                ));
            }
            runs.push(dated);
        }
        for (ready, item) in queue.ready.iter().filter_map(|ready| Some((ready, item(&ready.id)?))) {
            if !told_of.contains(&ready.plan.path) {
                needs.push(of_item(
                    item,
                    Kind::Approved,
                    "its plan is ready to be built",
                    Place::Plan(ready.plan.path.clone()),
                ));
            }
        }
        for item in items {
            let here = || Place::Ticket(item.id.clone());
            if item.state() == State::Blocked && plan_of(item).is_none_or(|plan| !told_of.contains(&plan)) {
                needs.push(of_item(
                    item,
                    Kind::Blocked,
                    item.get(field::BLOCKED_REASON).unwrap_or("no reason was given"),
                    here(),
                ));
            } else if project.config.plan.review_research && planning::has_unread_report(project, item) {
                needs.push(of_item(item, Kind::Review, "its research report is to be reviewed", here()));
            }
        }
        needs.sort_by_key(|need| need.kind);
        Ok(Self { needs, runs })
    }
}

fn of_run(report: &RunReport, approval: Approval, plan: &str) -> Option<Need> {
    let held = report.slices.iter().filter_map(|slice| Some(format!("slice {}: {}", slice.id, slice.held_by.first()?)));
    let held: Vec<_> = held.collect();
    let (kind, why) = match (report.status, &report.waiting) {
        (RunStatus::Completed, _) => (Kind::Proven, format!("it is ready to land, on {}", report.branch)),
        _ if approval == Approval::Rejected => return None,
        (RunStatus::Running, _) => return None,
        _ if approval == Approval::Needed => {
            let (title, why) = (report.title.clone(), "the plan needs a person's approval".to_owned());
            return Some(Need { kind: Kind::Review, title, why, place: Place::Plan(plan.to_owned()) });
        }
        _ if !held.is_empty() => (Kind::Review, held.join("; ")),
        (RunStatus::Blocked, _) => {
            let slice = report.slices.iter().find(|slice| !slice.findings.is_empty())?;
            (Kind::Blocked, format!("slice {}: {}", slice.id, slice.findings[0].summary))
        }
        (_, Some(waiting)) if waiting.cause == "approval" => (Kind::Approved, "its run is ready to go on".to_owned()),
        (_, Some(waiting)) => (Kind::Waiting, waiting.message.clone()),
        _ => return None,
    };
    Some(Need { kind, title: report.title.clone(), why, place: Place::Run(report.run.clone()) })
}
