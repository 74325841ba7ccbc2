//! A document as a tree of blocks. A heading holds its section, a list item what is indented under it, and a label
//! such as `**Files:**` what follows it.

use std::ops::Range;

use crate::Problem;
use crate::inline::{self, Label, Tick};
use crate::lines::{Kind, Line};

const DEPTH_LIMIT: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shape {
    Heading(usize),
    /// With its number, in an ordered list.
    Item(Option<String>),
    Paragraph,
    /// With the index of its table's header row, unless it is that.
    Row(Option<usize>),
    /// With its language.
    Code(String),
}

#[derive(Clone, Debug)]
pub struct Block {
    pub shape: Shape,
    /// Indexes of its own lines.
    pub lines: Range<usize>,
    /// Without markers. Only paragraphs and code keep their line breaks.
    pub text: String,
    pub tick: Option<Tick>,
    pub label: Option<Label>,
    pub indent: usize,
    pub parent: Option<usize>,
    /// The first block that it does not hold.
    pub end: usize,
}

impl Block {
    pub fn level(&self) -> Option<usize> {
        if let Shape::Heading(level) = self.shape { Some(level) } else { None }
    }

    pub fn is_item(&self) -> bool {
        matches!(self.shape, Shape::Item(_))
    }

    pub fn is_code(&self) -> bool {
        matches!(self.shape, Shape::Code(_))
    }

    /// Its first line's number.
    pub fn line(&self) -> usize {
        self.lines.start + 1
    }

    /// What it says after its label, if it has one.
    pub fn rest(&self) -> &str {
        self.label.as_ref().map_or(&self.text, |label| &label.rest)
    }

    /// A paragraph that only leads into what follows it.
    pub fn is_lead(&self) -> bool {
        self.shape == Shape::Paragraph
            && (self.rest().is_empty() || self.text.trim_end_matches('*').ends_with([':', '：']))
    }
}

/// The blocks of any document. One that is nested too deeply has none.
pub fn of(text: &str) -> Vec<Block> {
    read(&crate::lines::split(text).0).unwrap_or_default()
}

