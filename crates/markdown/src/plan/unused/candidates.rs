//! Recognises the blocks that may be criteria or entries of a file list, whether or not the reader took them.

use crate::blocks::{Block, Shape};
use crate::inline;
use crate::plan::sentences::{ending, last_sentence, opening};
use crate::plan::source::Source;
use crate::plan::steps::StepKind;
use crate::plan::topics::Topic;
use crate::plan::{files, is_reference, paths};

impl Source<'_> {
    /// Returns whether the block is an open checkbox or an entry in a list of criteria, and not declared out of scope.
    pub(super) fn looks_like_criterion(&self, index: usize) -> bool {
        let block = &self.blocks[index];
        // A label counts even where the section around it overrules it, as "Risks" does.
        let is_listed = std::iter::once(index).chain(self.ancestors(index)).any(|outer| {
            matches!(
                self.own_topics[outer],
                Some(Topic::Criteria | Topic::Verification | Topic::Validation | Topic::Manual)
            )
        });
        // As in "It is accepted when the log contains:".
        let quotes_output = || {
            block.is_lead_in()
                && block.text.split(' ').nth(5).is_some()
                && self.inside(index).first().is_some_and(Block::is_code)
                && self.written_commands(index + 1).is_empty()
        };
        let is_entry =
            block.is_item() || (block.label.is_some() && self.own_topics[index].is_some_and(Topic::is_about_proof));
        match block.tick {
            _ if self.is_optional(index) || self.is_expected_output(index) => false,
            // Another warning is about the tasks outside the slices, in a progress list too.
            Some(tick) => {
                !tick.is_done
                    && self.topics[index].is_some_and(|topic| topic.holds_no_work() && topic != Topic::Progress)
            }
            None if is_listed && quotes_output() => true,
            None if block.is_item()
                && (self.is_under_loose_proof_name(index) || self.is_check_under_open_box(index)) =>
            {
                self.written_commands(index).is_empty()
            }
            None => {
                is_listed
                    && is_entry
                    && !matches!(self.topics[index], Some(Topic::Files(_)))
                    && !block.rest().is_empty()
                    && self.written_commands(index).is_empty()
            }
        }
    }

    /// Returns whether the block says to verify something, as a part of a task that is not done.
    fn is_check_under_open_box(&self, index: usize) -> bool {
        self.region_of[index].is_some()
            && self.parent(index).is_some_and(|outer| self.blocks[outer].tick.is_some_and(|tick| !tick.is_done))
            && matches!(StepKind::of(&self.blocks[index].text), StepKind::Verify | StepKind::Manual)
    }

    /// Returns whether the block is directly under a label of no known topic, part of which names one about proof.
    fn is_under_loose_proof_name(&self, index: usize) -> bool {
        let is_proof = |outer: usize| {
            !self.is_head(outer) && self.title != Some(outer) && Topic::has_proof_name(&self.blocks[outer])
        };
        matches!(self.topics[index], None | Some(Topic::Work)) && self.parent(index).is_some_and(is_proof)
    }

    /// Returns whether the block is in a file list, or in a list or table of paths whose label is not known.
    pub(super) fn looks_like_file_entry(&self, index: usize) -> bool {
        let block = &self.blocks[index];
        let is_in_work = matches!(self.topics[index], None | Some(Topic::Work));
        match block.shape {
            _ if self.is_under_file_label(index) => true,
            Shape::Item(_) | Shape::Row(Some(_))
                if self.is_introduced_as_files(index) && !self.leading_names(index).is_empty() =>
            {
                true
            }
            Shape::Item(_) if is_in_work && self.is_only_names(index) => true,
            Shape::Row(Some(_)) => {
                (is_in_work || self.is_introduced_as_files(index))
                    && self.cells(index).into_iter().take(3).any(paths::starts_with_file)
            }
            Shape::Code(_) => {
                self.is_introduced_as_files(index)
                    || block.text.lines().any(files::has_action_after_file)
                    || block.text.lines().filter(|line| paths::starts_with_file(line)).nth(1).is_some()
            }
            _ if block.label.as_ref().is_some_and(|label| is_about_files(&label.name)) => true,
            _ if !files::starts_with_entry(&block.text) || is_reference(block) => false,
            Shape::Heading(_) => {
                self.is_introduced_as_files(index)
                    || (is_in_work && self.region_of[index].is_none() && self.title != Some(index))
            }
            _ => {
                (is_in_work && (block.is_item() || block.label.is_some()))
                    || self.is_introduced_as_files(index)
                    || files::has_action_after_file(&block.text)
            }
        }
    }

    /// Returns whether the block's label, or the heading or sentence above it, speaks of files.
    pub(crate) fn is_introduced_as_files(&self, index: usize) -> bool {
        let outer = self.parent(index).filter(|outer| !self.is_head(*outer) && self.title != Some(*outer));
        self.blocks[index].label.as_ref().is_some_and(|label| is_about_files(&label.name))
            || outer.is_some_and(|outer| is_about_files(last_sentence(ending(&self.blocks[outer].text))))
            || matches!(self.blocks[index].shape, Shape::Row(Some(header)) if opening(&self.blocks[header].text).split('|').take(4).any(is_about_files))
    }

    /// Returns whether the block has several quoted names and no other word, as "`a.svg`, `b.svg`" has.
    fn is_only_names(&self, index: usize) -> bool {
        !inline::prose(&self.blocks[index].text).contains(char::is_alphabetic)
            && files::quoted_names_at_start(&self.blocks[index].text).len() > 1
    }

    /// Returns the names that begin a list item, one of a row's first cells or a line of a tree, whatever their extension.
    fn leading_names(&self, index: usize) -> Vec<String> {
        let block = &self.blocks[index];
        let texts = match block.shape {
            Shape::Row(_) => self.cells(index).into_iter().take(3).collect(),
            Shape::Item(_) => vec![block.text.as_str(), block.rest()],
            Shape::Code(_) => {
                let names = block.text.lines().filter_map(|line| line.split_once("── ")?.1.split(' ').next());
                return names
                    .filter(|name| name.contains('.') && !name.ends_with(['/', '.']))
                    .map(paths::normalise)
                    .collect();
            }
            _ => Vec::new(),
        };
        texts.into_iter().flat_map(files::quoted_names_at_start).collect()
    }

    fn is_under_file_label(&self, index: usize) -> bool {
        std::iter::once(index)
            .chain(self.ancestors(index))
            .any(|outer| matches!(self.own_topics[outer], Some(Topic::Files(_))))
    }

    /// Returns the files that the block names outside commands. A file list may also be a code block, or name folders.
    pub(super) fn written_paths(&self, index: usize) -> Vec<String> {
        let block = &self.blocks[index];
        let is_list = self.looks_like_file_entry(index);
        if self.is_expected_output(index) || (block.is_code() && !(is_list && self.is_plain_listing(index))) {
            return Vec::new();
        }
        let files = paths::mentions(&block.text).into_iter().filter(|found| !found.is_argument).map(|found| found.path);
        if !is_list {
            return files.collect();
        }
        let spans = inline::code_spans(&block.text).into_iter().map(|(_, name)| name);
        let folders = spans.filter(|name| paths::is_folder(name)).map(paths::normalise);
        // Under a file, a leading name is more likely one in its code, such as `user.name`.
        let is_remark = !self.is_only_names(index)
            && self.parent(index).is_some_and(|outer| !paths::mentions(opening(&self.blocks[outer].text)).is_empty());
        let leading = if is_remark { Vec::new() } else { self.leading_names(index) };
        files.chain(folders).chain(leading).collect()
    }

    /// Returns whether the block is code without a language that lists files, and is not the content of one.
    fn is_plain_listing(&self, index: usize) -> bool {
        let block = &self.blocks[index];
        let follows_label = |outer: usize| outer + 1 == index && paths::mentions(&self.blocks[outer].text).is_empty();
        matches!(&block.shape, Shape::Code(language) if language.is_empty() || language == "text")
            && (self.parent(index).is_some_and(follows_label) || block.text.contains("── "))
    }
}

/// Returns whether a short label has the word "file", or is only a verb such as "Modify".
fn is_about_files(label: &str) -> bool {
    if label.len() >= 80 {
        return false;
    }
    let words = label.to_lowercase();
    words.split(|c: char| !c.is_alphabetic()).any(|word| word == "file" || word == "files")
        || ["文件", "ファイル", "файл"].iter().any(|word| words.contains(word))
        || files::is_action_word(label)
}
