//! The detailed view of one attempt at a slice: its diff, each criterion with its evidence, and the other attempts.

mod citation;

use planproof_gates::Candidate;
use planproof_git::Patch;
use planproof_model::audit::{Deduction, Evidence};
use planproof_model::mutation::{Mutants, TestChange};
use planproof_model::run::{Attempt, Run, SliceState, Verdict};
use planproof_model::text::one_line;
use planproof_model::verdict::Facts;
use planproof_model::{Call, CheckRun, Confirmation, Finding};
use planproof_project::{Code, Error, History, Project, Result};
use serde::Serialize;

pub use self::citation::Citation;
use crate::views::summary::{CheckRow, Diff};

/// The largest patch of one file, in bytes.
const PATCH_LIMIT: usize = 2 << 20;

#[derive(Debug, Default, Serialize)]
pub struct SliceProof {
    pub slice: String,
    pub title: String,
    /// The number of the attempt that is shown, starting at 1. Zero if there is no attempt yet.
    pub attempt: usize,
    /// As they were when the attempt was judged.
    pub criteria: Vec<Criterion>,
    /// The slice's text has been edited since then.
    pub is_text_outdated: bool,
    pub deductions: Vec<Deduction>,
    pub checks: Vec<CheckRow>,
    pub mutants: Mutants,
    pub test_changes: Vec<TestChange>,
    /// What its builders and fixers had said by then. These are claims.
    pub agent_notes: Vec<String>,
    pub attempts: Vec<AttemptRow>,
    /// `None` if there is no attempt, or if git no longer has its files.
    pub diff: Option<Diff>,
}

#[derive(Debug, Serialize)]
pub struct Criterion {
    pub id: String,
    pub text: String,
    /// `None` if no command, audit or confirmation has decided it.
    pub met: Option<bool>,
    /// The auditor's explanation. It does not count as evidence.
    pub reason: String,
    /// The criterion's own command, and the commands that the auditor cites.
    pub commands: Vec<CheckRun>,
    pub failed_before: bool,
    pub citations: Vec<Citation>,
    /// For a dispute, the words of the slice that the auditor cites.
    pub plan_quotes: Vec<String>,
    /// For a manual step, the person who confirmed it.
    pub confirmed_by: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct AttemptRow {
    pub call: Option<Call>,
    pub outcome: AttemptOutcome,
    /// The findings that the attempt was refused for.
    pub findings: Vec<Finding>,
}

/// What became of an attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum AttemptOutcome {
    Refused,
    /// Its work was moved onto another commit, and became the next attempt.
    Moved,
    /// A later attempt followed an edit, advice or a request for files.
    Replaced,
    Held,
    Proven,
    Open,
}

