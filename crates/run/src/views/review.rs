//! What a person should look at before landing a run, each with the command that acts on it.

use itertools::Itertools;
use planproof_model::audit::{Deduction, Evidence};
use planproof_model::mutation::Survivor;
use planproof_model::run::{Run, SliceState, SliceStatus};
use planproof_model::text::{code_span, one_line};
use planproof_model::{Slice, SliceKind};
use planproof_project::{Code, Error, Project, Result, shell_quote};
use serde::Serialize;

use crate::additions::FollowUp;

#[derive(Clone, Debug, Serialize)]
pub struct ReviewItem {
    pub kind: ReviewKind,
    pub slice: String,
    pub text: String,
    /// The file and line, as `path:line`.
    pub place: Option<String>,
    /// `None` if the run has ended, so that no command acts on it.
    pub command: Option<String>,
}

/// The kinds, in the order in which they are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ReviewKind {
    Blocked,
    Question,
    Waiver,
    Deduction,
    ChangedTest,
    PlanEdit,
    Note,
    Survivor,
}

/// Lists the items, without the deductions and mutants that a follow-up has dealt with.
pub fn items(project: &Project, run: &Run) -> Vec<ReviewItem> {
    let plan = shell_quote(&project.shown(&run.metadata.plan));
    let mut items = Vec::new();
    let mut add = |kind, slice: &str, text: String, place: Option<String>, verb: &str, flags: &str| {
        let is_possible = run.ending.is_none() || verb == "diff";
        let command =
            if is_possible { Some(format!("planproof {verb} {plan} {flags}").trim_end().to_owned()) } else { None };
        items.push(ReviewItem { kind, slice: slice.to_owned(), text, place, command });
    };
    for question in run.questions() {
        for reason in question.reasons {
            add(ReviewKind::Question, &question.slice, reason, None, "review", "");
        }
    }
    for (number, (state, deduction)) in (1..).zip(deductions(run)) {
        if is_followed_up(run, &deduction_key(number)) {
            continue;
        }
        let text = format!("{} (-{} {})", one_line(&deduction.finding, 2000), deduction.points, deduction.dimension);
        let flags = format!("--deduction {number}");
        add(ReviewKind::Deduction, &state.slice.id, text, place(deduction), "followup", &flags);
    }
    for edit in run.plan_edits() {
        add(ReviewKind::PlanEdit, &edit.slice, edit.what, None, "followup", "--text TEXT");
    }
    for (state, survivor) in open_survivors(run) {
        let place = format!("{}:{}", survivor.path, survivor.line);
        add(ReviewKind::Survivor, &state.slice.id, survivor.change.clone(), Some(place), "followup", "--mutants");
    }
    for state in run.slices.iter().filter(|state| !state.slice.optional) {
        let (id, of_slice) = (&state.slice.id, format!("--slice {}", shell_quote(&state.slice.id)));
        if state.status() == SliceStatus::Blocked {
            for finding in state.open_findings() {
                add(ReviewKind::Blocked, id, format!("{}: {}", finding.reason, finding.summary), None, "status", "");
            }
        }
        for waiver in &state.waivers {
            let text = format!("{}, by {}: {}", waiver.finding, waiver.by, waiver.reason);
            add(ReviewKind::Waiver, id, text, None, "diff", &of_slice);
        }
        for change in run.facts(state).iter().flat_map(|facts| &facts.remarks.test_changes) {
            let path = shell_quote(&project.shown_from_root(&change.path));
            add(ReviewKind::ChangedTest, id, change.to_string(), None, "diff", &format!("{of_slice} -- {path}"));
        }
        for note in state.agent_notes() {
            add(ReviewKind::Note, id, note, None, "followup", "--text TEXT");
        }
    }
    items.sort_by_key(|item| item.kind);
    items
}

/// Returns a follow-up for the deductions with these numbers, and with `mutants` for the mutants that survived.
pub fn follow_up(run: &Run, numbers: &[usize], mutants: bool) -> Result<FollowUp> {
    let usage = |message: String| {
        Error::input(Code::Usage, message).hint("`planproof summary` lists what there is to follow up")
    };
    let all: Vec<_> = deductions(run).collect();
    let (mut follow_up, mut paragraphs) = (FollowUp::default(), Vec::new());
    for number in numbers.iter().unique() {
        let (_, deduction) = number
            .checked_sub(1)
            .and_then(|index| all.get(index))
            .ok_or_else(|| usage(format!("the run has no deduction {number}")))?;
        let place = place(deduction).map(|place| format!(" in {}", code_span(&place))).unwrap_or_default();
        paragraphs.push(format!("The audit found a flaw{place}: {}", one_line(&deduction.finding, 2000)));
        // The auditor's advice is shown as data, so that its words cannot permit a change to a test.
        follow_up.attachment.extend(["The auditor's advice: ", &one_line(&deduction.fix, 2000), "\n"]);
        let advice = Slice::for_request(&deduction.fix, SliceKind::FollowUp).title;
        let is_advice_a_title = numbers.len() == 1 && advice.split(' ').count() > 3;
        follow_up.title = Some(if is_advice_a_title { advice } else { "Fix what the audit found".to_owned() });
        follow_up.feedback.push(deduction_key(*number));
    }
    if mutants {
        let survivors: Vec<_> = open_survivors(run).collect();
        if survivors.is_empty() {
            return Err(usage("no mutant has survived".to_owned()));
        }
        paragraphs.push(
            "No test noticed these deliberate faults. Add tests that do, unless a fault changes no behaviour:"
                .to_owned(),
        );
        paragraphs.push(survivors.iter().map(|(_, survivor)| format!("- {survivor}")).join("\n"));
        follow_up.title.get_or_insert_with(|| "Test what the mutants left untested".to_owned());
        follow_up.feedback.extend(survivors.iter().map(|(state, _)| mutants_key(state)).unique());
    }
    Ok(FollowUp { text: paragraphs.join("\n\n"), ..follow_up })
}

/// Returns the deductions of audits that still passed. Later slices only add to the end, so their numbers stay.
fn deductions(run: &Run) -> impl Iterator<Item = (&SliceState, &Deduction)> {
    run.built().into_iter().flat_map(|state| {
        state.last_audit().into_iter().flat_map(|audit| &audit.deductions).map(move |deduction| (state, deduction))
    })
}

fn open_survivors(run: &Run) -> impl Iterator<Item = (&SliceState, &Survivor)> {
    run.built().into_iter().filter(|state| !is_followed_up(run, &mutants_key(state))).flat_map(|state| {
        run.facts(state)
            .into_iter()
            .flat_map(|facts| &facts.remarks.mutants.survivors)
            .map(move |survivor| (state, survivor))
    })
}

fn place(deduction: &Deduction) -> Option<String> {
    deduction.evidence.iter().find_map(|evidence| match evidence {
        Evidence::Lines { path, line, .. } => Some(format!("{path}:{line}")),
        _ => None,
    })
}

fn deduction_key(number: usize) -> String {
    format!("deduction-{number}")
}

fn mutants_key(state: &SliceState) -> String {
    format!("mutants-{}", state.slice.id)
}

fn is_followed_up(run: &Run, key: &String) -> bool {
    let passed = run.slices.iter().filter(|state| state.commit.is_some());
    passed.filter_map(|state| state.addition.as_ref()).any(|addition| addition.feedback.contains(key))
}
