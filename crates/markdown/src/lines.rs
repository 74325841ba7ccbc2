//! Splits a document into lines, and classifies each as text, heading, code, front matter or hidden.
//!
//! This is more lenient than `CommonMark`, where one missing fence or a non-breaking space can hide whole tasks.

mod fences;
mod tags;

use std::borrow::Cow;
use std::ops::Range;

use self::fences::Fences;
use crate::Problem;
use crate::names::NumberedTitle;

/// The role of a line in the document.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineKind {
    Text,
    Heading(usize),
    /// The line that opens a code block.
    Fence,
    Code,
    FrontMatter,
    /// A line without content: a comment, a closing fence, a horizontal rule or a heading's underline.
    Hidden,
}

#[derive(Clone, Debug)]
pub struct Line<'a> {
    /// The line number, counted from 1.
    pub number: usize,
    /// The byte offset of `raw` in the document.
    pub start: usize,
    /// The original text, without the line ending.
    pub raw: &'a str,
    pub ending: &'a str,
    /// The trimmed text, without invisible characters and with all white space turned into ASCII spaces.
    pub text: Cow<'a, str>,
    pub indent: usize,
    pub kind: LineKind,
}

impl<'a> Line<'a> {
    /// `printable` is the number of printable ASCII characters that `raw` starts with.
    fn new(number: usize, start: usize, raw: &'a str, ending: &'a str, printable: usize) -> Self {
        if printable == raw.len() {
            let indent = raw.len() - raw.trim_ascii_start().len();
            let text = Cow::Borrowed(raw[indent..].trim_ascii_end());
            return Self { number, start, raw, ending, text, indent, kind: LineKind::Text };
        }
        let is_invisible = |c: char| matches!(c, '\u{200b}' | '\u{2060}' | '\u{feff}' | '\u{ad}');
        let trimmed = raw.trim_matches(|c: char| c.is_whitespace() || is_invisible(c));
        let text = if trimmed[printable_length(trimmed.as_bytes())..]
            .contains(|c: char| c != ' ' && (c.is_whitespace() || is_invisible(c)))
        {
            let visible = trimmed.chars().filter(|c| !is_invisible(*c));
            Cow::Owned(visible.map(|c| if c.is_whitespace() { ' ' } else { c }).collect())
        } else {
            Cow::Borrowed(trimmed)
        };
        let indent = raw.chars().take_while(|c| c.is_whitespace()).map(|c| if c == '\t' { 4 } else { 1 }).sum();
        Self { number, start, raw, ending, text, indent, kind: LineKind::Text }
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.text.is_empty()
    }

    /// Returns the byte offset of the next line.
    pub fn end(&self) -> usize {
        self.start + self.raw.len() + self.ending.len()
    }

    /// Converts a byte range within `raw` to a byte range within the document.
    pub(crate) fn document_range(&self, within: Range<usize>) -> Range<usize> {
        self.start + within.start..self.start + within.end
    }

    /// Returns the level and text of a line written as a `#` heading, even if the line is inside a code block.
    pub(crate) fn as_heading(&self) -> Option<(usize, &str)> {
        let rest = self.text.strip_prefix('#')?.trim_start_matches('#');
        let level = self.text.len() - rest.len();
        let is_spaced = rest.starts_with(' ') || (level > 1 && rest.starts_with(char::is_alphabetic));
        if !(1..=6).contains(&level) || !is_spaced {
            return None;
        }
        let closed = rest.trim_end_matches('#');
        Some((level, if closed.ends_with(' ') { closed } else { rest }.trim()))
    }
}

/// Fails if the document has more than `limit` lines. A parsed line needs far more memory than its bytes.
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

/// Returns the classified lines, and a warning for each code block whose end had to be guessed.
pub fn split(document: &str) -> (Vec<Line<'_>>, Vec<Problem>) {
    let mut lines = split_unclassified(document);
    let body = Fences::new(&lines).wrapping_fence_body(&lines).unwrap_or(0..lines.len());
    let margin = lines[body.clone()].iter().filter(|line| !line.is_blank()).map(|line| line.indent).min().unwrap_or(0);
    for (at, line) in lines.iter_mut().enumerate() {
        line.indent = line.indent.saturating_sub(margin);
        line.kind = if body.contains(&at) { LineKind::Text } else { LineKind::Hidden };
    }
    let is_named = |line: &Line<'_>| {
        line.as_heading().is_some_and(|(level, text)| level > 1 && NumberedTitle::parse(text).is_some())
    };
    if lines.iter().any(tags::opens_task) && !lines.iter().any(is_named) {
        tags::rewrite(&mut lines[body.clone()]);
    }
    let parse_warnings = classify(&mut lines[body]);
    (lines, parse_warnings)
}

/// Returns the byte range inside a fence that wraps the whole document, or the full range if there is no such fence.
pub fn unfenced_range(document: &str) -> Range<usize> {
    let lines = split_unclassified(document);
    let start = |at: usize| lines.get(at).map_or(document.len(), |line| line.start);
    Fences::new(&lines).wrapping_fence_body(&lines).map_or(0..document.len(), |body| start(body.start)..start(body.end))
}

