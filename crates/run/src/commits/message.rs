//! Commit messages, generated from the plan and the proof.

use itertools::Itertools;
use planproof_markdown::{commit_message, reasoning};
use planproof_model::audit::Evidence;
use planproof_model::run::{Attempt, Run, SliceState};
use planproof_model::text::one_line;
use planproof_model::{Reason, SliceKind};
use planproof_project::{Project, Result};

use super::subject::{self, Topic};
use super::{escape, local_paths};

/// Commitlint's default limit for a line of the body.
pub(super) const WIDTH: usize = 100;
/// The most characters of one paragraph of a request.
const PARAGRAPH_LIMIT: usize = 800;

/// Returns the messages to try for a slice's commit, best first. They differ only in their subjects.
pub fn for_slice(project: &Project, run: &Run, state: &SliceState, is_style_conventional: bool) -> Vec<String> {
    let slice = &state.slice;
    let is_from_plan = !slice.purpose.is_added() && slice.purpose != SliceKind::Request;
    let given = match state.merge() {
        Some(merge) => Some(format!("Merge {} into {}", merge.onto, run.metadata.branch)),
        None if is_from_plan => commit_message(&slice.text),
        None => None,
    };
    let (title, given_body) = match given.as_deref() {
        Some(given) => given.split_once('\n').unwrap_or((given, "")),
        None if slice.purpose == SliceKind::FinalReview => ("Fix what the final review found", ""),
        None => (slice.title.as_str(), ""),
    };
    let changes = match run.facts(state) {
        Some(facts) if state.merge().is_none() => facts.changes,
        _ => &[],
    };
    let topic = Topic { slice: &slice.id, title, is_given: given.is_some(), changes };

    let explanation = if given_body.trim().is_empty() { explanation(run, state) } else { paragraphs(given_body) };
    let mut parts: Vec<_> = explanation.iter().map(|text| format_paragraph(project, text)).collect();
    if is_from_plan {
        parts.push(format_paragraph(project, &format!("Slice {} of \"{}\".", slice.id, run.config.plan.title)));
        parts.push(format_paragraph(project, &criteria(run, state).join("\n")));
    }
    parts.push(trailers(project, run, state).join("\n"));
    let body = parts.iter().filter(|part| !part.is_empty()).join("\n\n");
    subject::subjects(project, &topic, is_style_conventional)
        .iter()
        .map(|subject| format!("{subject}\n\n{body}\n"))
        .collect()
}

/// Returns the message of one commit that holds the whole run.
pub fn for_squash(project: &Project, run: &Run) -> Result<String> {
    let slices: Vec<_> = run.commits().into_iter().filter(|state| state.merge().is_none()).collect();
    let changes: Vec<_> =
        slices.iter().filter_map(|state| run.facts(state)).flat_map(|facts| facts.changes.to_vec()).collect();
    let topic = Topic { slice: "all", title: &run.config.plan.title, is_given: false, changes: &changes };
    let mut paragraphs = purpose(run);
    if slices.len() > 1 {
        paragraphs.push(slices.iter().map(|state| format!("- {}", state.slice.title)).join("\n"));
    }
    let mut trailers = Vec::from_iter(plan_trailer(run));
    trailers.push(format!("Planproof-Run: {}", run.metadata.id));
    trailers.extend(run.passed().into_iter().flat_map(|state| answer_trailers(project, state)).unique());
    trailers.extend(project.config.commit.trailers.iter().map(|trailer| one_line(trailer, 400)));
    let body = paragraphs.iter().map(|text| format_paragraph(project, text)).chain([trailers.join("\n")]).join("\n\n");
    Ok(format!("{}\n\n{body}\n", subject::subject_on_head(project, &topic)?))
}

/// Returns the paragraphs that say what the whole run is for.
pub fn purpose(run: &Run) -> Vec<String> {
    match run.slices.first() {
        Some(request) if run.config.plan.is_request() => explanation(run, request),
        _ => reasoning(&run.config.plan.context),
    }
}

/// Returns the paragraphs that say why the slice's change is made.
fn explanation(run: &Run, state: &SliceState) -> Vec<String> {
    let slice = &state.slice;
    match slice.purpose {
        SliceKind::Request | SliceKind::FollowUp => {
            let after_title = slice.text.strip_prefix(&slice.title).map(|rest| rest.trim_start_matches('.'));
            paragraphs(after_title.unwrap_or(&slice.text)).into_iter().take(3).collect()
        }
        SliceKind::Sync => {
            let conflicts =
                state.merge().iter().flat_map(|merge| &merge.conflicts).map(|path| format!("- {path}")).join("\n");
            if conflicts.is_empty() { Vec::new() } else { vec!["Conflicts were resolved in:".to_owned(), conflicts] }
        }
        SliceKind::FinalReview => {
            let findings = state
                .attempts
                .iter()
                .flat_map(Attempt::findings)
                .filter(|finding| finding.reason == Reason::AuditFailed);
            let refused =
                state.attempts.iter().filter(|attempt| !attempt.findings().is_empty()).filter_map(Attempt::audit);
            let mut problems: Vec<_> =
                refused.flat_map(|audit| &audit.deductions).map(|deduction| &deduction.finding).collect();
            if problems.is_empty() {
                problems.extend(findings.map(|finding| &finding.summary));
            }
            vec![problems.into_iter().unique().map(|problem| format!("- {}", one_line(problem, 400))).join("\n")]
        }
        _ => {
            let own = reasoning(&slice.text);
            if own.is_empty() { reasoning(&run.config.plan.context).into_iter().take(1).collect() } else { own }
        }
    }
}

