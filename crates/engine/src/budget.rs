//! Limits on what agents may use. They are looked at before each call, so the last call may go beyond them.

use std::str::FromStr;

use jiff::{Timestamp, ZonedDateTime};
use planproof_model::run::{Run, SliceState};
use planproof_model::{Call, Usage};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Code;
use crate::config::Time;
use crate::{Error, ErrorKind, Project, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    usd: Option<Dollars>,
    /// In and out together.
    tokens: Option<u64>,
    /// That agents have worked, added up.
    time: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
struct Dollars(f64);

impl TryFrom<f64> for Dollars {
    type Error = &'static str;

    fn try_from(usd: f64) -> std::result::Result<Self, Self::Error> {
        (usd.is_finite() && usd >= 0.0)
            .then_some(Self(usd))
            .ok_or("an amount of dollars is a number, and not below zero")
    }
}

/// From "$5", "2000000 tokens" or "3h".
impl FromStr for Budget {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let text = text.trim().to_lowercase().replace('_', "");
        let budget = Self {
            usd: text
                .strip_prefix('$')
                .or(text.strip_suffix("usd"))
                .and_then(|number| number.trim().parse::<f64>().ok()?.try_into().ok()),
            tokens: text.strip_suffix("tokens").and_then(|number| number.trim().parse().ok()),
            time: Time::try_from(text).ok(),
        };
        Some(budget).filter(Self::is_set).ok_or("write it as 5usd, 2000000tokens or 3h")
    }
}

impl Budget {
    fn is_set(&self) -> bool {
        *self != Self::default()
    }

    /// What the calls have used, and of how much, if they have reached it.
    fn reached_by<'a>(&self, calls: impl Iterator<Item = &'a Call>) -> Option<String> {
        let (usage, millis) = calls.fold((Usage::default(), 0_u64), |(usage, millis), call| {
            (usage.plus(call.usage), millis.saturating_add(call.millis))
        });
        let (usd, tokens) = (usage.usd().unwrap_or(0.0), usage.input_tokens.saturating_add(usage.output_tokens));
        let money = self
            .usd
            .map(|limit| limit.0)
            .filter(|limit| usd >= *limit)
            .map(|limit| format!("${usd:.2} of ${limit:.2}"));
        let words = self.tokens.filter(|limit| tokens >= *limit).map(|limit| format!("{tokens} of {limit} tokens"));
        let time = self.time.filter(|limit| u128::from(millis) >= limit.0.as_millis());
        money.or(words).or(time.map(|limit| format!("{}s of {}s", millis / 1000, limit.0.as_secs())))
    }
}

impl Project {
    pub fn has_daily_budget(&self) -> bool {
        self.config.budget.day.is_set()
    }

    /// Adds to the configured one, and wins over it.
    pub fn limit_day(&mut self, more: Budget) {
        let day = &mut self.config.budget.day;
        *day = Budget { usd: more.usd.or(day.usd), tokens: more.tokens.or(day.tokens), time: more.time.or(day.time) };
    }
}

/// Fails if no further call may be made for this slice.
pub(crate) fn allow_slice(project: &Project, run: &Run, state: &SliceState, lost: &Call) -> Result<()> {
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
    let calls = [project.journal.calls_since(midnight())?, crate::fleet::spent_elsewhere(project)?].concat();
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
pub(crate) fn midnight() -> Timestamp {
    ZonedDateTime::now().start_of_day().map_or(Timestamp::MIN, |start| start.timestamp())
}

/// Whether a limit is set that an agent's call at this cost would slip past unseen.
pub(crate) fn cannot_count(project: &Project, usage: Usage) -> bool {
    let crate::config::Budgets { slice, run, day } = &project.config.budget;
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
