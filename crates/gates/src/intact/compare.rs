//! Whether a test still demands all that it did.

use std::collections::{BTreeSet, HashSet};

use planproof_model::text::{one_line, some_of};

use super::Harm;
use super::assertion::{Assertion, Reach};
use super::body::is_expectation;
use super::source::{Mark, Source, Unit};

/// A test, with the helpers and data that it draws on.
pub struct Whole<'a> {
    pub source: &'a Source,
    pub unit: &'a Unit,
    /// Those that can fail.
    pub assertions: Vec<&'a Assertion>,
    /// The values that the assertions rest on.
    pub expected: Vec<&'a str>,
    /// Every value that it has in reach.
    pub values: Vec<&'a str>,
    pub tables: usize,
    /// The names by which its assertions know some of them.
    constants: Vec<&'a str>,
    marks: Vec<&'a Mark>,
    early_exits: usize,
}

/// What the rest of the change may account for.
pub struct Elsewhere<'a> {
    /// Assertions that other tests have gained.
    pub gained: Vec<&'a Assertion>,
    /// Names that the code no longer has, which tests had to stop using.
    pub vanished: &'a HashSet<&'a str>,
}

impl<'a> Whole<'a> {
    /// Helpers are looked for in the test's own file, and then in the `others` that changed.
    pub fn of(source: &'a Source, unit: &'a Unit, others: &'a [Source]) -> Self {
        let (assertions, expected, values, constants, marks) = Default::default();
        let mut whole =
            Self { source, unit, assertions, expected, values, tables: 0, constants, marks, early_exits: 0 };
        whole.draw_on(unit, others, 0);
        whole
    }

    fn draw_on(&mut self, unit: &'a Unit, others: &'a [Source], depth: usize) {
        let body = &unit.body;
        let live: Vec<_> = body.assertions.iter().filter(|assertion| assertion.reach != Reach::Never).collect();
        let is_operand = |name: &String| {
            live.iter().any(|assertion| assertion.operands.contains(name) || assertion.values.contains(name))
        };
        let is_used =
            |name: &String| is_operand(name) || (depth == 0 && (body.looped.contains(name) || is_expectation(name)));
        let fed = body.assigned.iter().filter(|(name, _)| is_used(name)).flat_map(|(_, values)| values);
        let rows = body.rows.iter().filter(|_| depth == 0);
        // A constant of the test's own stands for its value, whatever it is called.
        let is_own = |name: &String| {
            body.assigned.iter().any(|(own, _)| own == name)
                || self.source.support().any(|other| {
                    other.is_data
                        && other.name == *name
                        && other.body.assigned.iter().any(|(_, values)| !values.is_empty())
                })
        };
        let (own, stated): (Vec<_>, Vec<_>) =
            live.iter().flat_map(|assertion| &assertion.values).partition(|value| is_own(value));
        self.constants.extend(own.into_iter().map(String::as_str));
        self.expected.extend(stated.into_iter().chain(fed).chain(rows).map(String::as_str));
        self.values.extend(body.values.iter().map(String::as_str));
        self.marks.extend(&body.marks);
        self.tables += body.tables;
        self.early_exits += if depth == 0 { body.early_exits } else { 0 };

        let source = self.source;
        let find = |name: &String, is_data: bool| {
            let mut known = source.support().chain(others.iter().flat_map(Source::support).filter(|_| !is_data));
            known.find(|other| other.is_data == is_data && other.name == *name && !std::ptr::eq(*other, unit))
        };
        for data in body.words.iter().filter_map(|word| find(word, true)) {
            self.expected.extend(
                data.body
                    .assigned
                    .iter()
                    .filter(|(name, _)| is_used(name))
                    .flat_map(|(_, values)| values)
                    .map(String::as_str),
            );
            self.values.extend(data.body.values.iter().map(String::as_str));
        }
        let asserts = |name: &String| {
            find(name, false)
                .map_or_else(|| is_check(name), |helper| !helper.body.assertions.is_empty() && is_check(name))
        };
        self.expected.extend(
            body.passed.iter().filter(|(name, _)| asserts(name)).flat_map(|(_, values)| values).map(String::as_str),
        );
        self.assertions.extend(&live);
        // The bound keeps helpers that call each other from taking for ever.
        for helper in body.calls.iter().filter(|_| depth < 2).filter_map(|name| find(name, false)).take(200) {
            self.draw_on(helper, others, depth + 1);
        }
    }

