//! Estimates a run's time and cost from this repository's earlier runs.

use planproof_model::Usage;
use planproof_model::run::SliceState;
use planproof_project::{Project, Result};
use serde::Serialize;

use crate::find_run;

const RECENT_RUNS: usize = 20;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Estimate {
    /// The time for agents and checks, if the slices run one after another.
    pub millis: u64,
    /// `None` if no earlier slice has a known price.
    pub usd: Option<f64>,
    /// The number of earlier slices that the estimate is based on.
    pub earlier_slices: usize,
}

/// Returns the median of recently passed slices, multiplied by `slices`.
///
/// Returns `None` if no slice has passed recently, or if `slices` is 0.
pub fn of(project: &Project, slices: usize) -> Result<Option<Estimate>> {
    let mut times = Vec::new();
    let mut prices = Vec::new();
    for id in project.journal.runs()?.iter().rev().take(RECENT_RUNS) {
        let run = find_run(project, Some(id))?.run;
        for state in run.passed().into_iter().filter(|state| state.calls().next().is_some()) {
            let usage = state.calls().fold(Usage::default(), |sum, call| sum.plus(call.usage));
            times.push(millis(state));
            if usage.unpriced_calls == 0 {
                prices.push(usage.micro_usd);
            }
        }
    }
    if slices == 0 {
        return Ok(None);
    }
    let earlier_slices = times.len();
    let scaled_median = |mut each: Vec<u64>| {
        each.sort_unstable();
        each.get(each.len() / 2).map(|median| median.saturating_mul(slices as u64))
    };
    let usd = scaled_median(prices).and_then(|micro_usd| Usage { micro_usd, ..Usage::default() }.usd());
    Ok(scaled_median(times).map(|millis| Estimate { millis, usd, earlier_slices }))
}

/// Returns the total time of a slice's agent calls and checks.
fn millis(state: &SliceState) -> u64 {
    let checks = state.attempts.iter().flat_map(|attempt| &attempt.inspection).flat_map(|seen| &seen.checks);
    state.calls().map(|call| call.millis).chain(checks.map(|check| check.millis)).fold(0, u64::saturating_add)
}
