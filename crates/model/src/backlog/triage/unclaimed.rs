//! Matches dead ends to items that a person wrote, so that triage does not add duplicates.

use std::collections::{HashMap, HashSet};

use crate::backlog::{Backlog, Item, Status, field};
use crate::dead_end::{DeadEnd, DeadEndKind};

/// An index of the items that have no finding, by each word of their title and source.
pub struct Unclaimed {
    by_word: HashMap<String, Vec<usize>>,
    taken: HashSet<usize>,
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}

impl Unclaimed {
    pub fn of(backlog: &Backlog) -> Self {
        let mut by_word: HashMap<_, Vec<_>> = HashMap::new();
        for (index, item) in backlog
            .items
            .iter()
            .enumerate()
            .filter(|(_, item)| item.findings().is_empty() && item.status != Status::Completed)
        {
            for word in words(&item.title).chain(words(item.get(field::SOURCE).unwrap_or_default())) {
                by_word.entry(word).or_default().push(index);
            }
        }
        Self { by_word, taken: HashSet::new() }
    }

    /// Returns the index of the item that describes `found`. Each item is returned at most once.
    pub fn take(&mut self, backlog: &Backlog, found: &DeadEnd) -> Option<usize> {
        let name = if found.kind == DeadEndKind::Incident { &found.title } else { &found.subject };
        let rarest = words(name)
            .map(|word| self.by_word.get(&word).map(Vec::as_slice).unwrap_or_default())
            .min_by_key(|items| items.len())?;
        let index =
            *rarest.iter().find(|index| !self.taken.contains(index) && is_about(&backlog.items[**index], found))?;
        self.taken.insert(index);
        Some(index)
    }
}

/// Returns whether an item that a person wrote clearly describes this dead end.
fn is_about(item: &Item, found: &DeadEnd) -> bool {
    let has = |text: &str, words: &str| {
        let is_edge = |c: Option<char>| c.is_none_or(|c| !c.is_alphanumeric() && !"-_:/".contains(c));
        text.match_indices(words).any(|(at, _)| {
            is_edge(text[..at].chars().next_back())
                && is_edge(
                    text[at + words.len()..]
                        .chars()
                        .next()
                        .filter(|c| *c != ':' || text[at + words.len()..].starts_with(":_")),
                )
        })
    };
    match found.kind {
        DeadEndKind::MissingScript => {
            [format!("`{}`", found.subject), format!(" {}`", found.subject), format!(" {} script", found.subject)]
                .iter()
                .any(|words| item.title.contains(words))
        }
        // An item may name a test file for many reasons.
        DeadEndKind::SkippedTest => has(&item.title, &found.subject) && item.title.to_lowercase().contains("skip"),
        DeadEndKind::StalledProposal | DeadEndKind::UnfinishedPlan => {
            has(item.get(field::SOURCE).unwrap_or_default(), &found.subject)
        }
        DeadEndKind::KnownIssue | DeadEndKind::Incident | DeadEndKind::Todo => {
            item.title.to_lowercase().contains(&found.title.to_lowercase()) && found.title.len() > 15
        }
        DeadEndKind::StaleArtifact => false,
        _ => has(&item.title, &found.subject),
    }
}
