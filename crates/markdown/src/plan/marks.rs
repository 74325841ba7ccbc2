//! Writes and removes progress marks in the plan's own style, without changing any other byte.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::outline::SliceRegion;
use super::progress::{Marker, SliceMarkers};
use super::source::Source;
use super::steps::StepKind;
use super::topics::Topic;
use crate::lines::LineKind;

const MARK: &str = "**Status:** done";

/// A byte range and its replacement.
type Edit = (Range<usize>, String);

/// The parts of a plan that a run has proven.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    /// The id of each proven slice, mapped to whether its optional tasks were done too.
    pub slices: HashMap<String, bool>,
    /// Set if the plan-wide criteria are proven. The value says whether the optional ones were too.
    pub plan_wide: Option<bool>,
    /// No slices remain.
    pub is_complete: bool,
}

/// Returns the plan with `progress` marked in it. Text that cannot be parsed is returned unchanged.
pub fn mark_done(text: &str, progress: &Progress) -> String {
    let Ok(source) = Source::read(text) else { return text.to_owned() };
    let mut edits = Vec::new();
    let tick =
        |marker: &Marker| if marker.is_done { None } else { Some((marker.range.clone(), marker.done_text.clone()?)) };
    let was_done = |index: usize, with_optional: bool| {
        (with_optional || !source.is_optional(index))
            && StepKind::of(&source.blocks[index].text) != StepKind::Housekeeping
            && !matches!(source.topics[index], Some(Topic::Rollback))
    };
    for (region, markers) in source.regions.iter().zip(source.markers()) {
        let Some(with_optional) = progress.slices.get(&region.id) else { continue };
        let boxes =
            markers.boxes.iter().filter(|(index, _)| was_done(*index, *with_optional)).map(|(_, marker)| marker);
        let own: Vec<_> = boxes.chain(&markers.own).chain(&markers.rows).filter_map(tick).collect();
        let marked: HashSet<_> = own.iter().map(|(range, _)| range.start).collect();
        if !source.is_done(&markers, |marker| marker.is_done || marked.contains(&marker.range.start)) {
            edits.extend(status_line(&source, region));
        }
        edits.extend(own);
    }
    if let Some(with_optional) = progress.plan_wide {
        edits.extend(
            plan_wide_boxes(&source)
                .filter(|(index, _)| was_done(*index, with_optional))
                .filter_map(|(_, marker)| tick(&marker)),
        );
    }
    if !progress.slices.is_empty()
        && let Some((range, done)) = source.plan_status().as_ref().and_then(tick)
    {
        edits.push((range, if progress.is_complete { done } else { done.replace("completed", "in-progress") }));
    }
    apply_edits(text, edits)
}

/// Removes from `text` the marks that `progress` added to `original`, and keeps all other edits made since.
pub fn unmark(text: &str, original: &str, progress: &Progress) -> String {
    if text == mark_done(original, progress) {
        return original.to_owned();
    }
    let (Ok(source), Ok(first)) = (Source::read(text), Source::read(original)) else { return text.to_owned() };
    let earlier: HashMap<_, _> =
        markers_for(&first, progress).into_iter().map(|(key, marker)| (key, &original[marker.range])).collect();
    let restore = |(key, marker): ((String, String), Marker)| match earlier.get(&key) {
        _ if marker.done_text.is_none() => None,
        Some(was) if !was.is_empty() || marker.progress_range == marker.range => {
            Some((marker.range, (*was).to_owned()))
        }
        // Marking only ever inserts a status line, so nothing else needs to be deleted.
        _ if marker.is_done && marker.progress_range != marker.range => Some((marker.progress_range, String::new())),
        _ => None,
    };
    apply_edits(text, markers_for(&source, progress).into_iter().filter_map(restore).collect())
}

