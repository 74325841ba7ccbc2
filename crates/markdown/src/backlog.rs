//! The backlog's file. People edit and merge it, so only what has changed is ever written again.

mod entry;
mod write;

use std::collections::HashMap;
use std::ops::Range;

use planproof_model::backlog::{Backlog, Item, Placing, Status};
use planproof_model::dead_end::fingerprint;

use self::entry::Entry;
pub use self::entry::as_text;
pub use self::write::Summary;
use crate::lines::{self, Kind, Line};
use crate::{Problem, inline};

/// The largest backlog, in bytes.
pub const SIZE_LIMIT: usize = 64 << 20;
const LAST_ID: &str = "<!-- last id: BACKLOG-";

/// A heading that may have items under it.
struct Section {
    status: Option<Status>,
    /// Its heading, and all up to its first item.
    lines: Range<usize>,
    entries: Range<usize>,
}

pub struct BacklogFile<'a> {
    lines: Vec<Line<'a>>,
    has_mark: bool,
    sections: Vec<Section>,
    /// One for each item that was read.
    entries: Vec<Entry>,
    /// The highest id that the file itself remembers.
    remembered: u64,
    pub backlog: Backlog,
    pub warnings: Vec<Problem>,
}

impl<'a> BacklogFile<'a> {
    pub fn read(text: &'a str) -> Result<Self, Problem> {
        let (lines, warnings) = lines::split(text);
        let is_marker = |line: &&Line<'_>| {
            ["<<<<<<<", ">>>>>>>", "|||||||"]
                .iter()
                .any(|mark| line.raw.strip_prefix(mark).is_some_and(|rest| rest.is_empty() || rest.starts_with(' ')))
        };
        if let Some(line) = lines.iter().find(is_marker) {
            return Err(Problem::new(
                line.number,
                "a merge has left conflict markers here",
                "resolve the conflict, then give the command again",
            ));
        }
        let remembered = lines
            .iter()
            .filter_map(|line| line.text.strip_prefix(LAST_ID)?.split(' ').next()?.parse().ok())
            .max()
            .unwrap_or(0);
        let has_mark = text.starts_with('\u{feff}');
        let mut file = Self {
            lines,
            has_mark,
            sections: Vec::new(),
            entries: Vec::new(),
            remembered,
            backlog: Backlog::default(),
            warnings,
        };
        file.outline()?;
        file.identify()?;
        Ok(file)
    }

    fn outline(&mut self) -> Result<(), Problem> {
        let heading = |at: usize| {
            if let Kind::Heading(level) = self.lines[at].kind {
                Some((at, level, self.lines[at].as_heading().map_or(&*self.lines[at].text, |(_, text)| text)))
            } else {
                None
            }
        };
        // Each has its line, an item's id and title, and the status of its section.
        let mut starts = vec![(0, None, None)];
        let (mut item_level, mut section) = (usize::MAX, (0, None));
        for (at, level, text) in (0..self.lines.len()).filter_map(heading) {
            let named = entry::heading(text).filter(|_| level > 1);
            let is_part_of_an_item = named.is_none() && level > item_level;
            if named.is_some() || (!is_part_of_an_item && section.1.is_some() && level > section.0) {
                starts.push((at, Some(named.unwrap_or_else(|| (String::new(), text.to_owned()))), section.1));
                item_level = level;
            } else if !is_part_of_an_item {
                (item_level, section) = (usize::MAX, (level, section_status(text).filter(|_| level > 1)));
                starts.push((at, None, section.1));
            }
        }
        let ends: Vec<_> = starts.iter().skip(1).map(|start| start.0).chain([self.lines.len()]).collect();
        for ((at, item, status), end) in starts.into_iter().zip(ends) {
            let Some((id, title)) = item else {
                self.sections.push(Section { status, lines: at..end, entries: self.entries.len()..self.entries.len() });
                continue;
            };
            let entry = Entry::read(&self.lines, at..end, (id, title), status)?;
            if let Some(around) = status.filter(|around| {
                // A status is often changed in place, but an item is moved for a purpose.
                *around != entry.item.status && entry.item.status <= Status::Deferred
            }) {
                let message = format!("this item is {}, and stands among those that are {around}", entry.item.status);
                self.warnings.push(Problem::new(
                    at + 1,
                    message,
                    "its Status line counts: change that, or move the item",
                ));
            }
            self.entries.push(entry);
            if let Some(section) = self.sections.last_mut() {
                section.entries.end = self.entries.len();
            }
        }
        Ok(())
    }

    /// Gives each item without an id the one that it will be written with.
    fn identify(&mut self) -> Result<(), Problem> {
        let number = |item: &Item| item.id.strip_prefix("BACKLOG-")?.parse::<u64>().ok();
        self.backlog.last_number =
            self.entries.iter().filter_map(|entry| number(&entry.item)).fold(self.remembered, u64::max);
        let mut seen = HashMap::new();
        for entry in &mut self.entries {
            if entry.item.id == "RETIRED" {
                entry.item.id = format!("RETIRED-{}", &fingerprint(&entry.item.title)[..6]);
            }
            let mut item = entry.item.clone();
            if item.id.is_empty() {
                item.id = self.backlog.next_id();
            }
            // A rating was changed by hand.
            item.placing = if entry.is_sum_stale { Placing::ByScore } else { Placing::Stays };
            if let Some(first) =
                seen.insert(number(&item).map_or_else(|| item.id.clone(), |number| number.to_string()), item.line)
            {
                let hint = "give one of the two an id that is not yet used, or delete it";
                return Err(Problem::new(
                    item.line,
                    format!("{} is here a second time; the first is at line {first}", item.id),
                    hint,
                ));
            }
            self.backlog.items.push(item);
        }
        Ok(())
    }

    /// How many items say their status on a line of their own.
    pub fn with_stated_status(&self) -> usize {
        self.entries.iter().filter(|entry| entry.states_status() || entry.item.status == Status::Retired).count()
    }
}

/// As in "Priority 2: Needs Scoping" or "Retired (Dead Ends)".
fn section_status(heading: &str) -> Option<Status> {
    let words = inline::words(heading);
    let name = words
        .strip_prefix("priority")
        .map_or(words.as_str(), |rest| rest.trim_start_matches(|c: char| !c.is_alphabetic()));
    Status::of(name)
}
