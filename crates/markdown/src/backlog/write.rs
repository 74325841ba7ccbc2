//! Putting a changed backlog back into its file.

use std::cmp::Reverse;

use planproof_model::backlog::{Backlog, Placing, Status};

use super::{BacklogFile, LAST_ID, entry};
use crate::inline;

/// The counts of a triage, by their names in the file's summary.
pub type Summary<'a> = (&'a str, [(&'static str, usize); 4]);

/// A section as it will be written: its own text, and the indexes of its items.
struct Part {
    status: Option<Status>,
    text: String,
    items: Vec<usize>,
}

fn heading(status: Status) -> &'static str {
    match status {
        Status::ReadyToPlan => "Priority 1: Ready to Plan",
        Status::NeedsScoping => "Priority 2: Needs Scoping",
        Status::Deferred => "Priority 3: Deferred",
        Status::Planned => "Planned",
        Status::InProgress => "In Progress",
        Status::Blocked => "Blocked",
        Status::Completed => "Completed",
        Status::Retired => "Retired (Dead Ends)",
    }
}

impl BacklogFile<'_> {
    /// The text of a backlog without items.
    pub fn blank(today: &str) -> String {
        let sections = [Status::ReadyToPlan, Status::NeedsScoping, Status::Deferred, Status::Retired]
            .map(|status| format!("\n## {}\n", heading(status)));
        format!("# Implementation Backlog — {today}\n\n## Triage Summary\n{}", sections.concat())
    }

    /// The file's text for `backlog`, which began as this file's. A `summary` has a triage's date and counts.
    pub fn write(&self, backlog: &Backlog, summary: Option<Summary<'_>>) -> String {
        let newline = self.lines.iter().map(|line| line.ending).find(|ending| !ending.is_empty()).unwrap_or("\n");
        let mut parts = self.parts(backlog, summary, newline);
        let (moving, stays) = (
            |index: &usize| backlog.items[*index].placing != Placing::Stays,
            |index: &usize| backlog.items[*index].placing == Placing::Stays,
        );
        for part in &mut parts {
            part.items.retain(stays);
        }
        for status in Status::ALL {
            let incoming: Vec<_> = (0..backlog.items.len())
                .filter(|index| moving(index) && backlog.items[*index].status == status)
                .collect();
            if incoming.is_empty() {
                continue;
            }
            let at = parts.iter().position(|part| part.status == Some(status)).unwrap_or_else(|| {
                let at = parts
                    .iter()
                    .position(|part| part.status > Some(status))
                    .or(parts.iter().rposition(|part| part.status.is_some()).map(|last| last + 1))
                    .unwrap_or(parts.len());
                parts.insert(
                    at,
                    Part { status: Some(status), text: format!("## {}{newline}", heading(status)), items: Vec::new() },
                );
                at
            });
            parts[at].items = placed(backlog, &parts[at].items, incoming, status);
        }
        let mut text = String::from(if self.has_mark { "\u{feff}" } else { "" });
        // What follows its old neighbour needs nothing between them. Anything else gets a blank line.
        let mut follows = 0;
        let mut push = |piece: &str, lines: Option<&std::ops::Range<usize>>| {
            let body = text.trim_end_matches(['\r', '\n']).len();
            if lines.is_none_or(|lines| lines.start != follows)
                && !text.trim_start_matches('\u{feff}').is_empty()
                && text[body..].matches(newline).count() < 2
            {
                text.truncate(body);
                text.extend([newline, newline]);
            }
            text.push_str(piece);
            follows = lines.map_or(usize::MAX, |lines| lines.end);
        };
        let mut sections = self.sections.iter().peekable();
        for part in &parts {
            push(&part.text, sections.next_if(|section| section.status == part.status).map(|section| &section.lines));
            for index in &part.items {
                match self.entries.get(*index) {
                    Some(entry) => {
                        push(&entry.rewritten(&self.lines, &backlog.items[*index], newline), Some(&entry.lines));
                    }
                    None => push(&entry::written(&backlog.items[*index]).replace('\n', newline), None),
                }
            }
        }
        text
    }

    /// The sections as they are, with the summary and the last id brought up to date.
    fn parts(&self, backlog: &Backlog, summary: Option<Summary<'_>>, newline: &str) -> Vec<Part> {
        let mut memo = (backlog.last_number > self.remembered
            && backlog
                .items
                .iter()
                .zip(0..)
                .any(|(item, index)| self.entries.get(index).is_none_or(|entry| entry.item.id != item.id)))
        .then(|| format!("{LAST_ID}{:03} -->", backlog.last_number));
        let has_memo = self.lines.iter().any(|line| line.text.starts_with(LAST_ID));
        let mut parts = Vec::new();
        for section in &self.sections {
            let lines = &self.lines[section.lines.clone()];
            let mut counts = summary
                .filter(|_| lines.first().is_some_and(|first| inline::words(&first.text) == "triage summary"))
                .map_or(Vec::new(), |(_, counts)| counts.to_vec());
            let mut kept: Vec<String> = Vec::new();
            for line in lines {
                let count = counts
                    .iter()
                    .position(|(name, _)| line.text.to_lowercase().contains(&format!("{}:", name.to_lowercase())));
                let is_title = line.as_heading().is_some_and(|(level, _)| level == 1);
                let new = match (count.map(|at| counts.remove(at)), summary) {
                    (Some((name, number)), _) => format!("- {name}: {number}"),
                    (_, Some((today, _))) if is_title => {
                        pattern!(r"\d{4}-\d\d-\d\d").replace(line.raw, today).into_owned()
                    }
                    _ if line.text.starts_with(LAST_ID) => memo.take().unwrap_or_else(|| line.raw.to_owned()),
                    _ => line.raw.to_owned(),
                };
                kept.push(new + line.ending);
                if let Some(memo) = memo.take_if(|_| is_title && !has_memo && line.as_heading().is_some()) {
                    kept.push(format!("{}{newline}{memo}{newline}", if line.ending.is_empty() { newline } else { "" }));
                }
            }
            let end = kept.iter().rposition(|line| !line.trim().is_empty()).map_or(0, |last| last + 1);
            let lead = if kept.get(end.wrapping_sub(1)).is_some_and(|last| !last.ends_with(['\r', '\n']))
                && !counts.is_empty()
            {
                newline
            } else {
                ""
            };
            kept.insert(
                end,
                counts
                    .iter()
                    .fold(lead.to_owned(), |text, (name, number)| format!("{text}- {name}: {number}{newline}")),
            );
            parts.push(Part { status: section.status, text: kept.concat(), items: section.entries.clone().collect() });
        }
        if let Some((memo, first)) = memo.zip(parts.first_mut()) {
            first.text = format!("{}{memo}{newline}{newline}", first.text);
        }
        parts
    }
}

