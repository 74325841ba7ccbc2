//! Where a code block ends, as its author meant it: fences are nested at the same length, and left open.

use std::collections::HashMap;
use std::ops::Range;

use super::Line;
use crate::inline;
use crate::names::Name;

/// How many further fence lines are searched for the one that closes a block.
const LOOK_AHEAD: usize = 256;

#[expect(clippy::struct_excessive_bools, reason = "each is a separate clue")]
struct Fence {
    at: usize,
    mark: u8,
    width: usize,
    indent: usize,
    has_language: bool,
    is_markdown: bool,
    /// It follows a gap or a colon, and has text straight under it.
    looks_opening: bool,
    /// It names no language, and has a gap under it.
    looks_closing: bool,
}

pub struct Fences {
    all: Vec<Fence>,
    /// For each word that numbers headings, the level and number of its latest one outside code.
    latest: HashMap<String, (usize, u32)>,
}

pub struct Extent {
    /// The first line after the block.
    pub end: usize,
    pub is_closed: bool,
}

impl Fence {
    fn of(lines: &[Line<'_>], at: usize) -> Option<Self> {
        let line = &lines[at];
        let mark = line.text.bytes().next().filter(|mark| b"`~".contains(mark))?;
        let width = line.text.bytes().take_while(|byte| *byte == mark).count();
        let language = line.text[width..].trim().to_lowercase();
        let follows_gap =
            lines[..at].last().is_none_or(|above| above.is_blank() || above.text.trim_end_matches('*').ends_with(':'));
        (width >= 3 && !language.contains(char::from(mark))).then(|| Self {
            at,
            mark,
            width,
            indent: line.indent,
            has_language: !language.is_empty(),
            is_markdown: ["markdown", "md", "mdx"].contains(&language.as_str()),
            looks_closing: language.is_empty() && lines.get(at + 1).is_none_or(Line::is_blank),
            looks_opening: follows_gap && lines.get(at + 1).is_some_and(|below| !below.is_blank()),
        })
    }
}

impl Fences {
    pub fn new(lines: &[Line<'_>]) -> Self {
        Self { all: (0..lines.len()).filter_map(|at| Fence::of(lines, at)).collect(), latest: HashMap::new() }
    }

    /// Takes note of a line that lies outside code.
    pub fn note(&mut self, line: &Line<'_>) {
        if let Some((word, level, number)) = numbering(line) {
            self.latest.insert(word, (level, number));
        }
    }

    /// The lines inside a fence that holds the whole plan, as in a pasted chat.
    pub fn wrapped(&self, lines: &[Line<'_>]) -> Option<Range<usize>> {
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

    /// The block that this line opens, if it opens one. A closing fence too many is a block of its own.
    pub fn block_at(&self, lines: &[Line<'_>], at: usize) -> Option<Extent> {
        let index = self.all.binary_search_by_key(&at, |fence| fence.at).ok()?;
        let open = &self.all[index];
        if open.looks_closing
            && self
                .peers(index, LOOK_AHEAD)
                .next()
                .is_none_or(|next| !next.looks_closing || lines[at..next.at].iter().any(is_structure))
        {
            return Some(Extent { end: at + 1, is_closed: true });
        }
        let is_stray = |fence: &&Fence| fence.has_language;
        let stray = self.peers(index, LOOK_AHEAD).next().filter(is_stray);
        let nested = self.nested_end(index, open.is_markdown, LOOK_AHEAD);
        let plain = self.peers(index, LOOK_AHEAD).find(|fence| !fence.has_language).map(|fence| fence.at);
        let candidates = [
            (nested, stray.is_some() && !open.is_markdown),
            (plain.filter(|_| stray.is_none() || open.is_markdown), stray.is_some()),
        ];
        let sound = candidates
            .into_iter()
            .find_map(|(end, is_doubtful)| end.filter(|end| !self.swallows_a_slice(lines, at + 1..*end, is_doubtful)));
        if let Some(end) = sound {
            return Some(Extent { end: end + 1, is_closed: true });
        }
        let resumes = |next: &usize| {
            let line = &lines[*next];
            let is_heading = line.indent < 4 && line.as_heading().is_some_and(|(level, _)| level > 1);
            let is_prose = line.indent <= open.indent
                && pattern!(r"^([-*+] \[[ xX]\] |\*\*[^*\s]|(Run|Expected):)").is_match(&line.text);
            self.continues(line, true).is_some()
                || (!open.is_markdown && (is_heading || is_prose || stray.is_some_and(|fence| fence.at == *next)))
        };
        Some(Extent { end: (at + 1..lines.len()).find(resumes).unwrap_or(lines.len()), is_closed: false })
    }

    /// The later fence lines that could close this one, or be mistaken for that.
    fn peers(&self, index: usize, limit: usize) -> impl Iterator<Item = &Fence> {
        let open = &self.all[index];
        let later = self.all[index + 1..].iter().take(limit);
        later.filter(|fence| fence.mark == open.mark && fence.width >= open.width && fence.indent < open.indent + 4)
    }

    /// The closing line, if blocks of the same width are taken to nest.
    fn nested_end(&self, index: usize, mut holds_blocks: bool, limit: usize) -> Option<usize> {
        let (mut peers, mut depth) = (self.peers(index, limit).peekable(), 1_usize);
        while let Some(fence) = peers.next() {
            let has_partner = peers.peek().is_some_and(|next| !next.has_language && !next.looks_opening);
            if fence.has_language || (holds_blocks && fence.looks_opening && has_partner) {
                (depth, holds_blocks) = (depth + 1, true);
            } else if depth == 1 {
                return Some(fence.at);
            } else {
                depth -= 1;
            }
        }
        None
    }

    /// Whether the plan's next slice lies in these lines, and is no mere example.
    fn swallows_a_slice(&self, lines: &[Line<'_>], inside: Range<usize>, is_doubtful: bool) -> bool {
        let Some((word, level, number)) =
            lines[inside.clone()].iter().find_map(|line| self.continues(line, is_doubtful))
        else {
            return false;
        };
        let comes_again = || {
            lines[inside.end..]
                .iter()
                .filter_map(numbering)
                .find(|next| next.0 == word && next.1 == level)
                .is_some_and(|next| next.2 <= number)
        };
        (is_doubtful || Fence::of(lines, inside.end).is_some_and(|closing| closing.looks_opening)) && !comes_again()
    }

    /// The line's numbering, if it comes next in a sequence, or may begin one.
    fn continues(&self, line: &Line<'_>, may_begin: bool) -> Option<(String, usize, u32)> {
        numbering(line).filter(|(word, level, number)| match self.latest.get(word) {
            Some((latest_level, latest)) => level == latest_level && latest.checked_add(1) == Some(*number),
            None => may_begin && *number <= 1 && *level != 1 && !word.is_empty(),
        })
    }
}

fn is_structure(line: &Line<'_>) -> bool {
    line.as_heading().is_some_and(|(level, _)| level > 1)
        || inline::bullet(&line.text).is_some_and(|item| item.tick.is_some())
}

/// The word, level and number of a numbered heading. A numbered box has the level 0.
fn numbering(line: &Line<'_>) -> Option<(String, usize, u32)> {
    let boxed = || inline::bullet(&line.text).filter(|item| item.tick.is_some()).map(|item| (0, item.text));
    let (level, text) = (line.indent == 0).then(|| line.as_heading().or_else(boxed))??;
    let (name, number) = Name::counted(text)?;
    Some((if level == 0 { format!("[ ] {}", name.word) } else { name.word }, level, number))
}
