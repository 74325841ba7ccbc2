//! Finding each old test again: in its place, moved, renamed, or as a row of a table.

use std::collections::HashSet;

use planproof_model::files;
use planproof_model::paths::{file_name, folder};

use super::compare::{Elsewhere, Whole, compare, without};
use super::source::{Mark, Source};
use super::{Alarm, Examination, Harm};
use crate::{FileChange, Text};

type Likeness<'a> = &'a dyn Fn(&Whole<'_>, &Whole<'_>) -> bool;

pub fn compare_all(old: &[Source], new: &[Source], changes: &[FileChange], found: &mut Examination) {
    let vanished = vanished_names(changes);
    let before: Vec<_> =
        old.iter().flat_map(|source| source.tests().map(move |unit| Whole::of(source, unit, old))).collect();
    let reachable = new.iter().filter(|source| is_in_a_crate(&source.path, changes));
    let after: Vec<_> =
        reachable.flat_map(|source| source.tests().map(move |unit| Whole::of(source, unit, new))).collect();

    let quiet = Elsewhere { gained: Vec::new(), vanished: &vanished };
    let ways: [Likeness<'_>; 5] = [
        &|a, b| a.unit.name == b.unit.name && a.unit.tokens == b.unit.tokens && a.source.path == b.source.path,
        &|a, b| a.unit.name == b.unit.name && a.unit.scope == b.unit.scope && a.source.path == b.source.path,
        &|a, b| a.unit.tokens == b.unit.tokens && stays_in_sight(a, b),
        &|a, b| a.unit.name == b.unit.name && stays_in_sight(a, b),
        &|a, b| stays_in_sight(a, b) && is_alike(a, b) && compare(a, b, &quiet).is_none(),
    ];
    let (mut partners, mut is_taken) = (vec![None; before.len()], vec![false; after.len()]);
    for is_same in ways {
        for (test, partner) in before.iter().zip(&mut partners).filter(|(_, partner)| partner.is_none()) {
            *partner = (0..after.len()).find(|index| !is_taken[*index] && is_same(test, &after[*index]));
            partner.inspect(|index| is_taken[*index] = true);
        }
    }

    // Each test that is new or has grown, with the assertions that it has gained.
    let former = |index: usize| partners.iter().position(|partner| *partner == Some(index)).map(|at| &before[at]);
    let is_running = |test: &Whole<'_>, was: Option<&Whole<'_>>| {
        test.unit.body.marks.len() <= was.map_or(0, |was| was.unit.body.marks.len())
    };
    let grown: Vec<_> = (after.iter().enumerate().map(|(index, test)| (test, former(index))))
        .filter(|(test, was)| {
            was.is_none_or(|was| was.unit.tokens != test.unit.tokens || was.values != test.values)
                && is_running(test, *was)
        })
        .map(|(test, was)| (test, without(&test.assertions, was.map_or(&[], |was| &was.assertions))))
        .collect();

    for (test, partner) in before.iter().zip(&partners) {
        let partner = partner.map(|index| &after[index]);
        let others = || {
            grown.iter().filter(|(other, _)| {
                partner.is_none_or(|partner| !std::ptr::eq(*other, partner)) && stays_in_sight(test, other)
            })
        };
        let elsewhere =
            Elsewhere { gained: others().flat_map(|(_, gained)| gained).copied().collect(), vanished: &vanished };
        let is_untouched = partner.is_some_and(|new| {
            new.unit.tokens == test.unit.tokens && new.unit.name == test.unit.name && new.values == test.values
        });
        found.edited_tests.extend((!is_untouched).then(|| test.unit.name.clone()));
        found
            .renamed_tests
            .extend(partner.filter(|new| new.unit.name != test.unit.name).map(|_| test.unit.name.clone()));
        let harm = match partner {
            Some(new) => compare(test, new, &elsewhere),
            None if is_absorbed(test, others().map(|(other, _)| *other), &elsewhere) => None,
            None => Some((Harm::Removed, "was removed, or is out of the runner's sight".to_owned())),
        };
        found.alarms.extend(harm.map(|(harm, what)| alarm(harm, what, test, partner, &vanished)));
    }
    for (test, _) in after.iter().zip(is_taken).filter(|(_, is_taken)| !is_taken) {
        found.new_tests.push((test.source.path.clone(), test.unit.name.clone()));
        if test.unit.body.marks.contains(&Mark::focus()) {
            found.alarms.push(alarm(Harm::Disabled, format!("is {}", Mark::FOCUSED), test, None, &vanished));
        }
    }
    for (before, after) in old.iter().zip(new) {
        compare_modules(before, after, changes, found);
    }
    compare_helpers(old, new, found);
}

