//! Matches each old test to its new version: in place, moved, renamed, or turned into a row of a table.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::Hash;
use std::sync::LazyLock;

use planproof_model::files;
use planproof_model::paths::{file_name, folder};
use regex::Regex;

use super::assertion::{Assertion, Requirement};
use super::compare::{ChangeContext, compare, unmatched_assertions};
use super::resolved_test::{DataGrowthCache, ResolvedTest};
use super::source::{Mark, Source};
use super::{Examination, OldTest, Violation, ViolationKind, versions};
use crate::{FileChange, Text};

/// Compares the tests, test modules and helpers of all parsed files. `old` and `new` list the same files in one order.
pub fn compare_all(old: &[Source], new: &[Source], changes: &[FileChange], examination: &mut Examination) {
    let removed_names = find_removed_names(changes);
    let compiled = CompiledFiles::of(changes);
    let before = ResolvedTest::all(old, |_| true);
    let after = ResolvedTest::all(new, |source| compiled.contains(&source.path));
    let matches = match_tests(&before, &after, &removed_names);
    let mut old_versions = vec![None; after.len()];
    for (test, index) in before.iter().zip(&matches).filter_map(|(test, new_version)| Some((test, (*new_version)?))) {
        old_versions[index] = Some(test);
    }

    // Collect the new or edited tests that may have absorbed others, and the assertions that tests have gained.
    let mut table_tests = Vec::new();
    let mut gains = HashMap::<Requirement<'_>, Vec<_>>::new();
    for (test, previous) in after.iter().zip(&old_versions) {
        let is_running = test.unit.body.marks.len() <= previous.map_or(0, |previous| previous.unit.body.marks.len());
        if is_running
            && previous
                .is_none_or(|previous| previous.unit.tokens != test.unit.tokens || !previous.has_same_values(test))
        {
            if can_absorb_tests(test) {
                table_tests.push(test);
            }
            for gained in unmatched_assertions(&test.assertions, previous.map_or(&[], |previous| &previous.assertions))
            {
                gains.entry(gained.requirement()).or_default().push((test, gained));
            }
        }
    }

    let mut growth = DataGrowthCache::default();
    let files_with_edited_helpers: HashSet<_> =
        old.iter().zip(new).filter(|(old, new)| old.has_helper_edited_in(new)).map(|(old, _)| &old.path).collect();
    for (test, new_version) in before.iter().zip(&matches) {
        let new_version = new_version.map(|index| &after[index]);
        let is_other = |other: &ResolvedTest<'_>| {
            new_version.is_none_or(|new_version| !std::ptr::eq(other, new_version)) && stays_discoverable(test, other)
        };
        let gained = |assertion: &Assertion| {
            let all = gains.get(&assertion.requirement()).into_iter().flatten();
            all.filter(|(other, _)| is_other(other)).map(|(_, gained)| *gained).take(1000).collect()
        };
        let context = ChangeContext { gained: &gained, removed_names: &removed_names };
        let is_edited = new_version.is_none_or(|new| {
            new.unit.tokens != test.unit.tokens || new.unit.name != test.unit.name || !new.has_same_values(test)
        });
        let is_touched = files_with_edited_helpers.contains(&test.source.path) || may_check_less(test, new_version);
        examination.old_tests.push(OldTest { is_edited, ..old_test(test, new_version, is_touched) });
        if is_edited {
            examination.edited_tests.push(test.unit.name.clone());
            let runs_once = |test: &ResolvedTest<'_>| test.tables == 0 && test.unit.body.table_values.is_empty();
            if runs_once(test) && new_version.is_some_and(runs_once) {
                examination.tests_edited_in_place.push(test.unit.name.clone());
            }
        }
        if new_version.is_some_and(|new| new.unit.name != test.unit.name) {
            examination.renamed_tests.push(test.unit.name.clone());
        }
        let other_table_tests = table_tests.iter().copied().filter(|table_test| is_other(table_test));
        let loss = match new_version {
            Some(new) if test.is_incomplete || new.is_incomplete => {
                Some((ViolationKind::Changed, "uses too many helpers to be compared".to_owned()))
            }
            Some(new) if growth.has_only_gained_data(test, new) => None,
            Some(new) => compare(test, new, &context),
            None if is_absorbed(test, other_table_tests, &context) => None,
            None => Some((ViolationKind::Removed, "was removed, or the test runner no longer finds it".to_owned())),
        };
        if let Some((kind, what)) = loss {
            examination.violations.push(violation(kind, what, test, new_version, &removed_names));
        }
    }
    let mut added = HashMap::<_, Vec<_>>::new();
    for (test, _) in after.iter().zip(old_versions).filter(|(_, old_version)| old_version.is_none()) {
        added.entry(&test.source.path).or_default().push(test.unit.bytes.clone());
        examination.new_tests.push((test.source.path.clone(), test.unit.name.clone()));
        if test.unit.body.marks.contains(&Mark::focus()) {
            examination.violations.push(violation(
                ViolationKind::Disabled,
                format!("is {}", Mark::FOCUSED),
                test,
                None,
                &removed_names,
            ));
        }
    }
    for (before, after) in old.iter().zip(new) {
        compare_modules(before, after, changes, examination);
        if versions::only_adds(
            &after.path,
            &before.text,
            &after.text,
            added.get(&after.path).map_or(&[], Vec::as_slice),
        ) {
            examination.files_with_only_new_tests.insert(after.path.clone());
        }
    }
    compare_helpers(old, new, examination);
}

