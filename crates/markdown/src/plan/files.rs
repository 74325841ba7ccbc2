//! Extracts the files that a slice or a plan lists.

use std::collections::HashSet;

use planproof_model::text::{head, is_in_word_list, one_line};
use planproof_model::{FileAction, PlannedFile};

use super::paths::{is_folder, is_path, mentioned, mentions, normalise, starts_with_file};
use super::shell::is_known_program;
use super::source::Source;
use super::topics::Topic;
use crate::blocks::{Block, Shape};
use crate::names::NumberedTitle;
use crate::{Problem, inline};

const HINT: &str = "write a file as \"- Create: `path`\", \"- Modify: `path`\" or \"- Delete: `path`\"";

/// The operation that a plan states for a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Verb {
    Does(FileAction),
    /// The file is written, and may or may not exist already.
    Touches,
    Moves,
    /// The file is only read.
    Reads,
}

impl Verb {
    fn of(word: &str) -> Option<Self> {
        let verbs = [
            (
                Self::Touches,
                pattern!(
                    r"^(tests?|files?|docs?|(re)?generated?|write|测试|テスト|тесты?)$|/| or |^(maybe|possibly|optional|likely)|\((if|optional)"
                ),
            ),
            (
                Self::Does(FileAction::Create),
                pattern!(
                    r"^(created?|add(ed)?|new)\b|^(созда|нов|创建|新建|新增|作成|新規|crear|criar|créer|erstell|neu|생성)"
                ),
            ),
            (
                Self::Does(FileAction::Modify),
                pattern!(
                    r"^(modif\w+|edit(ed)?|updated?|changed?|rewrite|replace|extend|refactor)\b|^(измен|修改|更新|変更|修正|ändern|수정)"
                ),
            ),
            (
                Self::Does(FileAction::Delete),
                pattern!(r"^(deleted?|removed?)\b|^(удал|删除|削除|eliminar|remover|supprimer|löschen|삭제)"),
            ),
            (Self::Moves, pattern!(r"^(renamed?|moved?)\b")),
            (
                Self::Reads,
                pattern!(
                    r"^(read|ref(erences?)?|see|verify|check|review|keep|reuse|uses?|unchanged|no changes?|do not|don't|inspect|run)\b"
                ),
            ),
        ];
        verbs.into_iter().find(|(_, form)| form.is_match(word)).map(|(verb, _)| verb)
    }

    /// Returns whether a label is a choice of verbs, such as "Create/replace", and not a path.
    fn is_choice(name: &str) -> bool {
        name.split('/').all(|word| !word.contains('.') && matches!(Self::of(word.trim()), Some(Self::Does(_))))
    }

    /// Parses a table cell. In "Add flag" or "Remove import", the verb is about a part of the file.
    fn in_cell(cell: &str) -> Option<Self> {
        let words = inline::words(cell);
        let has_object = words
            .split_once(' ')
            .is_some_and(|(_, object)| object.starts_with(char::is_alphanumeric) && !object.starts_with("file"));
        match Self::of(&words)? {
            Self::Does(FileAction::Create | FileAction::Delete) if has_object => Some(Self::Touches),
            verb => Some(verb),
        }
    }

    /// Parses the verb in a remark after the path, such as "(new)".
    fn in_remark(remark: &str) -> Option<Self> {
        let words = inline::prose(remark);
        let found = pattern!(r"^[ —–:|-]*[(\[]?(new( file)?|created?|deleted?|removed?|modif(y|ied)|unchanged|no changes?|read[ -]only|reference only)( ?[)\],;|—–]| - |\.?$)").captures(&words);
        let is_hedged = pattern!(
            r"\b(if (needed|necessary|any|absent|missing|present|it|not)|optional\)|or (extend|modify|update|create))"
        )
        .is_match(&words);
        if is_hedged { Some(Self::Touches) } else { Self::of(&found?[1]) }
    }
}

