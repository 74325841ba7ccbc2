//! Which dead ends follow from others: an issue that is about a missing script, or the incident that an issue links to.

use planproof_model::dead_end::{DeadEnd, Kind};
use planproof_model::paths::file_name;

use crate::Survey;

/// `found` is in the order of its kinds, so a cause always comes before what follows from it.
pub fn link(survey: &Survey<'_>, found: &mut [DeadEnd]) {
    let missing = found.partition_point(|one| one.kind <= Kind::MissingPath);
    let last = found.partition_point(|one| one.kind <= Kind::Incident);
    let accounts: Vec<_> = found[missing..last].iter().map(|one| account(survey, one)).collect();
    for (index, text) in (missing..last).zip(&accounts) {
        let (earlier, rest) = found.split_at_mut(index);
        let effect = &mut rest[0];
        // An issue names many things in passing, so its title has to name the cause. A log has only the one story.
        let words = if effect.kind == Kind::FailingAgent { text } else { &effect.title };
        let is_named = |cause: &&DeadEnd| match cause.kind {
            Kind::MissingScript => ["`", "run ", "make ", "just ", "\""]
                .iter()
                .any(|before| has_word(words, &format!("{before}{}", cause.subject))),
            _ => words.contains(&cause.subject),
        };
        let links_here = |(issue, text): &(&DeadEnd, &String)| {
            issue.kind == Kind::KnownIssue && effect.kind == Kind::Incident && text.contains(file_name(&effect.subject))
        };
        let cause = earlier[..missing]
            .iter()
            .find(is_named)
            .or_else(|| Some(earlier[missing..].iter().zip(&accounts).find(links_here)?.0));
        effect.cause = cause
            .filter(|_| effect.kind != Kind::RosterMismatch)
            .map(|cause| cause.cause.clone().unwrap_or_else(|| cause.id.clone()));
    }
}

fn has_word(text: &str, word: &str) -> bool {
    text.match_indices(word)
        .any(|(at, _)| !text[at + word.len()..].starts_with(|c: char| c.is_alphanumeric() || ":-_".contains(c)))
}

/// What is written of a dead end: from its first place to the next heading, or its whole log.
fn account(survey: &Survey<'_>, found: &DeadEnd) -> String {
    let Some((place, file)) = found.evidence.first().and_then(|place| Some((place, survey.file(&place.path)?))) else {
        return String::new();
    };
    let lines = file.text.lines().skip(if found.kind == Kind::KnownIssue { place.line - 1 } else { 0 }).enumerate();
    let own = lines.take_while(|(index, line)| *index == 0 || found.kind != Kind::KnownIssue || !line.starts_with('#'));
    own.take(200).map(|(_, line)| line).collect::<Vec<_>>().join("\n")
}