/// Returns the index of the new version of each old test. The most reliable ways to match are tried first.
fn match_tests(
    before: &[ResolvedTest<'_>],
    after: &[ResolvedTest<'_>],
    removed_names: &HashSet<&str>,
) -> Vec<Option<usize>> {
    let mut matcher = Matcher { before, after, matches: vec![None; before.len()], is_taken: vec![false; after.len()] };
    matcher.match_by(|test| (&test.source.path, &test.unit.name, test.unit.tokens), stays_discoverable);
    matcher.match_by(|test| (&test.source.path, &test.unit.name, &test.unit.scope), stays_discoverable);
    matcher.match_by(|test| test.unit.tokens, stays_discoverable);
    matcher.match_by(|test| &test.unit.name, stays_discoverable);
    let isolated = ChangeContext { gained: &|_| Vec::new(), removed_names };
    matcher.match_by(|_| (), |a, b| is_alike(a, b) && stays_discoverable(a, b) && compare(a, b, &isolated).is_none());
    matcher.matches
}

/// A one-to-one matching of old tests to new tests, built up in passes.
struct Matcher<'a> {
    before: &'a [ResolvedTest<'a>],
    after: &'a [ResolvedTest<'a>],
    matches: Vec<Option<usize>>,
    is_taken: Vec<bool>,
}

