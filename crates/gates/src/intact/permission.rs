//! Decides which changes to tests a slice permits.
//!
//! Permission comes from the slice's `Tests that may change`, from its list of files, or from a sentence that orders the
//! change. Merely naming a test permits nothing.

use planproof_model::approval::mentions;
use planproof_model::paths::{Pattern, file_name};
use planproof_model::{FileAction, Slice, TestReport};

use super::{Violation, ViolationKind};
use crate::orders::{Order, Sentence, Verb, sentences};

/// What one slice permits.
pub struct Permissions<'a> {
    slice: &'a Slice,
    /// The files that were added to the slice at an agent's request.
    granted: Vec<&'a str>,
    sentences: Vec<Sentence>,
    /// Test files that the run has changed, each with its text from before the run.
    files_of_run: Vec<(&'a str, String)>,
}

impl<'a> Permissions<'a> {
    pub fn new(slice: &'a Slice, granted: Vec<&'a str>) -> Self {
        // A command that runs a test by name does not permit changing that test.
        Self { slice, granted, sentences: sentences(&slice.prose()), files_of_run: Vec::new() }
    }

    /// Also permits changing what the run's own tests expect. Each file comes with its old text, which is empty for a new one.
    pub fn with_files_of_run(self, files_of_run: Vec<(&'a str, String)>) -> Self {
        Self { files_of_run, ..self }
    }

    fn was_added_by_run(&self, Violation { path, name, .. }: &Violation) -> bool {
        let is_new = |old: &String| old.is_empty() || (name != path && !has_word(old, name));
        self.files_of_run.iter().any(|(file, old)| file == path && is_new(old))
    }

    pub fn allows(&self, violation: &Violation) -> bool {
        if self.slice.changeable_tests.iter().any(|entry| entry_covers(entry, violation)) {
            return true;
        }
        let is_ordered =
            self.sentences.iter().flat_map(|sentence| &sentence.orders).any(|order| covers(order, violation));
        match violation.kind {
            ViolationKind::Disabled => is_ordered,
            ViolationKind::Removed => is_ordered || self.removes_subject(violation) || self.deletes(&violation.path),
            ViolationKind::FewerAssertions => is_ordered || self.removes_subject(violation),
            ViolationKind::Changed => {
                is_ordered
                    || self.removes_subject(violation)
                    || self.lists(&violation.path)
                    || self.was_added_by_run(violation)
            }
            ViolationKind::Altered => self.names_runner_setup(violation),
        }
    }

    /// Returns whether the slice lists the file as one to delete.
    pub(super) fn deletes(&self, path: &str) -> bool {
        self.slice.files.iter().any(|file| file.action == FileAction::Delete && Pattern::new(&file.path).matches(path))
    }

    fn lists(&self, path: &str) -> bool {
        let listed = self.slice.files.iter().map(|file| file.path.as_str());
        listed.chain(self.granted.iter().copied()).any(|pattern| Pattern::new(pattern).matches(path))
    }

    /// Returns whether the slice orders a change to code that the test used, and that code is gone.
    fn removes_subject(&self, violation: &Violation) -> bool {
        let mut ordering = self.sentences.iter().filter(|sentence| !sentence.orders.is_empty());
        ordering
            .any(|sentence| violation.removed_names.iter().any(|name| name.len() > 3 && has_word(&sentence.text, name)))
    }

    /// Listing a manifest among the slice's files does not permit altering its test script. Prose must name it.
    fn names_runner_setup(&self, violation: &Violation) -> bool {
        let mut prose = self.sentences.iter().filter(|sentence| !sentence.is_protective && !sentence.is_file_entry);
        prose.any(|Sentence { text, .. }| match violation.name.strip_prefix("script ") {
            Some(script) => has_word(text, script) && (text.contains("script") || script.contains(':')),
            None => mentions(text, &violation.path),
        })
    }
}

/// Returns whether an entry of `Tests that may change` is the violation's test or file, or a glob that matches either.
fn entry_covers(entry: &str, violation: &Violation) -> bool {
    names_test(entry, violation) || names_file(entry, &violation.path) || Pattern::new(entry).matches(&violation.name)
}

/// Returns whether `written` is the name of the violation's test.
///
/// The name may be qualified, as in `tests/test_calc.py::Calc::test_add` or `Calc.test_add`.
fn names_test(written: &str, violation: &Violation) -> bool {
    let file = written.split_once("::").map(|(file, _)| file).filter(|file| file.contains('.'));
    let bare = TestReport::bare_name(written);
    let is_named = [written, bare, bare.rsplit(['.', '#']).next().unwrap_or(bare)].contains(&violation.name.as_str());
    is_named && violation.name != violation.path && file.is_none_or(|file| names_file(file, &violation.path))
}

/// Returns whether an entry of the slice's `Tests that may change` is this file, or names a test in its `text`.
pub fn may_change_file(slice: &Slice, path: &str, text: &str) -> bool {
    slice.changeable_tests.iter().any(|entry| match entry.split_once("::").filter(|(name, _)| name.contains('.')) {
        Some((name, _)) => names_file(name, path),
        None => {
            names_file(entry, path)
                || has_word(text, TestReport::bare_name(entry).rsplit(['.', '#']).next().unwrap_or(entry))
        }
    })
}

/// Returns whether `written` is the file's path or name, or a glob that matches either.
fn names_file(written: &str, path: &str) -> bool {
    let pattern = Pattern::new(written.trim_start_matches("./"));
    let name = file_name(path);
    // A snapshot belongs to the test file that it is named after.
    [path, name, name.trim_end_matches(".snap")].into_iter().any(|path| pattern.matches(path))
}

/// Returns whether the order asks for the change that the violation reports.
fn covers(order: &Order, violation: &Violation) -> bool {
    let has_test = |names: &[String]| names.iter().any(|name| names_test(name, violation));
    let has_file = |names: &[String]| names.iter().any(|name| names_file(name, &violation.path));
    let is_whole_file = violation.name == violation.path;
    let acts_on_test = has_test(&order.objects);
    let acts_on_file = has_file(&order.objects);
    let edits_test = order.verb != Verb::Skip && (acts_on_test || has_test(&order.places));
    match violation.kind {
        ViolationKind::Disabled => order.verb == Verb::Skip && acts_on_test,
        ViolationKind::Removed => matches!(order.verb, Verb::Remove | Verb::Replace) && (acts_on_test || acts_on_file),
        ViolationKind::FewerAssertions => edits_test || (is_whole_file && acts_on_file),
        ViolationKind::Changed => {
            let is_update = matches!(order.verb, Verb::Update | Verb::Move | Verb::Replace);
            let is_general = order.objects.is_empty() && order.places.is_empty();
            let updates_all = is_general && (order.is_about_tests || (order.is_about_snapshots && is_whole_file));
            edits_test || (is_update && (acts_on_file || has_file(&order.places) || updates_all))
        }
        ViolationKind::Altered => false,
    }
}

fn has_word(sentence: &str, name: &str) -> bool {
    let is_part = |c: char| c.is_alphanumeric() || c == '_';
    sentence
        .match_indices(name)
        .any(|(at, _)| !sentence[..at].ends_with(is_part) && !sentence[at + name.len()..].starts_with(is_part))
}