/// The section's items, with those that come in at their places. Those that stay keep their order.
fn placed(backlog: &Backlog, staying: &[usize], mut incoming: Vec<usize>, status: Status) -> Vec<usize> {
    let item = |index: &usize| &backlog.items[*index];
    let ranked: Vec<_> = incoming.extract_if(.., |index| item(index).placing != Placing::ByScore).collect();

    incoming.sort_by_key(|index| Reverse(item(index).score()));
    // From the end: an item comes in behind the last that scores as much, is pinned, or was never rated.
    let mut reversed = Vec::with_capacity(staying.len() + incoming.len());
    for index in staying.iter().rev() {
        let holds_its_place = |new: &mut usize| {
            item(index).is_pinned() || item(index).ratings.is_none() || item(index).score() >= item(new).score()
        };
        while let Some(new) = incoming.pop_if(|new| holds_its_place(new)) {
            reversed.push(new);
        }
        reversed.push(*index);
    }
    let mut items: Vec<_> = incoming.into_iter().chain(reversed.into_iter().rev()).collect();
    for index in ranked {
        let Placing::At(rank) = item(&index).placing else { continue };
        let at = items
            .iter()
            .enumerate()
            .filter(|(_, other)| item(other).status == status)
            .nth(rank.saturating_sub(1))
            .map_or(items.len(), |(at, _)| at);
        items.insert(at, index);
    }
    items
}
