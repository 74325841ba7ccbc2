//! Finding each old test again: in its place, moved, renamed, or as a row of a table.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::Hash;
use std::sync::LazyLock;

use planproof_model::files;
use planproof_model::paths::{file_name, folder};
use regex::Regex;

use super::assertion::{Assertion, Demand};
use super::compare::{Elsewhere, compare, without};
use super::source::{Mark, Source};
use super::whole::{Growth, Whole};
use super::{Examination, Harm, Violation};
use crate::{FileChange, Text};

pub fn compare_all(old: &[Source], new: &[Source], changes: &[FileChange], found: &mut Examination) {
    let (vanished, compiled) = (vanished_names(changes), CompiledFiles::of(changes));
    let before = Whole::all(old, |_| true);
    let after = Whole::all(new, |source| compiled.contains(&source.path));
    let partners = pair(&before, &after, &vanished);
    let mut formers = vec![None; after.len()];
    for (test, index) in before.iter().zip(&partners).filter_map(|(test, partner)| Some((test, (*partner)?))) {
        formers[index] = Some(test);
    }

    // Each test that is new or has grown, and the assertions that they have gained.
    let (mut hosts, mut gains) = (Vec::new(), HashMap::<Demand<'_>, Vec<_>>::new());
    for (test, was) in after.iter().zip(&formers) {
        let is_running = test.unit.body.marks.len() <= was.map_or(0, |was| was.unit.body.marks.len());
        if is_running && was.is_none_or(|was| was.unit.tokens != test.unit.tokens || !was.has_values_of(test)) {
            hosts.extend(Some(test).filter(|test| can_host(test)));
            for gained in without(&test.assertions, was.map_or(&[], |was| &was.assertions)) {
                gains.entry(gained.demand()).or_default().push((test, gained));
            }
        }
    }

    let mut growth = Growth::default();
    for (test, partner) in before.iter().zip(&partners) {
        let partner = partner.map(|index| &after[index]);
        let is_other = |other: &Whole<'_>| {
            partner.is_none_or(|partner| !std::ptr::eq(other, partner)) && stays_in_sight(test, other)
        };
        let gained = |one: &Assertion| {
            let all = gains.get(&one.demand()).into_iter().flatten();
            all.filter(|(other, _)| is_other(other)).map(|(_, gained)| *gained).take(1000).collect()
        };
        let elsewhere = Elsewhere { gained: &gained, vanished: &vanished };
        let is_untouched = partner.is_some_and(|new| {
            new.unit.tokens == test.unit.tokens && new.unit.name == test.unit.name && new.has_values_of(test)
        });
        found.edited_tests.extend((!is_untouched).then(|| test.unit.name.clone()));
        found
            .renamed_tests
            .extend(partner.filter(|new| new.unit.name != test.unit.name).map(|_| test.unit.name.clone()));
        let harm = match partner {
            Some(new) if test.is_cut || new.is_cut => {
                Some((Harm::Changed, "reaches too many helpers to be compared".to_owned()))
            }
            Some(new) if growth.has_only_gained_data(test, new) => None,
            Some(new) => compare(test, new, &elsewhere),
            None if is_absorbed(test, hosts.iter().copied().filter(|host| is_other(host)), &elsewhere) => None,
            None => Some((Harm::Removed, "was removed, or is out of the runner's sight".to_owned())),
        };
        found.violations.extend(harm.map(|(harm, what)| violation(harm, what, test, partner, &vanished)));
    }
    for (test, _) in after.iter().zip(formers).filter(|(_, former)| former.is_none()) {
        found.new_tests.push((test.source.path.clone(), test.unit.name.clone()));
        if test.unit.body.marks.contains(&Mark::focus()) {
            found.violations.push(violation(Harm::Disabled, format!("is {}", Mark::FOCUSED), test, None, &vanished));
        }
    }
    for (before, after) in old.iter().zip(new) {
        compare_modules(before, after, changes, found);
    }
    compare_helpers(old, new, found);
}

