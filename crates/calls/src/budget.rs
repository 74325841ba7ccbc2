//! Limits on what agents may use. They are looked at before each call, so the last call may go beyond them.

pub mod elsewhere;

use jiff::{Timestamp, ZonedDateTime};
use planproof_model::run::{Run, SliceState};
use planproof_model::{Call, Usage};
use planproof_project::config::Budget;
use planproof_project::{Code, Error, ErrorKind, Project, Result};

/// Fails if no further call may be made for this slice.
pub fn allow_slice(project: &Project, run: &Run, state: &SliceState, lost: &Call) -> Result<()> {
    let budgets = &project.config.budget;
    if let Some(used) = budgets.slice.reached_by(state.calls().chain([lost])) {
        return Err(reached("slice", &format!("slice {}", state.slice.id), &used));
    }
    budgets
        .run
        .reached_by(run.slices.iter().flat_map(SliceState::calls).chain([lost]))
        .map_or(Ok(()), |used| Err(reached("run", "the run", &used)))
}

/// Fails if no further call may be made in this repository today.
pub(crate) fn allow_today(project: &Project) -> Result<()> {
    if !project.has_daily_budget() {
        return Ok(());
    }
    let calls = [project.journal.calls_since(midnight())?, elsewhere::spent(project)?].concat();
    let until =
        ZonedDateTime::now().tomorrow().and_then(|next| next.start_of_day()).ok().map(|start| start.timestamp());
    project
        .config
        .budget
        .day
        .reached_by(calls.iter())
        .map_or(Ok(()), |used| Err(reached("day", "the day", &used).until(until)))
}

/// When today began.
pub fn midnight() -> Timestamp {
    ZonedDateTime::now().start_of_day().map_or(Timestamp::MIN, |start| start.timestamp())
}

/// Whether a limit is set that an agent's call at this cost would slip past unseen.
pub(crate) fn cannot_count(project: &Project, usage: Usage) -> bool {
    let planproof_project::config::Budgets { slice, run, day } = &project.config.budget;
    let slips = |budget: &&Budget| {
        (budget.usd.is_some() && usage.usd().is_none()) || (budget.tokens.is_some() && usage == Usage::UNKNOWN)
    };
    [slice, run, day].iter().any(slips)
}

fn reached(table: &str, what: &str, used: &str) -> Error {
    Error::new(ErrorKind::Waiting, Code::Budget, format!("{what} has used its budget: {used}")).hint(format!(
        "raise [budget.{table}] in planproof.toml{}, then run the same command again",
        if table == "day" { " or wait until tomorrow" } else { "" }
    ))
}
