//! Writing progress in the plan's own style. Every other byte stays.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::outline::Unit;
use super::progress::{Site, Sites};
use super::source::Source;
use super::steps::Step;
use super::topics::Topic;
use crate::lines::Kind;

const MARK: &str = "**Status:** done";

type Edit = (Range<usize>, String);

/// What a run has proven.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    /// The id of each slice, and whether its optional tasks were done too.
    pub slices: HashMap<String, bool>,
    /// The same for the plan's own criteria, if they are proven.
    pub plan_wide: Option<bool>,
    /// No slice is left to do.
    pub is_complete: bool,
}

/// The plan with this progress written into it.
pub fn mark_done(text: &str, progress: &Progress) -> String {
    let Ok(source) = Source::read(text) else { return text.to_owned() };
    let mut edits = Vec::new();
    let tick = |site: &Site| Some((site.place.clone(), site.done.clone().filter(|_| !site.is_done)?));
    let was_done = |index: usize, with_optional: bool| {
        (with_optional || !source.is_optional(index))
            && Step::of(&source.blocks[index].text) != Step::Housekeeping
            && !matches!(source.topics[index], Some(Topic::Rollback))
    };
    for (unit, sites) in source.units.iter().zip(source.sites()) {
        let Some(with_optional) = progress.slices.get(&unit.id) else { continue };
        let boxes = sites.boxes.iter().filter(|(index, _)| was_done(*index, *with_optional)).map(|(_, site)| site);
        let own: Vec<_> = boxes.chain(&sites.own).chain(&sites.rows).filter_map(tick).collect();
        let marked: HashSet<_> = own.iter().map(|(place, _)| place.start).collect();
        if !source.is_done(&sites, |site| site.is_done || marked.contains(&site.place.start)) {
            edits.extend(status_line(&source, unit));
        }
        edits.extend(own);
    }
    if let Some(with_optional) = progress.plan_wide {
        edits.extend(
            plan_wide_boxes(&source)
                .filter(|(index, _)| was_done(*index, with_optional))
                .filter_map(|(_, site)| tick(&site)),
        );
    }
    if let Some((place, done)) = source.plan_status().as_ref().filter(|_| !progress.slices.is_empty()).and_then(tick) {
        edits.push((place, if progress.is_complete { done } else { done.replace("completed", "in-progress") }));
    }
    splice(text, edits)
}

/// The plan with the marks that this progress put into `original` taken out again, whatever else has changed since.
pub fn unmark(text: &str, original: &str, progress: &Progress) -> String {
    if text == mark_done(original, progress) {
        return original.to_owned();
    }
    let (Ok(source), Ok(first)) = (Source::read(text), Source::read(original)) else { return text.to_owned() };
    let earlier: HashMap<_, _> =
        sites_of(&first, progress).into_iter().map(|(key, site)| (key, &original[site.place])).collect();
    let restore = |(key, site): ((String, String), Site)| match earlier.get(&key) {
        _ if site.done.is_none() => None,
        Some(was) if !was.is_empty() || site.progress == site.place => Some((site.place, (*was).to_owned())),
        // Only a status is ever added.
        _ => (site.is_done && site.progress != site.place).then(|| (site.progress, String::new())),
    };
    splice(text, sites_of(&source, progress).into_iter().filter_map(restore).collect())
}

/// What is left of a plan when progress and the style of its line endings are set aside.
pub fn without_marks(text: &str) -> String {
    let blank = |site: Site| {
        let is_box = site.key.starts_with("box ");
        (site.progress, if is_box { " " } else { "" }.to_owned())
    };
    let edits = Source::read(text).map(|source| {
        let wide = plan_wide_boxes(&source).map(|(_, site)| site).chain(source.plan_status());
        source.sites().into_iter().flat_map(all_of).chain(wide).map(blank).collect()
    });
    splice(text, edits.unwrap_or_default()).replace("\r\n", "\n").trim_start_matches('\u{feff}').trim_end().to_owned()
}

fn all_of(sites: Sites) -> impl Iterator<Item = Site> {
    sites.boxes.into_iter().map(|(_, site)| site).chain(sites.own).chain(sites.rows)
}

/// The sites that this progress may have written to, each by its slice's id and its key.
fn sites_of(source: &Source<'_>, progress: &Progress) -> Vec<((String, String), Site)> {
    let slices = source.units.iter().zip(source.sites()).filter(|(unit, _)| progress.slices.contains_key(&unit.id));
    let own = slices.flat_map(|(unit, sites)| all_of(sites).map(|site| (unit.id.clone(), site)));
    let wide = plan_wide_boxes(source)
        .map(|(_, site)| site)
        .filter(|_| progress.plan_wide.is_some())
        .chain(source.plan_status());
    own.chain(wide.map(|site| (String::new(), site))).map(|(id, site)| ((id, site.key.clone()), site)).collect()
}

fn plan_wide_boxes<'a>(source: &'a Source<'_>) -> impl Iterator<Item = (usize, Site)> + 'a {
    let proving = source.outside().into_iter().filter(|index| source.topics[*index].is_some_and(Topic::proves));
    proving.filter_map(|index| Some((index, source.box_site(index)?)))
}

/// A line that says that the slice is done, for one whose own marks cannot.
fn status_line(source: &Source<'_>, unit: &Unit) -> Option<Edit> {
    let newline = source.lines.iter().map(|line| line.ending).find(|ending| !ending.is_empty()).unwrap_or("\n");
    let Some(head) = unit.head.or(source.title).map(|head| &source.blocks[head]) else {
        let start = source.lines[source.blocks.first()?.lines.start].start;
        return Some((start..start, format!("{MARK}{newline}{newline}")));
    };
    let (first, last) = (&source.lines[head.lines.start], &source.lines[head.lines.end - 1]);
    if first.kind == Kind::FrontMatter || matches!(head.shape, crate::blocks::Shape::Row(_)) {
        return None;
    }
    let margin = &first.raw[..first.raw.len() - first.raw.trim_start().len()];
    let (line, gap) = if head.is_item() {
        let marker = first.text.split(' ').next().unwrap_or_default().chars().count() + 1;
        (format!("{margin}{}- {MARK}", " ".repeat(marker.min(5))), "")
    } else {
        (format!("{margin}{MARK}"), newline)
    };
    let next = source.lines[head.lines.end..].iter().find(|line| !line.is_blank()).filter(|_| !head.is_item());
    Some(match next {
        Some(next) => (next.start..next.start, format!("{line}{newline}{gap}")),
        None if last.ending.is_empty() => (last.end()..last.end(), format!("{newline}{line}")),
        None => (last.end()..last.end(), format!("{line}{newline}{gap}")),
    })
}

/// Of edits that overlap, the first is made.
fn splice(text: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|(place, _)| (place.start, place.end));
    edits.dedup_by_key(|(place, _)| place.clone());
    let (mut result, mut copied) = (String::with_capacity(text.len()), 0);
    for (place, replacement) in edits {
        if place.start >= copied {
            result.extend([&text[copied..place.start], &replacement]);
            copied = place.end;
        }
    }
    result + &text[copied..]
}