/// For each old test, the index of the new test that it has become. The surer ways to tell come first.
fn pair(before: &[Whole<'_>], after: &[Whole<'_>], vanished: &HashSet<&str>) -> Vec<Option<usize>> {
    let mut pairs = Pairs { before, after, partners: vec![None; before.len()], is_taken: vec![false; after.len()] };
    pairs.by(|test| (&test.source.path, &test.unit.name, test.unit.tokens), stays_in_sight);
    pairs.by(|test| (&test.source.path, &test.unit.name, &test.unit.scope), stays_in_sight);
    pairs.by(|test| test.unit.tokens, stays_in_sight);
    pairs.by(|test| &test.unit.name, stays_in_sight);
    let quiet = Elsewhere { gained: &|_| Vec::new(), vanished };
    pairs.by(|_| (), |a, b| is_alike(a, b) && stays_in_sight(a, b) && compare(a, b, &quiet).is_none());
    pairs.partners
}

struct Pairs<'a> {
    before: &'a [Whole<'a>],
    after: &'a [Whole<'a>],
    partners: Vec<Option<usize>>,
    is_taken: Vec<bool>,
}

impl<'a> Pairs<'a> {
    /// Gives each old test that has no partner the first free new test that has its key, and that fits.
    fn by<K: Hash + Eq>(&mut self, key: impl Fn(&Whole<'a>) -> K, fits: impl Fn(&Whole<'a>, &Whole<'a>) -> bool) {
        let mut free = HashMap::<K, BTreeSet<usize>>::new();
        for (index, test) in self.after.iter().enumerate().filter(|(index, _)| !self.is_taken[*index]) {
            free.entry(key(test)).or_default().insert(index);
        }
        for (test, partner) in self.before.iter().zip(&mut self.partners).filter(|(_, partner)| partner.is_none()) {
            let Some(indexes) = free.get_mut(&key(test)) else { continue };
            *partner = indexes.iter().copied().find(|index| fits(test, &self.after[*index]));
            if let Some(index) = *partner {
                indexes.remove(&index);
                self.is_taken[index] = true;
            }
        }
    }
}

fn violation(
    harm: Harm,
    what: String,
    test: &Whole<'_>,
    new: Option<&Whole<'_>>,
    vanished: &HashSet<&str>,
) -> Violation {
    let text = |whole: &Whole<'_>| whole.source.text.get(whole.unit.bytes.clone()).unwrap_or_default().to_owned();
    let used = test.unit.body.words.iter().chain(&test.unit.body.calls).filter(|word| vanished.contains(word.as_str()));
    let (path, name) = (test.source.path.clone(), test.unit.name.clone());
    let now = new.filter(|new| new.source.path == path).unwrap_or(test);
    let line = now.source.line_of(now.unit);
    Violation {
        harm,
        path,
        line,
        name,
        what,
        old: text(test),
        new: new.map(text).unwrap_or_default(),
        vanished: used.cloned().collect(),
    }
}

/// Enough in common that one may be the other under a new name.
fn is_alike(a: &Whole<'_>, b: &Whole<'_>) -> bool {
    let (old, new) = (&a.unit.body.words, &b.unit.body.words);
    !a.assertions.is_empty() && old.intersection(new).count() * 3 >= old.len() * 2
}

/// A file named `a.test.js` is found by its name, and loses that by any other.
fn stays_in_sight(old: &Whole<'_>, new: &Whole<'_>) -> bool {
    let is_marked =
        |whole: &Whole<'_>| [".test.", ".spec.", "__tests__/"].iter().any(|mark| whole.source.path.contains(mark));
    let is_in_tests = |whole: &Whole<'_>| files::is_test(&format!("{}/a", folder(&whole.source.path)));
    let is_python = files::extension(&old.source.path) == "py";
    (!is_marked(old) || is_marked(new)) && (!is_python || !is_in_tests(old) || is_in_tests(new))
}

/// Whether other tests may have become rows of this one: it has a table, or calls a helper of its file.
fn can_host(test: &Whole<'_>) -> bool {
    let is_table = test.tables > 0 || test.unit.body.calls.iter().any(|call| test.source.named(call).next().is_some());
    is_table && !test.assertions.is_empty()
}

/// Its assertions are all in other tests now, or its values are in a table beside the same calls.
fn is_absorbed<'a>(
    test: &Whole<'_>,
    mut hosts: impl Iterator<Item = &'a Whole<'a>>,
    elsewhere: &Elsewhere<'_>,
) -> bool {
    let is_hosted = |host: &Whole<'_>| {
        let is_alike = test
            .assertions
            .iter()
            .all(|one| one.operands.is_empty() || one.operands.iter().any(|name| host.unit.body.words.contains(name)));
        is_alike && test.lost_among(&host.values().collect::<Vec<_>>(), false, elsewhere.vanished).is_empty()
    };
    let mut demands = HashSet::new();
    let gained: Vec<_> = test
        .assertions
        .iter()
        .filter(|one| demands.insert(one.demand()))
        .flat_map(|one| (elsewhere.gained)(one))
        .collect();
    let is_spread = !test.assertions.is_empty() && without(&test.assertions, &gained).is_empty();
    let expected = test.expected().count();
    (is_spread && expected <= test.assertions.iter().map(|one| one.values.len()).sum())
        || (expected > 0 && hosts.any(is_hosted))
}

