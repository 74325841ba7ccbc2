//! Slices that are list items, lines or table rows.

use std::collections::HashSet;

use super::{Unit, has_boxes, is_aside, without_overlap};
use crate::blocks::{Block, Shape};
use crate::inline;
use crate::names::{Name, Rank};
use crate::plan::source::Source;
use crate::plan::topics::Topic;

/// The list items that lie in no other, and in a part of the plan that may hold work.
fn top_items<'a>(source: &'a Source<'_>) -> impl Iterator<Item = (usize, &'a Block)> {
    let is_top = |index: usize| source.ancestors(index).all(|outer| !source.blocks[outer].is_item());
    source
        .blocks
        .iter()
        .enumerate()
        .filter(move |(index, block)| block.is_item() && is_top(*index) && !is_aside(source, *index))
}

/// The "To-dos" that Cursor used to put at a plan's end.
pub fn todo_list(source: &Source<'_>) -> Vec<Unit> {
    let heading =
        source.blocks.iter().rposition(|block| block.level().is_some() && block.text.eq_ignore_ascii_case("to-dos"));
    let inside = heading.map_or(0..0, |heading| heading + 1..source.blocks[heading].end);
    let is_todo = |index: &usize| source.blocks[*index].parent == heading && source.blocks[*index].tick.is_some();
    inside.filter(is_todo).map(|index| Unit::at(source, index, None)).collect()
}

/// Kiro's `- [ ] 2. Title`, with all that follows it under the same number. There must be no fewer than `stages`.
pub fn numbered_boxes(source: &Source<'_>, stages: usize) -> Vec<Unit> {
    let (mut units, mut ids): (Vec<Unit>, HashSet<String>) = Default::default();
    let (mut boxes, mut numbered) = (0_usize, 0_usize);
    for (index, block) in top_items(source).filter(|(_, block)| block.tick.is_some()) {
        boxes += 1;
        let is_task = |name: &Name| {
            name.rank <= Rank::Task || (name.rank == Rank::Number && name.id.starts_with(|c: char| c.is_ascii_digit()))
        };
        let Some(name) = Name::of(&block.text).filter(is_task) else { continue };
        numbered += 1;
        match units.last_mut() {
            Some(last) if last.id == name.major() && name.id != last.id => last.blocks.end = block.end,
            _ if name.id == name.major() && name.is_set_off && ids.insert(name.id.clone()) => {
                units.push(Unit::at(source, index, Some(name)));
            }
            // Numbers that start again, or that have no parent, are those of steps within something else.
            None => return Vec::new(),
            Some(_) if name.id == name.major() => return Vec::new(),
            Some(_) => units.push(Unit { id: name.major().to_owned(), ..Unit::at(source, index, Some(name)) }),
        }
    }
    if units.len() < stages || numbered * 2 <= boxes {
        return Vec::new();
    }
    reach_to_next(source, units)
}

/// Lines such as `**Task 1: Title**`, where a heading would be expected.
pub fn named_lines(source: &Source<'_>) -> Vec<Unit> {
    let paragraphs = source
        .blocks
        .iter()
        .enumerate()
        .filter(|(index, block)| block.shape == Shape::Paragraph && !is_aside(source, *index));
    let name =
        |block: &Block| Name::of(block.text.lines().next()?).filter(|name| name.rank <= Rank::Stage && name.is_set_off);
    let mut named: Vec<_> =
        paragraphs.chain(top_items(source)).filter_map(|(index, block)| Some((index, name(block)?))).collect();
    named.sort_by_key(|(index, _)| *index);
    let best = named.iter().map(|(_, name)| name).min_by_key(|name| name.rank).map(|name| name.word.clone());
    named.retain(|(_, name)| Some(&name.word) == best.as_ref());
    // "PR #26" in a story is no slice.
    if named.first().is_some_and(|(_, name)| name.major().parse::<u32>().is_ok_and(|number| number > 1)) {
        return Vec::new();
    }
    reach_to_next(source, named.into_iter().map(|(index, name)| Unit::at(source, index, Some(name))).collect())
}

