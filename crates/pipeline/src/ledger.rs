//! What was built and what it cost, each at the time when it happened. Every total over a period comes from here.

use std::collections::HashMap;

use jiff::Timestamp;
use planproof_model::run::{Decision, Event, Input, Outcome, RunStatus};
use planproof_model::{Call, Role, Usage};
use planproof_project::{History, Project, Result};
use serde::Serialize;

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Totals {
    pub plans_built: usize,
    /// Slices that an agent worked on, and that were committed or refused at least once.
    pub slices: usize,
    pub proven: usize,
    pub first_try: usize,
    pub fix_rounds: usize,
    pub calls: usize,
    pub usage: Usage,
}

impl Totals {
    pub fn plus(self, other: Self) -> Self {
        Self {
            plans_built: self.plans_built + other.plans_built,
            slices: self.slices + other.slices,
            proven: self.proven + other.proven,
            first_try: self.first_try + other.first_try,
            fix_rounds: self.fix_rounds + other.fix_rounds,
            calls: self.calls + other.calls,
            usage: self.usage.plus(other.usage),
        }
    }

    /// Sums up everything from `start` on.
    pub fn since(project: &Project, start: Timestamp) -> Result<Self> {
        Ok(entries_since(project, start)?.into_iter().fold(Self::default(), |sum, (_, entry)| sum.plus(entry)))
    }

    fn of_call(call: &Call) -> Self {
        Self { calls: 1, usage: call.usage, fix_rounds: usize::from(call.role == Role::Fixer), ..Self::default() }
    }
}

/// Returns each call, slice and plan from `start` on, with its time.
pub fn entries_since(project: &Project, start: Timestamp) -> Result<Vec<(Timestamp, Totals)>> {
    let mut entries = Vec::new();
    for id in project.journal.runs_updated_since(start)? {
        if let Some(history) = History::load(project, &id)?.filter(|found| found.run.metadata.project == project.dir) {
            entries.extend(entries_of_run(&history));
        }
    }
    // A run's calls are taken from its events, which also hold those that other machines made.
    for (at, call) in project.journal.dated_calls_since(start)? {
        if matches!(call.role, Role::Triager | Role::Researcher | Role::Planner) {
            entries.push((at, Totals::of_call(&call)));
        }
    }
    entries.retain(|(at, _)| *at >= start);
    Ok(entries)
}

/// A slice counts when it was last built or committed, and the plan with the last of its own slices.
fn entries_of_run(History { run, entries: events }: &History) -> Vec<(Timestamp, Totals)> {
    let mut entries = Vec::new();
    let mut slice_of_action = HashMap::new();
    let mut last_work = HashMap::new();
    for entry in events {
        match &entry.event {
            Event::Decision(Decision::Issued { action }) => {
                slice_of_action.extend(action.task.slice().map(|slice| (action.id, slice)));
            }
            Event::Input(Input::Finished { action, outcome }) => {
                let call = match outcome {
                    Outcome::Built { call, .. } => Some(call),
                    Outcome::TestsWritten { tester } => Some(&tester.call),
                    Outcome::Audited { audit } => Some(&audit.call),
                    _ => None,
                };
                entries.extend(call.map(|call| (entry.at, Totals::of_call(call))));
                if matches!(outcome, Outcome::Built { .. } | Outcome::Committed { .. }) {
                    last_work.extend(slice_of_action.get(action).map(|slice| (*slice, entry.at)));
                }
            }
            _ => {}
        }
    }
    for state in run.slices.iter().filter(|state| state.calls().next().is_some()) {
        let (is_proven, was_refused) = (state.commit.is_some(), !state.reasons().is_empty());
        if let Some(at) = last_work.get(state.slice.id.as_str())
            && (is_proven || was_refused)
        {
            let first_try = usize::from(!was_refused);
            entries.push((*at, Totals { slices: 1, proven: usize::from(is_proven), first_try, ..Totals::default() }));
        }
    }
    let built_at = run.planned().filter_map(|state| last_work.get(state.slice.id.as_str())).max();
    if let Some(at) = built_at
        && (run.status() == RunStatus::Completed || run.open_request().is_some())
    {
        entries.push((*at, Totals { plans_built: 1, ..Totals::default() }));
    }
    entries
}