/// Returns the plan without progress marks and with normalised line endings, so that versions can be compared.
pub fn without_marks(text: &str) -> String {
    let blank = |marker: Marker| {
        let is_box = marker.key.starts_with("box ");
        (marker.progress_range, if is_box { " " } else { "" }.to_owned())
    };
    let edits = Source::read(text).map(|source| {
        let plan_wide = plan_wide_boxes(&source).map(|(_, marker)| marker).chain(source.plan_status());
        source.markers().into_iter().flat_map(all_markers).chain(plan_wide).map(blank).collect()
    });
    apply_edits(text, edits.unwrap_or_default())
        .replace("\r\n", "\n")
        .trim_start_matches('\u{feff}')
        .trim_end()
        .to_owned()
}

fn all_markers(markers: SliceMarkers) -> impl Iterator<Item = Marker> {
    markers.boxes.into_iter().map(|(_, marker)| marker).chain(markers.own).chain(markers.rows)
}

/// Returns the markers that `progress` may have changed, each keyed by its slice's id and its own key.
///
/// Plan-wide markers have an empty slice id.
fn markers_for(source: &Source<'_>, progress: &Progress) -> Vec<((String, String), Marker)> {
    let slices =
        source.regions.iter().zip(source.markers()).filter(|(region, _)| progress.slices.contains_key(&region.id));
    let own = slices.flat_map(|(region, markers)| all_markers(markers).map(|marker| (region.id.clone(), marker)));
    let mut plan_wide = Vec::new();
    if progress.plan_wide.is_some() {
        plan_wide.extend(plan_wide_boxes(source).map(|(_, marker)| marker));
    }
    plan_wide.extend(source.plan_status());
    own.chain(plan_wide.into_iter().map(|marker| (String::new(), marker)))
        .map(|(id, marker)| ((id, marker.key.clone()), marker))
        .collect()
}

fn plan_wide_boxes<'a>(source: &'a Source<'_>) -> impl Iterator<Item = (usize, Marker)> + 'a {
    let proving = source.outside().into_iter().filter(|index| source.topics[*index].is_some_and(Topic::is_about_proof));
    proving.filter_map(|index| Some((index, source.checkbox_marker(index)?)))
}

/// Returns an edit that inserts `**Status:** done`, for a slice whose existing markers cannot show that it is done.
fn status_line(source: &Source<'_>, region: &SliceRegion) -> Option<Edit> {
    let newline = source.lines.iter().map(|line| line.ending).find(|ending| !ending.is_empty()).unwrap_or("\n");
    let Some(head) = region.head.or(source.title).map(|head| &source.blocks[head]) else {
        let start = source.lines[source.blocks.first()?.lines.start].start;
        return Some((start..start, format!("{MARK}{newline}{newline}")));
    };
    let (first, last) = (&source.lines[head.lines.start], &source.lines[head.lines.end - 1]);
    if first.kind == LineKind::FrontMatter || matches!(head.shape, crate::blocks::Shape::Row(_)) {
        return None;
    }
    let margin = &first.raw[..first.raw.len() - first.raw.trim_start().len()];
    let (line, gap) = if head.is_item() {
        let marker = first.text.split(' ').next().unwrap_or_default().chars().count() + 1;
        (format!("{margin}{}- {MARK}", " ".repeat(marker.min(5))), "")
    } else {
        (format!("{margin}{MARK}"), newline)
    };
    let next = if head.is_item() { None } else { source.lines[head.lines.end..].iter().find(|line| !line.is_blank()) };
    Some(match next {
        Some(next) => (next.start..next.start, format!("{line}{newline}{gap}")),
        None if last.ending.is_empty() => (last.end()..last.end(), format!("{newline}{line}")),
        None => (last.end()..last.end(), format!("{line}{newline}{gap}")),
    })
}

/// Applies the edits to the text. If edits overlap, only the first is applied.
fn apply_edits(text: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    edits.dedup_by_key(|(range, _)| range.clone());
    let (mut result, mut copied) = (String::with_capacity(text.len()), 0);
    for (range, replacement) in edits {
        if range.start >= copied {
            result.extend([&text[copied..range.start], &replacement]);
            copied = range.end;
        }
    }
    result + &text[copied..]
}
