//! Parses a document into a tree of blocks.
//!
//! A heading contains its section, a list item contains what is indented under it, and a label such as `**Files:**`
//! contains what follows it. The tree is a flat list in document order, so a block's descendants directly follow it.

use std::ops::Range;

use crate::Problem;
use crate::inline::{self, Checkbox, Label};
use crate::lines::{Line, LineKind};

const DEPTH_LIMIT: usize = 32;

/// The markdown construct that a block is written as.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A heading, with its level.
    Heading(usize),
    /// A list item, with its number if the list is ordered.
    Item(Option<String>),
    Paragraph,
    /// A table row, with the index of the table's header row. `None` for the header row itself.
    Row(Option<usize>),
    /// A code block, with its language in lower case.
    Code(String),
}

#[derive(Clone, Debug)]
pub struct Block {
    pub shape: Shape,
    /// The indexes of the block's own lines, without those of its children.
    pub lines: Range<usize>,
    /// The text without list or heading markers. Only paragraphs and code keep their line breaks.
    pub text: String,
    pub tick: Option<Checkbox>,
    pub label: Option<Label>,
    pub indent: usize,
    pub parent: Option<usize>,
    /// The index of the first block after this block's descendants.
    pub end: usize,
}

impl Block {
    /// Returns the heading level, or `None` if the block is not a heading.
    pub fn level(&self) -> Option<usize> {
        if let Shape::Heading(level) = self.shape { Some(level) } else { None }
    }

    pub fn is_item(&self) -> bool {
        matches!(self.shape, Shape::Item(_))
    }

    pub fn is_code(&self) -> bool {
        matches!(self.shape, Shape::Code(_))
    }

    /// Returns the number of the block's first line, counted from 1.
    pub fn line(&self) -> usize {
        self.lines.start + 1
    }

    /// Returns the text after the label, or the whole text if there is no label.
    pub fn rest(&self) -> &str {
        self.label.as_ref().map_or(&self.text, |label| &label.rest)
    }

    /// Returns whether this is a paragraph that only introduces what follows: a bare label, or text ending in a colon.
    pub(crate) fn is_lead_in(&self) -> bool {
        self.shape == Shape::Paragraph
            && (self.rest().is_empty() || self.text.trim_end_matches('*').ends_with([':', '：']))
    }
}

/// Parses a document into blocks. Returns no blocks if the document is nested too deeply.
pub fn of(text: &str) -> Vec<Block> {
    read(&crate::lines::split(text).0).unwrap_or_default()
}

