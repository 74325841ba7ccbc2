//! Warns about the tasks, sections and progress marks that a run ignores.

use std::collections::HashSet;

use planproof_model::text::{count, is_in_word_list};

use crate::names::{NumberedTitle, Rank};
use crate::plan::source::Source;
use crate::plan::topics::Topic;
use crate::plan::{outline, progress};
use crate::{Problem, inline};

/// Returns warnings for text that looks like work or like a progress mark, but that a run ignores.
pub fn ignored_work_warnings(source: &Source<'_>, outside: &[usize]) -> Vec<Problem> {
    let rows: HashSet<_> =
        source.markers().into_iter().flat_map(|markers| markers.rows).map(|marker| marker.range.start).collect();
    let is_stray = |index: &&usize| {
        let is_open = source
            .checkbox_marker(**index)
            .is_some_and(|marker| !marker.is_done && !rows.contains(&marker.range.start));
        let is_task = source.topics[**index].is_none_or(|topic| topic == Topic::Progress || !topic.holds_no_work());
        is_open && is_task && !source.is_optional(**index)
    };
    let stray: Vec<_> = outside.iter().filter(is_stray).collect();
    let boxes = stray.first().map(|first| {
        let message = format!(
            "{} outside any slice, starting here: a run will not prove or tick them",
            count(stray.len(), "open task")
        );
        Problem::new(
            source.blocks[**first].line(),
            message,
            "give them a numbered heading like the slices', or move them into one",
        )
    });
    let status =
        source.front_matter.fields.get("status").filter(|field| progress::says_done(&field.value)).map(|field| {
            Problem::new(
                field.line + 1,
                "the plan is marked done as a whole, but its open slices will be run",
                "mark those that are done",
            )
        });
    let is_unnumbered_work = |region: &outline::SliceRegion| {
        let head = &source.blocks[region.head?];
        let next = source.blocks.get(region.blocks.end)?;
        let wording = inline::words(&next.text);
        let first_word = wording.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
        let is_imperative = first_word.starts_with("final")
            || is_in_word_list(
                "last then add update write create remove fix implement refactor document clean cleanup wire migrate",
                first_word,
            );
        let is_sibling = next.level().is_some()
            && next.level() == head.level()
            && source.region_of[region.blocks.end].is_none()
            && source.own_topics[region.blocks.end].is_none();
        if !is_sibling || !is_imperative {
            return None;
        }
        Some(Problem::new(
            next.line(),
            "this section is not a slice, so it will not be built",
            "if it describes work, number it like the slices",
        ))
    };
    let unnumbered = source.regions.iter().filter_map(is_unnumbered_work);
    boxes.into_iter().chain(status).chain(unnumbered).chain(other_sequence_warning(source, outside)).collect()
}

/// Returns a warning if a section beside the slices is numbered with another word, as "Phase 0" is beside "Wave 1".
fn other_sequence_warning(source: &Source<'_>, outside: &[usize]) -> Option<Problem> {
    let heads = source.regions.iter().filter_map(|region| region.head);
    let places: HashSet<_> = heads.map(|head| (source.blocks[head].parent, source.blocks[head].level())).collect();
    let is_left_out = |index: &&usize| {
        let block = &source.blocks[**index];
        block.level().is_some()
            && source.title != Some(**index)
            && places.contains(&(block.parent, block.level()))
            && source.topics[**index].is_none_or(|topic| topic == Topic::Work)
            && NumberedTitle::parse(&block.text).is_some_and(|name| name.rank == Rank::Stage)
    };
    let lines: Vec<_> = outside.iter().filter(is_left_out).map(|index| source.blocks[*index].line()).collect();
    let message =
        format!("{} beside the slices will not be built, starting here", count(lines.len(), "numbered section"));
    Some(Problem::new(*lines.first()?, message, "if it describes work, number it like the slices"))
}
