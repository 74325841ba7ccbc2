//! A test together with the helpers and data that it uses.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::Hash;

use super::assertion::{Assertion, Reach};
use super::body::is_expectation;
use super::compare::is_check;
use super::source::{Mark, Source, Unit};

/// Lists of values are borrowed and not copied, since many tests may share one long table.
pub struct Whole<'a> {
    pub source: &'a Source,
    pub unit: &'a Unit,
    /// Those that can fail.
    pub assertions: Vec<&'a Assertion>,
    pub tables: usize,
    /// The names by which its assertions know some of the expected values.
    pub constants: HashSet<&'a str>,
    pub marks: Vec<&'a Mark>,
    pub early_exits: usize,
    /// Some of its helpers were left out, since the tests reach too much in all.
    pub is_cut: bool,
    expected: Vec<&'a [String]>,
    /// The test, and each helper and piece of data that it reaches.
    parts: Vec<&'a Unit>,
}

/// The most assertions, lists and helpers that all tests of one side may reach, counting each as often as it is reached.
const REACH_LIMIT: usize = 2_000_000;

/// The helpers of all changed files, by name.
type Helpers<'a> = HashMap<&'a str, Vec<&'a Unit>>;

impl<'a> Whole<'a> {
    /// The tests of the wanted sources. A helper is looked for in the test's own file, and then in the others.
    pub fn all(sources: &'a [Source], is_wanted: impl Fn(&Source) -> bool) -> Vec<Self> {
        let mut helpers = Helpers::new();
        for source in sources {
            for unit in source.units.iter().filter(|unit| source.is_support(unit) && !unit.is_data) {
                helpers.entry(&unit.name).or_default().push(unit);
            }
        }
        let (mut all, mut room) = (Vec::new(), REACH_LIMIT);
        for source in sources.iter().filter(|source| is_wanted(source)) {
            for unit in source.tests() {
                let (assertions, constants, marks, expected, parts) = Default::default();
                let mut whole = Self {
                    source,
                    unit,
                    assertions,
                    tables: 0,
                    constants,
                    marks,
                    early_exits: 0,
                    is_cut: false,
                    expected,
                    parts,
                };
                whole.draw_on(unit, &helpers, 0, room);
                room = room.saturating_sub(whole.size());
                all.push(whole);
            }
        }
        all
    }

    fn size(&self) -> usize {
        self.assertions.len() + self.expected.len() + self.parts.len() + self.marks.len()
    }

    fn draw_on(&mut self, unit: &'a Unit, helpers: &Helpers<'a>, depth: usize, room: usize) {
        if depth > 0 && self.size() > room {
            self.is_cut = true;
            return;
        }
        let (body, source) = (&unit.body, self.source);
        let support = |name: &str| source.named(name).filter(move |other| source.is_support(other));
        let live: Vec<_> = body.assertions.iter().filter(|assertion| assertion.reach != Reach::Never).collect();
        let operands: HashSet<_> = live.iter().flat_map(|one| one.operands.iter().chain(&one.values)).collect();
        let is_used = |name: &String| {
            operands.contains(name) || (depth == 0 && (body.looped.contains(name) || is_expectation(name)))
        };
        let fed = |unit: &'a Unit| {
            unit.body.assigned.iter().filter(|(name, _)| is_used(name)).map(|(_, values)| values.as_slice())
        };

        // A constant of the test's own stands for its value, whatever it is called.
        let assigned: HashSet<_> = body.assigned.iter().map(|(name, _)| name).collect();
        let has_values = |data: &Unit| data.is_data && data.body.assigned.iter().any(|(_, values)| !values.is_empty());
        for value in live.iter().flat_map(|assertion| &assertion.values) {
            if assigned.contains(value) || support(value).any(has_values) {
                self.constants.insert(value);
            } else {
                self.expected.push(std::slice::from_ref(value));
            }
        }
        self.expected.extend(fed(unit));
        self.parts.push(unit);
        self.marks.extend(&body.marks);
        self.tables += body.tables;
        if depth == 0 {
            self.expected.push(&body.rows);
            self.early_exits += body.early_exits;
        }
        for data in body.words.iter().filter_map(|word| support(word).find(|other| other.is_data)) {
            self.expected.extend(fed(data));
            self.parts.push(data);
        }