/// Builds the block tree from classified lines. Fails if the nesting exceeds `DEPTH_LIMIT`.
pub(crate) fn read(lines: &[Line<'_>]) -> Result<Vec<Block>, Problem> {
    let mut blocks: Vec<Block> = Vec::with_capacity(lines.len() / 2);
    let mut open: Vec<usize> = Vec::new();
    let mut at = 0;
    while at < lines.len() {
        if lines[at].kind == LineKind::Text && lines[at].is_blank() {
            at += 1;
            continue;
        }
        let list_margin =
            open.iter().rev().map(|index| &blocks[*index]).find(|block| block.is_item()).map(|item| item.indent);
        let Some(mut block) = block_at(lines, at, list_margin, &blocks) else {
            at += 1;
            continue;
        };
        at = block.lines.end;
        while let Some(last) = open.pop_if(|last| !contains_block(&blocks, *last, &block)) {
            blocks[last].end = blocks.len();
        }
        if open.len() >= DEPTH_LIMIT {
            let message = format!("lists and sections are nested more than {DEPTH_LIMIT} deep here");
            return Err(Problem::new(block.line(), message, "flatten them"));
        }
        block.parent = open.last().copied();
        open.push(blocks.len());
        blocks.push(block);
    }
    for last in open {
        blocks[last].end = blocks.len();
    }
    Ok(blocks)
}

/// Returns whether `next`, which is not yet in `blocks`, belongs inside the block at `index`.
fn contains_block(blocks: &[Block], index: usize, next: &Block) -> bool {
    let container = &blocks[index];
    let first_child = blocks.get(index + 1);
    match container.shape {
        Shape::Heading(level) => next.level().is_none_or(|next| next > level),
        _ if next.level().is_some() => false,
        Shape::Item(_) => next.indent >= container.indent + 2,
        Shape::Row(_) | Shape::Code(_) => false,
        Shape::Paragraph if next.indent < container.indent => false,
        Shape::Paragraph if !container.is_lead_in() => {
            let touches = first_child.unwrap_or(next).lines.start == container.lines.end;
            container.label.is_some()
                && touches
                && next.shape != Shape::Paragraph
                && (next.tick.is_none() || first_child.is_some_and(|first_child| first_child.tick.is_some()))
        }
        Shape::Paragraph if next.shape == Shape::Paragraph => {
            let is_in_run =
                blocks.last().is_some_and(|last| last.shape == Shape::Paragraph && last.lines.end == next.lines.start);
            let is_bold = |block: &Block| block.label.as_ref().is_some_and(|label| label.is_emphasised);
            !is_bold(next)
                && if next.label.is_some() || next.is_lead_in() {
                    is_bold(container) && (first_child.is_none() || is_in_run)
                } else {
                    first_child.is_none() || is_in_run
                }
        }
        // Checkboxes after a plain list form a separate list.
        Shape::Paragraph => {
            next.tick.is_none()
                || first_child.is_none_or(|first_child| {
                    first_child.tick.is_some()
                        || (first_child.is_item()
                            && blocks.last().is_some_and(|last| last.lines.end == next.lines.start))
                })
        }
    }
}

/// Parses the block that starts at line `at`, if any. `list_margin` is the indent of the innermost open list item.
fn block_at(lines: &[Line<'_>], at: usize, list_margin: Option<usize>, earlier: &[Block]) -> Option<Block> {
    let line = &lines[at];
    let end_of = |continues: &dyn Fn(&Line<'_>) -> bool| {
        at + 1 + lines[at + 1..].iter().take_while(|line| continues(line)).count()
    };
    let joined = |range: Range<usize>| match &lines[range] {
        [] => String::new(),
        [first, rest @ ..] => join(&first.text, rest, '\n'),
    };
    let follows_gap = lines[..at].last().is_none_or(|above| above.is_blank() || above.kind != LineKind::Text);
    let mut tick = None;
    let (shape, end, text) = match line.kind {
        LineKind::Heading(level) => {
            let is_underlined = line.as_heading().is_none();
            (
                Shape::Heading(level),
                at + 1 + usize::from(is_underlined),
                line.as_heading().map_or(&*line.text, |(_, text)| text).to_owned(),
            )
        }
        LineKind::Fence => {
            let end = end_of(&|next| next.kind == LineKind::Code);
            let language = line.text.trim_start_matches(['`', '~', ' ']).split(' ').next().unwrap_or_default();
            let is_closed =
                lines.get(end).is_some_and(|next| next.kind == LineKind::Hidden && next.text.starts_with(['`', '~']));
            (Shape::Code(language.to_lowercase()), end + usize::from(is_closed), joined(at + 1..end))
        }

        LineKind::Text if line.text.starts_with('|') => {
            if line.text.contains('-') && line.text.chars().all(|c| "|-: ".contains(c)) {
                return None;
            }
            let header = match earlier.last().map(|above| &above.shape) {
                Some(Shape::Row(header)) if !follows_gap => header.or(Some(earlier.len() - 1)),
                _ => None,
            };
            (Shape::Row(header), at + 1, line.text.to_string())
        }
        LineKind::Text => match inline::bullet(&line.text) {
            Some(item) => {
                let end = end_of(&|next| {
                    is_continuation(next) && (next.indent > line.indent || inline::label(&next.text).is_none())
                });
                tick = item.tick;
                (Shape::Item(item.number.map(str::to_owned)), end, join(item.text, &lines[at + 1..end], ' '))
            }
            None if follows_gap && line.indent >= list_margin.map_or(4, |margin| margin + 6) => {
                let end = end_of(&|next| next.kind == LineKind::Text && !next.is_blank() && next.indent >= line.indent);
                (Shape::Code(String::new()), end, joined(at..end))
            }
            None => {
                let is_lead_in = |text: &str| {
                    text.trim_end_matches('*').ends_with([':', '：'])
                        || inline::label(text).is_some_and(|label| label.rest.is_empty())
                };
                let end = if lines.get(at + 1).is_none_or(|next| !may_continue(next)) || is_lead_in(&line.text) {
                    at + 1
                } else {
                    end_of(&|next| {
                        is_continuation(next)
                            && inline::label(&next.text)
                                .is_none_or(|label| !label.is_emphasised && label.name.split(' ').count() > 3)
                    })
                };
                (Shape::Paragraph, end, joined(at..end))
            }
        },
        LineKind::Code | LineKind::FrontMatter | LineKind::Hidden => return None,
    };
    let label = if matches!(shape, Shape::Item(_) | Shape::Paragraph) { inline::label(&text) } else { None };
    Some(Block { shape, lines: at..end, text, tick, label, indent: line.indent, parent: None, end: 0 })
}

fn join(first: &str, rest: &[Line<'_>], separator: char) -> String {
    let mut text = String::with_capacity(first.len() + rest.iter().map(|line| line.text.len() + 1).sum::<usize>());
    text.push_str(first);
    for line in rest {
        text.push(separator);
        text.push_str(&line.text);
    }
    text
}

/// Returns whether the line continues the paragraph or list item above it.
fn is_continuation(line: &Line<'_>) -> bool {
    let starts_new_block = |label: Label| {
        let is_expectation = label.name.strip_prefix("expect").is_some_and(|rest| !rest.contains(' '));
        label.is_emphasised || is_expectation || ["run", "verify", "file", "files", "status"].contains(&&*label.name)
    };
    may_continue(line) && !inline::label(&line.text).is_some_and(starts_new_block)
}

/// Returns whether the line is text that starts no list item or table row.
fn may_continue(line: &Line<'_>) -> bool {
    line.kind == LineKind::Text
        && !line.is_blank()
        && !line.text.starts_with('|')
        && inline::bullet(&line.text).is_none()
}
