//! Writes a changed backlog back into the text of its file.

use std::cmp::Reverse;

use planproof_model::backlog::{Backlog, Placement, Status};

use super::{BacklogFile, LAST_ID_PREFIX, entry};
use crate::inline;

/// The date of a triage and its counts, each with its name in the file's "Triage Summary" section.
pub type Summary<'a> = (&'a str, [(&'static str, usize); 4]);

/// A section to be written: its text before the first item, and the indexes of its items.
struct OutputSection {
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
    /// Returns the text of an empty backlog.
    pub fn blank(today: &str) -> String {
        let sections = [Status::ReadyToPlan, Status::NeedsScoping, Status::Deferred, Status::Retired]
            .map(|status| format!("\n## {}\n", heading(status)));
        format!("# Implementation Backlog — {today}\n\n## Triage Summary\n{}", sections.concat())
    }

    /// Returns the file's new text. `backlog` must be a modified copy of `self.backlog`, with new items at the end.
    pub fn write(&self, backlog: &Backlog, summary: Option<Summary<'_>>) -> String {
        let newline = self.lines.iter().map(|line| line.ending).find(|ending| !ending.is_empty()).unwrap_or("\n");
        let mut parts = self.parts(backlog, summary, newline);
        let stays = |index: &usize| backlog.items[*index].placing == Placement::Stays;
        for part in &mut parts {
            part.items.retain(stays);
        }
        for status in Status::ALL {
            let incoming: Vec<_> = (0..backlog.items.len())
                .filter(|index| !stays(index) && backlog.items[*index].status == status)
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
                    OutputSection {
                        status: Some(status),
                        text: format!("## {}{newline}", heading(status)),
                        items: Vec::new(),
                    },
                );
                at
            });
            parts[at].items = merge_items(backlog, &parts[at].items, incoming, status);
        }
        let mut text = String::from(if self.has_byte_order_mark { "\u{feff}" } else { "" });
        // Pieces that were adjacent in the old file are joined directly. All others are separated by a blank line.
        let mut previous_end = 0;
        let mut push = |piece: &str, lines: Option<&std::ops::Range<usize>>| {
            let body = text.trim_end_matches(['\r', '\n']).len();
            if lines.is_none_or(|lines| lines.start != previous_end)
                && !text.trim_start_matches('\u{feff}').is_empty()
                && text[body..].matches(newline).count() < 2
            {
                text.truncate(body);
                text.extend([newline, newline]);
            }
            text.push_str(piece);
            previous_end = lines.map_or(usize::MAX, |lines| lines.end);
        };
        let mut sections = self.sections.iter().peekable();
        for part in &parts {
            push(&part.text, sections.next_if(|section| section.status == part.status).map(|section| &section.lines));
            for index in &part.items {
                match self.entries.get(*index) {
                    Some(entry) => {
                        push(&entry.rewrite(&self.lines, &backlog.items[*index], newline), Some(&entry.lines));
                    }
                    None => push(&entry::format_new_item(&backlog.items[*index]).replace('\n', newline), None),
                }
            }
        }
        text
    }

    /// Returns the existing sections, with the triage summary and the "last id" comment updated.
    fn parts(&self, backlog: &Backlog, summary: Option<Summary<'_>>, newline: &str) -> Vec<OutputSection> {
        let has_new_id = || {
            backlog
                .items
                .iter()
                .enumerate()
                .any(|(index, item)| self.entries.get(index).is_none_or(|entry| entry.item.id != item.id))
        };
        let mut last_id_comment = if backlog.last_number > self.recorded_last_number && has_new_id() {
            Some(format!("{LAST_ID_PREFIX}{:03} -->", backlog.last_number))
        } else {
            None
        };
        let has_last_id_comment = self.lines.iter().any(|line| line.text.starts_with(LAST_ID_PREFIX));
        let mut parts = Vec::new();
        for section in &self.sections {
            let lines = &self.lines[section.lines.clone()];
            let is_summary = || lines.first().is_some_and(|first| inline::words(&first.text) == "triage summary");
            let mut counts = match summary {
                Some((_, counts)) if is_summary() => counts.to_vec(),
                _ => Vec::new(),
            };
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
                    _ if line.text.starts_with(LAST_ID_PREFIX) => {
                        last_id_comment.take().unwrap_or_else(|| line.raw.to_owned())
                    }
                    _ => line.raw.to_owned(),
                };
                kept.push(new + line.ending);
                if is_title
                    && !has_last_id_comment
                    && let Some(last_id_comment) = last_id_comment.take()
                {
                    kept.push(format!(
                        "{}{newline}{last_id_comment}{newline}",
                        if line.ending.is_empty() { newline } else { "" }
                    ));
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
            parts.push(OutputSection {
                status: section.status,
                text: kept.concat(),
                items: section.entries.clone().collect(),
            });
        }
        if let Some((last_id_comment, first)) = last_id_comment.zip(parts.first_mut()) {
            first.text = format!("{}{last_id_comment}{newline}{newline}", first.text);
        }
        parts
    }
}

/// Merges the `incoming` items into a section by score or requested rank. The `staying` items keep their order.
fn merge_items(backlog: &Backlog, staying: &[usize], mut incoming: Vec<usize>, status: Status) -> Vec<usize> {
    let item = |index: &usize| &backlog.items[*index];
    let ranked: Vec<_> = incoming.extract_if(.., |index| item(index).placing != Placement::ByScore).collect();

    incoming.sort_by_key(|index| Reverse(item(index).score()));
    // Merge from the end: a new item goes after the last item that scores at least as high, is pinned or is unrated.
    let mut reversed = Vec::with_capacity(staying.len() + incoming.len());
    for index in staying.iter().rev() {
        let stays_ahead_of = |new: &mut usize| {
            item(index).is_pinned() || item(index).ratings.is_none() || item(index).score() >= item(new).score()
        };
        while let Some(new) = incoming.pop_if(|new| stays_ahead_of(new)) {
            reversed.push(new);
        }
        reversed.push(*index);
    }
    let mut items: Vec<_> = incoming.into_iter().chain(reversed.into_iter().rev()).collect();
    for index in ranked {
        let Placement::At(rank) = item(&index).placing else { continue };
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