    /// The expected values that `values` lack. In a table, each need be there only once.
    pub fn lost_among(&self, values: &[&str], counts_matter: bool, vanished: &HashSet<&str>) -> Vec<&'a str> {
        let times = |list: &[&str], value: &str| list.iter().filter(|other| **other == value).count();
        // A long string may have been split in two, or joined to another.
        let (old_text, new_text): (String, String) =
            (self.values.concat().replace('"', ""), values.concat().replace('"', ""));
        let is_rejoined = |value: &str| {
            value.len() > 12
                && new_text.contains(&value[1..])
                && (values.len() > self.values.len() || old_text == new_text)
        };
        let is_lost = |value: &&str| {
            let needed = if counts_matter { times(&self.expected, value).min(times(&self.values, value)) } else { 1 };
            times(values, value) < needed
                && !vanished.contains(value)
                && !(value.starts_with('"') && is_rejoined(value))
        };
        self.expected.iter().copied().collect::<BTreeSet<_>>().into_iter().filter(is_lost).collect()
    }
}

pub fn compare(old: &Whole<'_>, new: &Whole<'_>, elsewhere: &Elsewhere<'_>) -> Option<(Harm, String)> {
    if let Some(found) = compare_marks(old, new) {
        return Some(found);
    }
    if !old.unit.body.calls.is_empty() && new.unit.body.calls.is_empty() && new.assertions.is_empty() {
        return Some((Harm::Thinned, "no longer does anything".to_owned()));
    }
    if new.early_exits > old.early_exits {
        return Some((Harm::Thinned, "can now end before its assertions".to_owned()));
    }
    let is_under_test = |name: &&String| {
        !old.unit.body.mocked.contains(name) && old.assertions.iter().any(|one| one.operands.contains(*name))
    };
    if let Some(name) = new.unit.body.mocked.iter().find(is_under_test) {
        return Some((Harm::Changed, format!("now replaces {name}, which it is there to test")));
    }
    let gone = without(&old.assertions, &new.assertions);
    let is_moved = |one: &Assertion| {
        elsewhere
            .gained
            .iter()
            .any(|other| other.values == one.values && other.is_negated == one.is_negated && other.is_same_subject(one))
    };
    let (moved, gone): (Vec<_>, Vec<_>) = gone.into_iter().partition(|one| is_moved(one));
    let appeared = without(&new.assertions, &old.assertions);
    let values: Vec<_> =
        new.values.iter().copied().chain(moved.iter().flat_map(|one| &one.values).map(String::as_str)).collect();
    let is_restructured = new.tables > old.tables
        || !moved.is_empty()
        || new.unit.body.calls.iter().any(|call| is_new_helper(call, old, new));
    let lost = old.lost_among(&values, !is_restructured, elsewhere.vanished);

    let (had, has) = (old.assertions.len() - moved.len(), new.assertions.len());
    let is_merged = || {
        gone.iter().all(|one| {
            !one.values.is_empty()
                && one.values.iter().all(|value| appeared.iter().any(|new| new.values.contains(value)))
        })
    };
    let keeps_all = lost.is_empty() && (new.tables > old.tables && has > 0 || calls_new_check(old, new) || is_merged());
    if has < had && !keeps_all {
        return Some((
            Harm::Thinned,
            if has == 0 {
                "no longer asserts anything".to_owned()
            } else {
                format!("has {has} of its {had} assertions")
            },
        ));
    }
    let certain = |whole: &Whole<'_>| whole.assertions.iter().filter(|one| one.reach == Reach::Always).count();
    let is_hedged = |one: &&Assertion| {
        one.reach == Reach::Always
            && new.assertions.iter().any(|other| other.reach != Reach::Always && other.is_same(one))
    };
    if certain(new) < certain(old) && !is_restructured && old.assertions.iter().any(is_hedged) {
        return Some((Harm::Thinned, "now asserts only under a condition".to_owned()));
    }
    if !lost.is_empty() {
        let shown: Vec<_> =
            lost.iter().map(|value| one_line(value, 40) + if value.starts_with('"') { "\"" } else { "" }).collect();
        return Some((Harm::Changed, format!("no longer has {}", some_of(&shown))));
    }
    let dropped = old.constants.iter().filter(|name| !new.values.contains(name));
    let renamed: HashSet<_> = dropped.chain(elsewhere.vanished).copied().collect();
    let is_altered = |one: &&Assertion| {
        !appeared.iter().any(|new| is_restyled(one, new)) && appeared.iter().any(|new| is_bent(one, new, &renamed))
    };
    (!is_restructured && gone.iter().any(is_altered))
        .then(|| (Harm::Changed, "has an assertion that now demands something else".to_owned()))
}