/// Splits the document at its line endings, without classifying the lines.
fn split_unclassified(document: &str) -> Vec<Line<'_>> {
    let mut rest = document.trim_start_matches('\u{feff}');
    let mut lines = Vec::with_capacity(memchr::memchr_iter(b'\n', rest.as_bytes()).count() + 1);
    while !rest.is_empty() {
        let printable = printable_length(rest.as_bytes());
        let length = match &rest.as_bytes()[printable..] {
            [b'\r' | b'\n', ..] => printable,
            other => printable + memchr::memchr2(b'\r', b'\n', other).unwrap_or(other.len()),
        };
        let (raw, after) = rest.split_at(length);
        let returns = after.bytes().take(3).take_while(|byte| *byte == b'\r').count();
        let ending = &after[..if after[returns..].starts_with('\n') { returns + 1 } else { returns.min(1) }];
        lines.push(Line::new(lines.len() + 1, document.len() - rest.len(), raw, ending, printable));
        rest = &after[ending.len()..];
    }
    lines
}

/// Returns the number of printable ASCII characters at the start of `bytes`.
fn printable_length(bytes: &[u8]) -> usize {
    let is_printable = |byte: &u8| (b' '..=b'~').contains(byte);
    // `fold` has no early exit, unlike `all`, so the compiler can vectorise it.
    let is_all_printable = |chunk: &&[u8; 16]| chunk.iter().fold(true, |all, byte| all & is_printable(byte));
    let whole = bytes.as_chunks().0.iter().take_while(is_all_printable).count() * 16;
    whole + bytes[whole..].iter().take_while(|byte| is_printable(byte)).count()
}

/// Sets the kind of each line. Returns a warning for each unclosed code block.
fn classify(lines: &mut [Line<'_>]) -> Vec<Problem> {
    let front_matter = find_front_matter(lines).unwrap_or(0..0);
    let mut last_comment_end = None;
    let find_comment_end = |lines: &[Line<'_>]| lines.iter().rposition(|line| line.text.contains("-->"));
    let (mut fences, mut parse_warnings, mut at) = (Fences::new(lines), Vec::new(), 0);
    while at < lines.len() {
        let take = |lines: &mut [Line<'_>], end: usize, kind| {
            lines[at..end].iter_mut().for_each(|line| line.kind = kind);
            end
        };
        at = if front_matter.contains(&at) {
            take(lines, front_matter.end, LineKind::FrontMatter)
        } else if let Some(block) = fences.block_at(lines, at) {
            let end = take(lines, block.end, LineKind::Code);
            lines[at].kind = LineKind::Fence;
            if block.is_closed {
                lines[end - 1].kind = LineKind::Hidden;
            } else {
                let message =
                    format!("this code block is never closed; it is assumed to end at line {}", lines[end - 1].number);
                parse_warnings.push(Problem::new(lines[at].number, message, "close it with ```"));
            }
            end
        } else if lines[at].text.starts_with("<!--")
            && Some(at) <= *last_comment_end.get_or_insert_with(|| find_comment_end(lines))
        {
            let length = lines[at..].iter().position(|line| line.text.contains("-->")).unwrap_or(0);
            take(lines, at + length + 1, LineKind::Hidden)
        } else {
            classify_text(lines, at);

            at + 1
        };
    }
    parse_warnings
}

/// Recognises a heading or a horizontal rule at line `at`. An underline turns the line above into a heading.
fn classify_text(lines: &mut [Line<'_>], at: usize) {
    if lines[at].indent < 4
        && let Some((level, _)) = lines[at].as_heading()
    {
        lines[at].kind = LineKind::Heading(level);
        return;
    }
    let text = &lines[at].text;
    let is_rule = |mark: &u8| b"=-*_".contains(mark) && text.bytes().all(|byte| byte == *mark || byte == b' ');
    let Some(mark) = text.bytes().next().filter(|mark| text.len() >= 3 && is_rule(mark)) else { return };
    lines[at].kind = LineKind::Hidden;
    let Some((above, earlier)) = lines[..at].split_last_mut() else { return };
    let stands_alone = earlier.last().is_none_or(|line| line.is_blank() || line.kind != LineKind::Text);
    // Dashes under a sentence are more often a rule than an underline.
    let is_title = || {
        NumberedTitle::parse(&above.text).is_some_and(|name| !name.word.is_empty())
            || above.text.split(' ').count() <= 4 && !above.text.contains([':', '.'])
    };
    if above.kind == LineKind::Text && above.indent < 4 && above.text.starts_with(char::is_alphanumeric) && stands_alone
    {
        match mark {
            b'=' => above.kind = LineKind::Heading(1),
            b'-' if is_title() => above.kind = LineKind::Heading(2),
            _ => {}
        }
    }
}

/// Finds the lines of the YAML front matter. After a preamble, front matter is accepted only if it has `todos`.
fn find_front_matter(lines: &[Line<'_>]) -> Option<Range<usize>> {
    let is_key = |line: &Line<'_>| pattern!(r"^[A-Za-z_][\w-]*:( |$)").is_match(&line.text);
    let open = lines.windows(2).take(30).position(|pair| pair[0].text == "---" && is_key(&pair[1]))?;
    let close = open + 1 + lines[open + 1..].iter().position(|line| line.indent == 0 && line.text == "---")?;
    let has_todos = lines[open..close].iter().any(|line| line.text.eq_ignore_ascii_case("todos:"));
    if has_todos || lines[..open].iter().all(Line::is_blank) { Some(open..close + 1) } else { None }
}
