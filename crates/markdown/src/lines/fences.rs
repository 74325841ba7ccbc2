//! Finds where the author meant each code block to end. Real plans nest fences of equal length and leave fences
//! unclosed.

use std::collections::HashMap;
use std::ops::Range;

use super::{Line, LineKind};
use crate::inline;
use crate::names::NumberedTitle;

/// The number of later fence lines that are searched for a block's closing fence.
const LOOK_AHEAD: usize = 256;

/// A line that opens or closes a code block.
#[expect(clippy::struct_excessive_bools, reason = "each is a separate clue")]
struct Fence {
    at: usize,
    mark: u8,
    width: usize,
    indent: usize,
    has_language: bool,
    is_markdown: bool,
    /// The fence follows a blank line or a colon, and has text directly below it.
    looks_opening: bool,
    /// The fence names no language, and has a blank line below it.
    looks_closing: bool,
}

/// All fence lines of a document, and the heading numbers seen so far.
pub struct Fences {
    all: Vec<Fence>,
    /// The level and number of the latest numbered heading outside code, by its word (such as "task").
    latest: HashMap<String, (usize, u32)>,
    /// The number of lines that `latest` accounts for.
    recorded: usize,
}

/// The position of a heading or checkbox item in a numbered sequence.
struct Numbering {
    /// The word before the number. It has the prefix `[ ] ` for a checkbox item.
    word: String,
    /// The heading level, or 0 for a checkbox item.
    level: usize,
    number: u32,
}

pub struct Extent {
    /// The index of the first line after the block.
    pub end: usize,
    pub is_closed: bool,
}

