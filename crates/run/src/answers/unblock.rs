//! Gives advice or a waiver to one blocked slice, whether or not its run is being driven.

use planproof_model::run::{Input, Run, SliceState, SliceStatus};
use planproof_model::text::one_line;
use planproof_project::{Code, Error, Invocation, Result};

use super::{mend, question, waive};

/// Has the slice tried again, with `hint` if that is not empty. Edits in its `mend` tree are taken first.
pub fn retry(invocation: &Invocation<'_>, run: &Run, slice: &str, hint: &str) -> Result<()> {
    let edits = mend::commit_edits(invocation.project, run, blocked(run, slice)?)?;
    let slice = slice.to_owned();
    let mut inputs = Vec::from_iter(edits.map(|work| Input::Mended { slice: slice.clone(), work }));
    if !hint.trim().is_empty() {
        inputs.push(Input::Hinted { slice, hint: hint.to_owned() });
    } else if inputs.is_empty() {
        inputs.push(Input::RetryAsked { slice });
    }
    inputs.iter().try_for_each(|input| question::give(invocation, run, input))
}

/// Waives the slice's open finding with this name.
pub fn waive(invocation: &Invocation<'_>, run: &Run, slice: &str, finding: &str, reason: &str) -> Result<()> {
    blocked(run, slice)?;
    let (slice, waiver) = waive::choose(invocation.project, run, Some(slice), finding, reason)?;
    question::give(invocation, run, &Input::Waived { slice, waiver })
}

fn blocked<'a>(run: &'a Run, slice: &str) -> Result<&'a SliceState> {
    let state = run.slice(slice).filter(|state| state.status() == SliceStatus::Blocked && run.ending.is_none());
    state.ok_or_else(|| {
        Error::input(Code::Stale, format!("slice {} is not blocked; nothing was done", one_line(slice, 60)))
            .hint("`planproof status` shows the state of the run")
    })
}
