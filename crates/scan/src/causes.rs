//! Links dead ends to their causes: an issue to the missing script in its title, or an incident to an issue citing it.

use planproof_model::dead_end::{DeadEnd, DeadEndKind};
use planproof_model::paths::file_name;

use crate::Survey;

/// Sets the `cause` of each finding. `found` must be sorted by kind, so that a cause comes before its effects.
pub fn link(survey: &Survey<'_>, found: &mut [DeadEnd]) {
    let effects_start = found.partition_point(|finding| finding.kind <= DeadEndKind::MissingPath);
    let effects_end = found.partition_point(|finding| finding.kind <= DeadEndKind::Incident);
    let texts: Vec<_> = found[effects_start..effects_end].iter().map(|finding| source_text(survey, finding)).collect();
    for (index, text) in (effects_start..effects_end).zip(&texts) {
        let (earlier, rest) = found.split_at_mut(index);
        let effect = &mut rest[0];
        // An issue mentions many things, so its title must name the cause. A run log is about a single failure.
        let words = if effect.kind == DeadEndKind::FailingAgent { text } else { &effect.title };
        let is_named = |cause: &&DeadEnd| match cause.kind {
            DeadEndKind::MissingScript => ["`", "run ", "make ", "just ", "\""]
                .iter()
                .any(|before| has_word(words, &format!("{before}{}", cause.subject))),
            _ => words.contains(&cause.subject),
        };
        let links_here = |(issue, text): &(&DeadEnd, &String)| {
            issue.kind == DeadEndKind::KnownIssue
                && effect.kind == DeadEndKind::Incident
                && text.contains(file_name(&effect.subject))
        };
        let cause = earlier[..effects_start]
            .iter()
            .find(is_named)
            .or_else(|| Some(earlier[effects_start..].iter().zip(&texts).find(links_here)?.0));
        effect.cause = match cause {
            Some(cause) if effect.kind != DeadEndKind::RosterMismatch => {
                Some(cause.cause.clone().unwrap_or_else(|| cause.id.clone()))
            }
            _ => None,
        };
    }
}

fn has_word(text: &str, word: &str) -> bool {
    text.match_indices(word)
        .any(|(at, _)| !text[at + word.len()..].starts_with(|c: char| c.is_alphanumeric() || ":-_".contains(c)))
}

/// Returns up to 200 lines of text about a dead end: a known issue's section, or else the start of its file.
fn source_text(survey: &Survey<'_>, found: &DeadEnd) -> String {
    let Some((place, file)) = found.evidence.first().and_then(|place| Some((place, survey.file(&place.path)?))) else {
        return String::new();
    };
    let lines =
        file.text.lines().skip(if found.kind == DeadEndKind::KnownIssue { place.line - 1 } else { 0 }).enumerate();
    let own = lines
        .take_while(|(index, line)| *index == 0 || found.kind != DeadEndKind::KnownIssue || !line.starts_with('#'));
    own.take(200).map(|(_, line)| line).collect::<Vec<_>>().join("\n")
}
