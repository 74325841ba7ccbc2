//! Finds slices that are written as list items, paragraphs or table rows.

use std::collections::HashSet;

use super::{SliceRegion, has_checkboxes, is_in_non_work_section, without_overlap};
use crate::blocks::{Block, Shape};
use crate::inline;
use crate::names::{NumberedTitle, Rank};
use crate::plan::source::Source;
use crate::plan::topics::Topic;

/// Returns the top-level list items in the sections that may contain work.
fn top_items<'a>(source: &'a Source<'_>) -> impl Iterator<Item = (usize, &'a Block)> {
    let is_top = |index: usize| source.ancestors(index).all(|outer| !source.blocks[outer].is_item());
    source
        .blocks
        .iter()
        .enumerate()
        .filter(move |(index, block)| block.is_item() && is_top(*index) && !is_in_non_work_section(source, *index))
}

/// Returns the slices in the "To-dos" section that ends older Cursor plans.
pub fn todo_list(source: &Source<'_>) -> Vec<SliceRegion> {
    let heading =
        source.blocks.iter().rposition(|block| block.level().is_some() && block.text.eq_ignore_ascii_case("to-dos"));
    let inside = heading.map_or(0..0, |heading| heading + 1..source.blocks[heading].end);
    let is_todo = |index: &usize| source.blocks[*index].parent == heading && source.blocks[*index].tick.is_some();
    inside.filter(is_todo).map(|index| SliceRegion::at(source, index, None)).collect()
}

/// Returns slices written as Kiro's `- [ ] 2. Title`, each including the later items with the same major number.
///
/// Returns none if there are fewer than `stages`, the number of slices that stage headings would give.
pub fn numbered_boxes(source: &Source<'_>, stages: usize) -> Vec<SliceRegion> {
    let mut regions: Vec<SliceRegion> = Vec::new();
    let mut ids = HashSet::new();
    let (mut boxes, mut numbered) = (0_usize, 0_usize);
    for (index, block) in top_items(source).filter(|(_, block)| block.tick.is_some()) {
        boxes += 1;
        let is_task = |name: &NumberedTitle| {
            name.rank <= Rank::Task || (name.rank == Rank::Number && name.id.starts_with(|c: char| c.is_ascii_digit()))
        };
        let Some(name) = NumberedTitle::parse(&block.text).filter(is_task) else { continue };
        numbered += 1;
        match regions.last_mut() {
            Some(last) if last.id == name.major() && name.id != last.id => last.blocks.end = block.end,
            _ if name.id == name.major() && name.has_separator && ids.insert(name.id.clone()) => {
                regions.push(SliceRegion::at(source, index, Some(name)));
            }
            // Numbers that restart, or that have no parent, belong to steps inside something else.
            None => return Vec::new(),
            Some(_) if name.id == name.major() => return Vec::new(),
            Some(_) => {
                regions.push(SliceRegion { id: name.major().to_owned(), ..SliceRegion::at(source, index, Some(name)) });
            }
        }
    }
    if regions.len() < stages || numbered * 2 <= boxes {
        return Vec::new();
    }
    extend_to_next(source, regions)
}

/// Returns slices that start with a line such as `**Task 1: Title**` instead of a heading.
pub fn named_lines(source: &Source<'_>) -> Vec<SliceRegion> {
    let paragraphs = source
        .blocks
        .iter()
        .enumerate()
        .filter(|(index, block)| block.shape == Shape::Paragraph && !is_in_non_work_section(source, *index));
    let name = |block: &Block| {
        NumberedTitle::parse(block.text.lines().next()?).filter(|name| name.rank <= Rank::Stage && name.has_separator)
    };
    let mut named: Vec<_> =
        paragraphs.chain(top_items(source)).filter_map(|(index, block)| Some((index, name(block)?))).collect();
    named.sort_by_key(|(index, _)| *index);
    let best = named.iter().map(|(_, name)| name).min_by_key(|name| name.rank).map(|name| name.word.clone());
    named.retain(|(_, name)| Some(&name.word) == best.as_ref());
    // The numbering must start at 0 or 1: "PR #26" in running text is not a slice.
    if named.first().is_some_and(|(_, name)| name.major().parse::<u32>().is_ok_and(|number| number > 1)) {
        return Vec::new();
    }
    extend_to_next(source, named.into_iter().map(|(index, name)| SliceRegion::at(source, index, Some(name))).collect())
}