        let helper = |name: &String| {
            let mut known = support(name).chain(helpers.get(name.as_str()).into_iter().flatten().copied());
            known.find(|other| !other.is_data && !std::ptr::eq(*other, unit))
        };
        let asserts =
            |name: &String| is_check(name) && helper(name).is_none_or(|helper| !helper.body.assertions.is_empty());
        self.expected.extend(body.passed.iter().filter(|(name, _)| asserts(name)).map(|(_, values)| values.as_slice()));
        self.assertions.extend(&live);
        // The bounds keep helpers that call each other from taking for ever.
        if depth < 2 {
            for helper in body.calls.iter().filter_map(helper).take(200) {
                self.draw_on(helper, helpers, depth + 1, room);
            }
        }
    }

    /// The values that its assertions rest on.
    pub fn expected(&self) -> impl Iterator<Item = &'a str> {
        self.expected.iter().copied().flatten().map(String::as_str)
    }

    /// Every value that it has in reach.
    pub fn values(&self) -> impl Iterator<Item = &'a str> {
        self.parts.iter().flat_map(|part| &part.body.values).map(String::as_str)
    }

    pub fn has_values_of(&self, other: &Self) -> bool {
        let digests = |whole: &Self| {
            whole.parts.iter().filter(|part| !part.body.values.is_empty()).map(|part| part.values).collect::<Vec<_>>()
        };
        digests(self) == digests(other)
    }

    /// The expected values that `values` lack. In a table, each need be there only once.
    pub fn lost_among(&self, values: &[&str], counts_matter: bool, vanished: &HashSet<&str>) -> Vec<&'a str> {
        let (expected, old, new) = (tally(self.expected()), tally(self.values()), tally(values.iter().copied()));
        let times = |tally: &HashMap<&str, usize>, value: &str| tally.get(value).copied().unwrap_or(0);
        // A long string may have been split in two, or joined to another.
        let (old_text, new_text) =
            (self.values().collect::<String>().replace('"', ""), values.concat().replace('"', ""));
        let is_regrouped = values.len() > self.values().count() || old_text == new_text;
        let is_rejoined =
            |value: &str| is_regrouped && value.starts_with('"') && value.len() > 12 && new_text.contains(&value[1..]);
        let is_lost = |value: &&str| {
            let needed = if counts_matter { times(&expected, value).min(times(&old, value)) } else { 1 };
            times(&new, value) < needed && !vanished.contains(value) && !is_rejoined(value)
        };
        expected.keys().copied().filter(is_lost).collect::<BTreeSet<_>>().into_iter().collect()
    }
}

/// Remembers which data has kept all its values, so that a table that many tests share is compared once.
#[derive(Default)]
pub struct Growth(HashMap<(*const Unit, *const Unit), bool>);

impl Growth {
    /// Whether the test and its helpers are as they were, and its data has lost nothing.
    pub fn has_only_gained_data(&mut self, old: &Whole<'_>, new: &Whole<'_>) -> bool {
        let mut has_kept_all = |old: &Unit, new: &Unit| {
            *self.0.entry((old, new)).or_insert_with(|| {
                let now = tally(&new.body.values);
                tally(&old.body.values).iter().all(|(value, times)| now.get(value) >= Some(times))
            })
        };
        old.marks == new.marks
            && old.parts.len() == new.parts.len()
            && old.parts.iter().zip(&new.parts).all(|(old, new)| {
                if old.is_data {
                    new.is_data && has_kept_all(old, new)
                } else {
                    old.tokens == new.tokens && old.body.has_flow_of(&new.body)
                }
            })
    }
}

/// How often each item occurs.
pub fn tally<T: Hash + Eq>(items: impl IntoIterator<Item = T>) -> HashMap<T, usize> {
    let mut tally = HashMap::new();
    for item in items {
        *tally.entry(item).or_default() += 1;
    }
    tally
}
