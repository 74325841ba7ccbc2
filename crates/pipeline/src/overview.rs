//! The dashboard's overview: everything that needs the user's attention, and the results of the latest runs.

use std::collections::HashSet;

use jiff::Timestamp;
use planproof_model::backlog::{Item, State, field};
use planproof_model::run::{Approval, RunStatus};
use planproof_project::{History, Project, Result};
use planproof_run::views::report::RunReport;
use serde::Serialize;

use crate::cycle::Queue;
use crate::{plan_sheet, planning};

const RUN_LIMIT: usize = 50;

#[derive(Debug, Serialize)]
pub struct Overview {
    pub needs: Vec<AttentionItem>,
    /// Newest first.
    pub runs: Vec<DatedReport>,
}

/// A run's report with the time of its last activity.
#[derive(Debug, Serialize)]
pub struct DatedReport {
    #[serde(flatten)]
    pub report: RunReport,
    /// The time of the run's last event.
    pub at: Timestamp,
}

/// A plan, run or ticket that needs the user's attention.
#[derive(Debug, Serialize)]
pub struct AttentionItem {
    pub kind: AttentionKind,
    pub title: String,
    pub why: String,
    pub place: AttentionTarget,
}

/// Why the user's attention is needed. The variants are ordered most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum AttentionKind {
    Review,
    Blocked,
    Waiting,
    Proven,
    Approved,
}

/// The page on which the user can act.
#[derive(Debug, Serialize)]
#[serde(tag = "kind", content = "name", rename_all = "kebab-case")]
pub enum AttentionTarget {
    Plan(String),
    Run(String),
    Ticket(String),
}

impl DatedReport {
    pub fn of(project: &Project, history: &History) -> Self {
        Self {
            report: RunReport::new(project, &history.run),
            at: history.entries.last().map_or(Timestamp::MIN, |last| last.at),
        }
    }
}

impl Overview {
    /// Builds the overview from the backlog's `items` and the journal's latest runs.
    pub fn new(project: &Project, items: &[Item]) -> Result<Self> {
        let mut needs = Vec::new();
        let mut runs = Vec::new();
        // Only the newest run of each plan can need attention.
        let mut plans_with_run = HashSet::new();
        let mut handled_plans = HashSet::new();
        let queue = Queue::of(project, false)?;
        let item = |id: &str| items.iter().find(|item| item.id == id);
        let plan_of = |item: &Item| plan_sheet::plan_of_item(project, item);
        let of_item = |item: &Item, kind, why: &str, place| AttentionItem {
            kind,
            title: format!("{}: {}", item.id, item.title),
            why: why.to_owned(),
            place,
        };
        for (wait, item) in queue.waiting.iter().filter_map(|wait| Some((wait, item(&wait.id)?))) {
            if let Some(plan) = plan_of(item)
                && !wait.is_run_waiting
            {
                handled_plans.insert(plan.clone());
                needs.push(of_item(item, AttentionKind::Review, &wait.why, AttentionTarget::Plan(plan)));
            }
        }
        for history in History::page(project, 0, RUN_LIMIT)?.0 {
            let dated = DatedReport::of(project, &history);
            let run = &history.run;
            let plan = &run.metadata.plan;
            let is_merged = || {
                project
                    .repo
                    .is_ancestor(&run.tip.commit, &project.head()?.commit)
                    .map_err(planproof_project::Error::from)
            };
            if plans_with_run.insert(plan.clone())
                && run.ending.is_none()
                && handled_plans.insert(plan.clone())
                && !(run.status() == RunStatus::Completed && is_merged()?)
            {
                needs.extend(attention_for_run(
                    &dated.report,
                    plan_sheet::standing(project, plan).unwrap_or(run.config.approval),
                    plan,
                ));
            }
            runs.push(dated);
        }
        for (ready, item) in queue.ready.iter().filter_map(|ready| Some((ready, item(&ready.id)?))) {
            if !handled_plans.contains(&ready.plan.path) {
                needs.push(of_item(
                    item,
                    AttentionKind::Approved,
                    "its plan is ready to be built",
                    AttentionTarget::Plan(ready.plan.path.clone()),
                ));
            }
        }
        for item in items {
            let ticket = || AttentionTarget::Ticket(item.id.clone());
            if item.state() == State::Blocked && plan_of(item).is_none_or(|plan| !handled_plans.contains(&plan)) {
                needs.push(of_item(
                    item,
                    AttentionKind::Blocked,
                    item.get(field::BLOCKED_REASON).unwrap_or("no reason was given"),
                    ticket(),
                ));
            } else if project.config.plan.review_research && planning::has_unread_report(project, item) {
                needs.push(of_item(item, AttentionKind::Review, "its research report needs review", ticket()));
            }
        }
        needs.sort_by_key(|need| need.kind);
        Ok(Self { needs, runs })
    }
}

/// Returns the action that a run needs from the user, if any.
fn attention_for_run(report: &RunReport, approval: Approval, plan: &str) -> Option<AttentionItem> {
    let held = report.slices.iter().filter_map(|slice| Some(format!("slice {}: {}", slice.id, slice.held_by.first()?)));
    let held: Vec<_> = held.collect();
    let (kind, why) = match (report.status, &report.waiting) {
        (RunStatus::Completed, _) => (AttentionKind::Proven, format!("it is ready to land, on {}", report.branch)),
        _ if approval == Approval::Rejected => return None,
        (RunStatus::Running, _) => return None,
        _ if approval == Approval::Needed => {
            let title = report.title.clone();
            let why = "the plan needs a person's approval".to_owned();
            return Some(AttentionItem {
                kind: AttentionKind::Review,
                title,
                why,
                place: AttentionTarget::Plan(plan.to_owned()),
            });
        }
        _ if !held.is_empty() => (AttentionKind::Review, held.join("; ")),
        (RunStatus::Blocked, _) => {
            let slice = report.slices.iter().find(|slice| !slice.findings.is_empty())?;
            (AttentionKind::Blocked, format!("slice {}: {}", slice.id, slice.findings[0].summary))
        }
        (_, Some(waiting)) if waiting.cause == planproof_model::run::WaitCause::Approval => {
            (AttentionKind::Approved, "its run is ready to continue".to_owned())
        }
        (_, Some(waiting)) => (AttentionKind::Waiting, waiting.message.clone()),
        _ => return None,
    };
    Some(AttentionItem { kind, title: report.title.clone(), why, place: AttentionTarget::Run(report.run.clone()) })
}