pub(crate) fn read(lines: &[Line<'_>]) -> Result<Vec<Block>, Problem> {
    let mut blocks: Vec<Block> = Vec::new();
    let mut open: Vec<usize> = Vec::new();
    let mut at = 0;
    while at < lines.len() {
        let list_margin =
            open.iter().rev().map(|index| &blocks[*index]).find(|block| block.is_item()).map(|item| item.indent);
        let Some(mut block) = block_at(lines, at, list_margin, &blocks) else {
            at += 1;
            continue;
        };
        at = block.lines.end;
        while let Some(last) = open.last().copied().filter(|last| !holds(&blocks, *last, &block)) {
            blocks[last].end = blocks.len();
            open.pop();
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

/// Whether `next`, which is not yet among the blocks, lies within the one at this index.
fn holds(blocks: &[Block], index: usize, next: &Block) -> bool {
    let (holder, first) = (&blocks[index], blocks.get(index + 1));
    match holder.shape {
        Shape::Heading(level) => next.level().is_none_or(|next| next > level),
        _ if next.level().is_some() => false,
        Shape::Item(_) => next.indent >= holder.indent + 2,
        Shape::Row(_) | Shape::Code(_) => false,
        Shape::Paragraph if next.indent < holder.indent => false,
        Shape::Paragraph if !holder.is_lead() => {
            let touches = first.unwrap_or(next).lines.start == holder.lines.end;
            holder.label.is_some()
                && touches
                && next.shape != Shape::Paragraph
                && (next.tick.is_none() || first.is_some_and(|first| first.tick.is_some()))
        }
        Shape::Paragraph if next.shape == Shape::Paragraph => {
            let is_in_run =
                blocks.last().is_some_and(|last| last.shape == Shape::Paragraph && last.lines.end == next.lines.start);
            let is_bold = |block: &Block| block.label.as_ref().is_some_and(|label| label.is_emphasised);
            !is_bold(next)
                && if next.label.is_some() || next.is_lead() {
                    is_bold(holder) && (first.is_none() || is_in_run)
                } else {
                    first.is_none() || is_in_run
                }
        }
        // Boxes after a plain list are a list of their own.
        Shape::Paragraph => {
            next.tick.is_none()
                || first.is_none_or(|first| {
                    first.tick.is_some()
                        || (first.is_item() && blocks.last().is_some_and(|last| last.lines.end == next.lines.start))
                })
        }
    }
}

/// The block that begins at this line, if one does. `list_margin` is the indent of the list item that is open.
fn block_at(lines: &[Line<'_>], at: usize, list_margin: Option<usize>, earlier: &[Block]) -> Option<Block> {
    let line = &lines[at];
    let end_of =
        |goes_on: &dyn Fn(&Line<'_>) -> bool| at + 1 + lines[at + 1..].iter().take_while(|line| goes_on(line)).count();
    let joined = |range: Range<usize>| lines[range].iter().map(|line| &*line.text).collect::<Vec<_>>().join("\n");
    let follows_gap = lines[..at].last().is_none_or(|above| above.is_blank() || above.kind != Kind::Text);
    let mut tick = None;
    let (shape, end, text) = match line.kind {
        Kind::Heading(level) => {
            let is_underlined = line.as_heading().is_none();
            (
                Shape::Heading(level),
                at + 1 + usize::from(is_underlined),
                line.as_heading().map_or(&*line.text, |(_, text)| text).to_owned(),
            )
        }
        Kind::Fence => {
            let end = end_of(&|next| next.kind == Kind::Code);
            let language = line.text.trim_start_matches(['`', '~', ' ']).split(' ').next().unwrap_or_default();
            let is_closed =
                lines.get(end).is_some_and(|next| next.kind == Kind::Hidden && next.text.starts_with(['`', '~']));
            (Shape::Code(language.to_lowercase()), end + usize::from(is_closed), joined(at + 1..end))
        }
        Kind::Text if line.is_blank() => return None,
        Kind::Text if line.text.starts_with('|') => {
            if line.text.contains('-') && line.text.chars().all(|c| "|-: ".contains(c)) {
                return None;
            }
            let above = earlier.last().filter(|_| !follows_gap).map(|above| &above.shape);
            let header = if let Some(Shape::Row(header)) = above { header.or(Some(earlier.len() - 1)) } else { None };
            (Shape::Row(header), at + 1, line.text.to_string())
        }
        Kind::Text => match inline::bullet(&line.text) {
            Some(item) => {
                let end = end_of(&|next| {
                    is_continuation(next) && (next.indent > line.indent || inline::label(&next.text).is_none())
                });
                tick = item.tick;
                let text = format!("{} {}", item.text, joined(at + 1..end).replace('\n', " "));
                (Shape::Item(item.number.map(str::to_owned)), end, text.trim_end().to_owned())
            }
            None if follows_gap && line.indent >= list_margin.map_or(4, |margin| margin + 6) => {
                let end = end_of(&|next| next.kind == Kind::Text && !next.is_blank() && next.indent >= line.indent);
                (Shape::Code(String::new()), end, joined(at..end))
            }
            None => {
                let is_lead = |text: &str| {
                    text.trim_end_matches('*').ends_with([':', '：'])
                        || inline::label(text).is_some_and(|label| label.rest.is_empty())
                };
                let end = if is_lead(&line.text) {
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
        Kind::Code | Kind::FrontMatter | Kind::Hidden => return None,
    };
    let label = matches!(shape, Shape::Item(_) | Shape::Paragraph).then(|| inline::label(&text)).flatten();
    Some(Block { shape, lines: at..end, text, tick, label, indent: line.indent, parent: None, end: 0 })
}

/// Whether the line carries on the sentence above it.
fn is_continuation(line: &Line<'_>) -> bool {
    let opens_a_part =
        |label: Label| label.is_emphasised || pattern!(r"^(run|expect\w*|verify|files?|status)$").is_match(&label.name);
    line.kind == Kind::Text
        && !line.is_blank()
        && !line.text.starts_with('|')
        && inline::bullet(&line.text).is_none()
        && !inline::label(&line.text).is_some_and(opens_a_part)
}
