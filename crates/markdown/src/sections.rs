//! The parts of a document, by their headings.

use std::ops::Range;

use crate::inline;
use crate::lines::{self, Kind};

#[derive(Clone, Debug)]
pub struct Section {
    pub level: usize,
    /// Its heading, without marks.
    pub title: String,
    /// Its heading's words in lower case, without a leading number.
    pub name: String,
    /// From its heading to the next that is not below it.
    pub place: Range<usize>,
    /// Where the text under its heading begins.
    pub content: usize,
}

impl Section {
    pub fn text<'a>(&self, document: &'a str) -> &'a str {
        document[self.content..self.place.end].trim()
    }
}

pub fn of(document: &str) -> Vec<Section> {
    let (mut sections, mut open): (Vec<Section>, Vec<usize>) = Default::default();
    for line in lines::split(document).0 {
        let Kind::Heading(level) = line.kind else { continue };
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

/// The document without the sections that `is_meant` picks.
pub fn without(document: &str, is_meant: impl Fn(&Section) -> bool) -> String {
    let (mut rest, mut copied) = (String::new(), 0);
    for section in of(document).iter().filter(|section| is_meant(section)) {
        rest.push_str(document.get(copied..section.place.start).unwrap_or_default());
        copied = copied.max(section.place.end);
    }
    rest + &document[copied..]
}

/// What `without` takes out.
pub fn only(document: &str, is_meant: impl Fn(&Section) -> bool) -> String {
    let (mut picked, mut copied) = (String::new(), 0);
    for section in of(document).iter().filter(|section| is_meant(section)) {
        picked.push_str(document.get(copied.max(section.place.start)..section.place.end).unwrap_or_default());
        copied = copied.max(section.place.end);
    }
    picked
}

/// The document in an agent's reply: without a fence around it, or the words before its first heading.
pub fn in_reply(reply: &str) -> &str {
    let inside = &reply[lines::unwrapped(reply)];
    inside[of(inside).first().map_or(0, |first| first.place.start)..].trim()
}

pub(crate) fn newline(document: &str) -> &'static str {
    if document.contains("\r\n") { "\r\n" } else { "\n" }
}
