//! Where a plan's slices begin and end.

use crate::inline;
use crate::lines::{Kind, Line};

#[derive(Debug)]
pub struct Section<'a> {
    pub id: String,
    pub title: String,
    /// The heading first.
    pub lines: &'a [Line<'a>],
}

impl<'a> Section<'a> {
    /// The slice's `**Status:**` line and what it says. Only one that comes before the lists counts, or a bold one.
    pub fn status(&self) -> Option<(&'a Line<'a>, &'a str)> {
        let opening = self.lines.iter().skip(1).find(|line| !line.is_blank()).map(|line| line.number);
        let candidates = self.lines.iter().filter(|line| line.kind == Kind::Text && line.indent() < 2);
        candidates.filter(|line| line.text.trim_start().starts_with("**") || Some(line.number) == opening).find_map(
            |line| {
                let (name, value) = inline::label(line.text)?;
                (name == "status").then_some((line, value))
            },
        )
    }

    pub fn is_done(&self) -> bool {
        self.status().is_some_and(|(_, value)| ["done", "complete", "completed"].contains(&words(value).as_str()))
    }
}

/// The text in lower case, without the punctuation and emoji around it.
pub fn words(text: &str) -> String {
    text.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase()
}

/// The id and title of a heading such as `Slice 2: Add mul`.
pub fn slice_heading(heading: &str) -> Option<(String, String)> {
    let heading = heading.replace("**", "");
    let (word, rest) = heading.trim_start_matches(|c: char| !c.is_alphanumeric()).split_once(char::is_whitespace)?;
    let rest = rest.trim_start().trim_start_matches('#');
    let (id, title) = rest.split_at(rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '.').unwrap_or(rest.len()));
    let id = id.trim_matches('.');
    let is_id = id.len() <= 16 && (id.contains(|c: char| c.is_ascii_digit()) || id.len() == 1);
    let title = title.trim_start_matches(|c: char| c.is_whitespace() || ":-–—)".contains(c)).trim_end();
    (word.eq_ignore_ascii_case("slice") && is_id).then(|| (id.to_owned(), title.to_owned()))
}

pub fn sections<'a>(lines: &'a [Line<'a>]) -> Vec<Section<'a>> {
    let section = |(start, line): (usize, &Line<'_>)| {
        let (level, heading) = line.heading()?;
        let (id, title) = slice_heading(heading)?;
        let ends = |next: &Line<'_>| {
            next.heading().is_some_and(|(depth, text)| depth <= level || slice_heading(text).is_some())
        };
        let end = lines[start + 1..].iter().position(ends).map_or(lines.len(), |length| start + 1 + length);
        Some(Section { id, title, lines: &lines[start..end] })
    };
    lines.iter().enumerate().filter_map(section).collect()
}
