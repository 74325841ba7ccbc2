//! A plan's text, taken apart: its lines, its blocks, and which slice and topic each block belongs to.

use super::front_matter::{self, FrontMatter};
use super::outline::{self, Unit};
use super::topics::Topic;
use crate::Problem;
use crate::blocks::{self, Block, Shape};
use crate::inline::{self, Tick};
use crate::lines::{self, Line};

pub struct Source<'a> {
    pub lines: Vec<Line<'a>>,
    /// In the order of the text, and then one for each todo.
    pub blocks: Vec<Block>,
    pub matter: FrontMatter,
    /// The heading that names the plan.
    pub title: Option<usize>,
    /// Each block's own topic.
    pub labels: Vec<Option<Topic>>,
    /// The topic of the part that each block lies in, within its slice.
    pub topics: Vec<Option<Topic>>,
    pub units: Vec<Unit>,
    /// The index of the unit that each block lies in.
    pub owners: Vec<Option<usize>>,
    pub guesses: Vec<Problem>,
}

impl<'a> Source<'a> {
    pub fn read(text: &'a str) -> Result<Self, Problem> {
        lines::check_length(text, super::LINE_LIMIT)?;
        let (lines, guesses) = lines::split(text);
        let mut blocks = blocks::read(&lines)?;
        let matter = front_matter::read(&lines);
        let title = blocks.iter().position(|block| block.level() == Some(1));
        let label = |(index, block)| Topic::of(block).filter(|_| Some(index) != title);
        let mut labels: Vec<_> = blocks.iter().enumerate().map(label).collect();
        for todo in &matter.todos {
            let text = ["content", "text", "title", "id"]
                .map(|key| todo.fields.value(key))
                .into_iter()
                .find(|text| !text.is_empty());
            let text = text.unwrap_or_default().to_owned();
            let tick = Tick { is_done: super::progress::says_done(todo.fields.value("status")), is_optional: false };
            let (shape, label, end) = (Shape::Item(None), inline::label(&text), blocks.len() + 1);
            blocks.push(Block {
                shape,
                lines: todo.lines.clone(),
                text,
                tick: Some(tick),
                label,
                indent: 0,
                parent: None,
                end,
            });
            labels.push(None);
        }
        let owners = vec![None; blocks.len()];
        let mut source =
            Self { lines, blocks, matter, title, labels, topics: Vec::new(), units: Vec::new(), owners, guesses };
        source.inherit_topics();
        source.units = outline::units(&source);
        for (index, unit) in source.units.iter().enumerate() {
            source.owners[unit.blocks.clone()].fill(Some(index));
            if let Some(head) = unit.head {
                source.labels[head] = None;
            }
        }
        source.inherit_topics();
        Ok(source)
    }

    fn inherit_topics(&mut self) {
        self.topics.clear();
        for (index, block) in self.blocks.iter().enumerate() {
            let outer = self.parent(index).and_then(|parent| self.topics[parent]);
            self.topics.push(Topic::within(outer, self.labels[index], block));
        }
    }

    /// The block that holds this one, unless a slice's edge lies between them.
    pub fn parent(&self, index: usize) -> Option<usize> {
        self.blocks[index].parent.filter(|parent| self.owners[*parent] == self.owners[index])
    }

    /// The blocks that hold this one within its slice, innermost first.
    pub fn ancestors(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.parent(index), |inner| self.parent(*inner))
    }

    /// The blocks that this one holds, however deep.
    pub fn inside(&self, index: usize) -> &[Block] {
        &self.blocks[index + 1..self.blocks[index].end]
    }

    /// The block at this index, if it lies in the same slice as the one at `beside`.
    pub fn neighbour(&self, beside: usize, index: Option<usize>) -> Option<(usize, &Block)> {
        let index = index.filter(|index| self.owners.get(*index) == Some(&self.owners[beside]))?;
        Some((index, &self.blocks[index]))
    }

    /// The blocks that lie in no slice.
    pub fn outside(&self) -> Vec<usize> {
        (0..self.blocks.len()).filter(|index| self.owners[*index].is_none()).collect()
    }

    pub fn is_head(&self, index: usize) -> bool {
        self.owners[index].is_some_and(|owner| self.units[owner].head == Some(index))
    }

    /// The cells of a table's row.
    pub fn cells(&self, index: usize) -> Vec<&str> {
        let row = &self.blocks[index].text;
        inline::cells(row).into_iter().map(|cell| row[cell].trim()).collect()
    }
}