impl SliceProof {
    /// Builds the view of the attempt with the 1-based number `attempt`, or of the last attempt.
    ///
    /// Its diff lists the files, and has no text. [`Self::with_patch`] and [`Self::patch_of`] read that.
    pub fn new(project: &Project, history: &History, slice: &str, attempt: Option<usize>) -> Result<Self> {
        let unknown = |what: String| {
            Error::input(Code::UnknownSlice, format!("the run has no {what}"))
                .hint("`planproof status` lists the slices")
        };
        let run = &history.run;
        let current = run.slice(slice).ok_or_else(|| unknown(format!("slice {}", one_line(slice, 60))))?;
        let number = attempt.unwrap_or(current.attempts.len());
        let shown = number.checked_sub(1).and_then(|index| current.attempts.get(index));
        if shown.is_none() && attempt.is_some() {
            return Err(unknown(format!("attempt {number} at that slice")));
        }
        let is_last = number == current.attempts.len();
        let past = shown.map(|shown| run_when_judged(history, slice, shown)).transpose()?;
        let state = past.as_ref().and_then(|past| past.slice(slice)).unwrap_or(current);
        let mut proof = Self {
            slice: state.slice.id.clone(),
            title: state.slice.title.clone(),
            attempt: number,
            is_text_outdated: state.slice.criteria != current.slice.criteria,
            deductions: shown.and_then(Attempt::audit).map(|audit| audit.deductions.clone()).unwrap_or_default(),
            agent_notes: state.agent_notes(),
            attempts: (0..current.attempts.len()).map(|index| attempt_row(&current.attempts, index)).collect(),
            ..Self::default()
        };
        if let Some(shown) = shown {
            // This comes before the citations: it registers the attempt's credentials with the redactor.
            proof.diff = changed_files(project, run, shown, if is_last { Some(current) } else { None })?;
        }
        if let Some(facts) = run.facts(state) {
            let row = |ran: &CheckRun| CheckRow {
                run: ran.clone(),
                failed_before: facts.turned_green(&ran.command) || is_old_failure(&facts, shown, ran),
                excused: facts.remarks.failing_as_expected.contains(&ran.command),
            };
            proof.checks = facts.after.iter().map(row).collect();
            proof.mutants = facts.remarks.mutants.clone();
            proof.test_changes.clone_from(&facts.remarks.test_changes);
        }
        let confirmation = if is_last { &current.confirmation } else { &state.confirmation };
        proof.criteria = criteria(project, run, state, confirmation.as_ref(), proof.diff.as_ref())?;
        Ok(proof)
    }

    /// Adds the text of the whole diff.
    pub fn with_patch(self, project: &Project, run: &Run) -> Result<Self> {
        let diff = self.diff.as_ref().map(|diff| Diff::between(project, run, &diff.from, &diff.to, diff.proven));
        Ok(Self { diff: diff.transpose()?, ..self })
    }

    /// Returns the redacted patch of one of the diff's files.
    pub fn patch_of(&self, project: &Project, run: &Run, path: &str) -> Result<Patch> {
        let (Some(diff), Some(path)) = (&self.diff, run.metadata.project.to_repo(path)) else {
            return Ok(Patch { text: String::new(), is_cut: false });
        };
        let patch = project.repo.patch_of_files(&diff.from, &diff.to, &[path], PATCH_LIMIT)?;
        // The last line of a cut patch may hold half a credential, which would not be recognised.
        let whole_lines = if patch.is_cut { patch.text.rsplit_once('\n').unwrap_or_default().0 } else { &patch.text };
        Ok(Patch { text: planproof_secrets::redact(whole_lines).into_owned(), is_cut: patch.is_cut })
    }
}

/// Replays the run up to the last event that changed the attempt, so that later edits to the plan do not show.
fn run_when_judged(history: &History, slice: &str, attempt: &Attempt) -> Result<Run> {
    let mut events = history.entries.iter().map(|entry| &entry.event);
    let mut run = Run::replay(events.next())?;
    for event in events {
        run.apply(event);
        if run.slice(slice).and_then(|state| state.attempts.last()) == Some(attempt) {
            break;
        }
    }
    Ok(run)
}

/// Returns whether one of the project's checks fails as it did before the change.
fn is_old_failure(facts: &Facts<'_>, attempt: Option<&Attempt>, ran: &CheckRun) -> bool {
    let failed_before = CheckRun::find(facts.before, &ran.command).is_some_and(|before| !before.passed());
    // Journals of earlier versions lack the mark, but no attempt has passed the gates with a check that got worse.
    let has_passed_gates =
        attempt.and_then(|attempt| attempt.inspection.as_ref()).is_some_and(|gates| gates.findings.is_empty());
    !ran.passed() && (ran.is_old_failure || (failed_before && has_passed_gates))
}

fn attempt_row(attempts: &[Attempt], index: usize) -> AttemptRow {
    let attempt = &attempts[index];
    let outcome = match (&attempt.verdict, attempts.get(index + 1)) {
        (Some(Verdict::Refused { .. }), _) => AttemptOutcome::Refused,
        (_, Some(next)) if next.call.is_none() && next.parent != attempt.parent => AttemptOutcome::Moved,
        (_, Some(_)) => AttemptOutcome::Replaced,
        (Some(Verdict::Held { .. }), None) => AttemptOutcome::Held,
        (Some(Verdict::Proven { .. }), None) => AttemptOutcome::Proven,
        (None, None) => AttemptOutcome::Open,
    };
    AttemptRow { call: attempt.call.clone(), outcome, findings: attempt.findings().to_vec() }
}

