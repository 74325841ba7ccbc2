//! Whether a test still demands all that it did.

use std::collections::{HashMap, HashSet};

use planproof_model::text::{one_line, some_of};

use super::Harm;
use super::assertion::{Assertion, Reach};

use super::source::Mark;
use super::whole::{Whole, tally};

/// What the rest of the change may account for.
pub struct Elsewhere<'a> {
    /// The assertions that other tests have gained, and that demand what this one does.
    pub gained: &'a dyn Fn(&Assertion) -> Vec<&'a Assertion>,
    /// Names that the code no longer has, which tests had to stop using.
    pub vanished: &'a HashSet<&'a str>,
}

pub fn compare(old: &Whole<'_>, new: &Whole<'_>, elsewhere: &Elsewhere<'_>) -> Option<(Harm, String)> {
    if let Some(found) = compare_marks(old, new) {
        return Some(found);
    }
    if !old.unit.body.calls.is_empty() && new.unit.body.calls.is_empty() && new.assertions.is_empty() {
        return Some((Harm::FewerAssertions, "no longer does anything".to_owned()));
    }
    if new.early_exits > old.early_exits {
        return Some((Harm::FewerAssertions, "can now end before its assertions".to_owned()));
    }
    let is_under_test = |name: &&String| {
        !old.unit.body.mocked.contains(name) && old.assertions.iter().any(|one| one.operands.contains(*name))
    };
    if let Some(name) = new.unit.body.mocked.iter().find(is_under_test) {
        return Some((Harm::Changed, format!("now replaces {name}, which it is there to test")));
    }
    let gone = without(&old.assertions, &new.assertions);
    let (moved, gone): (Vec<_>, Vec<_>) = gone.into_iter().partition(|one| !(elsewhere.gained)(one).is_empty());
    let appeared = without(&new.assertions, &old.assertions);
    let values: Vec<_> = new.values().chain(moved.iter().flat_map(|one| &one.values).map(String::as_str)).collect();
    let is_restructured = new.tables > old.tables
        || !moved.is_empty()
        || new.unit.body.calls.iter().any(|call| is_new_helper(call, old, new));
    let lost = old.lost_among(&values, !is_restructured, elsewhere.vanished);

    let (had, has) = (old.assertions.len() - moved.len(), new.assertions.len());
    let is_merged = || {
        let merged: HashSet<_> = appeared.iter().flat_map(|new| &new.values).collect();
        gone.iter().all(|one| !one.values.is_empty() && one.values.iter().all(|value| merged.contains(value)))
    };
    let keeps_all = lost.is_empty() && (new.tables > old.tables && has > 0 || calls_new_check(old, new) || is_merged());
    if has < had && !keeps_all {
        return Some((
            Harm::FewerAssertions,
            if has == 0 {
                "no longer asserts anything".to_owned()
            } else {
                format!("has {has} of its {had} assertions")
            },
        ));
    }
    let certain = |whole: &Whole<'_>| whole.assertions.iter().filter(|one| one.reach == Reach::Always).count();
    let hedged: HashSet<_> =
        new.assertions.iter().filter(|one| one.reach != Reach::Always).map(|one| one.wording()).collect();
    let is_hedged = |one: &&Assertion| one.reach == Reach::Always && hedged.contains(&one.wording());
    if certain(new) < certain(old) && !is_restructured && old.assertions.iter().any(is_hedged) {
        return Some((Harm::FewerAssertions, "now asserts only under a condition".to_owned()));
    }
    if !lost.is_empty() {
        let shown: Vec<_> =
            lost.iter().map(|value| one_line(value, 40) + if value.starts_with('"') { "\"" } else { "" }).collect();
        return Some((Harm::Changed, format!("no longer has {}", some_of(&shown))));
    }
    let kept: HashSet<_> = new.values().collect();
    let is_renamed =
        |name: &str| elsewhere.vanished.contains(name) || (old.constants.contains(name) && !kept.contains(name));
    (!is_restructured && is_any_altered(&gone, &appeared, &is_renamed))
        .then(|| (Harm::Changed, "has an assertion that now demands something else".to_owned()))
}

/// Whether an assertion that is gone has come back demanding something else, and not just in other words.
fn is_any_altered(gone: &[&Assertion], appeared: &[&Assertion], is_renamed: &dyn Fn(&str) -> bool) -> bool {
    let (mut by_values, mut by_subject) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
    for new in appeared.iter().copied() {
        by_values.entry((&new.operands, sorted(&new.values))).or_default().push(new);
        by_subject.entry(&new.operands).or_default().push(new);
    }
    // Only these can loosen an assertion with other operands.
    let loose: Vec<_> = appeared.iter().copied().filter(|new| !new.is_equality || new.alternatives() > 0).collect();
    gone.iter().any(|old| {
        let mut twins = by_values.get(&(&old.operands, sorted(&old.values))).into_iter().flatten();
        let mut rivals = by_subject.get(&old.operands).into_iter().flatten().chain(&loose);
        !twins.any(|new| is_restyled(old, new)) && rivals.any(|new| is_altered(old, new, is_renamed))
    })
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
pub fn without<'a>(these: &[&'a Assertion], those: &[&'a Assertion]) -> Vec<&'a Assertion> {
    let mut spare = tally(those.iter().map(|one| one.wording()));
    let has_no_twin =
        |one: &&'a Assertion| spare.get_mut(&one.wording()).filter(|left| **left > 0).map(|left| *left -= 1).is_none();
    these.iter().copied().filter(has_no_twin).collect()
}

fn is_new_helper(call: &String, old: &Whole<'_>, new: &Whole<'_>) -> bool {
    !old.unit.body.words.contains(call)
        && !old.unit.body.calls.contains(call)
        && new.source.named(call).any(|unit| !unit.is_data)
}

/// It hands its values to a helper that cannot be seen from here.
fn calls_new_check(old: &Whole<'_>, new: &Whole<'_>) -> bool {
    let is_unseen = |call: &&String| !old.unit.body.calls.contains(call) && new.source.named(call).next().is_none();
    let is_counted = |call: &&String| {
        new.unit.body.assertions.iter().any(|one| one.reach == Reach::Never && one.style.contains(call))
    };
    new.unit.body.calls.iter().filter(|call| is_check(call)).filter(is_unseen).any(|call| !is_counted(&call))
}

/// Whether a function's name says that it judges what it is handed.
pub fn is_check(name: &str) -> bool {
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

/// `was_renamed` knows the names that it had to stop using, or whose values are checked apart from it.
fn is_altered(old: &Assertion, new: &Assertion, was_renamed: &dyn Fn(&str) -> bool) -> bool {
    let is_same_framework = old.style.first() == new.style.first()
        || old.style.iter().zip(&new.style).any(|(a, b)| {
            a.starts_with("assert")
                && b.starts_with("assert")
                && a != "assertThat"
                && b != "assertThat"
                && old.style.len() == new.style.len()
        });
    let is_renamed = |value: &String| was_renamed(value) && !new.values.contains(value);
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
