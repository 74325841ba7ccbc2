//! A document as lines, each with its bytes and its part in the markdown.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Text,
    Heading(usize),
    /// Part of a fenced block. `open_ended` if no fence closes it.
    Code {
        open_ended: bool,
    },
    Comment,
}

#[derive(Clone, Debug)]
pub struct Line<'a> {
    pub number: usize,
    /// With the line ending.
    pub bytes: Range<usize>,
    /// Without the line ending.
    pub text: &'a str,
    pub kind: Kind,
}

impl Line<'_> {
    pub fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }

    pub fn indent(&self) -> usize {
        self.text.chars().take_while(|c| c.is_whitespace()).map(|c| if c == '\t' { 4 } else { 1 }).sum()
    }

    pub fn heading(&self) -> Option<(usize, &str)> {
        let Kind::Heading(level) = self.kind else { return None };
        let text = self.text.trim().trim_start_matches('#');
        let closed = text.trim_end_matches('#');
        Some((level, if closed.ends_with(' ') { closed } else { text }.trim()))
    }
}

pub fn split(document: &str) -> Vec<Line<'_>> {
    let body = document.trim_start_matches('\u{feff}');
    let skipped = document.len() - body.len();
    let mut offset = skipped;
    let mut lines: Vec<_> = (body.split_inclusive('\n').zip(1..))
        .map(|(text, number)| {
            let bytes = offset..offset + text.len();
            offset = bytes.end;
            Line { number, bytes, text: text.trim_end_matches(['\r', '\n']), kind: Kind::Text }
        })
        .collect();
    let mut fence_start = 0;
    for (event, range) in Parser::new_ext(body, Options::empty()).into_offset_iter() {
        let source = &body[range.clone()];
        let first = lines.partition_point(|line| line.bytes.end <= range.start + skipped);
        let kind = match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => {
                fence_start = range.start + 1;
                continue;
            }
            Event::End(TagEnd::CodeBlock) if fence_start == range.start + 1 => {
                let last = source.trim_end().rsplit_once('\n').map_or("", |(_, last)| last.trim());
                Kind::Code { open_ended: !(last.starts_with("```") || last.starts_with("~~~")) }
            }
            Event::Start(Tag::HtmlBlock) if source.trim_start().starts_with("<!--") => Kind::Comment,
            _ => continue,
        };
        lines[first..]
            .iter_mut()
            .take_while(|line| line.bytes.start < range.end + skipped)
            .for_each(|line| line.kind = kind);
    }
    // By the line, not by the parser, for which a heading right after an HTML tag is none.
    for line in lines.iter_mut().filter(|line| line.kind == Kind::Text && line.indent() < 4) {
        if let Some(level) = heading_level(line.text) {
            line.kind = Kind::Heading(level);
        }
    }
    lines
}

pub fn heading_level(text: &str) -> Option<usize> {
    let text = text.trim_start();
    let rest = text.trim_start_matches('#');
    let level = text.len() - rest.len();
    ((1..=6).contains(&level) && rest.starts_with(char::is_whitespace)).then_some(level)
}