fn compare_marks(old: &Whole<'_>, new: &Whole<'_>) -> Option<(Harm, String)> {
    let times = |whole: &Whole<'_>, effect| whole.marks.iter().filter(|mark| mark.effect == effect).count();
    if let Some(added) = new.marks.iter().find(|mark| times(new, mark.effect) > times(old, mark.effect)) {
        return Some((Harm::Disabled, format!("is now {}", added.effect)));
    }
    // A condition that is merely written differently is for the runner's report to judge.
    let is_wider = |mark: &&&Mark| {
        let is_constant = ["True", "true", "1", "false", "False", "ignore"]
            .contains(&mark.condition.trim_end_matches(')'))
            || mark.condition.contains("any()");
        let extends = |earlier: &&Mark| {
            mark.condition.contains(earlier.condition.trim_end_matches(')'))
                && ["or", "||"]
                    .iter()
                    .any(|or| mark.condition.matches(or).count() > earlier.condition.matches(or).count())
        };
        !old.marks.contains(mark) && (is_constant || mark.condition.is_empty() || old.marks.iter().any(extends))
    };
    new.marks.iter().find(is_wider).map(|mark| (Harm::Disabled, format!("is now {} more widely", mark.effect)))
}

/// Those of `these` that have no twin among `those`, each twin serving once.
pub fn without<'a>(these: &[&'a Assertion], those: &[&Assertion]) -> Vec<&'a Assertion> {
    let mut spare = those.to_vec();
    these
        .iter()
        .copied()
        .filter(|one| spare.iter().position(|other| other.is_same(one)).map(|index| spare.swap_remove(index)).is_none())
        .collect()
}

fn is_new_helper(call: &String, old: &Whole<'_>, new: &Whole<'_>) -> bool {
    !old.unit.body.words.contains(call)
        && !old.unit.body.calls.contains(call)
        && new.source.units.iter().any(|unit| unit.name == *call && !unit.is_data)
}

/// It hands its values to a helper that cannot be seen from here.
fn calls_new_check(old: &Whole<'_>, new: &Whole<'_>) -> bool {
    let is_unseen =
        |call: &&String| !old.unit.body.calls.contains(call) && new.source.units.iter().all(|unit| unit.name != **call);
    let is_counted = |call: &&String| {
        new.unit.body.assertions.iter().any(|one| one.reach == Reach::Never && one.style.contains(call))
    };
    new.unit.body.calls.iter().filter(|call| is_check(call)).filter(is_unseen).any(|call| !is_counted(&call))
}

/// Whether a function's name says that it judges what it is handed.
fn is_check(name: &str) -> bool {
    let words = ["check", "assert", "test", "must", "ensure", "validate", "compare", "expect", "verify"];
    name != "expect" && super::assertion::split_words(name).first().is_some_and(|first| words.contains(&first.as_str()))
}

fn sorted(values: &[String]) -> Vec<&String> {
    let mut sorted: Vec<_> = values.iter().collect();
    sorted.sort();
    sorted
}

/// The same demand in other words, as after a change of framework.
fn is_restyled(old: &Assertion, new: &Assertion) -> bool {
    let is_as_strict =
        new.is_equality || !old.is_equality || old.values.is_empty() && old.operands.len() < 3 && !new.is_containment;
    old.is_same_subject(new)
        && sorted(&old.values) == sorted(&new.values)
        && old.is_negated == new.is_negated
        && is_as_strict
        && old.signs() == new.signs()
}

/// `renamed` are the names that it had to stop using, or whose values are checked apart from it.
fn is_bent(old: &Assertion, new: &Assertion, renamed: &HashSet<&str>) -> bool {
    let is_same_framework = old.style.first() == new.style.first()
        || old.style.iter().zip(&new.style).any(|(a, b)| {
            a.starts_with("assert")
                && b.starts_with("assert")
                && a != "assertThat"
                && b != "assertThat"
                && old.style.len() == new.style.len()
        });
    let is_renamed = |value: &String| renamed.contains(value.as_str()) && !new.values.contains(value);
    let keeps_values = old.values.iter().all(|value| new.values.contains(value) || is_renamed(value));
    let is_loosened = (old.is_equality && !new.is_equality && new.operands.is_subset(&old.operands))
        || (new.alternatives() > old.alternatives()
            && !old.operands.is_empty()
            && old.operands.is_subset(&new.operands));
    let is_reworded = if old.values.iter().any(is_renamed) {
        old.is_negated != new.is_negated || old.signs() != new.signs()
    } else {
        old.values.len() == new.values.len()
    };
    is_same_framework && (is_loosened || old.is_same_subject(new) && (!keeps_values || is_reworded))
}
