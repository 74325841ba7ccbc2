//! `planproof waive`: lets a slice pass despite one named finding.

use planproof_model::run::{Input, Run};
use planproof_model::{Finding, Waiver};
use planproof_project::{Code, Error, Project, Result, shell_quote};
use planproof_workspace::preflight;

use crate::lock::HeldRun;

/// Waives the only open finding whose name, reason or subject is `name`. Returns its slice's id and the waiver.
pub fn waive(project: &Project, run: &Run, slice: Option<&str>, name: &str, reason: &str) -> Result<(String, Waiver)> {
    let mut held = HeldRun::take(project, run)?;
    let (slice, waiver) = choose(project, &held.run, slice, name, reason)?;
    held.record(project, Input::Waived { slice: slice.clone(), waiver: waiver.clone() })?;
    Ok((slice, waiver))
}

/// Like [`waive`], but records nothing.
pub(super) fn choose(
    project: &Project,
    run: &Run,
    slice: Option<&str>,
    name: &str,
    reason: &str,
) -> Result<(String, Waiver)> {
    if reason.trim().is_empty() {
        return Err(Error::input(Code::Usage, "a waiver needs a reason")
            .hint("say why the finding is acceptable, with --reason"));
    }
    let stuck = run.slices.iter().filter(|state| state.is_stuck() && slice.is_none_or(|id| id == state.slice.id));
    let findings =
        stuck.flat_map(|state| state.open_findings().into_iter().map(|finding| (state.slice.id.clone(), finding)));
    let mut open: Vec<(String, &Finding)> = findings.filter(|(_, finding)| finding.can_be_waived()).collect();
    open.dedup_by_key(|(slice, finding)| (slice.clone(), finding.name()));
    let matching: Vec<_> = open
        .iter()
        .filter(|(_, finding)| {
            finding.name() == name || finding.reason.to_string() == name || finding.subject.name() == Some(name)
        })
        .collect();
    let [(slice, finding)] = matching.as_slice() else {
        let names: Vec<_> = open.iter().map(|(_, finding)| shell_quote(&finding.name())).collect();
        let hint = if names.is_empty() {
            "no blocked slice has a finding that can be waived".to_owned()
        } else {
            format!("name one of: {}", names.join(", "))
        };
        return Err(Error::input(
            Code::Usage,
            format!("{name} matches {} of the run's findings", if matching.is_empty() { "none" } else { "several" }),
        )
        .hint(hint));
    };
    let by = preflight::answering_person(project)?;
    Ok((slice.clone(), Waiver { finding: finding.name(), reason: reason.to_owned(), by }))
}
