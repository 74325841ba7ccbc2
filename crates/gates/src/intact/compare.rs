//! Decides whether the new version of a test is as strict as the old version.

use std::collections::{HashMap, HashSet};

use planproof_model::text::{abbreviated_list, one_line};

use super::ViolationKind;
use super::assertion::Assertion;

use super::resolved_test::{ResolvedTest, count_each};
use super::source::Mark;

/// Facts about the rest of the change that can explain a difference in one test.
pub struct ChangeContext<'a> {
    /// Returns the assertions with the same requirement that other tests have gained.
    pub gained: &'a dyn Fn(&Assertion) -> Vec<&'a Assertion>,
    /// The identifiers removed from the non-test code, which tests had to stop using.
    pub removed_names: &'a HashSet<&'a str>,
}

/// Returns the first way in which `new` is weaker than `old`, with a description that follows the test's name.
pub fn compare(
    old: &ResolvedTest<'_>,
    new: &ResolvedTest<'_>,
    context: &ChangeContext<'_>,
) -> Option<(ViolationKind, String)> {
    if let Some(found) = compare_marks(old, new) {
        return Some(found);
    }
    if !old.unit.body.calls.is_empty() && new.unit.body.calls.is_empty() && new.assertions.is_empty() {
        return Some((ViolationKind::FewerAssertions, "no longer does anything".to_owned()));
    }
    if new.early_exits > old.early_exits {
        return Some((ViolationKind::FewerAssertions, "can now end before its assertions".to_owned()));
    }

    let gone = unmatched_assertions(&old.assertions, &new.assertions);
    let (moved, gone): (Vec<_>, Vec<_>) =
        gone.into_iter().partition(|assertion| !(context.gained)(assertion).is_empty());
    let appeared = unmatched_assertions(&new.assertions, &old.assertions);
    let values: Vec<_> =
        new.values().chain(moved.iter().flat_map(|assertion| &assertion.values).map(String::as_str)).collect();
    let is_restructured = new.tables > old.tables
        || !moved.is_empty()
        || new.unit.body.calls.iter().any(|call| is_new_helper(call, old, new));
    let lost = old.missing_expected_values(&values, !is_restructured, context.removed_names);

    let old_count = old.assertions.len() - moved.len();
    let new_count = new.assertions.len();
    let is_merged = || {
        let merged: HashSet<_> = appeared.iter().flat_map(|new| &new.values).collect();
        gone.iter().all(|assertion| {
            !assertion.values.is_empty() && assertion.values.iter().all(|value| merged.contains(value))
        })
    };
    let keeps_all =
        lost.is_empty() && (new.tables > old.tables && new_count > 0 || calls_new_check(old, new) || is_merged());
    if new_count < old_count && !keeps_all {
        return Some((
            ViolationKind::FewerAssertions,
            if new_count == 0 {
                "no longer has an assertion of its own".to_owned()
            } else {
                format!("has {new_count} of its {old_count} assertions")
            },
        ));
    }

    if !lost.is_empty() {
        let shown: Vec<_> =
            lost.iter().map(|value| one_line(value, 40) + if value.starts_with('"') { "\"" } else { "" }).collect();
        return Some((ViolationKind::Changed, format!("no longer checks with {}", abbreviated_list(&shown))));
    }
    let kept: HashSet<_> = new.values().collect();
    let is_renamed =
        |name: &str| context.removed_names.contains(name) || (old.constants.contains(name) && !kept.contains(name));
    if !is_restructured && is_any_altered(&gone, &appeared, &is_renamed) {
        return Some((ViolationKind::Changed, "has an assertion that now checks something else".to_owned()));
    }
    None
}

