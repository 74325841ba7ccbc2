//! Finds slices that are written as headings.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{SliceRegion, has_checkboxes, is_in_non_work_section, without_overlap};
use crate::inline;
use crate::names::{NumberedTitle, Rank};
use crate::plan::source::Source;
use crate::plan::topics::Topic;

/// A heading's block index and its parsed title.
type NumberedHeading = (usize, NumberedTitle);

/// The numbered headings of a plan, without the plan's title.
pub struct Headings<'a> {
    source: &'a Source<'a>,
    all: Vec<NumberedHeading>,
}

impl<'a> Headings<'a> {
    pub fn new(source: &'a Source<'a>) -> Self {
        let headings = source.blocks.iter().enumerate().filter(|(_, block)| block.level().is_some());
        let mut all: Vec<_> =
            headings.filter_map(|(index, block)| Some((index, NumberedTitle::parse(&block.text)?))).collect();
        // The plan's own title may have a number, as in "Phase 3: Search".
        let is_title = |(index, name): &NumberedHeading| {
            let has_peer = || {
                all.iter().any(|(other, peer)| {
                    other != index && peer.word == name.word && source.blocks[*other].level() == Some(1)
                })
            };
            let is_sole_slice =
                || name.rank == Rank::Slice && source.inside(*index).iter().all(|block| block.level().is_none());
            source.title == Some(*index) && !has_peer() && !is_sole_slice()
        };
        if let Some(title) = all.iter().position(is_title) {
            all.remove(title);
        }
        Self { source, all }
    }

    /// Returns the slices headed by a word of this rank. An unknown word must occur more than once.
    pub fn named(&self, rank: Rank) -> Vec<SliceRegion> {
        let groups = self.by_word(rank);
        if rank == Rank::Unknown {
            let best = groups.into_values().filter(|group| group.len() > 1).max_by_key(|group| self.block_count(group));
            return self.regions(best.unwrap_or_default());
        }
        let mut found: Vec<_> = groups.into_values().flatten().collect();
        found.sort_by_key(|(index, _)| *index);
        // A phase without task headings is a slice too, if its sibling phases contain tasks and it has list items.
        let containers: HashSet<_> = found.iter().flat_map(|(index, _)| self.source.ancestors(*index)).collect();
        let kinds: HashSet<_> =
            self.all.iter().filter(|(index, _)| containers.contains(index)).map(|named| self.kind(named)).collect();
        let is_bare_stage = |named: &&NumberedHeading| {
            named.1.rank == Rank::Stage
                && kinds.contains(&self.kind(named))
                && !containers.contains(&named.0)
                && self.source.inside(named.0).iter().any(crate::blocks::Block::is_item)
        };
        found.extend(self.all.iter().filter(is_bare_stage));
        self.regions(found)
    }

    /// Returns the slices headed as phases, milestones or steps.
    ///
    /// Nested stages become the slices only if their numbering runs through the whole plan, or there is one outer
    /// stage.
    pub fn stages(&self) -> Vec<SliceRegion> {
        let mut groups: Vec<_> = self.by_word(Rank::Stage).into_values().collect();
        groups.sort_by_key(|group| std::cmp::Reverse(self.block_count(group)));
        let Some(mut best) = groups.first() else { return Vec::new() };
        for inner in &groups[1..] {
            let outer: HashSet<_> = best.iter().map(|(index, _)| *index).collect();
            let is_inside = inner
                .iter()
                .all(|(index, _)| self.source.ancestors(*index).any(|container| outer.contains(&container)));
            let runs_through = inner
                .iter()
                .zip(inner.iter().skip(1))
                .all(|(a, b)| number(&a.1).is_some_and(|a| number(&b.1) > Some(a)));
            let containers: HashSet<_> = inner.iter().flat_map(|(index, _)| self.source.ancestors(*index)).collect();
            if is_inside
                && inner.len() > best.len()
                && outer.is_subset(&containers)
                && (runs_through || best.len() == 1)
            {
                best = inner;
            }
        }
        self.regions(best.clone())
    }

    /// Returns the slices headed by a bare number, at the highest heading level where those headings describe work.
    pub fn numbered(&self) -> Vec<SliceRegion> {
        let source = self.source;
        let lies_under_work =
            |index: usize| source.ancestors(index).any(|outer| source.own_topics[outer] == Some(Topic::Work));
        let is_work = |(index, _): &&NumberedHeading| {
            let is_background =
                source.own_topics[*index].is_some_and(|topic| topic.holds_no_work() && !topic.is_about_proof());
            !is_in_non_work_section(source, *index)
                && (!is_background || has_checkboxes(source, *index) || lies_under_work(*index))
        };
        for level in 1..=6 {
            let is_here = |(index, name): &&NumberedHeading| {
                name.rank == Rank::Number && source.blocks[*index].level() == Some(level)
            };
            let all: Vec<_> = self.all.iter().filter(is_here).collect();
            let mut work: Vec<_> = all.iter().copied().filter(is_work).collect();
            let is_under_work = |(index, _): &NumberedHeading| lies_under_work(*index);
            if work.iter().filter(|(_, name)| name.id == "1").count() > 1
                && work.iter().any(|named| is_under_work(named))
            {
                work.retain(|named| is_under_work(named) || has_checkboxes(source, named.0));
            }
            // Numbered chapters, of which one holds the steps: "1. Goal", "2. Design", "3. Implementation".
            let has = |wanted: Topic| {
                all.iter().any(|(index, _)| {
                    source.own_topics[*index] == Some(wanted)
                        && !is_in_non_work_section(source, *index)
                        && !lies_under_work(*index)
                })
            };
            let are_chapters = has(Topic::Background)
                && work.iter().filter(|(index, _)| has_checkboxes(source, *index)).count() * 2 <= work.len();
            if !are_chapters
                && (work.len() > 1 || work.iter().any(|named| is_under_work(named) || has_checkboxes(source, named.0)))
            {
                return self.regions(work);
            }
        }
        Vec::new()
    }

