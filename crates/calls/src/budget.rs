//! Limits on what agents may use. They are checked before each call, so the last call may exceed them.

pub mod elsewhere;

use jiff::{Timestamp, ZonedDateTime};
use planproof_model::run::{Run, SliceState};
use planproof_model::{Call, Usage};
use planproof_project::config::Budget;
use planproof_project::{Code, Error, ErrorKind, Project, Result};

/// Fails if the slice or the run has used up its budget. `failed` is the usage of failed calls, which the run lacks.
pub fn check_slice_budget(project: &Project, run: &Run, state: &SliceState, failed: &Call) -> Result<()> {
    let budgets = &project.config.budget;
    if let Some(used) = budgets.slice.reached_by(state.calls().chain([failed])) {
        return Err(budget_error("slice", &format!("slice {}", state.slice.id), &used));
    }
    match budgets.run.reached_by(run.slices.iter().flat_map(SliceState::calls).chain([failed])) {
        Some(used) => Err(budget_error("run", "the run", &used)),
        None => Ok(()),
    }
}

/// Fails if this repository has used up its daily budget, counting the calls of other machines too.
pub(crate) fn check_daily_budget(project: &Project) -> Result<()> {
    if !project.has_daily_budget() {
        return Ok(());
    }
    let calls = [project.journal.calls_since(midnight())?, elsewhere::spent(project)?].concat();
    let until =
        ZonedDateTime::now().tomorrow().and_then(|next| next.start_of_day()).ok().map(|start| start.timestamp());
    match project.config.budget.day.reached_by(calls.iter()) {
        Some(used) => Err(budget_error("day", "the day", &used).until(until)),
        None => Ok(()),
    }
}

/// Returns the start of today in the local time zone.
pub fn midnight() -> Timestamp {
    ZonedDateTime::now().start_of_day().map_or(Timestamp::MIN, |start| start.timestamp())
}

/// Returns whether a budget limits dollars or tokens that `usage` does not report.
pub(crate) fn is_unenforceable(project: &Project, usage: Usage) -> bool {
    let planproof_project::config::Budgets { slice, run, day } = &project.config.budget;
    let is_unreported = |budget: &&Budget| {
        (budget.usd.is_some() && usage.usd().is_none()) || (budget.tokens.is_some() && usage == Usage::UNKNOWN)
    };
    [slice, run, day].iter().any(is_unreported)
}

fn budget_error(table: &str, what: &str, used: &str) -> Error {
    Error::new(ErrorKind::Waiting, Code::Budget, format!("{what} has used its budget: {used}")).hint(format!(
        "raise [budget.{table}] in planproof.toml{}, then run the same command again",
        if table == "day" { " or wait until tomorrow" } else { "" }
    ))
}
