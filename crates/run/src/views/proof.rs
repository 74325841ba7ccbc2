//! The detailed view of one attempt at a slice: its diff, each criterion with its evidence, and the other attempts.

use planproof_model::audit::{Deduction, Evidence, Side};
use planproof_model::mutation::{Mutants, TestChange};
use planproof_model::run::{Attempt, Run};
use planproof_model::text::{one_line, truncate_with_note};
use planproof_model::{Call, CheckRun, Finding};
use planproof_project::{Code, Error, Project, Result};
use serde::Serialize;

use crate::views::summary::Diff;

const LINES_AROUND: usize = 2;
const LINES_SHOWN: usize = 40;
const FILE_LIMIT: usize = 8 << 20;

#[derive(Debug, Serialize)]
pub struct SliceProof {
    pub slice: String,
    pub title: String,
    /// The number of the attempt that is shown, starting at 1. Zero if there is no attempt yet.
    pub attempt: usize,
    pub criteria: Vec<Criterion>,
    pub deductions: Vec<Deduction>,
    pub checks: Vec<CheckRun>,
    pub mutants: Mutants,
    pub test_changes: Vec<TestChange>,
    pub attempts: Vec<AttemptRow>,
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
}

#[derive(Debug, Serialize)]
pub struct Citation {
    /// Relative to the repository's root.
    pub path: String,
    pub line: usize,
    pub end_line: usize,
    pub at: Side,
    /// The slice changed one of the lines.
    pub changed: bool,
    /// The cited lines and a few around them, read from git, each with its line number.
    pub lines: Vec<(usize, String)>,
}

#[derive(Debug, Serialize)]
pub struct AttemptRow {
    pub call: Option<Call>,
    /// The findings that the attempt was refused for.
    pub findings: Vec<Finding>,
}

impl SliceProof {
    /// Builds the view of the attempt with the 1-based number `attempt`, or of the last attempt.
    pub fn new(project: &Project, run: &Run, slice: &str, attempt: Option<usize>) -> Result<Self> {
        let unknown = |what: String| {
            Error::input(Code::UnknownSlice, format!("the run has no {what}"))
                .hint("`planproof status` lists the slices")
        };
        let state = run.slice(slice).ok_or_else(|| unknown(format!("slice {}", one_line(slice, 60))))?;
        let number = attempt.unwrap_or(state.attempts.len());
        let shown = number.checked_sub(1).and_then(|index| state.attempts.get(index));
        if shown.is_none() && attempt.is_some() {
            return Err(unknown(format!("attempt {number} at that slice")));
        }
        let is_last = number == state.attempts.len();
        let audit = shown.and_then(Attempt::audit);
        let checks = shown.and_then(|shown| shown.inspection.as_ref()).map_or(&[][..], |inspection| &inspection.checks);
        let remarks = shown.and_then(|shown| Some(&shown.inspection.as_ref()?.remarks));
        let facts = if is_last { run.facts(state) } else { None };
        let own = state.slice.criteria.iter().map(|criterion| {
            (criterion.id.clone(), criterion.text.clone(), criterion.command.as_deref(), criterion.judged)
        });
        let added = facts
            .iter()
            .flat_map(planproof_model::verdict::Facts::questions)
            .filter(|question| audit.is_some() && state.slice.criteria.iter().all(|own| own.id != question.id));
        let commit = if is_last { state.commit.as_ref() } else { None };
        // Compute the diff before the citations: it registers the attempt's credentials with the redactor.
        let diff = shown.map(|shown| {
            Diff::between(project, run, &shown.parent, commit.unwrap_or(&shown.candidate().commit), commit.is_some())
        });
        let mut criteria = Vec::new();
        for (id, text, command, is_judged) in own.chain(added.map(|question| (question.id, question.text, None, true)))
        {
            let answer = audit.and_then(|audit| audit.answer(&id));
            let ran = command.and_then(|command| CheckRun::find(checks, command));
            let is_confirmed =
                state.confirmation.as_ref().is_some_and(|confirmation| confirmation.steps.contains(&text));
            let mut commands = Vec::from_iter(ran.cloned());
            let mut citations = Vec::new();
            let mut plan_quotes = Vec::new();
            for (evidence, shown) in
                answer.iter().flat_map(|answer| &answer.evidence).filter_map(|evidence| Some((evidence, shown?)))
            {
                match evidence {
                    Evidence::Command { command } => {
                        commands.extend(CheckRun::find(checks, command).filter(|cited| Some(*cited) != ran).cloned());
                    }
                    Evidence::Plan { plan } => plan_quotes.push(plan.clone()),
                    Evidence::Lines { .. } => citations.extend(read_citation(project, run, shown, evidence)?),
                }
            }
            let met = match (ran.map(CheckRun::passed), answer) {
                (Some(passed), _) if !passed || !is_judged => Some(passed),
                (_, Some(answer)) => Some(answer.met),
                _ if is_confirmed => Some(true),
                _ => None,
            };
            let failed_before = facts.as_ref().zip(command).is_some_and(|(facts, command)| facts.turned_green(command));
            let reason = answer.map(|answer| answer.reason.clone()).unwrap_or_default();
            criteria.push(Criterion { id, text, met, reason, commands, failed_before, citations, plan_quotes });
        }
        Ok(Self {
            slice: state.slice.id.clone(),
            title: state.slice.title.clone(),
            attempt: number,
            criteria,
            deductions: audit.map(|audit| audit.deductions.clone()).unwrap_or_default(),
            checks: checks.to_vec(),
            mutants: remarks.map(|remarks| remarks.mutants.clone()).unwrap_or_default(),
            test_changes: remarks.map(|remarks| remarks.test_changes.clone()).unwrap_or_default(),
            attempts: state
                .attempts
                .iter()
                .map(|attempt| AttemptRow { call: attempt.call.clone(), findings: attempt.findings().to_vec() })
                .collect(),
            diff: diff.transpose()?,
        })
    }
}

fn read_citation(project: &Project, run: &Run, attempt: &Attempt, evidence: &Evidence) -> Result<Option<Citation>> {
    let Evidence::Lines { path, line, end_line, at, changed, .. } = evidence.clone() else { return Ok(None) };
    let path = run.metadata.project.to_repo(&path).unwrap_or(path);
    let commit = if at == Side::Base { &attempt.parent } else { &attempt.candidate().commit };
    let bytes = project.repo.read(commit, &path, FILE_LIMIT)?.unwrap_or_default();
    let is_near = |number: usize| number + LINES_AROUND >= line && number <= end_line.saturating_add(LINES_AROUND);
    let file = planproof_model::encoding::decode(&bytes);
    let text = planproof_secrets::redact(&file.text);
    let near = (1..).zip(text.lines()).filter(|(number, _)| is_near(*number)).take(LINES_SHOWN);
    let lines = near.map(|(number, text)| (number, truncate_with_note(text, 1000))).collect();
    Ok(Some(Citation { path, line, end_line, at, changed, lines }))
}
