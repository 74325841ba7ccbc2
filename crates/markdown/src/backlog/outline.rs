//! Which of a backlog's headings are items, and what each section says of the items in it.

use planproof_model::backlog::Status;
use planproof_model::text::one_line;

use super::entry::{self, Entry};
use crate::lines::{Kind, Line};
use crate::{Problem, inline};

const ITEM_LIMIT: usize = 50_000;

/// Where an item or a section begins.
pub struct Start<'a> {
    pub line: usize,
    /// An item's id, which may be empty, and its title.
    pub item: Option<(String, String)>,
    pub is_struck: bool,
    pub place: Place<'a>,
}

/// What a section's heading says of the items under it.
#[derive(Clone, Copy)]
pub enum Place<'a> {
    /// They stand under the file's title.
    Top,
    Known(Status),
    Unknown(&'a str),
}

impl Place<'_> {
    pub fn status(self) -> Option<Status> {
        if let Self::Known(status) = self { Some(status) } else { None }
    }
}

/// Where each section and item begins, in order. The first is the start of the file.
pub fn starts<'a>(lines: &'a [Line<'_>], warnings: &mut Vec<Problem>) -> Result<Vec<Start<'a>>, Problem> {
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
pub fn doubt(entry: &mut Entry, place: Place<'_>) -> Option<Problem> {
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