impl Fence {
    fn of(lines: &[Line<'_>], at: usize) -> Option<Self> {
        let line = &lines[at];
        let mark = line.text.bytes().next().filter(|mark| b"`~".contains(mark))?;
        let width = line.text.bytes().take_while(|byte| *byte == mark).count();
        let language = line.text[width..].trim();
        let follows_gap =
            lines[..at].last().is_none_or(|above| above.is_blank() || above.text.trim_end_matches('*').ends_with(':'));
        if width < 3 || language.contains(char::from(mark)) {
            return None;
        }
        Some(Self {
            at,
            mark,
            width,
            indent: line.indent,
            has_language: !language.is_empty(),
            is_markdown: ["markdown", "md", "mdx"].iter().any(|name| language.eq_ignore_ascii_case(name)),
            looks_closing: language.is_empty() && lines.get(at + 1).is_none_or(Line::is_blank),
            looks_opening: follows_gap && lines.get(at + 1).is_some_and(|below| !below.is_blank()),
        })
    }
}

impl Fences {
    pub fn new(lines: &[Line<'_>]) -> Self {
        let may_be_fence = |at: &usize| matches!(lines[*at].text.as_bytes().first(), Some(b'`' | b'~'));
        let all = (0..lines.len()).filter(may_be_fence).filter_map(|at| Fence::of(lines, at)).collect();
        Self { all, latest: HashMap::new(), recorded: 0 }
    }

    /// Records the numbering of these classified lines, so that the next heading in a sequence can be recognised.
    fn record_numbering(&mut self, above: &[Line<'_>]) {
        let prose =
            above[self.recorded..].iter().filter(|line| matches!(line.kind, LineKind::Text | LineKind::Heading(_)));
        for Numbering { word, level, number } in prose.filter_map(numbering) {
            self.latest.insert(word, (level, number));
        }
        self.recorded = above.len();
    }

    /// Returns the lines inside a fence that wraps the whole plan, as in text pasted from a chat.
    pub(crate) fn wrapping_fence_body(&self, lines: &[Line<'_>]) -> Option<Range<usize>> {
        let (first, last) = (self.all.first()?, self.all.last()?);
        let opening = lines[first.at + 1..].iter().find(|line| !line.is_blank())?;
        let is_plain = !first.has_language
            || first.is_markdown
            || ["text", "txt", "plaintext"].iter().any(|name| lines[first.at].text.ends_with(name));
        let holds_a_document = opening.as_heading().is_some()
            || opening.text == "---"
            || ["<task", "**Status:**"].iter().any(|start| opening.text.starts_with(start))
            || is_structure(opening);
        if !is_plain || !holds_a_document || lines[..first.at].iter().any(is_structure) {
            return None;
        }
        match self.nested_end(0, true, usize::MAX) {
            Some(end) if end == last.at && !lines[end..].iter().any(is_structure) => Some(first.at + 1..end),
            None if first.is_markdown => Some(first.at + 1..lines.len()),
            _ => None,
        }
    }

    /// Returns the extent of the code block that line `at` opens, if any. A surplus closing fence is a one-line block.
    pub(crate) fn block_at(&mut self, lines: &[Line<'_>], at: usize) -> Option<Extent> {
        if !matches!(lines[at].text.as_bytes().first(), Some(b'`' | b'~')) {
            return None;
        }
        let index = self.all.binary_search_by_key(&at, |fence| fence.at).ok()?;
        let open = &self.all[index];
        if open.looks_closing
            && self
                .possible_closers(index, LOOK_AHEAD)
                .next()
                .is_none_or(|next| !next.looks_closing || lines[at..next.at].iter().any(is_structure))
        {
            return Some(Extent { end: at + 1, is_closed: true });
        }
        if let Some(next) = self.possible_closers(index, LOOK_AHEAD).next()
            && !next.has_language
            && !next.looks_opening
        {
            return Some(Extent { end: next.at + 1, is_closed: true });
        }
        self.record_numbering(&lines[..at]);
        Some(self.doubtful_block(lines, index))
    }

    /// Returns the extent of the block that the fence at `index` opens, if the next fence may not be its end.
    fn doubtful_block(&self, lines: &[Line<'_>], index: usize) -> Extent {
        let open = &self.all[index];
        let at = open.at;
        let is_stray = |fence: &&Fence| fence.has_language;
        let stray = self.possible_closers(index, LOOK_AHEAD).next().filter(is_stray);
        let nested = self.nested_end(index, open.is_markdown, LOOK_AHEAD);
        let plain = self.possible_closers(index, LOOK_AHEAD).find(|fence| !fence.has_language).map(|fence| fence.at);
        let candidates = [
            (nested, stray.is_some() && !open.is_markdown),
            (if stray.is_none() || open.is_markdown { plain } else { None }, stray.is_some()),
        ];
        let plausible_end = candidates.into_iter().find_map(|(end, is_doubtful)| {
            end.filter(|end| !self.contains_next_slice(lines, at + 1..*end, is_doubtful))
        });
        if let Some(end) = plausible_end {
            return Extent { end: end + 1, is_closed: true };
        }
        let resumes = |next: &usize| {
            let line = &lines[*next];
            let is_heading = line.indent < 4 && line.as_heading().is_some_and(|(level, _)| level > 1);
            let is_prose = line.indent <= open.indent
                && pattern!(r"^([-*+] \[[ xX]\] |\*\*[^*\s]|(Run|Expected):)").is_match(&line.text);
            self.next_in_sequence(line, true).is_some()
                || (!open.is_markdown && (is_heading || is_prose || stray.is_some_and(|fence| fence.at == *next)))
        };
        Extent { end: (at + 1..lines.len()).find(resumes).unwrap_or(lines.len()), is_closed: false }
    }

    /// Returns the later fences whose character, width and indent would let them close the fence at `index`.
    fn possible_closers(&self, index: usize, limit: usize) -> impl Iterator<Item = &Fence> {
        let open = &self.all[index];
        let later = self.all[index + 1..].iter().take(limit);
        later.filter(|fence| fence.mark == open.mark && fence.width >= open.width && fence.indent < open.indent + 4)
    }

    /// Returns the line of the closing fence, assuming that blocks of the same width can nest.
    fn nested_end(&self, index: usize, mut holds_blocks: bool, limit: usize) -> Option<usize> {
        let (mut possible_closers, mut depth) = (self.possible_closers(index, limit).peekable(), 1_usize);
        while let Some(fence) = possible_closers.next() {
            let has_partner = possible_closers.peek().is_some_and(|next| !next.has_language && !next.looks_opening);
            if fence.has_language || (holds_blocks && fence.looks_opening && has_partner) {
                depth += 1;
                holds_blocks = true;
            } else if depth == 1 {
                return Some(fence.at);
            } else {
                depth -= 1;
            }
        }
        None
    }

    /// Returns whether the lines `inside` contain the plan's real next slice, as opposed to an example of one.
    fn contains_next_slice(&self, lines: &[Line<'_>], inside: Range<usize>, is_doubtful: bool) -> bool {
        let Some(Numbering { word, level, number }) =
            lines[inside.clone()].iter().find_map(|line| self.next_in_sequence(line, is_doubtful))
        else {
            return false;
        };
        let comes_again = || {
            lines[inside.end..]
                .iter()
                .filter_map(numbering)
                .find(|next| next.word == word && next.level == level)
                .is_some_and(|next| next.number <= number)
        };
        (is_doubtful || Fence::of(lines, inside.end).is_some_and(|closing| closing.looks_opening)) && !comes_again()
    }

    /// Returns the line's numbering if it is the next in a sequence or, with `may_begin`, could start a sequence.
    fn next_in_sequence(&self, line: &Line<'_>, may_begin: bool) -> Option<Numbering> {
        numbering(line).filter(|Numbering { word, level, number }| match self.latest.get(word) {
            Some((latest_level, latest)) => level == latest_level && latest.checked_add(1) == Some(*number),
            None => may_begin && *number <= 1 && *level != 1 && !word.is_empty(),
        })
    }
}

/// Returns whether the line is a subheading or a checkbox item.
fn is_structure(line: &Line<'_>) -> bool {
    line.as_heading().is_some_and(|(level, _)| level > 1)
        || inline::bullet(&line.text).is_some_and(|item| item.tick.is_some())
}

/// Parses the numbering of an unindented heading or checkbox item.
fn numbering(line: &Line<'_>) -> Option<Numbering> {
    if line.indent != 0 {
        return None;
    }
    let boxed = || inline::bullet(&line.text).filter(|item| item.tick.is_some()).map(|item| (0, item.text));
    let (level, text) = line.as_heading().or_else(boxed)?;
    let (name, number) = NumberedTitle::parse_with_number(text)?;
    let word = if level == 0 { format!("[ ] {}", name.word) } else { name.word };
    Some(Numbering { word, level, number })
}
