//! Finds the files that a slice's prose orders to edit, so that a short file list does not shut them out.
//!
//! A file that this misses is named in a warning, so the grammar can be narrow.

use std::collections::{HashMap, HashSet};

use planproof_model::files::is_rule_file;
use planproof_model::paths::Pattern;
use planproof_model::text::is_in_word_list;
use planproof_model::{FileAction, Plan, PlannedFile};

use super::paths::{self, Mention};
use super::sentences::{Sentences, ending};
use super::source::Source;
use super::steps::{EDIT_VERBS, StepKind};
use super::topics::Topic;

/// Verbs whose object after "from" is edited. After any other verb, that is where something comes from.
const TAKING_VERBS: &str = "remove delete drop move extract export";
const OTHER_VERBS: &str = "extend register refactor fix adjust bump rewrite";
const NEGATIONS: &str = "no not never don't don’t without keep leave unchanged untouched";
const REFERENCES: &str =
    "see like as per follow following mirror mirroring matching similar pattern using based reuse read";

/// The files that a list allows, however a text abbreviates their paths.
#[derive(Default)]
pub struct Scope {
    names: HashSet<String>,
    /// The folders and globs.
    patterns: Vec<Pattern>,
}

impl Scope {
    const PATTERN_LIMIT: usize = 200;

    pub fn of<'a>(files: impl IntoIterator<Item = &'a PlannedFile>) -> Self {
        let mut scope = Self::default();
        files.into_iter().for_each(|file| scope.add(&file.path));
        scope
    }

    pub fn add(&mut self, path: &str) {
        let path = path.trim_start_matches("./");
        self.names.extend(paths::suffixes(path).map(str::to_owned));
        let is_one_file = !planproof_model::files::extension(path).is_empty() && !path.contains(['*', '?', '{']);
        if !is_one_file && self.patterns.len() < Self::PATTERN_LIMIT {
            self.patterns.push(Pattern::new(path));
        }
    }

    pub fn covers(&self, path: &str) -> bool {
        let path = path.trim_start_matches("./");
        self.names.contains(path) || self.patterns.iter().any(|pattern| pattern.matches(path))
    }
}

/// Adds the files that each slice orders to edit to the list that limits it: its own, or else the plan's.
///
/// A slice without any list may change every file already. In the native format, the list is exact.
pub fn widen_scopes(source: &Source<'_>, plan: &mut Plan) {
    let has_shared_list = !plan.files.is_empty();
    if !has_shared_list && plan.slices.iter().all(|slice| slice.files.is_empty()) {
        return;
    }
    let everywhere = paths::mentioned(source, 0..source.blocks.len());
    let full_paths = unambiguous_paths(&everywhere);
    let mut shared = Scope::of(&plan.files);
    for (region, slice) in source.regions.iter().zip(&mut plan.slices) {
        if region.is_native() || (slice.files.is_empty() && !has_shared_list) {
            continue;
        }
        let mut own = Scope::of(&slice.files);
        let (files, scope) =
            if slice.files.is_empty() { (&mut plan.files, &mut shared) } else { (&mut slice.files, &mut own) };
        for index in region.blocks.clone() {
            for written in source.ordered_edits(index) {
                let path = full_paths.get(written.as_str()).copied().flatten().unwrap_or(&written);
                if !scope.covers(&written) && !scope.covers(path) && is_safe_to_add(path) {
                    scope.add(path);
                    let line = source.line_with(index, &written);
                    files.push(PlannedFile { implied: true, ..PlannedFile::new(FileAction::Modify, path, line) });
                }
            }
        }
    }
}

/// Maps each bare file name to the one path with a folder that the plan has for it, or to `None` if it has several.
fn unambiguous_paths(all: &[String]) -> HashMap<&str, Option<&str>> {
    let mut full_paths = HashMap::new();
    for (path, (_, name)) in all.iter().filter_map(|path| Some((path, path.rsplit_once('/')?))) {
        full_paths.entry(name).and_modify(|full| *full = None).or_insert(Some(path.as_str()));
    }
    full_paths
}