/// Returns the action of a label that is only a verb and has only paths under it, such as `**Create:**`.
pub fn action_label(blocks: &[Block], index: usize) -> Option<FileAction> {
    let block = &blocks[index];
    let name = match (&block.label, &block.shape) {
        (Some(label), Shape::Paragraph) => label.name.clone(),
        (_, Shape::Heading(2..)) => inline::words(&block.text),
        _ => return None,
    };
    if name.contains(' ') {
        return None;
    }
    let Some(Verb::Does(action)) = Verb::of(&name) else { return None };
    let first_entry = match &block.label {
        Some(label) if !label.rest.is_empty() => &label.rest,
        _ => &blocks[index + 1..block.end].first().filter(|first| first.is_item() && first.tick.is_none())?.text,
    };
    // In "**Remove:** `a.py` imports", the file is not what is removed.
    let (found, rest) = paths(first_entry, false);
    if found.is_empty() || !starts_with_file(first_entry) || rest.starts_with(char::is_alphabetic) {
        None
    } else {
        Some(action)
    }
}

/// Returns the files that `blocks` list. Adds a warning for each list entry without a readable path.
pub fn listed(
    source: &Source<'_>,
    blocks: impl Iterator<Item = usize> + Clone,
    warnings: &mut Vec<Problem>,
) -> Vec<PlannedFile> {
    let (mut files, mut entries) = (Vec::new(), HashSet::new());
    let mut awaits_headings = false;
    for index in blocks.clone() {
        let block = &source.blocks[index];
        let is_own_label = matches!(source.own_topics[index], Some(Topic::Files(_)));
        awaits_headings |= is_own_label && block.rest().is_empty() && source.inside(index).is_empty();
        // Blocks under a task's checkbox concern only that task, and blocks under a file are remarks on that file.
        let is_remark = std::iter::once(index).chain(source.ancestors(index)).any(|outer| {
            let is_task = source.blocks[outer].tick.is_some()
                && !source.is_head(outer)
                && (outer != index || !matches!(source.topics[index], Some(Topic::Files(_))));
            is_task
                || (entries.contains(&outer)
                    && !is_own_label
                    && !matches!(source.own_topics[outer], Some(Topic::Files(_))))
        });
        let heads_a_file = block.level().is_some()
            && (awaits_headings
                || block.parent.is_some_and(|outer| matches!(source.topics[outer], Some(Topic::Files(_)))));
        let given = match source.topics[index] {
            _ if is_remark
                || source.is_instruction_for_a_file(index)
                || block.is_code()
                || block.shape == Shape::Row(None)
                || !source.is_in_counted_file_list(index) =>
            {
                continue;
            }
            _ if is_own_label && block.level().is_some() && inline::label(&block.text).is_none() => continue,
            Some(Topic::Files(action)) => action,
            _ if heads_a_file || source.is_file_entry(index) => None,
            _ => continue,
        };
        let found = source.parse_file_entry(index, given, is_own_label);
        let should_name_a_file =
            block.is_item() && source.parent(index).is_some_and(|outer| source.blocks[outer].is_lead_in());
        match found {
            Some(found) if !found.is_empty() => {
                entries.insert(index);
                files.extend(found);
            }
            None if should_name_a_file => {
                warnings.push(Problem::new(
                    block.line(),
                    format!("no path can be read here: {}", one_line(&block.text, 80)),
                    HINT,
                ));
            }
            _ => {}
        }
    }
    // Test files named in a testing strategy count as listed, if there is a file list at all.
    for index in blocks.filter(|index| source.topics[*index] == Some(Topic::Testing) && !entries.is_empty()) {
        let tests = mentioned(source, std::iter::once(index)).into_iter().filter(|path| {
            planproof_model::files::is_test(path)
                && path.contains('/')
                && files.iter().take(500).all(|file| file.path != *path)
        });
        let tests: Vec<_> = tests
            .map(|path| PlannedFile {
                implied: true,
                ..PlannedFile::new(FileAction::Modify, path, source.blocks[index].line())
            })
            .collect();
        files.extend(tests);
    }
    let mut seen = HashSet::new();
    files.retain(|file| seen.insert((file.path.clone(), file.action.verb())));
    files
}

