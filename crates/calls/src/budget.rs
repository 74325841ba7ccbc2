//! Limits on what agents may use. They are checked before each call, so the last call may exceed them.

pub mod elsewhere;

use jiff::{Timestamp, ZonedDateTime};
use planproof_agents::{Agent, Dollars, Kind};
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

/// Fails if a budget limits dollars or tokens that the agent does not report. Outside a run, only the day's applies.
pub(crate) fn require_countable(project: &Project, agent: &Agent, is_in_run: bool) -> Result<()> {
    let planproof_project::config::Budgets { slice, run, day } = &project.config.budget;
    let budgets = if is_in_run { &[("day", day), ("run", run), ("slice", slice)][..] } else { &[("day", day)] };
    let Agent { name, price, .. } = agent;
    let error = |table: &str, unit: &str| {
        Error::input(Code::Config, format!("[budget.{table}] cannot hold, since {name} does not report its {unit}"))
    };
    if let Some((table, _)) = budgets.iter().find(|(_, budget)| budget.usd.is_some())
        && price.call.is_none()
    {
        let reports = reported_by(project, agent)?;
        if !(reports.cost || (reports.tokens && price.has_token_prices())) {
            let example = if reports.tokens {
                "`price = { input = 2, output = 10 }`, in dollars for a million tokens"
            } else {
                "`price = { call = 0.5 }`, in dollars for each call"
            };
            return Err(error(table, "cost").hint(format!("give [agents.{name}] a {example}, or limit `time` instead")));
        }
    }
    if let Some((table, _)) = budgets.iter().find(|(_, budget)| budget.tokens.is_some())
        && price.call != Some(Dollars(0.0))
        && !reported_by(project, agent)?.tokens
    {
        let hint =
            format!("limit `time` instead; if it calls no model, give [agents.{name}] a `price = {{ call = 0 }}`");
        return Err(error(table, "tokens").hint(hint));
    }
    Ok(())
}

/// What an agent reports about its calls.
struct Reports {
    cost: bool,
    tokens: bool,
}

fn reported_by(project: &Project, agent: &Agent) -> Result<Reports> {
    Ok(match agent.kind {
        Kind::Claude | Kind::Patch => Reports { cost: true, tokens: true },
        Kind::Codex | Kind::Gemini => Reports { cost: false, tokens: true },
        Kind::Command => Reports { cost: false, tokens: false },
        // It depends on the model or the program, so only a call can show it.
        Kind::Opencode | Kind::Acp => {
            let mut calls = project.journal.calls_since(midnight())?;
            calls.retain(|call| call.agent == agent.name);
            let cost = calls.is_empty() || calls.iter().any(|call| call.usage.usd().is_some());
            let tokens = calls.is_empty() || calls.iter().any(|call| call.usage.input_tokens > 0);
            Reports { cost, tokens: tokens || agent.kind == Kind::Opencode }
        }
    })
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
