//! Answers one of a run's questions, whether or not the run is being driven.

use std::mem::discriminant;
use std::time::Duration;

use planproof_model::run::{Answer, Event, Input, OpenQuestion, Run};
use planproof_model::text::one_line;
use planproof_project::{Code, Error, History, Invocation, Project, Result};

use super::inbox::PendingAnswer;
use crate::lock::{HeldRun, PlanLock};

const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Returns the question of `slice`, or else the first one that takes this answer.
pub fn choose(run: &Run, slice: Option<&str>, answer: Answer) -> Result<OpenQuestion> {
    let questions = run.questions();
    let Some(id) = slice else {
        let first = questions.into_iter().find(|question| question.accepts(answer));
        let what = if answer == Answer::Confirm {
            "no step of this run waits for a person"
        } else {
            "no change of this run waits for a person"
        };
        return first
            .ok_or_else(|| Error::input(Code::RunState, what).hint("`planproof status` shows the state of the run"));
    };
    let ids: Vec<_> = questions.iter().map(|question| question.slice.as_str()).collect();
    let hint = if ids.is_empty() {
        "the run has no open question".to_owned()
    } else {
        format!("slices that wait for a person: {}", ids.join(", "))
    };
    // A person picks the slice to confirm. The slice to approve is often taken from a view that has become outdated.
    let code = if answer == Answer::Confirm { Code::Usage } else { Code::Stale };
    let state = run.slices.iter().find(|state| state.slice.id == id || state.slice.parts.iter().any(|part| part == id));
    let Some(state) = state else {
        return Err(Error::input(code, format!("the run has no slice {}", one_line(id, 60))).hint(hint));
    };
    let Some(question) = questions.into_iter().find(|question| question.slice == state.slice.id) else {
        return Err(Error::input(code, format!("slice {id} does not wait for a person")).hint(hint));
    };
    if question.accepts(answer) {
        return Ok(question);
    }
    let (what, verb) =
        if question.yes() == Answer::Confirm { ("its manual steps", "confirm") } else { ("an approval", "approve") };
    Err(Error::input(Code::Usage, format!("slice {id} waits for {what}")).hint(format!("use `planproof {verb}`")))
}

/// Records an answer. If a process on this machine drives the run, waits until that process has read it.
pub fn give(invocation: &Invocation<'_>, run: &Run, input: &Input) -> Result<()> {
    let project = invocation.project;
    let known_entries = project.journal.entries(&run.metadata.id)?.len();
    crate::marker::refuse_if_driven(project, &run.metadata.plan)?;
    let pending = PendingAnswer::post(project, run, input)?;
    let delivered = deliver(invocation, run, input, &pending);
    pending.remove()?;
    delivered.and_then(|()| require_accepted(project, run, input, known_entries))
}

/// Waits until the driver has taken the answer. If nothing drives the run, appends the answer to the journal itself.
fn deliver(invocation: &Invocation<'_>, run: &Run, input: &Input, pending: &PendingAnswer) -> Result<()> {
    let project = invocation.project;
    while pending.is_waiting() {
        if invocation.cancel.is_requested() {
            return Err(Error::interrupted());
        }
        if !PlanLock::is_held(project, run) {
            let mut held = HeldRun::take(project, run);
            match &mut held {
                Ok(held) if pending.is_waiting() && held.run.would_accept(input) => {
                    return held.record(project, input.clone());
                }
                // A driver has just started, and will read the answer.
                Err(error) if error.code == Code::RunHeld && PlanLock::is_held(project, run) => {}
                _ => return held.map(drop),
            }
        }
        crate::marker::refuse_if_driven(project, &run.metadata.plan)?;
        std::thread::sleep(POLL_INTERVAL);
    }
    Ok(())
}

/// Fails with the reason, unless the journal has gained this answer after its first `known_entries`.
pub fn require_accepted(project: &Project, run: &Run, input: &Input, known_entries: usize) -> Result<()> {
    let History { run, entries, .. } = History::with_id(project, &run.metadata.id)?;
    let Some(given) = input.as_answer() else {
        // Its text may have been redacted, so compare only the kind and the slice.
        let is_same = |event: &Event| {
            matches!(event, Event::Input(other)
                if discriminant(other) == discriminant(input) && other.unblocked_slice() == input.unblocked_slice())
        };
        if entries.iter().skip(known_entries).any(|entry| is_same(&entry.event)) {
            return Ok(());
        }
        return Err(Error::input(Code::Stale, "the slice is no longer blocked; nothing was done")
            .hint("`planproof status` shows the state of the run"));
    };
    let answers = |skipped: usize| -> Vec<Answer> {
        let inputs = entries
            .iter()
            .skip(skipped)
            .filter_map(|entry| if let Event::Input(input) = &entry.event { input.as_answer() } else { None });
        inputs
            .filter(|other| other.slice == given.slice && other.tree == given.tree)
            .map(|other| other.answer)
            .collect()
    };
    if answers(known_entries).contains(&given.answer) {
        return Ok(());
    }
    let slice = given.slice;
    let why = match (run.questions().iter().any(|open| open.slice == slice), answers(0).last()) {
        (false, Some(Answer::Approve)) => format!("slice {slice} has already been approved"),
        (false, Some(Answer::Confirm)) => format!("slice {slice} has already been confirmed"),
        (false, Some(Answer::Reject)) => format!("slice {slice} has already been rejected"),
        (false, None) => format!("slice {slice} no longer waits for a person"),
        (true, _) => format!("the work of slice {slice} has changed since its question was shown"),
    };
    Err(Error::input(Code::Stale, format!("{why}; nothing was done"))
        .hint("`planproof review` shows the open questions"))
}