impl Source<'_> {
    /// Returns whether the file list around the block counts.
    ///
    /// Outside the slices, a list counts only if it is a section of its own or is not inside a section on another
    /// subject.
    fn is_in_counted_file_list(&self, index: usize) -> bool {
        let Some(label) = std::iter::once(index)
            .chain(self.ancestors(index))
            .filter(|outer| matches!(self.own_topics[*outer], Some(Topic::Files(_))))
            .last()
        else {
            return true;
        };
        let is_section = self.blocks[label].level().is_some() && inline::label(&self.blocks[label].text).is_none();
        self.region_of[index].is_some()
            || is_section
            || self
                .ancestors(label)
                .all(|outer| self.title == Some(outer) || self.own_topics[outer] == Some(Topic::Work))
    }

    /// Returns whether the block is a bullet that says what to do in the file of the label above it.
    pub(crate) fn is_instruction_for_a_file(&self, index: usize) -> bool {
        let block = &self.blocks[index];
        let is_labelled_file = |outer: usize| {
            let lead = &self.blocks[outer];
            !lead.is_item()
                && matches!(self.topics[outer], Some(Topic::Files(_)))
                && !mentions(head(&lead.text, 300)).is_empty()
        };
        let is_entry =
            || starts_with_entry(&block.text) || (starts_with_path(block.rest()) && block.rest().contains('/'));
        block.is_item() && self.parent(index).is_some_and(is_labelled_file) && !is_entry()
    }

    /// Returns whether the block looks like "- Modify: `path`" and has no recognised label above it.
    pub(crate) fn is_file_entry(&self, index: usize) -> bool {
        let is_labelled_path = |index: usize| {
            let block = &self.blocks[index];
            block.is_item()
                && block.label.is_some()
                && inline::code_span(block.rest()).is_some_and(|(path, _)| is_path(path))
        };
        let is_known = || {
            self.blocks[index]
                .label
                .as_ref()
                .is_some_and(|label| !label.name.contains(' ') && matches!(Verb::of(&label.name), Some(Verb::Does(_))))
        };
        let is_in_foreign_list = || {
            self.parent(index).is_some_and(|outer| {
                let lead = &self.blocks[outer];
                let is_first_part = outer.checked_sub(1).is_some_and(|above| self.is_head(above));
                is_first_part
                    && lead.is_lead_in()
                    && !lead.text.is_ascii()
                    && (outer + 1..lead.end).take(50).all(is_labelled_path)
            })
        };
        let is_in_table = || {
            let Shape::Row(Some(header)) = self.blocks[index].shape else { return false };
            pattern!(r"^\| *files? *\| *(action|changes?) *\|").is_match(&self.blocks[header].text.to_lowercase())
        };
        self.region_of[index].is_some()
            && self.topics[index].is_none()
            && (is_in_table() || (is_labelled_path(index) && (is_known() || is_in_foreign_list())))
    }

    /// Parses the files of one list entry or table row. Returns `None` if it should name a file but does not.
    fn parse_file_entry(
        &self,
        index: usize,
        given: Option<FileAction>,
        is_own_label: bool,
    ) -> Option<Vec<PlannedFile>> {
        let block = &self.blocks[index];
        let verb_of = |index: usize| {
            let block = &self.blocks[index];
            let name = block.label.as_ref().filter(|label| label.rest.is_empty()).map(|label| label.name.clone());
            if self.own_topics[index].is_some() || self.is_head(index) {
                return None;
            }
            Verb::of(&name.or_else(|| block.level().map(|_| inline::words(&block.text)))?)
        };
        let mut verb = self.parent(index).and_then(verb_of).or(given.map(Verb::Does));
        let mut is_explicit = is_own_label;
        let title = block
            .level()
            .map(|_| NumberedTitle::parse(&block.text).map_or_else(|| block.text.clone(), |name| name.title));
        let cells = self.cells(index);
        let mut text = title.as_deref().unwrap_or(&block.text);
        if matches!(block.shape, Shape::Row(_)) {
            verb = cells
                .iter()
                .filter(|cell| cell.split(' ').count() <= 2 && !starts_with_path(cell))
                .find_map(|cell| Verb::in_cell(cell))
                .or(verb);
            text = cells.iter().take(3).find(|cell| starts_with_path(cell))?;
        } else if let Some(label) =
            inline::label(text).filter(|label| is_own_label || !is_path(&label.name) || Verb::is_choice(&label.name))
        {
            let own = if is_own_label { None } else { Verb::of(&label.name) };
            verb = own.or(verb);
            is_explicit |= own.is_some();
            return parse_files(&label.rest, verb, is_explicit, block.line());
        }
        parse_files(text, verb, is_explicit || self.parent(index).and_then(verb_of).is_some(), block.line())
    }
}

