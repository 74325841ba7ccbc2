//! Where runs and tickets stand, as the dashboard lists them.

use jiff::Timestamp;
use planproof_backlog::backlog::Snapshot;
use planproof_backlog::tickets;
use planproof_model::backlog::{Item, State};
use planproof_plan::review;
use planproof_project::{History, Project, Result};
use planproof_run::views::report::RunReport;
use serde::Serialize;

/// A run's report with the time of its last activity.
#[derive(Debug, Serialize)]
pub struct DatedReport {
    #[serde(flatten)]
    pub report: RunReport,
    /// The time of the run's last event.
    pub at: Timestamp,
}

impl DatedReport {
    pub fn of(project: &Project, history: &History) -> Self {
        Self {
            report: RunReport::new(project, &history.run),
            at: history.entries.last().map_or(Timestamp::MIN, |last| last.at),
        }
    }
}

/// One column of the board.
#[derive(Debug)]
pub struct Column {
    pub name: &'static str,
    /// Indexes into the snapshot's items, highest-ranked first.
    pub items: Vec<usize>,
}

/// Sorts the tickets into columns. Anyone can move a ticket to tasking, so it is "Approved" only if its plan is.
pub fn board(project: &Project, backlog: &Snapshot) -> Result<Vec<Column>> {
    let in_states = |states: &[State]| states.iter().map(|state| backlog.in_state(*state)).collect::<Vec<_>>().concat();
    let mut planning = in_states(&[State::Research, State::Planning]);
    let mut approved = Vec::new();
    for index in backlog.in_state(State::Tasking) {
        if review::was_approved(project, &plan_key(project, &backlog.items[*index]))? {
            approved.push(*index);
        } else {
            planning.push(*index);
        }
    }
    planning.sort_unstable();
    let columns = [
        ("Intake", in_states(&[State::Intake])),
        ("Planning", planning),
        ("Approved", approved),
        ("Building", in_states(&[State::Implementation])),
        ("Blocked", in_states(&[State::Blocked])),
        ("Review", in_states(&[State::Review, State::PrCreated])),
        ("Done", in_states(&[State::Done])),
    ];
    Ok(columns.into_iter().map(|(name, items)| Column { name, items }).collect())
}

/// Returns whether the ticket is open, and the latest review of its plan was a rejection.
pub fn is_rejected(project: &Project, item: &Item) -> Result<bool> {
    Ok(item.state().is_open() && review::was_rejected(project, &plan_key(project, item))?)
}

/// Returns the repository path that the item's plan has, or would have.
pub fn plan_key(project: &Project, item: &Item) -> String {
    project.dir.to_repo(&tickets::plan_path(project, item)).unwrap_or_default()
}