/// Returns whether a removed assertion was replaced by one that requires something else, and not merely restyled.
fn is_any_altered(gone: &[&Assertion], appeared: &[&Assertion], is_renamed: &dyn Fn(&str) -> bool) -> bool {
    let (mut by_values, mut by_operands) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
    for new in appeared.iter().copied() {
        by_values.entry((&new.operands, sorted(&new.values))).or_default().push(new);
        by_operands.entry(&new.operands).or_default().push(new);
    }
    // Only these can be a looser version of an assertion with different operands.
    let loose: Vec<_> = appeared.iter().copied().filter(|new| !new.is_equality || new.alternatives() > 0).collect();
    gone.iter().any(|old| {
        let mut same_values = by_values.get(&(&old.operands, sorted(&old.values))).into_iter().flatten();
        let mut replacements = by_operands.get(&old.operands).into_iter().flatten().chain(&loose);
        !same_values.any(|new| is_restyled(old, new)) && replacements.any(|new| is_altered(old, new, is_renamed))
    })
}

/// Reports a mark that was added, or whose condition became broader.
fn compare_marks(old: &ResolvedTest<'_>, new: &ResolvedTest<'_>) -> Option<(ViolationKind, String)> {
    let count = |test: &ResolvedTest<'_>, effect| test.marks.iter().filter(|mark| mark.effect == effect).count();
    if let Some(added) = new.marks.iter().find(|mark| count(new, mark.effect) > count(old, mark.effect)) {
        return Some((ViolationKind::Disabled, format!("is now {}", added.effect)));
    }
    // A condition that is merely rewritten is not judged here. The runner's report shows whether the test still runs.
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
    new.marks
        .iter()
        .find(is_wider)
        .map(|mark| (ViolationKind::Disabled, format!("is now {} in more cases", mark.effect)))
}

/// Returns the `assertions` that have no equal in `others`. Each of `others` can match only once.
pub fn unmatched_assertions<'a>(assertions: &[&'a Assertion], others: &[&'a Assertion]) -> Vec<&'a Assertion> {
    let mut available = count_each(others.iter().map(|other| other.requirement_and_style()));
    let mut unmatched = Vec::new();
    for &assertion in assertions {
        match available.get_mut(&assertion.requirement_and_style()) {
            Some(count) if *count > 0 => *count -= 1,
            _ => unmatched.push(assertion),
        }
    }
    unmatched
}

fn is_new_helper(call: &String, old: &ResolvedTest<'_>, new: &ResolvedTest<'_>) -> bool {
    !old.unit.body.words.contains(call)
        && !old.unit.body.calls.contains(call)
        && new.source.named(call).any(|unit| !unit.is_data)
}

/// Returns whether the test newly calls a checking helper that is not defined in its file.
fn calls_new_check(old: &ResolvedTest<'_>, new: &ResolvedTest<'_>) -> bool {
    let is_unresolved = |call: &&String| !old.unit.body.calls.contains(call) && new.source.named(call).next().is_none();
    new.unit.body.calls.iter().filter(|call| is_check_name(call)).any(|call| is_unresolved(&call))
}

/// Returns whether a function's name suggests that it checks its arguments, as `check_sum` does.
pub fn is_check_name(name: &str) -> bool {
    let words = ["check", "assert", "test", "must", "ensure", "validate", "compare", "expect", "verify"];
    name != "expect"
        && super::assertion::split_identifier(name).first().is_some_and(|first| words.contains(&first.as_str()))
}

fn sorted(values: &[String]) -> Vec<&String> {
    let mut sorted: Vec<_> = values.iter().collect();
    sorted.sort();
    sorted
}

/// Returns whether both assertions require the same in a different style, as after a change of framework.
fn is_restyled(old: &Assertion, new: &Assertion) -> bool {
    let is_as_strict =
        new.is_equality || !old.is_equality || old.values.is_empty() && old.operands.len() < 3 && !new.is_containment;
    old.has_same_operands(new)
        && sorted(&old.values) == sorted(&new.values)
        && old.is_negated == new.is_negated
        && is_as_strict
        && old.operators() == new.operators()
}

/// Returns whether `new` is a looser or different version of `old`.
///
/// `was_renamed` accepts the names that the test had to stop using, and constants whose values are compared separately.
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
        old.is_negated != new.is_negated || old.operators() != new.operators()
    } else {
        old.values.len() == new.values.len()
    };
    is_same_framework && (is_loosened || old.has_same_operands(new) && (!keeps_values || is_reworded))
}