/// Parses the files in an entry's text. With `is_explicit`, the text is known to name files, so any name is accepted.
fn parse_files(text: &str, mut verb: Option<Verb>, mut is_explicit: bool, line: usize) -> Option<Vec<PlannedFile>> {
    if inline::is_none(text) || pattern!(r"^\[?\d+\]?( (new )?files?\b.*)?$").is_match(text) {
        return Some(Vec::new());
    }
    let unwrapped = text.replace('\n', " ");
    let (mut files, mut rest) = (Vec::new(), unwrapped.as_str());
    // As in "Create `a`; modify `b`".
    while !rest.is_empty() {
        let lead = pattern!(r"^\**(\p{L}+):?\**:? +").captures(rest);
        if let Some((own, length)) = lead.and_then(|lead| Some((Verb::of(&lead[1].to_lowercase())?, lead[0].len()))) {
            verb = Some(own);
            rest = &rest[length..];
        }
        // As in "Modify: various `*_test.go` files".
        if verb == Some(Verb::Does(FileAction::Modify))
            && let Some((word, after)) = rest.split_once(' ')
            && word.chars().all(char::is_lowercase)
            && after.starts_with('`')
            && starts_with_path(after)
        {
            (rest, verb) = (after, Some(Verb::Touches));
        }
        is_explicit |= inline::code_span(text).is_some_and(|(name, after)| {
            after.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c))
        });
        let (found, after) = paths(rest, is_explicit);
        let last = found.len().saturating_sub(1);
        for (position, (path, remark)) in found.into_iter().enumerate() {
            let (action, implied) = match remark.or(verb) {
                Some(Verb::Reads) => continue,
                Some(Verb::Does(action)) => (action, false),
                Some(Verb::Moves) if last == 1 => {
                    (if position == 0 { FileAction::Delete } else { FileAction::Create }, false)
                }
                _ => (FileAction::Modify, true),
            };
            files.push(PlannedFile { implied, ..PlannedFile::new(action, path, line) });
        }
        let continues = after.len() < rest.len()
            && pattern!(r"^\**\p{L}+:?\**:? +`").is_match(after)
            && rest[..rest.len() - after.len()].trim_end().ends_with([';', ',', '.']);
        rest = if continues { after } else { "" };
        is_explicit = false;
    }
    if !files.is_empty() || verb == Some(Verb::Reads) || starts_with_path(text) { Some(files) } else { None }
}

/// Returns whether the text begins with a file or a quoted folder, after at most a label or a verb such as "Modify".
pub fn starts_with_entry(text: &str) -> bool {
    let starts_with_name = |text: &str| {
        starts_with_file(text)
            || inline::code_span(text).is_some_and(|(name, _)| is_folder(name) && !name.starts_with(['/', '@']))
    };
    let after_verb =
        text.split_once(' ').filter(|(verb, _)| verb.ends_with("**") || Verb::of(&inline::words(verb)).is_some());
    let has_verb_label = inline::label(text).is_some_and(|label| is_action_word(&label.name));
    has_verb_label || starts_with_name(text) || after_verb.is_some_and(|(_, rest)| starts_with_name(rest))
}

/// Returns whether the line's first file is followed by what to do with it, as in "a.md — update" or "└── a.py  # new".
pub fn has_action_after_file(line: &str) -> bool {
    let line = head(line, 300);
    let Some(first) = mentions(line).into_iter().next() else { return false };
    let rest = &line[first.range.end..];
    let remark = rest.strip_prefix("](").and_then(|link| link.split_once(')')).map_or(rest, |(_, remark)| remark);
    let word = remark.split(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty());
    word.is_some_and(|word| matches!(Verb::of(&word.to_lowercase()), Some(Verb::Does(_))))
}

