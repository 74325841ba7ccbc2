//! Decides which headings of a backlog are items, and which status each section gives its items.

use planproof_model::backlog::Status;
use planproof_model::text::one_line;

use super::entry::{self, Entry};
use crate::lines::{Line, LineKind};
use crate::{Problem, inline};

const ITEM_LIMIT: usize = 50_000;

/// The first line of an item or a section.
pub struct Start<'a> {
    pub line: usize,
    /// The item's id and title, or `None` for a section. The id is empty if the heading has none.
    pub item: Option<(String, String)>,
    pub is_struck: bool,
    pub section_kind: SectionKind<'a>,
}

/// The kind of section that an item is in.
#[derive(Clone, Copy)]
pub enum SectionKind<'a> {
    /// Directly under the file's title.
    Top,
    /// Under a heading that names a status.
    Known(Status),
    /// Under another heading, whose text is given.
    Unknown(&'a str),
}

impl SectionKind<'_> {
    pub fn status(self) -> Option<Status> {
        if let Self::Known(status) = self { Some(status) } else { None }
    }
}

/// Returns the start of each section and item, in order. The first element is the start of the file.
pub fn find_starts<'a>(lines: &'a [Line<'_>], warnings: &mut Vec<Problem>) -> Result<Vec<Start<'a>>, Problem> {
    let mut starts = vec![Start { line: 0, item: None, is_struck: false, section_kind: SectionKind::Top }];
    // The heading level of the item being read, if any.
    let mut item_level = None;
    // The headings of the open sections, each with its level.
    let mut sections: Vec<(usize, SectionKind<'_>)> = Vec::new();
    // The level of the unknown section that already has a warning about its subheadings.
    let mut warned_level = None;
    for (at, line) in lines.iter().enumerate() {
        let LineKind::Heading(level) = line.kind else { continue };
        if starts.len() > ITEM_LIMIT + 100 {
            return Err(Problem::new(
                line.number,
                format!("a backlog has at most {ITEM_LIMIT} items"),
                "delete completed and retired items",
            ));
        }
        let written = line.as_heading().map_or(&*line.text, |(_, text)| text);
        let without_strikethrough = entry::without_strikethrough(written);
        let text = without_strikethrough.as_deref().unwrap_or(written);
        let id_and_title = if level > 1 { entry::parse_heading(text) } else { None };
        if id_and_title.is_none() && item_level.is_some_and(|item_level| level > item_level) {
            continue;
        }
        // An item with an id belongs to the section above it even at the same level, unless that is a subsection.
        while sections
            .last()
            .is_some_and(|(own, _)| level <= *own && (id_and_title.is_none() || sections.len() > 1 && *own > 2))
        {
            sections.pop();
        }
        let (section_level, section_kind) = sections.last().copied().unwrap_or((0, SectionKind::Top));
        let is_inside = level > section_level && level > 1;
        let has_status = || section_status(text).is_none() && entry::has_status(&lines[at + 1..]);
        let is_group = || {
            let next = lines[at + 1..]
                .iter()
                .filter(|line| matches!(line.kind, LineKind::Heading(_)))
                .find_map(Line::as_heading);
            next.is_some_and(|(inner, text)| inner > level && entry::parse_heading(text).is_some())
        };
        if id_and_title.is_some() || (is_inside && (has_status() || (section_kind.status().is_some() && !is_group()))) {
            let item = id_and_title.unwrap_or_else(|| (String::new(), text.to_owned()));
            starts.push(Start { line: at, item: Some(item), is_struck: without_strikethrough.is_some(), section_kind });
            item_level = Some(level);
            continue;
        }
        let known = if level > 1 { section_status(text) } else { None };
        if warned_level.is_some_and(|warned_level| level <= warned_level) {
            warned_level = None;
        }
        if let SectionKind::Unknown(outer) = section_kind
            && is_inside
            && section_level > 1
            && known.is_none()
            && warned_level.is_none()
        {
            let message = format!("the headings under \"{}\" are not read as items", one_line(outer, 60));
            warnings.push(Problem::new(
                line.number,
                message,
                "if one is an item, give it a line such as `- **Status:** ready-to-plan`",
            ));
            warned_level = Some(section_level);
        }
        let section_kind = match known {
            Some(status) => SectionKind::Known(status),
            None if level == 1 && starts.len() == 1 => SectionKind::Top,
            None => SectionKind::Unknown(written),
        };
        item_level = None;
        sections.push((level, section_kind));
        starts.push(Start { line: at, item: None, is_struck: false, section_kind });
    }
    Ok(starts)
}

/// Returns a warning if an item's status conflicts with its section or its strikethrough.
///
/// An open item that its author may not want built is also flagged or deferred, so that no cycle selects it.
pub fn check_placement(entry: &mut Entry, section_kind: SectionKind<'_>) -> Option<Problem> {
    let status = entry.item.status;
    let has_status_line = entry.has_status_line();
    let (message, hint) = match section_kind {
        _ if entry.is_struck && status.is_open() => {
            entry.item.status = Status::Deferred;
            ("this item is struck out, so it counts as deferred".to_owned(), "retire it, or remove the strikethrough")
        }
        SectionKind::Unknown(heading) if status <= Status::Planned && status != Status::Deferred => {
            let outcome = if has_status_line { "no cycle will select it" } else { "it counts as deferred" };
            entry.item.status = if has_status_line { status } else { Status::Deferred };
            let message =
                format!("this item is under \"{}\", which is not a valid status, so {outcome}", one_line(heading, 60));
            (message, "move it under a heading such as \"Ready to plan\" or \"Retired\"")
        }
        // People often edit a status without moving the item, but they move an item only on purpose.
        SectionKind::Known(expected) if expected != status && status <= Status::Deferred => {
            let message = format!("this item is {status}, but is in the section for {expected} items");
            return Some(Problem::new(
                entry.item.line,
                message,
                "the Status line takes precedence: change it, or move the item",
            ));
        }
        _ => return None,
    };
    entry.item.warning = Some(message.clone());
    Some(Problem::new(entry.item.line, message, hint))
}

/// Parses the status in a section heading such as "Priority 2: Needs Scoping" or "Retired (Dead Ends)".
fn section_status(heading: &str) -> Option<Status> {
    let words = inline::words(heading);
    let name = words
        .strip_prefix("priority")
        .map_or(words.as_str(), |rest| rest.trim_start_matches(|c: char| !c.is_alphabetic()));
    Status::of(name)
}