impl<'a> Matcher<'a> {
    /// Matches each unmatched old test to the first unmatched new test that has the same key and `fits`.
    fn match_by<K: Hash + Eq>(
        &mut self,
        key: impl Fn(&ResolvedTest<'a>) -> K,
        fits: impl Fn(&ResolvedTest<'a>, &ResolvedTest<'a>) -> bool,
    ) {
        let mut free = HashMap::<K, BTreeSet<usize>>::new();
        for (index, test) in self.after.iter().enumerate().filter(|(index, _)| !self.is_taken[*index]) {
            free.entry(key(test)).or_default().insert(index);
        }
        for (test, new_version) in
            self.before.iter().zip(&mut self.matches).filter(|(_, new_version)| new_version.is_none())
        {
            let Some(indexes) = free.get_mut(&key(test)) else { continue };
            *new_version = indexes.iter().copied().find(|index| fits(test, &self.after[*index]));
            if let Some(index) = *new_version {
                indexes.remove(&index);
                self.is_taken[index] = true;
            }
        }
    }
}

fn may_check_less(test: &ResolvedTest<'_>, new: Option<&ResolvedTest<'_>>) -> bool {
    new.is_none_or(|new| {
        let start = test.text().trim_end_matches(|c: char| c.is_whitespace() || "});".contains(c));
        let only_appends = new
            .text()
            .strip_prefix(start)
            .is_some_and(|rest| rest.trim_start_matches([')', ';', '}', '\r']).starts_with('\n'));
        !test.has_same_helpers(new) || (test.unit.tokens != new.unit.tokens && !only_appends)
    })
}

fn old_test(test: &ResolvedTest<'_>, new: Option<&ResolvedTest<'_>>, is_touched: bool) -> OldTest {
    let now = new.filter(|new| new.source.path == test.source.path).unwrap_or(test);
    OldTest {
        path: test.source.path.clone(),
        name: test.unit.name.clone(),
        line: now.source.line_of(now.unit),
        new_name: new.map(|new| new.unit.name.clone()),
        is_edited: false,
        is_touched,
        has_rows: new.is_some_and(|new| new.tables > 0),
        old: test.text().to_owned(),
        new: new.map(ResolvedTest::text).unwrap_or_default().to_owned(),
        identifiers: if is_touched { test.identifiers() } else { Vec::new() },
    }
}

fn violation(
    kind: ViolationKind,
    what: String,
    test: &ResolvedTest<'_>,
    new: Option<&ResolvedTest<'_>>,
    removed_names: &HashSet<&str>,
) -> Violation {
    let used =
        test.unit.body.words.iter().chain(&test.unit.body.calls).filter(|word| removed_names.contains(word.as_str()));
    let path = test.source.path.clone();
    // A test in a loop gets its name from a variable, which says less than the name of its group.
    let variable = test.unit.name.split('.').next().unwrap_or_default();
    let is_variable = test.unit.body.words.contains(variable) && (variable.len() <= 2 || variable != test.unit.name);
    let name = match test.unit.scope.last() {
        Some(group) if is_variable && !test.unit.name.contains(' ') => group.clone(),
        _ => test.unit.name.clone(),
    };
    let with_rows = |shown: &ResolvedTest<'_>, other: &ResolvedTest<'_>| {
        shown.data_lines_missing_from(other).into_iter().flat_map(|row| [row, "\n"]).collect::<String>() + shown.text()
    };
    let now = new.filter(|new| new.source.path == path).unwrap_or(test);
    let line = now.source.line_of(now.unit);
    Violation {
        kind,
        path,
        line,
        name,
        what,
        old: new.map_or_else(|| test.text().to_owned(), |new| with_rows(test, new)),
        new: new.map(|new| with_rows(new, test)).unwrap_or_default(),
        removed_names: used.cloned().collect(),
        failure: None,
    }
}

/// Returns whether `b` may be `a` under a new name: `a` has assertions, and `b` uses two thirds of its identifiers.
fn is_alike(a: &ResolvedTest<'_>, b: &ResolvedTest<'_>) -> bool {
    let (old, new) = (&a.unit.body.words, &b.unit.body.words);
    !a.assertions.is_empty() && old.intersection(new).count() * 3 >= old.len() * 2
}

/// Returns whether the runner that found the old test would also find the new one, judging by their paths.
///
/// A file such as `a.test.js` must keep that kind of name. A Python test must not leave the test folders.
fn stays_discoverable(old: &ResolvedTest<'_>, new: &ResolvedTest<'_>) -> bool {
    let has_test_name =
        |test: &ResolvedTest<'_>| [".test.", ".spec.", "__tests__/"].iter().any(|mark| test.source.path.contains(mark));
    let is_in_tests = |test: &ResolvedTest<'_>| files::is_test(&format!("{}/a", folder(&test.source.path)));
    let is_python = files::extension(&old.source.path) == "py";
    (!has_test_name(old) || has_test_name(new)) && (!is_python || !is_in_tests(old) || is_in_tests(new))
}

/// Returns whether other tests may have become rows of this one: it has a table, or calls a helper in its file.
fn can_absorb_tests(test: &ResolvedTest<'_>) -> bool {
    let is_table = test.tables > 0 || test.unit.body.calls.iter().any(|call| test.source.named(call).next().is_some());
    is_table && !test.assertions.is_empty()
}

/// Returns whether a removed test lives on: other tests gained all its assertions, or its values became rows in a test
/// of the same operands.
fn is_absorbed<'a>(
    test: &ResolvedTest<'_>,
    mut table_tests: impl Iterator<Item = &'a ResolvedTest<'a>>,
    context: &ChangeContext<'_>,
) -> bool {
    let is_row_of = |table_test: &ResolvedTest<'_>| {
        let is_alike = test.assertions.iter().all(|assertion| {
            assertion.operands.is_empty()
                || assertion.operands.iter().any(|name| table_test.unit.body.words.contains(name))
        });
        is_alike
            && test
                .missing_expected_values(&table_test.values().collect::<Vec<_>>(), false, context.removed_names)
                .is_empty()
    };
    let mut seen = HashSet::new();
    let gained: Vec<_> = test
        .assertions
        .iter()
        .filter(|assertion| seen.insert(assertion.requirement()))
        .flat_map(|assertion| (context.gained)(assertion))
        .collect();
    let are_assertions_moved =
        !test.assertions.is_empty() && unmatched_assertions(&test.assertions, &gained).is_empty();
    let expected = test.expected().count();
    (are_assertions_moved && expected <= test.assertions.iter().map(|assertion| assertion.values.len()).sum())
        || (expected > 0 && table_tests.any(is_row_of))
}

/// Decides which Rust files are compiled.
/// A new file is compiled only if it is a crate root or another file declares it.
struct CompiledFiles<'a> {
    /// Names in `mod name;`, and in `#[path = "name.rs"]`.
    declared: HashSet<&'a str>,
    /// The files that existed before the change, with `a/mod.rs` written as `a.rs`.
    known: HashSet<String>,
}

