//! Reads a run's times and verdict from its JSON. All times are in seconds.

use jiff::Timestamp;
use serde_json::Value;

use crate::project::Run;

pub struct Replay {
    /// planproof's exit code, unless a signal ended it.
    pub exit: Option<i32>,
    /// `None` if no check ran on the attempt, as when a cheaper gate refused it.
    pub times: Option<Times>,
    pub mutants_tried: u64,
    pub mutants_caught: u64,
    pub agent_calls: u64,
    pub reasons: Vec<String>,
    /// The summaries of the findings, or why the run stopped.
    pub findings: Vec<String>,
    pub notes: Vec<String>,
}

#[derive(Clone, Copy)]
pub struct Times {
    pub checks: f64,
    /// The inspection, which includes the checks, and the mutation.
    pub gates: f64,
    pub mutation: f64,
}

impl Times {
    pub fn mutation_budget(self) -> f64 {
        (2.0 * self.checks).clamp(30.0, 300.0)
    }

    fn of(log: &Value) -> Option<Self> {
        let checks = outcomes(log, "inspected").flat_map(|outcome| items(&outcome["inspection"]["checks"]));
        let millis = checks.filter_map(|check| check["millis"].as_f64()).reduce(|sum, millis| sum + millis)?;
        let mutation = wall_time(log, "mutate");
        Some(Self { checks: millis / 1000.0, gates: wall_time(log, "inspect") + mutation, mutation })
    }
}

impl Replay {
    pub fn of(run: &Run) -> Self {
        let result: Value = serde_json::from_slice(&run.result.stdout).unwrap_or_default();
        let log: Value = serde_json::from_slice(&run.log).unwrap_or_default();
        let slice = &result["slices"][0];
        let mutants =
            |key: &str| outcomes(&log, "mutated").filter_map(|done| done["mutation"]["mutants"][key].as_u64()).sum();
        let summaries = items(&slice["findings"]).map(|finding| &finding["summary"]);
        Self {
            exit: run.result.status.code(),
            times: Times::of(&log),
            mutants_tried: mutants("tried"),
            mutants_caught: mutants("caught"),
            agent_calls: result["cost"]["calls"].as_u64().unwrap_or(0),
            reasons: texts(items(&slice["reasons"])),
            findings: texts(summaries.chain([&result["error"]["message"], &result["waiting"]["message"]])),
            notes: texts(items(&slice["notes"])),
        }
    }

    pub fn status(&self) -> &'static str {
        match self.exit {
            Some(0) => "passed",
            Some(1) => "refused",
            Some(4) => "could not run",
            _ => "stopped",
        }
    }

    /// Returns whether the run ended with a verdict on the commit.
    pub fn was_judged(&self) -> bool {
        matches!(self.exit, Some(0 | 1))
    }

    pub fn is_over_budget(&self) -> bool {
        self.times.is_some_and(|times| times.mutation > times.mutation_budget())
    }
}

/// Adds up the time from issue to finish of the actions whose task is of this kind.
fn wall_time(log: &Value, kind: &str) -> f64 {
    let time = |event: &Value| event["at"].as_str()?.parse::<Timestamp>().ok();
    let seconds = |issued: &Value| {
        let finished = events(log, "finished").find(|event| event["action"] == issued["action"]["id"])?;
        Some(time(finished)?.duration_since(time(issued)?).as_secs_f64())
    };
    let issued = events(log, "issued").filter(|event| event["action"]["task"]["kind"] == kind);
    // `sum` would give -0.0 where there is no such action.
    issued.filter_map(seconds).fold(0.0, |sum, seconds| sum + seconds)
}

fn outcomes<'a>(log: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    events(log, "finished").map(|event| &event["outcome"]).filter(move |outcome| outcome["kind"] == kind)
}

fn events<'a>(log: &'a Value, name: &'a str) -> impl Iterator<Item = &'a Value> {
    items(&log["events"]).filter(move |event| event["event"] == name)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn texts<'a>(values: impl Iterator<Item = &'a Value>) -> Vec<String> {
    values.filter_map(Value::as_str).map(str::to_owned).collect()
}
