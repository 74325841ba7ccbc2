//! A person says that the steps which only they can do are done.

use planproof_model::Confirmation;
use planproof_model::run::{Input, Run};
use planproof_project::{Code, Error, Project, Result};
use planproof_workspace::preflight;

use crate::lock::HeldRun;

/// Confirms the steps of this slice, or of the only one that waits. Gives its id.
pub fn confirm(project: &Project, run: &Run, slice: Option<&str>, note: &str) -> Result<(String, Confirmation)> {
    let mut held = HeldRun::take(project, run)?;
    let waiting: Vec<_> =
        held.run.slices.iter().filter(|state| state.awaits_confirmation()).map(|state| &state.slice).collect();
    let meant: Vec<_> = waiting
        .iter()
        .filter(|one| slice.is_none_or(|id| one.id == id || one.parts.iter().any(|part| part == id)))
        .collect();
    let [one] = meant.as_slice() else {
        let ids: Vec<_> = waiting.iter().map(|one| one.id.as_str()).collect();
        return Err(match slice {
            _ if ids.is_empty() => Error::input(Code::RunState, "no step of this run waits for a person")
                .hint("`planproof status` shows where it stands"),
            Some(id) => Error::input(Code::Usage, format!("slice {id} does not wait for a person"))
                .hint(format!("these do: {}", ids.join(", "))),
            None => Error::input(Code::Usage, "several slices wait for a person")
                .hint(format!("name one with --slice: {}", ids.join(", "))),
        });
    };
    let steps = one.manual_steps().map(|step| step.text.clone()).collect();
    let (slice, confirmation) =
        (one.id.clone(), Confirmation { steps, note: note.to_owned(), by: preflight::identity(project)? });
    held.record(project, Input::Confirmed { slice: slice.clone(), confirmation: confirmation.clone() })?;
    Ok((slice, confirmation))
}
