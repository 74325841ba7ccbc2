//! Parses the patch of one file into numbered, highlighted lines, and puts each note beside its line.

use planproof_model::audit::Side;
use planproof_model::text::truncate_with_note;
use serde::Serialize;

use super::highlight::{self, Span};
use super::notes::{Anchor, Note};

const LINE_LIMIT: usize = 5_000;
const LINE_LENGTH_LIMIT: usize = 2_000;

#[derive(Default, Serialize)]
pub struct FileDiff {
    lines: Vec<Line>,
    /// The notes on the whole file, or on a line that the patch does not show.
    notes: Vec<Note>,
    /// The end of the patch is missing.
    pub is_cut: bool,
    is_binary: bool,
}

#[derive(Serialize)]
struct Line {
    kind: LineKind,
    old: Option<usize>,
    new: Option<usize>,
    #[serde(skip)]
    text: String,
    spans: Vec<Span>,
    is_cited: bool,
    notes: Vec<Note>,
}

/// The role of a line in a diff. The templates use the serialized name as a CSS class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum LineKind {
    /// A hunk header, or another line that is not file content.
    Note,
    /// An unchanged context line.
    Same,
    Added,
    Removed,
}

/// The numbers of the next old line and the next new line of a hunk.
#[derive(Clone, Copy)]
struct LineNumbers {
    old: usize,
    new: usize,
}

impl FileDiff {
    pub fn new(path: &str, patch: &str, notes: &[Note]) -> Self {
        let mut diff = Self::parse(patch);
        diff.highlight(path);
        for note in notes {
            diff.place(note);
        }
        diff
    }

    fn parse(patch: &str) -> Self {
        let mut diff = Self::default();
        // `None` in a header.
        let mut next: Option<LineNumbers> = None;
        for text in patch.lines() {
            let (kind, text) = match (text.split_at_checked(1), next) {
                _ if text.starts_with("diff --git ") => {
                    next = None;
                    continue;
                }
                _ if text.starts_with("@@ ") => {
                    let start = |sign: char| text.split(sign).nth(1)?.split([',', ' ']).next()?.parse::<usize>().ok();
                    next = Some(LineNumbers { old: start('-').unwrap_or(0), new: start('+').unwrap_or(0) });
                    (LineKind::Note, text)
                }
                (Some((" ", rest)), Some(_)) => (LineKind::Same, rest),
                (Some(("+", rest)), Some(_)) => (LineKind::Added, rest),
                (Some(("-", rest)), Some(_)) => (LineKind::Removed, rest),
                (_, Some(_)) => (LineKind::Note, text),
                (_, None) if text.starts_with("old mode ") || text.starts_with("new mode ") => (LineKind::Note, text),
                (_, None) => {
                    diff.is_binary |= text.starts_with("Binary files ");
                    continue;
                }
            };
            if diff.lines.len() == LINE_LIMIT {
                diff.is_cut = true;
                break;
            }
            let mut old = None;
            let mut new = None;
            if let Some(next) = &mut next {
                if matches!(kind, LineKind::Same | LineKind::Removed) {
                    old = Some(next.old);
                    next.old = next.old.saturating_add(1);
                }
                if matches!(kind, LineKind::Same | LineKind::Added) {
                    new = Some(next.new);
                    next.new = next.new.saturating_add(1);
                }
            }
            let text = truncate_with_note(text, LINE_LENGTH_LIMIT);
            let spans = vec![("", text.clone())];
            diff.lines.push(Line { kind, old, new, text, spans, is_cited: false, notes: Vec::new() });
        }
        diff
    }

    /// Highlights the old and the new lines apart, since together they are not valid code.
    fn highlight(&mut self, path: &str) {
        for side in [Side::Base, Side::Candidate] {
            let texts = self.lines.iter().filter(|line| line.number(side).is_some()).map(|line| line.text.as_str());
            let spans = highlight::spans(path, &texts.collect::<Vec<_>>());
            for (line, spans) in self.lines.iter_mut().filter(|line| line.number(side).is_some()).zip(spans) {
                line.spans = spans;
            }
        }
    }

    fn place(&mut self, note: &Note) {
        let index = match &note.anchor {
            Anchor::File => None,
            Anchor::Word(word) => {
                self.lines.iter().position(|line| line.kind != LineKind::Note && line.text.contains(word))
            }
            Anchor::Lines { side, lines } => {
                let is_within = |line: &Line| line.number(*side).is_some_and(|number| lines.contains(&number));
                for line in self.lines.iter_mut().filter(|line| note.criterion.is_some() && is_within(line)) {
                    line.is_cited = true;
                }
                self.lines.iter().rposition(is_within)
            }
        };
        match index {
            Some(index) => self.lines[index].notes.push(note.clone()),
            None => self.notes.push(note.clone()),
        }
    }
}

impl Line {
    fn number(&self, side: Side) -> Option<usize> {
        if side == Side::Base { self.old } else { self.new }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn content_lines_are_not_mistaken_for_file_headers() {
        let patch = "diff --git a/x y b/x y\nindex 1..2\n--- a/x y\t\n+++ b/x y\t\n@@ -4,2 +7,2 @@\n same\n--- a/z\n+++ b/z\n\\ No newline\n";
        let read: Vec<_> = FileDiff::parse(patch).lines.iter().map(|line| (line.kind, line.old, line.new)).collect();
        let expected = [
            (LineKind::Note, None, None),
            (LineKind::Same, Some(4), Some(7)),
            (LineKind::Removed, Some(5), None),
            (LineKind::Added, None, Some(8)),
            (LineKind::Note, None, None),
        ];
        assert_eq!(read, expected);
    }
}
