//! A document as lines, each with its bytes and its part in the markdown.
//!
//! This is more forgiving than `CommonMark`, to which one missing fence or a non-breaking space can hide whole tasks.

mod fences;
mod tags;

use std::borrow::Cow;
use std::ops::Range;

use self::fences::Fences;
use crate::Problem;
use crate::names::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Text,
    Heading(usize),
    /// The line that opens a code block.
    Fence,
    Code,
    FrontMatter,
    /// A comment, or a line that only closes or underlines something.
    Hidden,
}

#[derive(Clone, Debug)]
pub struct Line<'a> {
    pub number: usize,
    /// Where `raw` begins in the document.
    pub start: usize,
    /// As it is written, without its `ending`.
    pub raw: &'a str,
    pub ending: &'a str,
    /// Trimmed, and with plain spaces.
    pub text: Cow<'a, str>,
    pub indent: usize,
    pub kind: Kind,
}

impl<'a> Line<'a> {
    fn new(number: usize, start: usize, raw: &'a str, ending: &'a str) -> Self {
        let is_invisible = |c: char| matches!(c, '\u{200b}' | '\u{2060}' | '\u{feff}' | '\u{ad}');
        let trimmed = raw.trim_matches(|c: char| c.is_whitespace() || is_invisible(c));
        // Without an early exit, many bytes are tested at a time.
        let is_plain = trimmed.bytes().fold(true, |is_plain, byte| is_plain & (b' '..=b'~').contains(&byte));
        let text = if !is_plain && trimmed.contains(|c: char| c != ' ' && (c.is_whitespace() || is_invisible(c))) {
            let visible = trimmed.chars().filter(|c| !is_invisible(*c));
            Cow::Owned(visible.map(|c| if c.is_whitespace() { ' ' } else { c }).collect())
        } else {
            Cow::Borrowed(trimmed)
        };
        let indent = raw.chars().take_while(|c| c.is_whitespace()).map(|c| if c == '\t' { 4 } else { 1 }).sum();
        Self { number, start, raw, ending, text, indent, kind: Kind::Text }
    }

    pub fn is_blank(&self) -> bool {
        self.text.is_empty()
    }

    /// Where the next line begins.
    pub fn end(&self) -> usize {
        self.start + self.raw.len() + self.ending.len()
    }

    /// The place in the document of a stretch of `raw`.
    pub fn place(&self, within: Range<usize>) -> Range<usize> {
        self.start + within.start..self.start + within.end
    }

    /// The level and the words of a line that is written as a heading, wherever it stands.
    pub fn as_heading(&self) -> Option<(usize, &str)> {
        let rest = self.text.trim_start_matches('#');
        let level = self.text.len() - rest.len();
        let is_spaced = rest.starts_with(' ') || (level > 1 && rest.starts_with(char::is_alphabetic));
        if !(1..=6).contains(&level) || !is_spaced {
            return None;
        }
        let closed = rest.trim_end_matches('#');
        Some((level, if closed.ends_with(' ') { closed } else { rest }.trim()))
    }
}

/// Refuses a document with more lines than `limit`, since each line costs far more memory than its bytes.
pub fn check_length(document: &str, limit: usize) -> Result<(), Problem> {
    let bytes = document.as_bytes();
    let mut ends = memchr::memchr2_iter(b'\r', b'\n', bytes).filter(|at| !bytes[*at..].starts_with(b"\r\n"));
    match ends.nth(limit) {
        Some(_) => {
            Err(Problem::new(limit + 1, format!("this file has more than {limit} lines"), "shorten it, or split it"))
        }
        None => Ok(()),
    }
}

/// The lines, and what had to be guessed to read them.
pub fn split(document: &str) -> (Vec<Line<'_>>, Vec<Problem>) {
    let mut lines = cut(document);
    let body = Fences::new(&lines).wrapped(&lines).unwrap_or(0..lines.len());
    let margin = lines[body.clone()].iter().filter(|line| !line.is_blank()).map(|line| line.indent).min().unwrap_or(0);
    for (at, line) in lines.iter_mut().enumerate() {
        line.indent = line.indent.saturating_sub(margin);
        line.kind = if body.contains(&at) { Kind::Text } else { Kind::Hidden };
    }
    let is_named =
        |line: &Line<'_>| line.as_heading().is_some_and(|(level, text)| level > 1 && Name::of(text).is_some());
    if lines.iter().any(tags::opens_task) && !lines.iter().any(is_named) {
        tags::rewrite(&mut lines[body.clone()]);
    }
    let guesses = classify(&mut lines[body]);
    (lines, guesses)
}

