//! Finds where a plan's slices begin and end. Each known layout is tried in turn, the most specific first.

mod headings;
mod lists;

use std::collections::HashSet;
use std::ops::Range;

use super::source::Source;
use super::topics::Topic;
use crate::inline;
use crate::names::{NumberedTitle, Rank};

/// The part of the document that makes up one slice.
#[derive(Clone, Debug, Default)]
pub struct SliceRegion {
    pub id: String,
    pub title: String,
    /// The plan's term for a slice, such as "task". Empty if it has none.
    pub word: String,
    /// The block that opens the slice. `None` if the whole plan is one slice.
    pub head: Option<usize>,
    pub blocks: Range<usize>,
    /// The slice's index among the front matter's todos, if it is one.
    pub todo: Option<usize>,
}

impl SliceRegion {
    fn at(source: &Source<'_>, head: usize, name: Option<NumberedTitle>) -> Self {
        let block = &source.blocks[head];
        let (id, title, word) = name.map_or_else(
            || (String::new(), inline::plain(&block.text), String::new()),
            |name| (name.id, name.title, name.word),
        );
        Self { id, title, word, head: Some(head), blocks: head..block.end, todo: None }
    }

    /// Returns whether the slice is in planproof's own format, which is parsed by exact rules and not by heuristics.
    pub(crate) fn is_native(&self) -> bool {
        self.word == "slice"
    }
}

/// Returns the slices of the first layout that finds any.
pub fn find_regions(source: &Source<'_>) -> Vec<SliceRegion> {
    let headings = headings::Headings::new(source);
    let layouts: [&dyn Fn() -> Vec<SliceRegion>; 13] = [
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
        &|| whole_plan(source),
    ];
    let mut regions = layouts.iter().map(|layout| layout()).find(|regions| !regions.is_empty()).unwrap_or_default();
    assign_ids(&mut regions);
    regions
}

/// Returns one slice for each todo in the front matter.
fn todos(source: &Source<'_>) -> Vec<SliceRegion> {
    let first = source.blocks.len() - source.front_matter.todos.len();
    let region = |(index, todo): (usize, &super::front_matter::Todo)| {
        // Ids are used in file names.
        let id = todo.fields.value("id").chars().map(|c| if c.is_alphanumeric() || "._".contains(c) { c } else { '-' });
        SliceRegion { id: id.take(48).collect(), todo: Some(index), ..SliceRegion::at(source, first + index, None) }
    };
    source.front_matter.todos.iter().enumerate().map(region).collect()
}

/// Returns the whole plan as a single slice, if it describes any work.
fn whole_plan(source: &Source<'_>) -> Vec<SliceRegion> {
    let says_what_to_do = |(block, topic): (&crate::blocks::Block, &Option<Topic>)| match topic {
        Some(Topic::Files(_) | Topic::Work | Topic::Criteria | Topic::Verification | Topic::Validation) => true,
        _ => {
            block.level().is_some_and(|level| level > 1)
                && pattern!(r"\b(approach|solution|changes?|fix|implementation)\b").is_match(&block.text.to_lowercase())
        }
    };
    let is_plan = source.blocks.iter().zip(&source.own_topics).any(says_what_to_do)
        && source.blocks.iter().any(|block| block.level().is_none());
    if is_plan { vec![SliceRegion { blocks: 0..source.blocks.len(), ..SliceRegion::default() }] } else { Vec::new() }
}

/// Numbers the slices that have no id, and adds a suffix to repeated ids. Native duplicates stay, to be reported.
fn assign_ids(regions: &mut [SliceRegion]) {
    let mut taken = HashSet::new();
    for (region, position) in regions.iter_mut().zip(1_usize..) {
        if region.id.is_empty() {
            region.id = position.to_string();
        }
        while !taken.insert(region.id.to_lowercase()) && !region.is_native() {
            region.id = format!("{}-{position}", region.id);
        }
    }
}

/// Sorts the regions, and shortens each so that it ends before the next begins.
fn without_overlap(mut regions: Vec<SliceRegion>) -> Vec<SliceRegion> {
    regions.sort_by_key(|region| region.blocks.start);
    for index in 1..regions.len() {
        regions[index - 1].blocks.end = regions[index - 1].blocks.end.min(regions[index].blocks.start);
    }
    regions
}

/// Returns whether the block is in a section that contains no work, such as the risks.
fn is_in_non_work_section(source: &Source<'_>, index: usize) -> bool {
    source.ancestors(index).find_map(|outer| source.own_topics[outer]).is_some_and(Topic::holds_no_work)
}

fn has_checkboxes(source: &Source<'_>, index: usize) -> bool {
    source.inside(index).iter().any(|block| block.tick.is_some())
}