/// Returns the items of a numbered list that is under a heading or label such as "Steps", or that is the whole plan.
pub fn steps(source: &Source<'_>) -> Vec<SliceRegion> {
    let numbered: Vec<_> = top_items(source).filter(|(_, block)| matches!(block.shape, Shape::Item(Some(_)))).collect();
    let has_sections =
        source.blocks.iter().enumerate().any(|(index, block)| block.level().is_some() && source.title != Some(index));
    let is_called_a_plan = source.blocks.first().is_some_and(|first| first.text.to_lowercase().contains("plan"));
    let is_steps = |container: Option<usize>| match container {
        Some(container)
            if Some(container) != source.title && (has_sections || source.own_topics[container].is_some()) =>
        {
            let is_work = |index: usize| {
                matches!(source.own_topics[index], Some(Topic::Work | Topic::Recipe | Topic::Order))
                    || (source.blocks[index].level().is_some()
                        && pattern!(r"impl[eé]m[ae]nt|\b(steps|tasks)\b|umsetzung|реализаци")
                            .is_match(&source.blocks[index].text.to_lowercase()))
            };
            is_work(container)
                || (source.blocks[container].level().is_none()
                    && source.own_topics[container].is_none()
                    && source.parent(container).is_some_and(is_work))
        }
        _ => !has_sections && is_called_a_plan,
    };
    let Some(container) = numbered.iter().map(|(_, block)| block.parent).find(|container| is_steps(*container)) else {
        return Vec::new();
    };
    // "Backend steps" and "Frontend steps" both count. An execution order or a recipe only repeats earlier steps.
    let is_a_part = |container: Option<usize>| {
        container.is_some_and(|container| {
            source.blocks[container].level().is_some() && source.own_topics[container].is_none()
        })
    };
    let continues =
        |other: Option<usize>| other == container || (is_a_part(container) && is_a_part(other) && is_steps(other));
    let regions = numbered
        .iter()
        .filter(|(_, block)| continues(block.parent))
        .map(|(index, _)| SliceRegion::at(source, *index, None));
    extend_to_next(source, regions.collect())
}

/// Returns one slice for each section with checkboxes, or for each checkbox if they are all in one section.
pub fn checklists(source: &Source<'_>) -> Vec<SliceRegion> {
    let boxes: Vec<_> = top_items(source)
        .filter(|(index, block)| block.tick.is_some() || has_checkboxes(source, *index))
        .map(|(index, _)| index)
        .collect();
    let section = |index: &usize| source.ancestors(*index).find(|outer| source.blocks[*outer].level().is_some());
    let mut sections: Vec<_> =
        boxes.iter().filter_map(section).filter(|heading| source.title != Some(*heading)).collect();
    sections.dedup();
    let heads = if sections.len() > 1 { sections } else { boxes };
    let name = |head: usize| NumberedTitle::parse(&source.blocks[head].text).filter(|name| name.rank == Rank::Number);
    without_overlap(heads.into_iter().map(|head| SliceRegion::at(source, head, name(head))).collect())
}

/// Returns one slice for each row of a table that has a slice column and a status column.
pub fn table(source: &Source<'_>) -> Vec<SliceRegion> {
    let is_header = |index: &usize| {
        let names: Vec<_> = source.cells(*index).into_iter().map(inline::words).collect();
        let has = |wanted: &[&str]| names.iter().any(|name| wanted.contains(&name.as_str()));
        source.blocks[*index].shape == Shape::Row(None)
            && has(&["status"])
            && has(&["slice", "task", "step", "phase", "milestone"])
    };
    let Some(header) = (0..source.blocks.len()).find(is_header) else { return Vec::new() };
    let region = |row: usize| {
        let cells = source.cells(row);
        let first = inline::plain(cells.first().copied().unwrap_or_default());
        let (id, title) = NumberedTitle::parse(&first).map_or((String::new(), first), |name| (name.id, name.title));
        let title = if title.is_empty() { inline::plain(cells.get(1).copied().unwrap_or_default()) } else { title };
        SliceRegion { id, title, ..SliceRegion::at(source, row, None) }
    };
    (header + 1..source.blocks.len())
        .take_while(|row| source.blocks[*row].shape == Shape::Row(Some(header)))
        .filter(|row| source.cells(*row).len() >= source.cells(header).len())
        .map(region)
        .collect()
}

/// Extends each region over the unindented blocks after it, up to the next region or heading.
fn extend_to_next(source: &Source<'_>, mut regions: Vec<SliceRegion>) -> Vec<SliceRegion> {
    let count = regions.len();
    for position in 0..count {
        let limit = regions.get(position + 1).map_or(source.blocks.len(), |next| next.blocks.start);
        let region = &mut regions[position];
        let is_last_item = position + 1 == count && source.blocks[region.blocks.start].is_item();
        let is_beyond = |index: &usize| {
            let block = &source.blocks[*index];
            block.level().is_some() || (is_last_item && block.shape == Shape::Paragraph)
        };
        region.blocks.end = (region.blocks.end..limit).find(is_beyond).unwrap_or(limit);
    }
    regions
}