/// Returns `false` for planproof's rule files and for paths that may leave the project. Prose cannot put those in scope.
fn is_safe_to_add(path: &str) -> bool {
    let leaves = path.starts_with(['/', '~', '@', '$', '%', '*']) || path.contains(':');
    !leaves && !is_rule_file(path) && !path.split('/').any(|part| part == ".." || part.eq_ignore_ascii_case(".git"))
}

impl Source<'_> {
    /// Returns the files that the block orders to edit.
    fn ordered_edits(&self, index: usize) -> Vec<String> {
        let block = &self.blocks[index];
        let gives_orders = match self.topics[index] {
            None | Some(Topic::Work | Topic::Recipe | Topic::Testing) => true,
            // A file list's entries have been read, and say themselves which files are only to be read.
            Some(Topic::Files(_)) => !paths::starts_with_file(&block.text),
            Some(_) => false,
        };
        let mut mentions = if gives_orders && !block.is_code() { paths::mentions(&block.text) } else { Vec::new() };
        mentions.retain(|mention| !mention.is_argument);
        if mentions.is_empty() || StepKind::of(&block.text) == StepKind::Housekeeping {
            return Vec::new();
        }
        let sentences = Sentences::new(&block.text, mentions.iter().map(|mention| mention.range.clone()));
        let is_under_order = self.parent(index).is_some_and(|outer| {
            let lead = ending(&self.blocks[outer].text);
            is_order(&Sentences::new(lead, []).words_before(lead.len()))
        });
        let is_edited = |mention: &Mention| {
            let mut lead = sentences.words_before(mention.range.start);
            // In "`a`, `b` and `c`", what precedes the first name applies to all.
            while lead.pop_if(|word| word.starts_with('`') || is_in_word_list("and or the", word)).is_some() {}
            let opening = lead.iter().skip_while(|word| word.contains(|c: char| c.is_ascii_digit()));
            let opening: Vec<_> = opening.copied().filter(|word| !is_in_word_list("also then finally", word)).collect();
            let rest = sentences.words_after(mention.range.end);
            let rest: Vec<_> =
                rest.into_iter().filter(|word| !word.starts_with('`') && *word != "and").take(3).collect();
            let has = |list: &str| rest.iter().any(|word| is_in_word_list(list, word));
            let has_remark =
                sentences.after(mention.range.end).trim_start_matches([' ', '*']).starts_with([':', '—', '–', '-']);
            match opening[..] {
                [] | ["in"] if has(NEGATIONS) || has("already reference") => false,
                ["in"] => rest.first().is_some_and(|word| !is_in_word_list("the a an there it", word)),
                [] => {
                    (block.is_item() && (has_remark || is_under_order))
                        || block.level().is_some()
                        || has("needs need must gets gains")
                        || rest.iter().any(|word| is_edit_verb(word))
                }
                _ => is_order(&lead),
            }
        };
        mentions.iter().filter(|mention| is_edited(mention)).map(|mention| mention.path.clone()).collect()
    }
}

fn is_edit_verb(word: &str) -> bool {
    [EDIT_VERBS, TAKING_VERBS, OTHER_VERBS].iter().any(|list| is_in_word_list(list, word))
}

/// Returns whether these words, which precede a file in its sentence, order an edit to that file.
fn is_order(lead: &[&str]) -> bool {
    let is_noun = |at: usize| at > 0 && is_in_word_list("the a an this that each any", lead[at - 1]);
    let Some(verb) = (0..lead.len()).rfind(|at| is_edit_verb(lead[*at]) && !is_noun(*at)) else { return false };
    let is_negated = lead[verb.saturating_sub(3)..verb].iter().any(|word| is_in_word_list(NEGATIONS, word));
    let nearest = &lead[(verb + 1).max(lead.len().saturating_sub(4))..];
    let is_reference = nearest.iter().any(|word| is_in_word_list(REFERENCES, word) || is_in_word_list(NEGATIONS, word));
    let is_source = lead.last() == Some(&"from") && !is_in_word_list(TAKING_VERBS, lead[verb]);
    !is_negated && !is_reference && !is_source
}
