//! Resolves the helpers and data that each test uses, so that they are compared as part of the test.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::Hash;

use super::assertion::Assertion;
use super::body::is_expected_value_name;
use super::compare::is_check_name;
use super::source::{Mark, Source, Unit};

/// A test, together with the helpers and data that it uses.
///
/// Lists of values are borrowed, since many tests may share one long table.
pub struct ResolvedTest<'a> {
    pub source: &'a Source,
    pub unit: &'a Unit,
    /// The assertions, including those in helpers.
    pub assertions: Vec<&'a Assertion>,
    pub tables: usize,
    /// The names of the test's own constants that its assertions use as expected values.
    pub constants: HashSet<&'a str>,
    pub marks: Vec<&'a Mark>,
    pub early_exits: usize,
    /// Some helpers were left out, because [`REACH_LIMIT`] was exceeded.
    pub is_incomplete: bool,
    expected: Vec<&'a [String]>,
    /// The test, and each helper and data definition that it uses.
    parts: Vec<&'a Unit>,
}

/// The maximum number of assertions, lists and helpers that all the old, or all the new, tests may use.
/// Each use counts.
const REACH_LIMIT: usize = 2_000_000;

/// The helpers of all changed files, by name.
type Helpers<'a> = HashMap<&'a str, Vec<&'a Unit>>;

impl<'a> ResolvedTest<'a> {
    /// Resolves the tests of the wanted sources.
    /// A helper is looked up in the test's own file first, then in the others.
    pub fn all(sources: &'a [Source], is_wanted: impl Fn(&Source) -> bool) -> Vec<Self> {
        let mut helpers = Helpers::new();
        for source in sources {
            for unit in source.units.iter().filter(|unit| source.is_support(unit) && !unit.is_data) {
                helpers.entry(&unit.name).or_default().push(unit);
            }
        }
        let mut all = Vec::new();
        let mut budget = REACH_LIMIT;
        for source in sources.iter().filter(|source| is_wanted(source)) {
            for unit in source.tests() {
                let mut test = Self {
                    source,
                    unit,
                    assertions: Vec::new(),
                    tables: 0,
                    constants: HashSet::new(),
                    marks: Vec::new(),
                    early_exits: 0,
                    is_incomplete: false,
                    expected: Vec::new(),
                    parts: Vec::new(),
                };
                test.add_unit(unit, &helpers, 0, budget);
                budget = budget.saturating_sub(test.size());
                all.push(test);
            }
        }
        all
    }

    fn size(&self) -> usize {
        self.assertions.len() + self.expected.len() + self.parts.len() + self.marks.len()
    }

    /// Adds a unit, its data, and the helpers that it calls. `depth` is zero for the test itself.
    fn add_unit(&mut self, unit: &'a Unit, helpers: &Helpers<'a>, depth: usize, budget: usize) {
        if depth > 0 && self.size() > budget {
            self.is_incomplete = true;
            return;
        }
        let body = &unit.body;
        let source = self.source;
        let support = |name: &str| source.named(name).filter(move |other| source.is_support(other));

        let operands: HashSet<_> =
            body.assertions.iter().flat_map(|assertion| assertion.operands.iter().chain(&assertion.values)).collect();
        let is_used = |name: &String| {
            operands.contains(name) || (depth == 0 && (body.table_words.contains(name) || is_expected_value_name(name)))
        };
        let assigned_values = |unit: &'a Unit| {
            unit.body.assigned.iter().filter(|(name, _)| is_used(name)).map(|(_, values)| values.as_slice())
        };

        // A constant that the tests define is compared by its value, not by its name.
        let assigned: HashSet<_> = body.assigned.iter().map(|(name, _)| name).collect();
        let has_values = |data: &Unit| data.is_data && data.body.assigned.iter().any(|(_, values)| !values.is_empty());
        for value in body.assertions.iter().flat_map(|assertion| &assertion.values) {
            if assigned.contains(value) || support(value).any(has_values) {
                self.constants.insert(value);
            } else {
                self.expected.push(std::slice::from_ref(value));
            }
        }
        self.expected.extend(assigned_values(unit));
        self.parts.push(unit);
        self.marks.extend(&body.marks);
        self.tables += body.tables;
        if depth == 0 {
            self.expected.push(&body.table_values);
            self.early_exits += body.early_exits;
        }
        for data in
            body.words.iter().filter_map(|word| nearest_definition(unit, support(word).filter(|other| other.is_data)))
        {
            self.expected.extend(assigned_values(data));
            self.parts.push(data);
        }

