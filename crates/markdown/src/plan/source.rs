//! The parsed form of a plan that the other `plan` modules query.

use super::front_matter::{self, FrontMatter};
use super::outline::{self, SliceRegion};
use super::topics::Topic;
use crate::Problem;
use crate::blocks::{self, Block, Shape};
use crate::inline::{self, Checkbox};
use crate::lines::{self, Line};

/// A plan's lines and blocks, with the slice and topic of each block.
///
/// `own_topics`, `topics` and `region_of` each have one element for each block.
pub struct Source<'a> {
    pub lines: Vec<Line<'a>>,
    /// The blocks in document order, followed by one synthetic block for each front matter todo.
    pub blocks: Vec<Block>,
    pub front_matter: FrontMatter,
    /// The block index of the plan's title.
    pub title: Option<usize>,
    /// The topic that each block's own heading or label names.
    pub own_topics: Vec<Option<Topic>>,
    /// The effective topic of each block, which it may inherit from ancestors in the same slice.
    pub topics: Vec<Option<Topic>>,
    pub regions: Vec<SliceRegion>,
    /// The index in `regions` of the slice that contains each block.
    pub region_of: Vec<Option<usize>>,
    /// Warnings about malformed markdown whose meaning had to be guessed.
    pub parse_warnings: Vec<Problem>,
}

impl<'a> Source<'a> {
    pub fn read(text: &'a str) -> Result<Self, Problem> {
        lines::check_length(text, super::LINE_LIMIT)?;
        let (lines, parse_warnings) = lines::split(text);
        let mut blocks = blocks::read(&lines)?;
        let front_matter = front_matter::read(&lines);
        let title = blocks.iter().position(|block| block.level() == Some(1));
        let label = |(index, block)| if Some(index) == title { None } else { Topic::of(block) };
        let mut own_topics: Vec<_> = blocks.iter().enumerate().map(label).collect();
        for (index, topic) in own_topics.iter_mut().enumerate().filter(|(_, topic)| topic.is_none()) {
            *topic = super::files::action_label(&blocks, index).map(|action| Topic::Files(Some(action)));
        }
        for todo in &front_matter.todos {
            let text = ["content", "text", "title", "id"]
                .map(|key| todo.fields.value(key))
                .into_iter()
                .find(|text| !text.is_empty());
            let text = text.unwrap_or_default().to_owned();
            let tick =
                Checkbox { is_done: super::progress::says_done(todo.fields.value("status")), is_optional: false };
            let label = inline::label(&text);
            let end = blocks.len() + 1;
            blocks.push(Block {
                shape: Shape::Item(None),
                lines: todo.lines.clone(),
                text,
                tick: Some(tick),
                label,
                indent: 0,
                parent: None,
                end,
            });
            own_topics.push(None);
        }
        let region_of = vec![None; blocks.len()];
        let mut source = Self {
            lines,
            blocks,
            front_matter,
            title,
            own_topics,
            topics: Vec::new(),
            regions: Vec::new(),
            region_of,
            parse_warnings,
        };
        source.inherit_topics();
        source.regions = outline::find_regions(&source);
        for (index, region) in source.regions.iter().enumerate() {
            source.region_of[region.blocks.clone()].fill(Some(index));
            if let Some(head) = region.head {
                source.own_topics[head] = None;
            }
        }
        source.inherit_topics();
        Ok(source)
    }

    fn inherit_topics(&mut self) {
        self.topics.clear();
        for (index, block) in self.blocks.iter().enumerate() {
            let outer = self.parent(index).and_then(|parent| self.topics[parent]);
            self.topics.push(Topic::within(outer, self.own_topics[index], block));
        }
    }

    /// Returns the block's parent, unless a slice boundary lies between them.
    pub fn parent(&self, index: usize) -> Option<usize> {
        self.blocks[index].parent.filter(|parent| self.region_of[*parent] == self.region_of[index])
    }

    /// Returns the block's ancestors within its slice, innermost first.
    pub fn ancestors(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.parent(index), |inner| self.parent(*inner))
    }

    /// Returns all descendants of the block.
    pub fn inside(&self, index: usize) -> &[Block] {
        &self.blocks[index + 1..self.blocks[index].end]
    }

    /// Returns the block at `index`, if it is in the same slice as the block at `beside`.
    pub(crate) fn neighbour(&self, beside: usize, index: Option<usize>) -> Option<(usize, &Block)> {
        let index = index.filter(|index| self.region_of.get(*index) == Some(&self.region_of[beside]))?;
        Some((index, &self.blocks[index]))
    }

    /// Returns the indexes of the blocks that belong to no slice.
    pub fn outside(&self) -> Vec<usize> {
        (0..self.blocks.len()).filter(|index| self.region_of[*index].is_none()).collect()
    }

    /// Returns whether the block opens a slice.
    pub(crate) fn is_head(&self, index: usize) -> bool {
        self.region_of[index].is_some_and(|owner| self.regions[owner].head == Some(index))
    }

    /// Returns whether the block states a command's result, or quotes it.
    pub(crate) fn is_expected_output(&self, index: usize) -> bool {
        std::iter::once(index).chain(self.parent(index)).any(|outer| self.own_topics[outer] == Some(Topic::Expected))
    }

    /// Returns the number of the block's first line that contains `text`, or else of its first line.
    pub(crate) fn line_with(&self, index: usize, text: &str) -> usize {
        let block = &self.blocks[index];
        let mut lines = self.lines[block.lines.clone()].iter().take(50);
        lines
            .find(|line| planproof_model::text::head(&line.text, 2000).contains(text))
            .map_or(block.line(), |line| line.number)
    }

    /// Returns the trimmed cells of a table row.
    pub fn cells(&self, index: usize) -> Vec<&str> {
        let row = &self.blocks[index].text;
        inline::cells(row).into_iter().map(|cell| row[cell].trim()).collect()
    }
}