/// Splits a text into paragraphs, without code fences and without lines that would pass for planproof's trailers.
fn paragraphs(text: &str) -> Vec<String> {
    let lines = text.lines().map(str::trim).filter(|line| !line.starts_with("```") && !line.starts_with("Planproof-"));
    let text = lines.collect::<Vec<_>>().join("\n");
    let paragraphs = text.split("\n\n").map(str::trim).filter(|paragraph| !paragraph.is_empty());
    paragraphs.map(|paragraph| planproof_model::text::truncate_with_note(paragraph, PARAGRAPH_LIMIT)).collect()
}

/// Sanitizes and wraps a paragraph. Each bullet and each line such as `Refs: 12` stays on a line of its own.
fn format_paragraph(project: &Project, paragraph: &str) -> String {
    let mut items: Vec<String> = Vec::new();
    for line in paragraph.lines() {
        match items.last_mut() {
            Some(item) if !pattern!(r"^([-*] |[\w-]+: |BREAKING CHANGE: )").is_match(line) => item.extend([" ", line]),
            _ => items.push(line.to_owned()),
        }
    }
    let format = |item: &String| wrap(&sanitize(project, item), if item.starts_with(['-', '*']) { "  " } else { "" });
    items.iter().flat_map(format).join("\n")
}

/// Returns a bullet for each criterion, with its evidence.
fn criteria(run: &Run, state: &SliceState) -> Vec<String> {
    let audit = state.last_audit();
    let mut bullets = Vec::new();
    for criterion in &state.slice.criteria {
        let cited = audit.and_then(|audit| audit.answer(&criterion.id)).and_then(|answer| answer.evidence.first());
        let failed_before = criterion
            .command
            .as_ref()
            .zip(run.facts(state))
            .is_some_and(|(command, facts)| facts.turned_green(command));
        let evidence = match cited {
            Some(Evidence::Lines { path, line, .. }) => format!(" ({path}:{line})"),
            _ if criterion.manual => " (confirmed by a person)".to_owned(),
            _ if failed_before => " (failed before)".to_owned(),
            _ => String::new(),
        };
        bullets.push(format!("- {}{evidence}", one_line(&planproof_secrets::redact(&criterion.text), 400)));
    }
    bullets
}

fn trailers(project: &Project, run: &Run, state: &SliceState) -> Vec<String> {
    let proof = [
        ("Slice", Some(state.slice.id.clone())),
        ("Run", Some(run.metadata.id.clone())),
        ("Grade", Some(state.grade().map_or("none".to_owned(), |grade| grade.to_string()))),
        ("Proof", state.proof().map(|proof| proof.to_string())),
        ("Tree", state.attempts.last().map(|attempt| attempt.candidate().tree.to_string())),
    ];
    let proof =
        proof.into_iter().filter_map(|(key, value)| Some(format!("Planproof-{key}: {}", one_line(&value?, 400))));
    let configured = project.config.commit.trailers.iter().map(|trailer| one_line(trailer, 400));
    plan_trailer(run).into_iter().chain(proof).chain(answer_trailers(project, state)).chain(configured).collect()
}

fn plan_trailer(run: &Run) -> Option<String> {
    if run.config.plan.is_request() {
        None
    } else {
        Some(format!("Planproof-Plan: {}", one_line(run.metadata.plan_name(), 400)))
    }
}

/// Returns the trailers for what a person has waived or confirmed.
fn answer_trailers(project: &Project, state: &SliceState) -> Vec<String> {
    let waived = state
        .waivers
        .iter()
        .map(|waiver| format!("Planproof-Waived: {}", one_line(&sanitize(project, &waiver.finding), 80)));
    let confirmed =
        state.confirmation.iter().map(|given| format!("Planproof-Confirmed-By: {}", one_line(&given.by, 200)));
    waived.chain(confirmed).collect()
}

/// Makes text safe for a commit message: redacted, on one line, without local paths, and with mentions escaped.
pub fn sanitize(project: &Project, text: &str) -> String {
    escape::plain_text(&one_line(&local_paths::remove(project, &planproof_secrets::redact(text)), usize::MAX))
}

/// Removes the comment lines that a hook added to `draft`.
pub fn without_comments(message: &str, draft: &str) -> String {
    let is_kept = |line: &&str| !line.starts_with('#') || draft.lines().any(|draft_line| draft_line == *line);
    message.lines().filter(is_kept).collect::<Vec<_>>().join("\n")
}

/// Wraps `text` at 72 columns, and prefixes every line but the first with `indent`. Overlong words are truncated.
fn wrap(text: &str, indent: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace().map(|word| one_line(word, WIDTH - indent.len())) {
        match lines.last_mut() {
            Some(line)
                if line.chars().count() + word.chars().count() < 72
                    || line == "-" && word.chars().count() < WIDTH - 1 =>
            {
                line.extend([" ", &word]);
            }
            Some(_) => lines.push(format!("{indent}{word}")),
            None => lines.push(word),
        }
    }
    lines
}
