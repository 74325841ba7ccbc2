//! A parsed Markdown file, with the lookups that the detectors need.

use std::cell::OnceCell;

use planproof_markdown::blocks::{self, Block};
use planproof_markdown::inline;
use planproof_model::dead_end::Place;

use crate::survey::File;

pub struct Page<'a> {
    pub file: &'a File,
    pub blocks: Vec<Block>,
    lines: OnceCell<Vec<&'a str>>,
}

impl<'a> Page<'a> {
    pub fn new(file: &'a File) -> Self {
        Self { file, blocks: blocks::of(&file.text), lines: OnceCell::new() }
    }

    fn lines(&self) -> &[&'a str] {
        let text = &self.file.text;
        self.lines.get_or_init(|| if text.contains('\n') { text.lines().collect() } else { text.split('\r').collect() })
    }

    /// Returns the place of the block's line that contains `words`, or else of its first line.
    pub fn place(&self, block: &Block, words: &str) -> Place {
        let holds = |at: &usize| self.lines().get(*at).is_some_and(|line| line.contains(words));
        self.line(block.lines.clone().find(holds).unwrap_or(block.lines.start))
    }

    pub fn line(&self, index: usize) -> Place {
        Place::new(&self.file.path, index + 1, self.lines().get(index).copied().unwrap_or_default())
    }

    /// Returns the text and place of the first heading, or else the file's name and first line.
    pub fn title(&self) -> (String, Place) {
        match self.blocks.iter().find(|block| block.level().is_some()) {
            Some(heading) => (inline::plain(&heading.text), self.line(heading.lines.start)),
            None => (planproof_model::paths::file_name(&self.file.path).to_owned(), self.line(0)),
        }
    }

    pub fn ancestors(&self, index: usize) -> impl Iterator<Item = &Block> {
        std::iter::successors(self.blocks[index].parent, |inner| self.blocks[*inner].parent)
            .map(|outer| &self.blocks[outer])
    }

    /// Returns the lower-case value of the first field in `blocks` that has one of `names`.
    ///
    /// The value can follow a label, be in a table row, or be under a heading.
    pub fn field(&self, blocks: std::ops::Range<usize>, names: &[&str]) -> Option<String> {
        let value = |index: usize| {
            let block = &self.blocks[index];
            let lower = block.text.to_ascii_lowercase();
            if !names.iter().any(|name| lower.contains(name.split(' ').next().unwrap_or(name))) {
                return None;
            }
            let cells: Vec<_> =
                inline::cells(&block.text).into_iter().map(|cell| block.text[cell].to_owned()).collect();
            let label = block.label.clone().or_else(|| inline::label(block.text.trim_start_matches(['>', ' '])));
            match (label, &cells[..]) {
                (Some(label), _) if names.contains(&label.name.as_str()) && !label.rest.is_empty() => Some(label.rest),
                (_, [name, value]) if names.contains(&inline::words(name).as_str()) => Some(value.clone()),
                _ if names.contains(&inline::words(&block.text).as_str()) => {
                    self.blocks.get(index + 1).map(|next| next.text.clone())
                }
                _ => block
                    .text
                    .lines()
                    .skip(1)
                    .filter_map(inline::label)
                    .find(|label| names.contains(&label.name.as_str()))
                    .map(|label| label.rest),
            }
        };
        blocks.filter(|index| !self.blocks[*index].is_code()).find_map(value).map(|value| inline::words(&value))
    }

    /// Returns the page's status, from its front matter or from a field near the top.
    pub fn status(&self) -> Option<String> {
        self.status_above(usize::MAX)
    }

    /// Like [`Self::status`], but ignores a field on the line with this number or below it.
    pub fn status_above(&self, line: usize) -> Option<String> {
        let top = self.blocks.iter().take(25).take_while(|block| block.line() < line).count();
        let lines = if self.file.text.trim_start().starts_with("---") { self.lines() } else { &[] };
        let matter = match lines.split_first() {
            Some((first, rest)) if first.trim() == "---" => rest,
            _ => &[],
        };
        let matter = matter.iter().take_while(|line| line.trim() != "---");
        let stated = matter.filter_map(|line| line.split_once(':')).find(|(key, _)| key.eq_ignore_ascii_case("status"));
        stated.map(|(_, value)| inline::words(value)).or_else(|| self.field(0..top, &["status", "state"]))
    }
}

/// Returns whether a lower-case status says that nothing is left to do.
pub fn is_settled(status: &str) -> bool {
    const STARTS: &str = "resolved,fixed,addressed,closed,done,complete,solved,implemented,shipped,landed,merged,released,final,\
        obsolete,not a bug,duplicate,rejected,declined,withdrawn,abandoned,cancel,retired,archived,deprecated,superseded,\
        replaced,historical,by design,n/a";
    STARTS.split(',').any(|start| status.starts_with(start))
        || (status.starts_with("won") && pattern!(r"^won.?t ?fix").is_match(status))
}
