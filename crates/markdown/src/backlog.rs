//! Reads and writes the backlog file. People edit and merge it, so only the parts that changed are rewritten.

mod entry;
mod outline;
mod write;

use std::collections::HashMap;
use std::ops::Range;

use planproof_model::backlog::{Backlog, Item, Placement, Status};
use planproof_model::dead_end::fingerprint;

use self::entry::Entry;
pub use self::entry::escape_markdown;
use self::outline::{Start, check_placement, find_starts};
pub use self::write::Summary;
use crate::Problem;
use crate::lines::{self, Line};

/// The maximum size of a backlog, in bytes.
pub const SIZE_LIMIT: usize = 64 << 20;
const LINE_LIMIT: usize = 500_000;
/// The start of the comment that records the highest id, so that a deleted item's id is never reused.
const LAST_ID_PREFIX: &str = "<!-- last id: BACKLOG-";

/// A heading that may have items under it.
struct Section {
    status: Option<Status>,
    /// The heading's line and all lines before the first item.
    lines: Range<usize>,
    /// Its items, as indexes into `BacklogFile::entries`.
    entries: Range<usize>,
}

/// A parsed backlog, with the original lines that are needed to write it back losslessly.
pub struct BacklogFile<'a> {
    lines: Vec<Line<'a>>,
    has_byte_order_mark: bool,
    sections: Vec<Section>,
    /// One entry for each item of `backlog`, in the same order.
    entries: Vec<Entry>,
    /// The number in the file's "last id" comment, or 0 if there is none.
    recorded_last_number: u64,
    pub backlog: Backlog,
    pub warnings: Vec<Problem>,
}

impl<'a> BacklogFile<'a> {
    /// Parses a backlog. Items without an id are given one in memory.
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
                "resolve the conflict, then run the command again",
            ));
        }
        let recorded_last_number = lines
            .iter()
            .filter_map(|line| line.text.strip_prefix(LAST_ID_PREFIX)?.split(' ').next()?.parse().ok())
            .max()
            .unwrap_or(0);
        let has_byte_order_mark = text.starts_with('\u{feff}');
        let mut file = Self {
            lines,
            has_byte_order_mark,
            sections: Vec::new(),
            entries: Vec::new(),
            recorded_last_number,
            backlog: Backlog::default(),
            warnings,
        };
        file.read_outline()?;
        file.assign_ids()?;
        Ok(file)
    }

    /// Splits the lines into sections and entries.
    fn read_outline(&mut self) -> Result<(), Problem> {
        let starts = find_starts(&self.lines, &mut self.warnings)?;
        let ends: Vec<_> = starts.iter().skip(1).map(|start| start.line).chain([self.lines.len()]).collect();
        for (Start { line, item, is_struck, section_kind }, end) in starts.into_iter().zip(ends) {
            let Some(id_and_title) = item else {
                self.sections.push(Section {
                    status: section_kind.status(),
                    lines: line..end,
                    entries: self.entries.len()..self.entries.len(),
                });
                continue;
            };
            let mut entry = Entry::read(&self.lines, line..end, id_and_title, section_kind.status())?;
            entry.is_struck = is_struck;
            self.warnings.extend(check_placement(&mut entry, section_kind));
            self.entries.push(entry);
            if let Some(section) = self.sections.last_mut() {
                section.entries.end = self.entries.len();
            }
        }
        Ok(())
    }

    /// Fills `backlog` from the entries, and gives the next free id to each item without one. Fails on a duplicate id.
    fn assign_ids(&mut self) -> Result<(), Problem> {
        self.backlog.last_number = self.last_written_number();
        let mut seen = HashMap::new();
        for entry in &mut self.entries {
            if entry.item.id == "RETIRED" {
                entry.item.id = format!("RETIRED-{}", &fingerprint(&entry.item.title)[..6]);
            }
            let mut item = entry.item.clone();
            // A stale score means that a rating was edited by hand, so the item is ranked again.
            item.placing = if entry.is_score_stale { Placement::ByScore } else { Placement::Stays };
            if item.id.is_empty() {
                item.id = self.backlog.next_id();
            }
            if let Some(first) =
                seen.insert(number(&item).map_or_else(|| item.id.clone(), |number| number.to_string()), item.line)
            {
                let hint = "give one of the two an id that is not yet used, or delete it";
                return Err(Problem::new(
                    item.line,
                    format!("duplicate id {}: it is first used at line {first}", item.id),
                    hint,
                ));
            }
            self.backlog.items.push(item);
        }
        Ok(())
    }

    /// Returns the index and a stable key of each item that has no id in the file.
    ///
    /// Unlike the id that such an item is given, the key does not depend on the item's position.
    pub fn items_without_id(&self) -> Vec<(usize, String)> {
        let unnamed = || self.entries.iter().enumerate().filter(|(_, entry)| entry.item.id.is_empty());
        let (mut titles, mut texts) = (HashMap::<_, usize>::new(), HashMap::<_, usize>::new());
        unnamed().for_each(|(_, entry)| *titles.entry(&entry.item.title).or_default() += 1);
        let mut key = |entry: &Entry| {
            if titles[&entry.item.title] == 1 {
                return entry.item.title.clone();
            }
            let text: String = self.lines[entry.lines.clone()].iter().map(|line| &*line.text).collect();
            let duplicates = texts.entry(text.clone()).or_default();
            *duplicates += 1;
            format!("{text}-{duplicates}")
        };
        unnamed().map(|(index, entry)| (index, key(entry))).collect()
    }

    /// Returns the highest id number in the file, including the one in the "last id" comment.
    pub fn last_written_number(&self) -> u64 {
        self.numbers().fold(self.recorded_last_number, u64::max)
    }

    /// Returns the number of each `BACKLOG-` id that is written in the file.
    pub fn numbers(&self) -> impl Iterator<Item = u64> {
        self.entries.iter().filter_map(|entry| number(&entry.item))
    }

    /// Returns the id of each item that has text besides its heading and fields, with that text.
    pub fn free_texts(&self) -> HashMap<String, String> {
        let texts = self.entries.iter().map(|entry| entry.free_text(&self.lines));
        let ids = self.backlog.items.iter().map(|item| item.id.clone());
        ids.zip(texts).filter(|(_, text)| !text.is_empty()).collect()
    }

    /// Counts the items that have their own `Status` line or are retired.
    pub fn count_with_stated_status(&self) -> usize {
        self.entries.iter().filter(|entry| entry.has_status_line() || entry.item.status == Status::Retired).count()
    }
}

fn number(item: &Item) -> Option<u64> {
    item.id.strip_prefix("BACKLOG-")?.parse().ok()
}
