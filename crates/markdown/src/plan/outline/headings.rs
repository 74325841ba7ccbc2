//! Slices that are headings.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Unit, has_boxes, is_aside, without_overlap};
use crate::inline;
use crate::names::{Name, Rank};
use crate::plan::source::Source;
use crate::plan::topics::Topic;

type Named = (usize, Name);

pub struct Headings<'a> {
    source: &'a Source<'a>,
    all: Vec<Named>,
}

impl<'a> Headings<'a> {
    pub fn new(source: &'a Source<'a>) -> Self {
        let headings = source.blocks.iter().enumerate().filter(|(_, block)| block.level().is_some());
        let mut all: Vec<_> = headings.filter_map(|(index, block)| Some((index, Name::of(&block.text)?))).collect();
        // The plan's own title may have a number, as in "Phase 3: Search".
        let is_title = |(index, name): &Named| {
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

    /// The headings of this rank. A word that is not known must recur.
    pub fn named(&self, rank: Rank) -> Vec<Unit> {
        let groups = self.by_word(rank);
        if rank == Rank::Unknown {
            let best = groups.into_values().filter(|group| group.len() > 1).max_by_key(|group| self.weight(group));
            return self.units(best.unwrap_or_default());
        }
        let mut found: Vec<_> = groups.into_values().flatten().collect();
        found.sort_by_key(|(index, _)| *index);
        // A phase beside those that hold the tasks is work too, if it lists any.
        let holders: HashSet<_> = found.iter().flat_map(|(index, _)| self.source.ancestors(*index)).collect();
        let kinds: HashSet<_> =
            self.all.iter().filter(|(index, _)| holders.contains(index)).map(|named| self.kind(named)).collect();
        let is_bare_stage = |named: &&Named| {
            named.1.rank == Rank::Stage
                && kinds.contains(&self.kind(named))
                && !holders.contains(&named.0)
                && self.source.inside(named.0).iter().any(crate::blocks::Block::is_item)
        };
        found.extend(self.all.iter().filter(is_bare_stage));
        self.units(found)
    }

    /// Phases, milestones or steps. Inner ones are the slices only if they are numbered through the whole plan.
    pub fn stages(&self) -> Vec<Unit> {
        let mut groups: Vec<_> = self.by_word(Rank::Stage).into_values().collect();
        groups.sort_by_key(|group| std::cmp::Reverse(self.weight(group)));
        let Some(mut best) = groups.first() else { return Vec::new() };
        for inner in &groups[1..] {
            let outer: HashSet<_> = best.iter().map(|(index, _)| *index).collect();
            let is_inside =
                inner.iter().all(|(index, _)| self.source.ancestors(*index).any(|holder| outer.contains(&holder)));
            let runs_through = inner
                .iter()
                .zip(inner.iter().skip(1))
                .all(|(a, b)| number(&a.1).is_some_and(|a| number(&b.1) > Some(a)));
            let holders: HashSet<_> = inner.iter().flat_map(|(index, _)| self.source.ancestors(*index)).collect();
            if is_inside && inner.len() > best.len() && outer.is_subset(&holders) && (runs_through || best.len() == 1) {
                best = inner;
            }
        }
        self.units(best.clone())
    }

    /// Headings with a bare number, at the highest level where most are work.
    pub fn numbered(&self) -> Vec<Unit> {
        let source = self.source;
        let lies_under_work =
            |index: usize| source.ancestors(index).any(|outer| source.labels[outer] == Some(Topic::Work));
        let is_work = |(index, _): &&Named| {
            let is_background = source.labels[*index].is_some_and(|topic| topic.holds_no_work() && !topic.proves());
            !is_aside(source, *index) && (!is_background || has_boxes(source, *index) || lies_under_work(*index))
        };
        for level in 1..=6 {
            let is_here =
                |(index, name): &&Named| name.rank == Rank::Number && source.blocks[*index].level() == Some(level);
            let all: Vec<_> = self.all.iter().filter(is_here).collect();
            let mut work: Vec<_> = all.iter().copied().filter(is_work).collect();
            let is_under_work = |(index, _): &Named| lies_under_work(*index);
            if work.iter().filter(|(_, name)| name.id == "1").count() > 1
                && work.iter().any(|named| is_under_work(named))
            {
                work.retain(|named| is_under_work(named) || has_boxes(source, named.0));
            }
            // Numbered chapters, of which one holds the steps: "1. Goal", "2. Design", "3. Implementation".
            let has = |wanted: Topic| {
                all.iter().any(|(index, _)| {
                    source.labels[*index] == Some(wanted) && !is_aside(source, *index) && !lies_under_work(*index)
                })
            };
            let are_chapters = has(Topic::Aside)
                && work.iter().filter(|(index, _)| has_boxes(source, *index)).count() * 2 <= work.len();
            if !are_chapters
                && (work.len() > 1 || work.iter().any(|named| is_under_work(named) || has_boxes(source, named.0)))
            {
                return self.units(work);
            }
        }
        Vec::new()
    }

    fn kind<'n>(&self, (index, name): &'n Named) -> (&'n str, Option<usize>) {
        (&name.word, self.source.blocks[*index].level())
    }

    fn weight(&self, group: &[&Named]) -> usize {
        group.iter().map(|(index, _)| self.source.blocks[*index].end - index).sum()
    }

    /// For each word of this rank, its headings that open a slice and do not merely speak of one.
    fn by_word(&self, rank: Rank) -> BTreeMap<&str, Vec<&Named>> {
        let source = self.source;
        let mut groups: BTreeMap<_, Vec<&Named>> = BTreeMap::new();
        for named in self.all.iter().filter(|(_, name)| name.rank == rank) {
            groups.entry(named.1.word.as_str()).or_default().push(named);
        }
        for group in groups.values_mut() {
            let all: HashSet<_> = group.iter().map(|(index, _)| *index).collect();
            let is_plain = |(index, name): &Named| name.is_set_off && !is_aside(source, *index);
            let plain_ids: HashSet<_> =
                group.iter().filter(|named| is_plain(named)).map(|(_, name)| name.id.clone()).collect();
            group.retain(|named| {
                let is_nested = rank != Rank::Slice && source.ancestors(named.0).any(|outer| all.contains(&outer));
                // Tasks may follow a list of validation commands without a heading in between.
                let is_placed = rank <= Rank::Task
                    || !is_aside(source, named.0)
                    || (plain_ids.is_empty() && has_boxes(source, named.0));
                !is_nested && is_placed && (is_plain(named) || !plain_ids.contains(&named.1.id))
            });
            self.drop_outlines(group);
        }
        groups.retain(|_, group| !group.is_empty());
        groups
    }

    /// Where a plan sets out the same slices in two sections, the fuller one counts.
    fn drop_outlines(&self, group: &mut Vec<&Named>) {
        let key =
            |name: &Name| (name.id.clone(), inline::words(name.title.split(['(', '（']).next().unwrap_or_default()));
        let mut fullest: HashMap<_, (usize, Option<usize>)> = HashMap::new();
        for named in &*group {
            let own = (self.weight(&[named]), self.source.blocks[named.0].parent);
            fullest.entry(key(&named.1)).and_modify(|best| *best = own.max(*best)).or_insert(own);
        }
        group.retain(|(index, name)| fullest[&key(name)].1 == self.source.blocks[*index].parent);
    }

    fn units(&self, found: Vec<&Named>) -> Vec<Unit> {
        let source = self.source;
        let chosen: HashSet<_> = found.iter().map(|(index, _)| *index).collect();
        let last = chosen.iter().max().copied().unwrap_or_default();
        let mut units = Vec::new();
        for (index, name) in found {
            let (mut unit, mut latest) = (Unit::at(source, *index, Some(name.clone())), number(name));
            let level = source.blocks[*index].level();
            // What follows at the same level may be a part of this slice, or the next one under another word.
            loop {
                let next = unit.blocks.end;
                let Some(block) =
                    source.blocks.get(next).filter(|block| block.level() == level && !chosen.contains(&next))
                else {
                    break;
                };
                let is_next = |name: &Name| {
                    name.rank != Rank::Remark
                        && name.is_set_off
                        && latest.is_some_and(|latest| number(name) == latest.checked_add(1))
                };
                match Name::of(&block.text).filter(|other| !other.word.is_empty() && is_next(other)) {
                    Some(other) => {
                        latest = number(&other);
                        units.push(std::mem::replace(&mut unit, Unit::at(source, next, Some(other))));
                    }
                    None if next < last
                        && source.labels[next]
                            .is_some_and(|topic| topic.proves() || matches!(topic, Topic::Files(_))) =>
                    {
                        unit.blocks.end = block.end;
                    }
                    None => break,
                }
            }
            units.push(unit);
        }
        without_overlap(units)
    }
}

fn number(name: &Name) -> Option<u32> {
    name.id.parse().ok()
}
