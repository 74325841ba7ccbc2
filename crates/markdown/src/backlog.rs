//! The backlog's file. People edit and merge it, so only what has changed is ever written again.

mod entry;
mod outline;
mod write;

use std::collections::HashMap;
use std::ops::Range;

use planproof_model::backlog::{Backlog, Item, Placing, Status};
use planproof_model::dead_end::fingerprint;

use self::entry::Entry;
pub use self::entry::as_text;
use self::outline::{Start, doubt, starts};
pub use self::write::Summary;
use crate::Problem;
use crate::lines::{self, Line};

/// The largest backlog, in bytes.
pub const SIZE_LIMIT: usize = 64 << 20;
const LINE_LIMIT: usize = 500_000;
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
        lines::check_length(text, LINE_LIMIT)?;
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
        let starts = starts(&self.lines, &mut self.warnings)?;
        let ends: Vec<_> = starts.iter().skip(1).map(|start| start.line).chain([self.lines.len()]).collect();
        for (Start { line, item, is_struck, place }, end) in starts.into_iter().zip(ends) {
            let Some(named) = item else {
                self.sections.push(Section {
                    status: place.status(),
                    lines: line..end,
                    entries: self.entries.len()..self.entries.len(),
                });
                continue;
            };
            let mut entry = Entry::read(&self.lines, line..end, named, place.status())?;
            entry.is_struck = is_struck;
            self.warnings.extend(doubt(&mut entry, place));
            self.entries.push(entry);
            if let Some(section) = self.sections.last_mut() {
                section.entries.end = self.entries.len();
            }
        }
        Ok(())
    }

    /// An item without an id gets the next one.
    fn identify(&mut self) -> Result<(), Problem> {
        self.backlog.last_number = self.last_written_number();
        let mut seen = HashMap::new();
        for entry in &mut self.entries {
            if entry.item.id == "RETIRED" {
                entry.item.id = format!("RETIRED-{}", &fingerprint(&entry.item.title)[..6]);
            }
            let mut item = entry.item.clone();
            // A rating was changed by hand.
            item.placing = if entry.is_sum_stale { Placing::ByScore } else { Placing::Stays };
            if item.id.is_empty() {
                item.id = self.backlog.next_id();
            }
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

    /// The index of each item that has no id yet, with a key that does not depend on where it stands, as the id that it was given does.
    pub fn unnamed(&self) -> Vec<(usize, String)> {
        let unnamed = || self.entries.iter().enumerate().filter(|(_, entry)| entry.item.id.is_empty());
        let (mut titles, mut texts) = (HashMap::<_, usize>::new(), HashMap::<_, usize>::new());
        unnamed().for_each(|(_, entry)| *titles.entry(&entry.item.title).or_default() += 1);
        let mut key = |entry: &Entry| {
            if titles[&entry.item.title] == 1 {
                return entry.item.title.clone();
            }
            let text: String = self.lines[entry.lines.clone()].iter().map(|line| &*line.text).collect();
            let twins = texts.entry(text.clone()).or_default();
            *twins += 1;
            format!("{text}-{twins}")
        };
        unnamed().map(|(index, entry)| (index, key(entry))).collect()
    }

    pub fn last_written_number(&self) -> u64 {
        self.numbers().fold(self.remembered, u64::max)
    }

    /// The numbers of the ids that are written in the file.
    pub fn numbers(&self) -> impl Iterator<Item = u64> {
        self.entries.iter().filter_map(|entry| number(&entry.item))
    }

    /// How many items say their status on a line of their own.
    pub fn with_stated_status(&self) -> usize {
        self.entries.iter().filter(|entry| entry.states_status() || entry.item.status == Status::Retired).count()
    }
}

fn number(item: &Item) -> Option<u64> {
    item.id.strip_prefix("BACKLOG-")?.parse().ok()
}
