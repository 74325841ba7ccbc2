//! `planproof confirm`: records that a person has done a slice's manual steps.

use planproof_model::Confirmation;
use planproof_model::run::{Input, Run};
use planproof_project::{Code, Error, Project, Result};
use planproof_workspace::preflight;

use crate::lock::HeldRun;

/// Confirms the manual steps of `slice`, or of the only slice that waits for confirmation. Returns the slice's id.
pub fn confirm(project: &Project, run: &Run, slice: Option<&str>, note: &str) -> Result<(String, Confirmation)> {
    let mut held = HeldRun::take(project, run)?;
    let waiting: Vec<_> =
        held.run.slices.iter().filter(|state| state.awaits_confirmation()).map(|state| &state.slice).collect();
    let matching: Vec<_> = waiting
        .iter()
        .filter(|candidate| slice.is_none_or(|id| candidate.id == id || candidate.parts.iter().any(|part| part == id)))
        .collect();
    let [candidate] = matching.as_slice() else {
        let ids: Vec<_> = waiting.iter().map(|candidate| candidate.id.as_str()).collect();
        return Err(match slice {
            _ if ids.is_empty() => Error::input(Code::RunState, "no step of this run waits for a person")
                .hint("`planproof status` shows the state of the run"),
            Some(id) => Error::input(Code::Usage, format!("slice {id} does not wait for a person"))
                .hint(format!("slices that wait for a person: {}", ids.join(", "))),
            None => Error::input(Code::Usage, "several slices wait for a person")
                .hint(format!("name one with --slice: {}", ids.join(", "))),
        });
    };
    let steps = candidate.manual_steps().map(|step| step.text.clone()).collect();
    let slice = candidate.id.clone();
    let confirmation = Confirmation { steps, note: note.to_owned(), by: preflight::identity(project)? };
    held.record(project, Input::Confirmed { slice: slice.clone(), confirmation: confirmation.clone() })?;
    Ok((slice, confirmation))
}