fn alarm(harm: Harm, what: String, test: &Whole<'_>, new: Option<&Whole<'_>>, vanished: &HashSet<&str>) -> Alarm {
    let text = |whole: &Whole<'_>| whole.source.text.get(whole.unit.bytes.clone()).unwrap_or_default().to_owned();
    let used = test.unit.body.words.iter().chain(&test.unit.body.calls).filter(|word| vanished.contains(word.as_str()));
    let (path, name) = (test.source.path.clone(), test.unit.name.clone());
    let now = new.filter(|new| new.source.path == path).unwrap_or(test);
    let line = now.source.text.bytes().take(now.unit.bytes.start).filter(|byte| *byte == b'\n').count() + 1;
    Alarm {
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

/// Its assertions are all in other tests now, or its values are in a table beside the same calls.
fn is_absorbed<'a>(
    test: &Whole<'_>,
    mut grown: impl Iterator<Item = &'a Whole<'a>>,
    elsewhere: &Elsewhere<'_>,
) -> bool {
    let is_hosted = |host: &Whole<'_>| {
        let is_alike = test
            .assertions
            .iter()
            .all(|one| one.operands.is_empty() || one.operands.iter().any(|name| host.unit.body.words.contains(name)));
        let is_table = host.tables > 0
            || host.unit.body.calls.iter().any(|call| host.source.units.iter().any(|unit| unit.name == *call));
        is_table
            && is_alike
            && !host.assertions.is_empty()
            && test.lost_among(&host.values, false, elsewhere.vanished).is_empty()
    };
    let is_spread = !test.assertions.is_empty() && without(&test.assertions, &elsewhere.gained).is_empty();
    (is_spread && test.expected.len() <= test.assertions.iter().map(|one| one.values.len()).sum())
        || (!test.expected.is_empty() && grown.any(is_hosted))
}

/// A new Rust file is compiled only if it is a crate's root, or another file declares it.
fn is_in_a_crate(path: &str, changes: &[FileChange]) -> bool {
    let Some(stem) = path.strip_suffix("/mod.rs").or(path.strip_suffix(".rs")).map(file_name) else { return true };
    let is_root = ["lib", "main"].contains(&stem)
        || (!path.ends_with("/mod.rs") && file_name(folder(path)) == "tests" && !path.contains("src/"));
    let is_declared = |change: &FileChange| {
        change
            .new
            .whole()
            .is_some_and(|text| text.contains(&format!("mod {stem};")) || text.contains(&format!("{stem}.rs\"")))
    };
    let replaces_namesake = |change: &FileChange| {
        change.new == Text::Absent && change.path.replace("/mod.rs", ".rs") == path.replace("/mod.rs", ".rs")
    };
    is_root
        || changes.iter().any(|change| {
            (change.path == path && change.old != Text::Absent) || is_declared(change) || replaces_namesake(change)
        })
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
        found.alarms.push(Alarm { name: name.clone(), ..Alarm::of_file(Harm::Removed, &old.path, what) });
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
    for (before, after) in
        old.iter().zip(new).filter(|(before, after)| before.helper_assertions > 0 && !after.text.is_empty())
    {
        let [lost, gained] =
            [(before, after), (after, before)].map(|(a, b)| crate::lines_without(&a.text, &b.text).join("\n"));
        if after.helper_assertions < before.helper_assertions && total(new) < total(old) {
            found.alarms.push(Alarm {
                old: lost,
                new: gained,
                ..Alarm::of_file(Harm::Thinned, &before.path, "holds helpers that now assert less")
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
        changes.iter().filter(|change| !files::is_test(&change.path) && super::languages::of(&change.path).is_some())
    };
    let kept: HashSet<_> =
        sources().flat_map(|change| words(&change.new.whole().unwrap_or_default()[..code(&change.new)])).collect();
    sources()
        .flat_map(|change| words(&change.old.whole().unwrap_or_default()[..code(&change.old)]))
        .filter(|word| !kept.contains(word))
        .collect()
}
