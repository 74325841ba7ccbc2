//! Splits a document into sections by its headings.

use std::ops::Range;

use crate::inline;
use crate::lines::{self, LineKind};

/// A heading and everything under it, including subsections.
#[derive(Clone, Debug)]
pub struct Section {
    pub level: usize,
    /// The heading's text, without markdown formatting.
    pub title: String,
    /// The title in lower case, without a leading number.
    pub name: String,
    /// The byte range from the heading to the next heading of the same or a higher level.
    pub place: Range<usize>,
    /// The byte offset of the text under the heading.
    pub content: usize,
}

impl Section {
    /// Returns the trimmed text under the heading. `document` must be the text that the section was parsed from.
    pub fn text<'a>(&self, document: &'a str) -> &'a str {
        document[self.content..self.place.end].trim()
    }
}

/// Returns the sections of all levels, in document order.
pub fn of(document: &str) -> Vec<Section> {
    let mut sections: Vec<Section> = Vec::new();
    let mut open: Vec<usize> = Vec::new();
    for line in lines::split(document).0 {
        let LineKind::Heading(level) = line.kind else { continue };
        while let Some(last) = open.pop_if(|last| sections[*last].level >= level) {
            sections[last].place.end = line.start;
        }
        let title = inline::plain(line.as_heading().map_or(&line.text, |(_, text)| text));
        let name = inline::words(title.trim_start_matches(|c: char| !c.is_alphabetic()));
        open.push(sections.len());
        sections.push(Section { level, title, name, place: line.start..document.len(), content: line.end() });
    }
    sections
}

/// Returns the document without the sections that `is_selected` accepts.
pub fn without(document: &str, is_selected: impl Fn(&Section) -> bool) -> String {
    let (mut rest, mut copied) = (String::new(), 0);
    for section in of(document).iter().filter(|section| is_selected(section)) {
        rest.push_str(document.get(copied..section.place.start).unwrap_or_default());
        copied = copied.max(section.place.end);
    }
    rest + &document[copied..]
}

/// Returns the text that [`without`] would remove.
pub fn only(document: &str, is_selected: impl Fn(&Section) -> bool) -> String {
    let (mut picked, mut copied) = (String::new(), 0);
    for section in of(document).iter().filter(|section| is_selected(section)) {
        picked.push_str(document.get(copied.max(section.place.start)..section.place.end).unwrap_or_default());
        copied = copied.max(section.place.end);
    }
    picked
}

/// Extracts the document from an agent's reply, dropping a fence around it and any text before the first heading.
pub fn in_reply(reply: &str) -> &str {
    let inside = &reply[lines::unfenced_range(reply)];
    inside[of(inside).first().map_or(0, |first| first.place.start)..].trim()
}

/// Returns the line ending to use for text added to the document.
pub(crate) fn newline(document: &str) -> &'static str {
    if document.contains("\r\n") { "\r\n" } else { "\n" }
}