/// A new Rust file is compiled only if it is a crate's root, or another file declares it.
struct CompiledFiles<'a> {
    /// Names in `mod name;`, and in `#[path = "name.rs"]`.
    declared: HashSet<&'a str>,
    /// The files that were there before, with `a/mod.rs` as `a.rs`.
    known: HashSet<String>,
}

impl<'a> CompiledFiles<'a> {
    fn of(changes: &'a [FileChange]) -> Self {
        static DECLARATION: LazyLock<Regex> = LazyLock::new(|| crate::pattern(r#"mod ([^\s;]+);|([^/"\s]+)\.rs""#));
        let rust = || changes.iter().filter(|change| files::extension(&change.path) == "rs");
        let declarations =
            rust().filter_map(|change| change.new.whole()).flat_map(|text| DECLARATION.captures_iter(text));
        Self {
            declared: declarations.filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str())).collect(),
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

/// Rust's tests vanish with the line that declares their file.
fn compare_modules(old: &Source, new: &Source, changes: &[FileChange], found: &mut Examination) {
    for (name, marks) in old.modules.iter().filter(|(name, _)| name.contains("test") || files::is_test(&old.path)) {
        let is_its_file = |path: &str| path.ends_with(&format!("/{name}.rs")) || path.contains(&format!("/{name}/"));
        let is_accounted = |change: &FileChange| {
            (is_its_file(&change.path) && change.new == Text::Absent)
                || change.gained_lines().iter().any(|line| line.ends_with(&format!("mod {name};")))
        };
        let what = match new.modules.iter().find(|(other, _)| other == name) {
            Some((_, now)) if now.iter().any(|mark| !marks.contains(mark)) => {
                "is a module of tests that is now compiled only sometimes"
            }
            None if !changes.iter().any(is_accounted) => "is a module of tests that is no longer declared",
            _ => continue,
        };
        found.violations.push(Violation { name: name.clone(), ..Violation::of_file(Harm::Removed, &old.path, what) });
    }
}

/// A file of helpers has no test of its own through which a gutted one would show.
fn compare_helpers(old: &[Source], new: &[Source], found: &mut Examination) {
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
            found.violations.push(Violation {
                old: lost,
                new: gained,
                ..Violation::of_file(Harm::FewerAssertions, &before.path, "holds helpers that now assert less")
            });
        } else if !lost.is_empty() {
            found.concerns.push(format!("The helpers in {} are as strict as they were.", before.path));
        }
    }
}

/// Names that the changed code had, and that no changed code has now.
fn vanished_names(changes: &[FileChange]) -> HashSet<&str> {
    fn words(text: &str) -> impl Iterator<Item = &str> {
        text.split(|c: char| !c.is_alphanumeric() && c != '_')
            .filter(|word| word.len() > 2 && !word.starts_with(|c: char| c.is_ascii_digit()))
    }
    // Rust keeps its tests at the end of the code's own file.
    let code = |text: &'_ Text| text.whole().map_or(0, |text| text.find("#[cfg(test)]").unwrap_or(text.len()));
    let sources = || {
        changes.iter().filter(|change| {
            !files::is_test(&change.path) && super::languages::of(&change.path).is_some() && !change.new.is_unread()
        })
    };
    let kept: HashSet<_> =
        sources().flat_map(|change| words(&change.new.whole().unwrap_or_default()[..code(&change.new)])).collect();
    sources()
        .flat_map(|change| words(&change.old.whole().unwrap_or_default()[..code(&change.old)]))
        .filter(|word| !kept.contains(word))
        .collect()
}
