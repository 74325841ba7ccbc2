//! What a run is likely to take, going by this repository's earlier ones.

use planproof_model::Usage;
use planproof_model::run::SliceState;
use planproof_project::{Project, Result};
use serde::Serialize;

use crate::find_run;

const RUNS_LOOKED_AT: usize = 20;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Estimate {
    /// Of agents and checks, with one slice after another.
    pub millis: u64,
    /// Absent if no earlier slice has a known price.
    pub usd: Option<f64>,
    /// How many slices it rests on.
    pub earlier_slices: usize,
}

/// The median of the slices that have passed lately, times `slices`. Nothing, if none has.
pub fn of(project: &Project, slices: usize) -> Result<Option<Estimate>> {
    let (mut times, mut prices) = (Vec::new(), Vec::new());
    for id in project.journal.runs()?.iter().rev().take(RUNS_LOOKED_AT) {
        let run = find_run(project, Some(id))?.run;
        for state in run.passed().into_iter().filter(|state| state.calls().next().is_some()) {
            let usage = state.calls().fold(Usage::default(), |sum, call| sum.plus(call.usage));
            times.push(millis(state));
            prices.extend((usage.unpriced_calls == 0).then_some(usage.micro_usd));
        }
    }
    let earlier_slices = times.len();
    let in_all = |mut each: Vec<u64>| {
        each.sort_unstable();
        each.get(each.len() / 2).map(|median| median.saturating_mul(slices as u64))
    };
    let usd = in_all(prices).and_then(|micro_usd| Usage { micro_usd, ..Usage::default() }.usd());
    Ok(in_all(times).filter(|_| slices > 0).map(|millis| Estimate { millis, usd, earlier_slices }))
}

fn millis(state: &SliceState) -> u64 {
    let checks = state.attempts.iter().flat_map(|attempt| &attempt.inspection).flat_map(|seen| &seen.checks);
    state.calls().map(|call| call.millis).chain(checks.map(|check| check.millis)).fold(0, u64::saturating_add)
}
