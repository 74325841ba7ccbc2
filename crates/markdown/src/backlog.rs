//! The backlog's file. People edit and merge it, so only what has changed is ever written again.

mod entry;
mod write;

use std::collections::HashMap;
use std::ops::Range;

use planproof_model::backlog::{Backlog, Item, Placing, Status};
use planproof_model::dead_end::fingerprint;
use planproof_model::text::one_line;

use self::entry::Entry;
pub use self::entry::as_text;
pub use self::write::Summary;
use crate::lines::{self, Kind, Line};
use crate::{Problem, inline};

/// The largest backlog, in bytes.
pub const SIZE_LIMIT: usize = 64 << 20;
const LINE_LIMIT: usize = 500_000;
const ITEM_LIMIT: usize = 50_000;
const LAST_ID: &str = "<!-- last id: BACKLOG-";

/// A heading that may have items under it.
struct Section {
    status: Option<Status>,
    /// Its heading, and all up to its first item.
    lines: Range<usize>,
    entries: Range<usize>,
}

/// Where an item or a section begins.
struct Start<'a> {
    line: usize,
    /// An item's id, which may be empty, and its title.
    item: Option<(String, String)>,
    is_struck: bool,
    place: Place<'a>,
}

/// What a section's heading says of the items under it.
#[derive(Clone, Copy)]
enum Place<'a> {
    /// They stand under the file's title.
    Top,
    Known(Status),
    Unknown(&'a str),
}

impl Place<'_> {
    fn status(self) -> Option<Status> {
        if let Self::Known(status) = self { Some(status) } else { None }
    }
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

fn starts<'a>(lines: &'a [Line<'_>], warnings: &mut Vec<Problem>) -> Result<Vec<Start<'a>>, Problem> {
    let mut starts = vec![Start { line: 0, item: None, is_struck: false, place: Place::Top }];
    let mut item_level = usize::MAX;
    // The headings of the open sections, each with its level.
    let mut sections: Vec<(usize, Place<'_>)> = Vec::new();
    // The level of the unknown heading whose inner headings have been warned of.
    let mut warned_level = usize::MAX;
    for (at, line) in lines.iter().enumerate() {
        let Kind::Heading(level) = line.kind else { continue };
        if starts.len() > ITEM_LIMIT + 100 {
            return Err(Problem::new(
                line.number,
                format!("a backlog has at most {ITEM_LIMIT} items"),
                "delete items that have ended",
            ));
        }
        let written = line.as_heading().map_or(&*line.text, |(_, text)| text);
        let unstruck = entry::unstruck(written);
        let text = unstruck.as_deref().unwrap_or(written);
        let named = entry::heading(text).filter(|_| level > 1);
        if named.is_none() && level > item_level {
            continue;
        }
        // An item with an id belongs to the section above it, even on the same level, unless that is a group in another.
        while sections
            .last()
            .is_some_and(|(own, _)| level <= *own && (named.is_none() || sections.len() > 1 && *own > 2))
        {
            sections.pop();
        }
        let (section_level, place) = sections.last().copied().unwrap_or((0, Place::Top));
        let is_inside = level > section_level && level > 1;
        let has_status = || section_status(text).is_none() && entry::has_status(&lines[at + 1..]);
        let is_group = || {
            let next =
                lines[at + 1..].iter().filter(|line| matches!(line.kind, Kind::Heading(_))).find_map(Line::as_heading);
            next.is_some_and(|(inner, text)| inner > level && entry::heading(text).is_some())
        };
        if named.is_some() || (is_inside && (has_status() || (place.status().is_some() && !is_group()))) {
            let item = named.unwrap_or_else(|| (String::new(), text.to_owned()));
            starts.push(Start { line: at, item: Some(item), is_struck: unstruck.is_some(), place });
            item_level = level;
            continue;
        }
        let known = section_status(text).filter(|_| level > 1);
        if level <= warned_level {
            warned_level = usize::MAX;
        }
        if let Place::Unknown(outer) = place
            && is_inside
            && section_level > 1
            && known.is_none()
            && warned_level == usize::MAX
        {
            let message = format!("the headings under \"{}\" are not read as items", one_line(outer, 60));
            warnings.push(Problem::new(
                line.number,
                message,
                "if one is an item, give it a line such as `- **Status:** ready-to-plan`",
            ));
            warned_level = section_level;
        }
        let place = match known {
            Some(status) => Place::Known(status),
            None if level == 1 && starts.len() == 1 => Place::Top,
            None => Place::Unknown(written),
        };
        item_level = usize::MAX;
        sections.push((level, place));
        starts.push(Start { line: at, item: None, is_struck: false, place });
    }
    Ok(starts)
}

/// Sets aside an open item that its writer may not want built, and says so.
fn doubt(entry: &mut Entry, place: Place<'_>) -> Option<Problem> {
    let (status, states_status) = (entry.item.status, entry.states_status());
    let (message, hint) = match place {
        _ if entry.is_struck && status.is_open() => {
            entry.item.status = Status::Deferred;
            ("this item is struck out, so it counts as deferred".to_owned(), "retire it, or take the strike away")
        }
        Place::Unknown(heading) if status <= Status::Planned && status != Status::Deferred => {
            let outcome = if states_status { "no cycle takes it" } else { "it counts as deferred" };
            entry.item.status = if states_status { status } else { Status::Deferred };
            let message =
                format!("this item stands under \"{}\", which is no status, so {outcome}", one_line(heading, 60));
            (message, "move it under a heading such as \"Ready to plan\" or \"Retired\"")
        }
        // A status is often changed in place, but an item is moved for a purpose.
        Place::Known(around) if around != status && status <= Status::Deferred => {
            let message = format!("this item is {status}, and stands among those that are {around}");
            return Some(Problem::new(
                entry.item.line,
                message,
                "its Status line counts: change that, or move the item",
            ));
        }
        _ => return None,
    };
    entry.item.doubt = Some(message.clone());
    Some(Problem::new(entry.item.line, message, hint))
}

/// As in "Priority 2: Needs Scoping" or "Retired (Dead Ends)".
fn section_status(heading: &str) -> Option<Status> {
    let words = inline::words(heading);
    let name = words
        .strip_prefix("priority")
        .map_or(words.as_str(), |rest| rest.trim_start_matches(|c: char| !c.is_alphabetic()));
    Status::of(name)
}