/// A numbered list under a heading or a label such as "Steps", or one that is all there is to the plan.
pub fn steps(source: &Source<'_>) -> Vec<Unit> {
    let numbered: Vec<_> = top_items(source).filter(|(_, block)| matches!(block.shape, Shape::Item(Some(_)))).collect();
    let has_sections =
        source.blocks.iter().enumerate().any(|(index, block)| block.level().is_some() && source.title != Some(index));
    let is_called_a_plan = source.blocks.first().is_some_and(|first| first.text.to_lowercase().contains("plan"));
    let is_steps = |holder: Option<usize>| match holder {
        Some(holder)
            if holder != source.title.unwrap_or(usize::MAX) && (has_sections || source.labels[holder].is_some()) =>
        {
            let is_work = |index: usize| {
                matches!(source.labels[index], Some(Topic::Work | Topic::Recipe | Topic::Order))
                    || (source.blocks[index].level().is_some()
                        && pattern!(r"impl[eé]m[ae]nt|\b(steps|tasks)\b|umsetzung|реализаци")
                            .is_match(&source.blocks[index].text.to_lowercase()))
            };
            is_work(holder)
                || (source.blocks[holder].level().is_none()
                    && source.labels[holder].is_none()
                    && source.parent(holder).is_some_and(is_work))
        }
        _ => !has_sections && is_called_a_plan,
    };
    let Some(holder) = numbered.iter().map(|(_, block)| block.parent).find(|holder| is_steps(*holder)) else {
        return Vec::new();
    };
    // "Backend steps" and "Frontend steps" are two parts. An order of work or a recipe repeats what has been said.
    let is_a_part = |holder: Option<usize>| {
        holder.is_some_and(|holder| source.blocks[holder].level().is_some() && source.labels[holder].is_none())
    };
    let goes_on = |other: Option<usize>| other == holder || (is_a_part(holder) && is_a_part(other) && is_steps(other));
    let units =
        numbered.iter().filter(|(_, block)| goes_on(block.parent)).map(|(index, _)| Unit::at(source, *index, None));
    reach_to_next(source, units.collect())
}

/// Sections that hold boxes, or the boxes themselves if they are all in one.
pub fn checklists(source: &Source<'_>) -> Vec<Unit> {
    let boxes: Vec<_> = top_items(source)
        .filter(|(index, block)| block.tick.is_some() || has_boxes(source, *index))
        .map(|(index, _)| index)
        .collect();
    let section = |index: &usize| source.ancestors(*index).find(|outer| source.blocks[*outer].level().is_some());
    let mut sections: Vec<_> =
        boxes.iter().filter_map(section).filter(|heading| source.title != Some(*heading)).collect();
    sections.dedup();
    let heads = if sections.len() > 1 { sections } else { boxes };
    let name = |head: usize| Name::of(&source.blocks[head].text).filter(|name| name.rank == Rank::Number);
    without_overlap(heads.into_iter().map(|head| Unit::at(source, head, name(head))).collect())
}

/// A table with a row for each slice, and a column for its status.
pub fn table(source: &Source<'_>) -> Vec<Unit> {
    let is_header = |index: &usize| {
        let names: Vec<_> = source.cells(*index).into_iter().map(inline::words).collect();
        let has = |wanted: &[&str]| names.iter().any(|name| wanted.contains(&name.as_str()));
        source.blocks[*index].shape == Shape::Row(None)
            && has(&["status"])
            && has(&["slice", "task", "step", "phase", "milestone"])
    };
    let Some(header) = (0..source.blocks.len()).find(is_header) else { return Vec::new() };
    let unit = |row: usize| {
        let cells = source.cells(row);
        let first = inline::plain(cells.first().copied().unwrap_or_default());
        let (id, title) = Name::of(&first).map_or((String::new(), first), |name| (name.id, name.title));
        let title = if title.is_empty() { inline::plain(cells.get(1).copied().unwrap_or_default()) } else { title };
        Unit { id, title, ..Unit::at(source, row, None) }
    };
    (header + 1..source.blocks.len())
        .take_while(|row| source.blocks[*row].shape == Shape::Row(Some(header)))
        .filter(|row| source.cells(*row).len() >= source.cells(header).len())
        .map(unit)
        .collect()
}

/// Gives each unit what follows it without being indented, as far as the next one or a heading.
fn reach_to_next(source: &Source<'_>, mut units: Vec<Unit>) -> Vec<Unit> {
    let count = units.len();
    for position in 0..count {
        let limit = units.get(position + 1).map_or(source.blocks.len(), |next| next.blocks.start);
        let unit = &mut units[position];
        let is_last_item = position + 1 == count && source.blocks[unit.blocks.start].is_item();
        let is_beyond = |index: &usize| {
            let block = &source.blocks[*index];
            block.level().is_some() || (is_last_item && block.shape == Shape::Paragraph)
        };
        unit.blocks.end = (unit.blocks.end..limit).find(is_beyond).unwrap_or(limit);
    }
    units
}