/// Lists the attempt's files. `state` is its slice, if it is the last attempt.
///
/// A proven attempt is read from its commit, which outlives `clean`.
fn changed_files(project: &Project, run: &Run, attempt: &Attempt, state: Option<&SliceState>) -> Result<Option<Diff>> {
    let repo = &project.repo;
    let commit = state.and_then(|state| state.commit.as_ref());
    let to = commit.unwrap_or(&attempt.candidate().commit).clone();
    if !repo.has_commit(&to)? {
        return Ok(None);
    }
    let from = match state {
        _ if repo.has_commit(&attempt.parent)? => Some(attempt.parent.clone()),
        Some(state) if state.has_own_commit() => repo.parent(&to)?,
        _ => commit.cloned(),
    };
    let Some(from) = from else { return Ok(None) };
    let metadata = &run.metadata;
    let candidate = Candidate { repo, project: &metadata.project, parent: &from, commit: &to, plan: &metadata.plan };
    planproof_project::credentials::search(project, &candidate)?;
    let files = candidate.changes()?;
    Ok(Some(Diff { from, to, proven: commit.is_some(), files, diff: String::new(), truncated: false }))
}

/// Returns the criteria of the slice's last attempt, each with its evidence.
fn criteria(
    project: &Project,
    run: &Run,
    state: &SliceState,
    confirmation: Option<&Confirmation>,
    diff: Option<&Diff>,
) -> Result<Vec<Criterion>> {
    let audit = state.last_audit();
    let facts = run.facts(state);
    let checks = facts.as_ref().map_or(&[][..], |facts| facts.after);
    let own = state.slice.criteria.iter().map(|criterion| {
        (criterion.id.clone(), criterion.text.clone(), criterion.command.as_deref(), criterion.judged)
    });
    let added = facts
        .iter()
        .flat_map(Facts::questions)
        .filter(|question| audit.is_some() && state.slice.criteria.iter().all(|own| own.id != question.id));
    let mut criteria = Vec::new();
    for (id, text, command, is_judged) in own.chain(added.map(|question| (question.id, question.text, None, true))) {
        let answer = audit.and_then(|audit| audit.answer(&id));
        let ran = command.and_then(|command| CheckRun::find(checks, command));
        let confirmed_by = confirmation.filter(|given| given.steps.contains(&text)).map(|given| given.by.clone());
        let mut commands = Vec::from_iter(ran.cloned());
        let mut citations = Vec::new();
        let mut plan_quotes = Vec::new();
        for evidence in answer.iter().flat_map(|answer| &answer.evidence) {
            match evidence {
                Evidence::Command { command } => {
                    commands.extend(CheckRun::find(checks, command).filter(|cited| Some(*cited) != ran).cloned());
                }
                Evidence::Plan { plan } => plan_quotes.push(plan.clone()),
                Evidence::Lines { .. } => citations.extend(Citation::read(project, run, diff, evidence)?),
            }
        }
        let met = match (ran.map(CheckRun::passed), answer) {
            (Some(passed), _) if !passed || !is_judged => Some(passed),
            (_, Some(answer)) => Some(answer.met),
            _ if confirmed_by.is_some() => Some(true),
            _ => None,
        };
        let failed_before = facts.as_ref().zip(command).is_some_and(|(facts, command)| facts.turned_green(command));
        let reason = answer.map(|answer| answer.reason.clone()).unwrap_or_default();
        criteria.push(Criterion {
            id,
            text,
            met,
            reason,
            commands,
            failed_before,
            citations,
            plan_quotes,
            confirmed_by,
        });
    }
    Ok(criteria)
}