/// The place of what a fence around the whole document holds, or else of all of it.
pub fn unwrapped(document: &str) -> Range<usize> {
    let lines = cut(document);
    let start = |at: usize| lines.get(at).map_or(document.len(), |line| line.start);
    Fences::new(&lines).wrapped(&lines).map_or(0..document.len(), |body| start(body.start)..start(body.end))
}

fn cut(document: &str) -> Vec<Line<'_>> {
    let mut rest = document.trim_start_matches('\u{feff}');
    let mut lines = Vec::new();
    while !rest.is_empty() {
        let (raw, after) = rest.split_at(memchr::memchr2(b'\r', b'\n', rest.as_bytes()).unwrap_or(rest.len()));
        let returns = after.bytes().take(3).take_while(|byte| *byte == b'\r').count();
        let ending = &after[..if after[returns..].starts_with('\n') { returns + 1 } else { returns.min(1) }];
        lines.push(Line::new(lines.len() + 1, document.len() - rest.len(), raw, ending));
        rest = &after[ending.len()..];
    }
    lines
}

fn classify(lines: &mut [Line<'_>]) -> Vec<Problem> {
    let matter = front_matter(lines).unwrap_or(0..0);
    let mut last_comment_end = None;
    let find_comment_end = |lines: &[Line<'_>]| lines.iter().rposition(|line| line.text.contains("-->"));
    let (mut fences, mut guesses, mut at) = (Fences::new(lines), Vec::new(), 0);
    while at < lines.len() {
        let take = |lines: &mut [Line<'_>], end: usize, kind| {
            lines[at..end].iter_mut().for_each(|line| line.kind = kind);
            end
        };
        at = if matter.contains(&at) {
            take(lines, matter.end, Kind::FrontMatter)
        } else if let Some(block) = fences.block_at(lines, at) {
            let end = take(lines, block.end, Kind::Code);
            lines[at].kind = Kind::Fence;
            if block.is_closed {
                lines[end - 1].kind = Kind::Hidden;
            } else {
                let message =
                    format!("this code block is never closed; it is taken to end at line {}", lines[end - 1].number);
                guesses.push(Problem::new(lines[at].number, message, "close it with ```"));
            }
            end
        } else if lines[at].text.starts_with("<!--")
            && Some(at) <= *last_comment_end.get_or_insert_with(|| find_comment_end(lines))
        {
            let length = lines[at..].iter().position(|line| line.text.contains("-->")).unwrap_or(0);
            take(lines, at + length + 1, Kind::Hidden)
        } else {
            classify_text(lines, at);
            fences.note(&lines[at]);
            at + 1
        };
    }
    guesses
}

fn classify_text(lines: &mut [Line<'_>], at: usize) {
    if let Some((level, _)) = lines[at].as_heading().filter(|_| lines[at].indent < 4) {
        lines[at].kind = Kind::Heading(level);
        return;
    }
    let is_rule = |mark: char| lines[at].text.len() >= 3 && lines[at].text.chars().all(|c| c == mark || c == ' ');
    let Some(mark) = ['=', '-', '*', '_'].into_iter().find(|mark| is_rule(*mark)) else { return };
    lines[at].kind = Kind::Hidden;
    let Some((above, earlier)) = lines[..at].split_last_mut() else { return };
    let stands_alone = earlier.last().is_none_or(|line| line.is_blank() || line.kind != Kind::Text);
    // Dashes under a sentence are more often a rule than an underline.
    let is_title = || {
        Name::of(&above.text).is_some_and(|name| !name.word.is_empty())
            || above.text.split(' ').count() <= 4 && !above.text.contains([':', '.'])
    };
    if above.kind == Kind::Text && above.indent < 4 && above.text.starts_with(char::is_alphanumeric) && stands_alone {
        match mark {
            '=' => above.kind = Kind::Heading(1),
            '-' if is_title() => above.kind = Kind::Heading(2),
            _ => {}
        }
    }
}

/// The lines of the YAML at the top. Below a preamble it counts only if it holds todos.
fn front_matter(lines: &[Line<'_>]) -> Option<Range<usize>> {
    let is_key = |line: &Line<'_>| pattern!(r"^[A-Za-z_][\w-]*:( |$)").is_match(&line.text);
    let open = lines.windows(2).take(30).position(|pair| pair[0].text == "---" && is_key(&pair[1]))?;
    let close = open + 1 + lines[open + 1..].iter().position(|line| line.indent == 0 && line.text == "---")?;
    let has_todos = lines[open..close].iter().any(|line| line.text.eq_ignore_ascii_case("todos:"));
    (has_todos || lines[..open].iter().all(Line::is_blank)).then_some(open..close + 1)
}