/// Returns whether the text is only a word such as "Modify:" or "New".
pub fn is_action_word(text: &str) -> bool {
    let word = inline::words(text);
    !word.contains(' ') && matches!(Verb::of(&word), Some(Verb::Does(_)))
}

/// Returns the paths in code spans that the text begins with, as a file list reads them.
pub fn quoted_names_at_start(text: &str) -> Vec<String> {
    if !text.trim_start_matches(['*', '[']).starts_with('`') {
        return Vec::new();
    }
    paths(head(text, 1000), false).0.into_iter().map(|(path, _)| path).filter(|path| !path.contains(' ')).collect()
}

fn starts_with_path(text: &str) -> bool {
    !paths(text, false).0.is_empty()
}

/// Parses the paths at the start of the text. Returns each with the verb of its remark, and the remaining text.
fn paths(text: &str, is_explicit: bool) -> (Vec<(String, Option<Verb>)>, &str) {
    let (mut found, mut text) = (Vec::new(), text.trim_start_matches(['*', ' ']));
    while let Some((path, rest)) = first_path(text, is_explicit && found.is_empty()) {
        let rest = rest.trim_start_matches('*');
        let remark = pattern!(r"^ ?\(([^()]|\([^()]*\))*\)").find(rest).map_or("", |remark| remark.as_str());
        let between = pattern!(r"^[\s,;+&.\]]*(and |to |→|->|=>)? ?\**")
            .find(&rest[remark.len()..])
            .map_or(0, |between| between.end());
        // The next code span stays in the remark, so that "new `sort` parameter" is not read as "new".
        let trailing = head(rest, 120).split_inclusive('`').next().unwrap_or_default();
        found.push((path, Verb::in_remark(if remark.is_empty() { trailing } else { remark })));
        text = &rest[remark.len() + between..];
        let is_listed = !rest[remark.len()..][..between].trim().is_empty()
            || text.starts_with('`')
            || text.split(' ').next().is_some_and(starts_with_file);
        if !is_listed {
            break;
        }
    }
    (found, text)
}

/// Parses a leading path written as a link, a code span or a bare word. Returns it and the remaining text.
fn first_path(text: &str, is_explicit: bool) -> Option<(String, &str)> {
    if let Some(link) = pattern!(r"^\[([^\[\]]*)\]\(((?:[^() ]|\([^() ]*\))*)\)").captures(text) {
        let (shown, target) = (link[1].trim_matches('`'), link[2].trim_start_matches("file://"));
        let path = if shown.contains('/') || target.contains("://") { shown } else { target.trim_start_matches("../") };
        return if is_path(path) { Some((normalise(path), &text[link[0].len()..])) } else { None };
    }
    if let Some((path, rest)) = inline::code_span(text) {
        // As in "Test: `cd web && npm test`".
        let is_command = path.split_once(' ').is_some_and(|(program, _)| is_known_program(program));
        let is_name = is_path(path) || (is_explicit && !path.is_empty());
        return if is_name && !is_command { Some((normalise(path), rest)) } else { None };
    }
    let text = text.strip_prefix(['[', '"', '“', '\'', '‘']).unwrap_or(text);
    let word = text.split([' ', '\n']).next()?.trim_end_matches([',', ';', ':', '*', ']', '"', '”', '\'', '’', '.']);
    let rest = text[word.len()..].trim_start_matches(['"', '”', '\'', '’']);
    let is_bare_name = is_explicit
        && !word.is_empty()
        && pattern!(r"^(, ?[^ ,]+)*\]?$").is_match(rest)
        && !is_in_word_list("tbd various several many all same", &word.to_lowercase());
    // As in "route/page files that call it".
    let is_prose = !word.contains('.') && !word.ends_with('/') && rest.starts_with(" files");
    if (is_path(word) && !is_prose) || is_bare_name { Some((normalise(word), rest)) } else { None }
}