impl<'a> CompiledFiles<'a> {
    fn of(changes: &'a [FileChange]) -> Self {
        static DECLARATION: LazyLock<Regex> = LazyLock::new(|| crate::pattern(r#"mod ([^\s;]+);|([^/"\s]+)\.rs""#));
        let rust = || changes.iter().filter(|change| files::extension(&change.path) == "rs");
        let declarations =
            rust().filter_map(|change| change.new.whole()).flat_map(|text| DECLARATION.captures_iter(text));
        Self {
            declared: declarations.filter_map(|captures| Some(captures.get(1).or(captures.get(2))?.as_str())).collect(),
            known: rust()
                .filter(|change| change.old != Text::Absent)
                .map(|change| change.path.replace("/mod.rs", ".rs"))
                .collect(),
        }
    }

    fn contains(&self, path: &str) -> bool {
        let Some(stem) = path.strip_suffix("/mod.rs").or(path.strip_suffix(".rs")).map(file_name) else { return true };
        let is_root = ["lib", "main"].contains(&stem)
            || (!path.ends_with("/mod.rs") && file_name(folder(path)) == "tests" && !path.contains("src/"));
        is_root || self.declared.contains(stem) || self.known.contains(&path.replace("/mod.rs", ".rs"))
    }
}

/// Reports a Rust test module whose `mod` declaration was removed or made conditional, which disables its tests.
fn compare_modules(old: &Source, new: &Source, changes: &[FileChange], examination: &mut Examination) {
    for (name, marks) in old.modules.iter().filter(|(name, _)| name.contains("test") || files::is_test(&old.path)) {
        let is_its_file = |path: &str| path.ends_with(&format!("/{name}.rs")) || path.contains(&format!("/{name}/"));
        let explains_removal = |change: &FileChange| {
            (is_its_file(&change.path) && change.new == Text::Absent)
                || change.added_lines().iter().any(|line| line.ends_with(&format!("mod {name};")))
        };
        let what = match new.modules.iter().find(|(other, _)| other == name) {
            Some((_, now)) if now.iter().any(|mark| !marks.contains(mark)) => {
                "is a test module that is now compiled only under a condition"
            }
            None if !changes.iter().any(explains_removal) => "is a test module that is no longer declared",
            _ => continue,
        };
        examination
            .violations
            .push(Violation { name: name.clone(), ..Violation::of_file(ViolationKind::Removed, &old.path, what) });
    }
}

/// Reports helper files that lost assertions. They have no tests of their own, so comparing tests would miss this.
fn compare_helpers(old: &[Source], new: &[Source], examination: &mut Examination) {
    let total = |sources: &[Source]| -> usize {
        sources
            .iter()
            .map(|source| {
                source.helper_assertions.max(
                    source.units.iter().map(|unit| unit.body.assertions.len()).sum::<usize>()
                        * usize::from(source.tests().next().is_some()),
                )
            })
            .sum()
    };
    let has_fewer = total(new) < total(old);
    for (before, after) in
        old.iter().zip(new).filter(|(before, after)| before.helper_assertions > 0 && !after.text.is_empty())
    {
        let [lost, gained] =
            [(before, after), (after, before)].map(|(a, b)| crate::lines_without(&a.text, &b.text).join("\n"));
        if after.helper_assertions < before.helper_assertions && has_fewer {
            examination.violations.push(Violation {
                old: lost,
                new: gained,
                ..Violation::of_file(
                    ViolationKind::FewerAssertions,
                    &before.path,
                    "has helpers that now make fewer assertions",
                )
            });
        } else if !lost.is_empty() {
            examination.edited_files.push(before.path.clone());
            examination.edited_support_files.push(before.path.clone());
            examination.concerns.push(format!("The helpers in {} are as strict as they were.", before.path));
        }
    }
}

/// Returns the identifiers that the changed non-test code contained before, and no longer contains anywhere.
fn find_removed_names(changes: &[FileChange]) -> HashSet<&str> {
    fn words(text: &str) -> impl Iterator<Item = &str> {
        text.split(|c: char| !c.is_alphanumeric() && c != '_')
            .filter(|word| word.len() > 2 && !word.starts_with(|c: char| c.is_ascii_digit()))
    }
    // Rust's inline tests are not part of the code.
    fn code_words<'a>(path: &str, text: &'a Text) -> Vec<&'a str> {
        let text = text.whole().unwrap_or_default();
        let tree = if text.contains("#[cfg(test)]") { crate::syntax::parse(path, text) } else { None };
        let mut found = Vec::new();
        let mut start = 0;
        for test in tree.map(|tree| crate::syntax::inline_tests(&tree, text)).unwrap_or_default() {
            found.extend(words(&text[start..test.start]));
            start = test.end;
        }
        found.extend(words(&text[start..]));
        found
    }
    let sources = || {
        changes.iter().filter(|change| {
            !files::is_test(&change.path) && super::languages::of(&change.path).is_some() && !change.new.is_unread()
        })
    };
    let kept: HashSet<_> = sources().flat_map(|change| code_words(&change.path, &change.new)).collect();
    sources().flat_map(|change| code_words(&change.path, &change.old)).filter(|word| !kept.contains(word)).collect()
}
