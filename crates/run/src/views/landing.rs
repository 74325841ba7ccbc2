//! What a person should know before agreeing to land a run.

use planproof_model::mutation::TestChange;
use planproof_model::run::Run;
use planproof_model::text::count;

/// Returns the changes to existing tests that landing would bring.
pub fn test_changes(run: &Run) -> Vec<TestChange> {
    if run.ending.is_some() {
        return Vec::new();
    }
    let facts = run.passed().into_iter().filter_map(|state| run.facts(state));
    facts.flat_map(|facts| facts.remarks.test_changes.clone()).collect()
}

/// Returns a warning for each kind of work that landing now would leave behind.
pub fn warnings(run: &Run) -> Vec<String> {
    let mut warnings = Vec::new();
    if run.ending.is_some() {
        return warnings;
    }
    if let Some(open) = run.open_request() {
        warnings.push(format!("slice {} has not passed; landing drops it", open.slice.id));
    }
    let remaining = run.slices.iter().filter(|state| !state.is_done() && !state.slice.purpose.can_be_dropped()).count();
    if remaining > 0 {
        let slices = count(remaining, "slice");
        let have = if remaining == 1 { "has" } else { "have" };
        warnings.push(format!("{slices} {have} not passed; landing ends this run, and the next one starts from there"));
    }
    warnings
}
