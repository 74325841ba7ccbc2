//! Where a plan's slices begin and end. Each way of setting them out is tried in turn, the most telling first.

mod headings;
mod lists;

use std::collections::HashSet;
use std::ops::Range;

use super::source::Source;
use super::topics::Topic;
use crate::inline;
use crate::names::{Name, Rank};

/// The part of the text that is one slice.
#[derive(Clone, Debug, Default)]
pub struct Unit {
    pub id: String,
    pub title: String,
    /// What the plan calls a slice, if anything.
    pub word: String,
    /// The block that opens it. A plan that is one slice has none.
    pub head: Option<usize>,
    pub blocks: Range<usize>,
    /// Its index among the front matter's todos.
    pub todo: Option<usize>,
}

impl Unit {
    fn at(source: &Source<'_>, head: usize, name: Option<Name>) -> Self {
        let block = &source.blocks[head];
        let (id, title, word) = name.map_or_else(
            || (String::new(), inline::plain(&block.text), String::new()),
            |name| (name.id, name.title, name.word),
        );
        Self { id, title, word, head: Some(head), blocks: head..block.end, todo: None }
    }

    /// Whether it is in planproof's own form, whose rules are exact.
    pub fn is_native(&self) -> bool {
        self.word == "slice"
    }
}

pub fn units(source: &Source<'_>) -> Vec<Unit> {
    let headings = headings::Headings::new(source);
    let ways: [&dyn Fn() -> Vec<Unit>; 13] = [
        &|| todos(source),
        &|| lists::todo_list(source),
        &|| headings.named(Rank::Slice),
        &|| headings.named(Rank::Task),
        &|| lists::numbered_boxes(source, headings.stages().len()),
        &|| headings.stages(),
        &|| headings.named(Rank::Unknown),
        &|| headings.numbered(),
        &|| lists::named_lines(source),
        &|| lists::steps(source),
        &|| lists::checklists(source),
        &|| lists::table(source),
        &|| whole(source),
    ];
    let mut units = ways.iter().map(|way| way()).find(|units| !units.is_empty()).unwrap_or_default();
    give_ids(&mut units);
    units
}

fn todos(source: &Source<'_>) -> Vec<Unit> {
    let first = source.blocks.len() - source.matter.todos.len();
    let unit = |(index, todo): (usize, &super::front_matter::Todo)| {
        // Ids become the names of files.
        let id = todo.fields.value("id").chars().map(|c| if c.is_alphanumeric() || "._".contains(c) { c } else { '-' });
        Unit { id: id.take(48).collect(), todo: Some(index), ..Unit::at(source, first + index, None) }
    };
    source.matter.todos.iter().enumerate().map(unit).collect()
}

/// A plan that says what to do, and has no steps, is one slice.
fn whole(source: &Source<'_>) -> Vec<Unit> {
    let says_what_to_do = |(block, topic): (&crate::blocks::Block, &Option<Topic>)| match topic {
        Some(Topic::Files(_) | Topic::Work | Topic::Criteria | Topic::Verification | Topic::Validation) => true,
        _ => {
            block.level().is_some_and(|level| level > 1)
                && pattern!(r"\b(approach|solution|changes?|fix|implementation)\b").is_match(&block.text.to_lowercase())
        }
    };
    let is_plan = source.blocks.iter().zip(&source.labels).any(says_what_to_do)
        && source.blocks.iter().any(|block| block.level().is_none());
    is_plan.then(|| Unit { blocks: 0..source.blocks.len(), ..Unit::default() }).into_iter().collect()
}

/// Numbers the slices that have no id, and tells apart those whose numbering starts again.
fn give_ids(units: &mut [Unit]) {
    let mut taken = HashSet::new();
    for (unit, position) in units.iter_mut().zip(1_usize..) {
        if unit.id.is_empty() {
            unit.id = position.to_string();
        }
        while !taken.insert(unit.id.to_lowercase()) && !unit.is_native() {
            unit.id = format!("{}-{position}", unit.id);
        }
    }
}

/// Ends each unit where the next begins, at the latest.
fn without_overlap(mut units: Vec<Unit>) -> Vec<Unit> {
    units.sort_by_key(|unit| unit.blocks.start);
    for index in 1..units.len() {
        units[index - 1].blocks.end = units[index - 1].blocks.end.min(units[index].blocks.start);
    }
    units
}

/// Whether the block lies in a part of the plan that holds no work, such as its risks.
fn is_aside(source: &Source<'_>, index: usize) -> bool {
    source.ancestors(index).find_map(|outer| source.labels[outer]).is_some_and(Topic::holds_no_work)
}

fn has_boxes(source: &Source<'_>, index: usize) -> bool {
    source.inside(index).iter().any(|block| block.tick.is_some())
}