        let helper = |name: &String| {
            let mut known = support(name).chain(helpers.get(name.as_str()).into_iter().flatten().copied());
            known.find(|other| !other.is_data && !std::ptr::eq(*other, unit))
        };
        let asserts =
            |name: &String| is_check_name(name) && helper(name).is_none_or(|helper| !helper.body.assertions.is_empty());
        self.expected.extend(body.passed.iter().filter(|(name, _)| asserts(name)).map(|(_, values)| values.as_slice()));
        self.assertions.extend(&body.assertions);
        // These limits bound the work for helpers that call each other.
        if depth < 2 {
            for helper in body.calls.iter().filter_map(helper).take(200) {
                self.add_unit(helper, helpers, depth + 1, budget);
            }
        }
    }

    /// Returns the lines of its data that `other`'s data lacks, such as one row of a table.
    pub(crate) fn data_lines_missing_from(&self, other: &ResolvedTest<'_>) -> Vec<&'a str> {
        const SHOWN_LINES: usize = 20;
        let known: HashSet<_> = other.data_lines().collect();
        self.data_lines().filter(|line| !known.contains(line)).take(SHOWN_LINES).collect()
    }

    fn data_lines(&self) -> impl Iterator<Item = &'a str> {
        // Many tests may share one long table, so only its start is looked at.
        const READ_LINES: usize = 1000;
        let data = self.parts.iter().filter(|part| part.is_data);
        data.filter_map(|part| self.source.text.get(part.bytes.clone()))
            .flat_map(str::lines)
            .take(READ_LINES)
            .map(str::trim)
    }

    /// Returns the values that its assertions depend on.
    pub fn expected(&self) -> impl Iterator<Item = &'a str> {
        self.expected.iter().copied().flatten().map(String::as_str)
    }

    /// Returns every value in the test, its helpers and its data.
    pub fn values(&self) -> impl Iterator<Item = &'a str> {
        self.parts.iter().flat_map(|part| &part.body.values).map(String::as_str)
    }

    pub fn text(&self) -> &'a str {
        self.source.text.get(self.unit.bytes.clone()).unwrap_or_default()
    }

    /// Returns the identifiers that it and its helpers use. Those that they call come first.
    pub fn identifiers(&self) -> Vec<String> {
        const LIMIT: usize = 100;
        let bodies = || self.parts.iter().filter(|part| !part.is_data).map(|part| &part.body);
        let used = bodies().flat_map(|body| &body.calls).chain(
            bodies()
                .flat_map(|body| body.assertions.iter().flat_map(|assertion| &assertion.operands).chain(&body.words)),
        );
        let mut seen = HashSet::new();
        used.filter(|name| seen.insert(*name)).take(LIMIT).cloned().collect()
    }

    /// Returns whether both use the same helpers and data. Data may have gained rows.
    pub fn has_same_helpers(&self, other: &Self) -> bool {
        let is_same = |(old, new): (&&Unit, &&Unit)| {
            old.tokens == new.tokens || (old.is_data && new.body.values.len() > old.body.values.len())
        };
        self.parts.len() == other.parts.len() && self.parts.iter().zip(&other.parts).skip(1).all(is_same)
    }

    pub(crate) fn has_same_values(&self, other: &Self) -> bool {
        let digests = |test: &Self| {
            test.parts.iter().filter(|part| !part.body.values.is_empty()).map(|part| part.values).collect::<Vec<_>>()
        };
        digests(self) == digests(other)
    }

    /// Returns the expected values that `values` lacks, except for `removed_names`.
    ///
    /// Unless `counts_matter`, one occurrence of each is enough, as when the test has become a table.
    pub(crate) fn missing_expected_values(
        &self,
        values: &[&str],
        counts_matter: bool,
        removed_names: &HashSet<&str>,
    ) -> Vec<&'a str> {
        let expected = count_each(self.expected());
        let old = count_each(self.values());
        let new = count_each(values.iter().copied());
        let count = |counts: &HashMap<&str, usize>, value: &str| counts.get(value).copied().unwrap_or(0);
        // A long string may have been split in two, or joined to another.
        let old_text = self.values().collect::<String>().replace('"', "");
        let new_text = values.concat().replace('"', "");
        let is_regrouped = values.len() > self.values().count() || old_text == new_text;
        let is_rejoined =
            |value: &str| is_regrouped && value.starts_with('"') && value.len() > 12 && new_text.contains(&value[1..]);
        let is_lost = |value: &&str| {
            let needed = if counts_matter { count(&expected, value).min(count(&old, value)) } else { 1 };
            count(&new, value) < needed && !removed_names.contains(value) && !is_rejoined(value)
        };
        expected.keys().copied().filter(is_lost).collect::<BTreeSet<_>>().into_iter().collect()
    }
}

/// Chooses among definitions with one name: that of the innermost enclosing scope, and there the last before `user`.
fn nearest_definition<'a>(user: &Unit, definitions: impl Iterator<Item = &'a Unit>) -> Option<&'a Unit> {
    const LIMIT: usize = 200;
    definitions.take(LIMIT).min_by_key(|definition| {
        let depth = if user.scope.starts_with(&definition.scope) { definition.scope.len() + 1 } else { 0 };
        let start = definition.bytes.start;
        (std::cmp::Reverse(depth), start > user.bytes.start, start.abs_diff(user.bytes.start))
    })
}

/// Caches whether a data definition kept all its values, so that a table that many tests share is compared once.
#[derive(Default)]
pub struct DataGrowthCache(HashMap<(*const Unit, *const Unit), bool>);

impl DataGrowthCache {
    /// Returns whether the test and its helpers are unchanged, and its data lost no value.
    pub(crate) fn has_only_gained_data(&mut self, old: &ResolvedTest<'_>, new: &ResolvedTest<'_>) -> bool {
        let mut has_kept_all = |old: &Unit, new: &Unit| {
            *self.0.entry((old, new)).or_insert_with(|| {
                let now = count_each(&new.body.values);
                count_each(&old.body.values).iter().all(|(value, count)| now.get(value) >= Some(count))
            })
        };
        old.marks == new.marks
            && old.parts.len() == new.parts.len()
            && old.parts.iter().zip(&new.parts).all(|(old, new)| {
                if old.is_data { new.is_data && has_kept_all(old, new) } else { old.tokens == new.tokens }
            })
    }
}

/// Counts how often each item occurs.
pub fn count_each<T: Hash + Eq>(items: impl IntoIterator<Item = T>) -> HashMap<T, usize> {
    let mut counts = HashMap::new();
    for item in items {
        *counts.entry(item).or_default() += 1;
    }
    counts
}