    fn kind<'n>(&self, (index, name): &'n NumberedHeading) -> (&'n str, Option<usize>) {
        (&name.word, self.source.blocks[*index].level())
    }

    /// Returns the total number of blocks in the sections of these headings.
    fn block_count(&self, group: &[&NumberedHeading]) -> usize {
        group.iter().map(|(index, _)| self.source.blocks[*index].end - index).sum()
    }

    /// Groups the headings of this rank by word. Omits headings that only refer to a slice.
    fn by_word(&self, rank: Rank) -> BTreeMap<&str, Vec<&NumberedHeading>> {
        let source = self.source;
        let mut groups: BTreeMap<_, Vec<&NumberedHeading>> = BTreeMap::new();
        for named in self.all.iter().filter(|(_, name)| name.rank == rank) {
            groups.entry(named.1.word.as_str()).or_default().push(named);
        }
        for group in groups.values_mut() {
            let all: HashSet<_> = group.iter().map(|(index, _)| *index).collect();
            let is_plain =
                |(index, name): &NumberedHeading| name.has_separator && !is_in_non_work_section(source, *index);
            let plain_ids: HashSet<_> =
                group.iter().filter(|named| is_plain(named)).map(|(_, name)| name.id.clone()).collect();
            group.retain(|named| {
                let is_nested = rank != Rank::Slice && source.ancestors(named.0).any(|outer| all.contains(&outer));
                // Tasks may follow a list of validation commands without a heading in between.
                let is_placed = rank <= Rank::Task
                    || !is_in_non_work_section(source, named.0)
                    || (plain_ids.is_empty() && has_checkboxes(source, named.0));
                !is_nested && is_placed && (is_plain(named) || !plain_ids.contains(&named.1.id))
            });
            self.drop_summary_headings(group);
        }
        groups.retain(|_, group| !group.is_empty());
        groups
    }

    /// Keeps only the longer version where a plan lists the same slices in two sections.
    fn drop_summary_headings(&self, group: &mut Vec<&NumberedHeading>) {
        let key = |name: &NumberedTitle| {
            (name.id.clone(), inline::words(name.title.split(['(', '（']).next().unwrap_or_default()))
        };
        let mut longest: HashMap<_, (usize, Option<usize>)> = HashMap::new();
        for named in &*group {
            let own = (self.block_count(&[named]), self.source.blocks[named.0].parent);
            longest.entry(key(&named.1)).and_modify(|best| *best = own.max(*best)).or_insert(own);
        }
        group.retain(|(index, name)| longest[&key(name)].1 == self.source.blocks[*index].parent);
    }

    /// Turns the chosen headings into slice regions.
    fn regions(&self, found: Vec<&NumberedHeading>) -> Vec<SliceRegion> {
        let source = self.source;
        let chosen: HashSet<_> = found.iter().map(|(index, _)| *index).collect();
        let last = chosen.iter().max().copied().unwrap_or_default();
        let mut regions = Vec::new();
        for (index, name) in found {
            let mut region = SliceRegion::at(source, *index, Some(name.clone()));
            let mut latest = number(name);
            let level = source.blocks[*index].level();
            // The next heading at the same level may be part of this slice, or the next slice under a different word.
            loop {
                let next = region.blocks.end;
                let Some(block) =
                    source.blocks.get(next).filter(|block| block.level() == level && !chosen.contains(&next))
                else {
                    break;
                };
                let is_next = |name: &NumberedTitle| {
                    name.rank != Rank::Remark
                        && name.has_separator
                        && latest.is_some_and(|latest| number(name) == latest.checked_add(1))
                };
                match NumberedTitle::parse(&block.text).filter(|other| !other.word.is_empty() && is_next(other)) {
                    Some(other) => {
                        latest = number(&other);
                        regions.push(std::mem::replace(&mut region, SliceRegion::at(source, next, Some(other))));
                    }
                    None if next < last
                        && source.own_topics[next]
                            .is_some_and(|topic| topic.is_about_proof() || matches!(topic, Topic::Files(_))) =>
                    {
                        region.blocks.end = block.end;
                    }
                    None => break,
                }
            }
            regions.push(region);
        }
        without_overlap(regions)
    }
}

fn number(name: &NumberedTitle) -> Option<u32> {
    name.id.parse().ok()
}
