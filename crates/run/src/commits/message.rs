//! Commit messages, written from the plan and the proof. No agent has a say in them.

use planproof_model::audit::Evidence;
use planproof_model::run::{Run, SliceState};
use planproof_model::text::one_line;
use planproof_model::{CommitId, Slice};
use planproof_project::{Project, Result};

/// Commitlint's default limit for a line of the body.
const WIDTH: usize = 100;

/// The subjects to try, best first: the configured one, or else the style of the latest commits and then the other.
pub fn subjects(project: &Project, slice: &Slice, is_style_conventional: bool) -> Vec<String> {
    let title = &as_text(slice.title.trim_end_matches('.'));
    if let Some(form) = &project.config.commit.subject {
        return vec![one_line(&form.replace("{slice}", &slice.id).replace("{title}", title), WIDTH)];
    }
    if is_conventional(title) {
        return vec![one_line(title, WIDTH)];
    }
    let mut subjects = vec![one_line(title, WIDTH), one_line(&conventional(title), WIDTH)];
    if is_style_conventional {
        subjects.reverse();
    }
    subjects
}

/// For a commit that holds only the backlog and its records.
pub fn subject_for_records(project: &Project, title: &str) -> Result<String> {
    Ok(match &project.config.commit.subject {
        Some(form) => form.replace("{slice}", "records").replace("{title}", title),
        None if are_conventional(project, &project.head()?.commit)? => conventional(title).replacen("feat", "docs", 1),
        None => title.to_owned(),
    })
}

pub fn are_conventional(project: &Project, commit: &CommitId) -> Result<bool> {
    let recent = project.repo.subjects(commit, 20)?;
    Ok(recent.iter().filter(|subject| is_conventional(subject)).count() * 2 > recent.len())
}

fn is_conventional(subject: &str) -> bool {
    const TYPES: [&str; 11] =
        ["feat", "fix", "docs", "test", "refactor", "chore", "build", "ci", "perf", "style", "revert"];
    subject.split_once(": ").is_some_and(|(head, _)| TYPES.contains(&head.split(['(', '!']).next().unwrap_or_default()))
}

fn conventional(title: &str) -> String {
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

pub fn for_slice(project: &Project, run: &Run, state: &SliceState, subject: &str) -> String {
    let audit = state.attempts.last().and_then(|attempt| attempt.audit());
    let mut lines = vec![subject.to_owned(), String::new()];
    lines.extend(wrap(&as_text(&format!("Slice {} of \"{}\".", state.slice.id, run.config.plan.title)), ""));
    if !state.slice.criteria.is_empty() {
        lines.push(String::new());
    }
    for criterion in &state.slice.criteria {
        let cited = audit.and_then(|audit| audit.answer(&criterion.id)).and_then(|answer| answer.evidence.first());
        let was_red = criterion
            .command
            .as_ref()
            .zip(run.facts(state))
            .is_some_and(|(command, facts)| facts.turned_green(command));
        let how = match cited {
            Some(Evidence::Lines { path, line, .. }) => format!(" ({path}:{line})"),
            _ if criterion.manual => " (confirmed by a person)".to_owned(),
            _ if was_red => " (failed before)".to_owned(),
            _ => String::new(),
        };
        lines.extend(wrap(&format!("- {}{how}", one_line(&as_text(&criterion.text), 400)), "  "));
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
        state.waivers.iter().map(|waiver| format!("Planproof-Waived: {}", one_line(&as_text(&waiver.finding), 80))),
    );
    lines
        .extend(state.confirmation.iter().map(|given| format!("Planproof-Confirmed-By: {}", one_line(&given.by, 200))));
    lines.extend(project.config.commit.trailers.iter().map(|trailer| one_line(trailer, 400)));
    lines.join("\n") + "\n"
}

/// Words from a plan, as a commit message may hold them.
pub fn as_text(words: &str) -> String {
    crate::commits::inert::plain(&one_line(&planproof_secrets::redact(words), usize::MAX))
}

/// The message without the comment lines that a hook added to the draft.
pub fn without_comments(message: &str, draft: &str) -> String {
    let is_kept = |line: &&str| !line.starts_with('#') || draft.lines().any(|own| own == *line);
    message.lines().filter(is_kept).collect::<Vec<_>>().join("\n")
}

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
        assert_eq!(conventional("Add sub"), "feat: add sub");
        assert_eq!(conventional("Fix the API"), "fix: fix the API");
        assert_eq!(conventional("JSON output"), "feat: JSON output");
        assert!(is_conventional("fix(api)!: x") && !is_conventional("Slice: x"));
    }
}
