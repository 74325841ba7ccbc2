//! Commit messages, generated from the plan and the proof. No agent writes them.

use planproof_model::audit::Evidence;
use planproof_model::run::{Run, SliceState};
use planproof_model::text::one_line;
use planproof_model::{CommitId, Slice};
use planproof_project::{Project, Result};

/// Commitlint's default limit for a line of the body.
const WIDTH: usize = 100;

/// Returns the subject lines to try, best first.
///
/// A configured subject is the only candidate, and so is a title that is already conventional. Otherwise the style of
/// the recent commits comes first, and the other style second.
pub fn subjects(project: &Project, slice: &Slice, is_style_conventional: bool) -> Vec<String> {
    let title = &sanitize(slice.title.trim_end_matches('.'));
    if let Some(template) = &project.config.commit.subject {
        return vec![one_line(&template.replace("{slice}", &slice.id).replace("{title}", title), WIDTH)];
    }
    if is_conventional(title) {
        return vec![one_line(title, WIDTH)];
    }
    let mut subjects = vec![one_line(title, WIDTH), one_line(&to_conventional(title), WIDTH)];
    if is_style_conventional {
        subjects.reverse();
    }
    subjects
}

/// Returns the subject line for a commit that contains only the backlog and its records.
pub fn subject_for_records(project: &Project, title: &str) -> Result<String> {
    Ok(match &project.config.commit.subject {
        Some(template) => template.replace("{slice}", "records").replace("{title}", title),
        None if uses_conventional_commits(project, &project.head()?.commit)? => {
            to_conventional(title).replacen("feat", "docs", 1)
        }
        None => title.to_owned(),
    })
}

/// Returns whether most of the 20 commits up to `commit` have a Conventional Commits subject.
pub fn uses_conventional_commits(project: &Project, commit: &CommitId) -> Result<bool> {
    let recent = project.repo.subjects(commit, 20)?;
    Ok(recent.iter().filter(|subject| is_conventional(subject)).count() * 2 > recent.len())
}

fn is_conventional(subject: &str) -> bool {
    const TYPES: [&str; 11] =
        ["feat", "fix", "docs", "test", "refactor", "chore", "build", "ci", "perf", "style", "revert"];
    subject.split_once(": ").is_some_and(|(head, _)| TYPES.contains(&head.split(['(', '!']).next().unwrap_or_default()))
}

/// Turns a title into a Conventional Commits subject. The first word decides the type.
fn to_conventional(title: &str) -> String {
    let (verb, rest) = title.split_once(' ').unwrap_or((title, ""));
    let is_plain_word = verb.chars().skip(1).all(char::is_lowercase);
    let verb = if is_plain_word { verb.to_lowercase() } else { verb.to_owned() };
    let kind = match verb.as_str() {
        "fix" | "correct" | "repair" => "fix",
        "document" => "docs",
        "test" => "test",
        "refactor" | "rename" | "move" | "extract" | "simplify" => "refactor",
        _ => "feat",
    };
    format!("{kind}: {verb} {rest}")
}

/// Returns the full message of a slice's commit: the subject, the criteria with their evidence, and the trailers.
pub fn for_slice(project: &Project, run: &Run, state: &SliceState, subject: &str) -> String {
    let audit = state.attempts.last().and_then(|attempt| attempt.audit());
    let mut lines = vec![subject.to_owned(), String::new()];
    lines.extend(wrap(&sanitize(&format!("Slice {} of \"{}\".", state.slice.id, run.config.plan.title)), ""));
    if !state.slice.criteria.is_empty() {
        lines.push(String::new());
    }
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
        lines.extend(wrap(&format!("- {}{evidence}", one_line(&sanitize(&criterion.text), 400)), "  "));
    }

    let trailers = [
        ("Plan", Some(run.metadata.plan_name().to_owned())),
        ("Slice", Some(state.slice.id.clone())),
        ("Run", Some(run.metadata.id.clone())),
        ("Grade", Some(state.grade().map_or("none".to_owned(), |grade| grade.to_string()))),
        ("Proof", state.proof().map(|proof| proof.to_string())),
        ("Tree", state.attempts.last().map(|attempt| attempt.candidate().tree.to_string())),
    ];
    lines.push(String::new());
    lines.extend(
        trailers.into_iter().filter_map(|(key, value)| Some(format!("Planproof-{key}: {}", one_line(&value?, 400)))),
    );
    lines.extend(
        state.waivers.iter().map(|waiver| format!("Planproof-Waived: {}", one_line(&sanitize(&waiver.finding), 80))),
    );
    lines.extend(
        state
            .confirmation
            .iter()
            .map(|confirmation| format!("Planproof-Confirmed-By: {}", one_line(&confirmation.by, 200))),
    );
    lines.extend(project.config.commit.trailers.iter().map(|trailer| one_line(trailer, 400)));
    lines.join("\n") + "\n"
}

/// Makes text from a plan safe for a commit message: redacted, on one line, and with mentions escaped.
pub fn sanitize(text: &str) -> String {
    crate::commits::escape::plain_text(&one_line(&planproof_secrets::redact(text), usize::MAX))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_becomes_a_conventional_subject() {
        assert_eq!(to_conventional("Add sub"), "feat: add sub");
        assert_eq!(to_conventional("Fix the API"), "fix: fix the API");
        assert_eq!(to_conventional("JSON output"), "feat: JSON output");
        assert!(is_conventional("fix(api)!: x") && !is_conventional("Slice: x"));
    }
}
