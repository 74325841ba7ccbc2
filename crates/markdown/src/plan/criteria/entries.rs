//! Decides which blocks are criteria or tasks, and who settles each.

use super::Collector;
use crate::blocks::Shape;
use crate::inline;
use crate::plan::outline::SliceRegion;
use crate::plan::sentences::opening;
use crate::plan::shell::{self, Nature, nature_of};
use crate::plan::source::Source;
use crate::plan::steps::{self, StepKind};
use crate::plan::topics::Topic;
use crate::plan::{commands, paths};

/// Returns whether a slice has no checkboxes and no list of criteria, so that its bullets say what it asks for.
pub(super) fn is_loose(source: &Source<'_>, region: &SliceRegion) -> bool {
    let states_criteria = |index: usize| match source.topics[index] {
        Some(Topic::Criteria) => true,
        Some(topic) if region.is_native() && topic.is_about_proof() => true,
        _ => source.blocks[index].tick.is_some(),
    };
    !region.blocks.clone().any(states_criteria)
}

impl Collector<'_> {
    /// Returns whether the block is a criterion or a task in its own right, and not a detail of one.
    pub(super) fn is_entry(&self, index: usize, text: &str) -> bool {
        let (source, block) = (self.source, &self.source.blocks[index]);
        let is_listed = matches!(source.topics[index], Some(Topic::Criteria | Topic::Verification | Topic::Manual));
        let has_checkboxes = || source.inside(index).iter().any(|inner| inner.tick.is_some());
        if block.tick.is_some() {
            let counts = source.region_of[index].is_some() || source.topics[index].is_some_and(Topic::is_about_proof);
            return counts && !self.only_groups_checkboxes(index);
        }
        let is_nested = source.ancestors(index).any(|outer| {
            source.blocks[outer].is_item()
                && !source.is_head(outer)
                && !(source.own_topics[outer].is_some_and(Topic::is_about_proof)
                    && source.blocks[outer].rest().is_empty())
        });
        let follows_list = || {
            source.neighbour(index, index.checked_sub(1)).is_some_and(|(_, above)| above.is_item() || above.is_code())
        };
        let is_in_section = !self.is_native && block.parent.is_some_and(|outer| source.blocks[outer].level().is_some());
        let is_own_label = source.own_topics[index].is_some_and(Topic::is_about_proof);
        let is_sentence = match block.shape {
            Shape::Item(_) | Shape::Row(Some(_)) => !has_checkboxes(),
            Shape::Paragraph => is_own_label || !(block.is_lead_in() || (follows_list() && !is_in_section)),
            Shape::Heading(_) | Shape::Row(None) | Shape::Code(_) => false,
        };
        let is_stated = is_listed && is_sentence && (is_own_label || !is_nested);
        (is_stated || (self.is_loose && !is_nested && self.is_instruction(index)))
            && !is_placeholder(text)
            && source.own_topics[index] != Some(Topic::Expected)
    }

    /// Returns whether a checkbox only groups the checkboxes nested under it.
    pub(super) fn only_groups_checkboxes(&self, index: usize) -> bool {
        let source = self.source;
        let end = match source.region_of[index] {
            Some(owner) if source.is_head(index) => source.regions[owner].blocks.end,
            _ => source.blocks[index].end,
        };
        let is_detail = |inner: usize| {
            let block = &source.blocks[inner];
            block.parent == Some(index)
                && block.is_item()
                && block.tick.is_none()
                && !block.text.starts_with('_')
                && source.own_topics[inner].is_none()
        };
        // A checkbox that names a file is a task of its own.
        if !source.is_head(index) && end > index + 1 && !paths::mentions(opening(&source.blocks[index].text)).is_empty()
        {
            return false;
        }
        // An open checkbox above ticked ones asks for more than they did.
        let is_open = !source.is_head(index) && source.blocks[index].tick.is_some_and(|tick| !tick.is_done);
        (index + 1..end).any(|inner| {
            source.blocks[inner].tick.is_some_and(|tick| !(is_open && tick.is_done))
                && (source.is_optional(index) || !source.is_optional(inner))
        }) && !(index + 1..end).any(is_detail)
    }

    /// Classifies an entry, taking its section and the entries before it into account.
    pub(super) fn step(&mut self, index: usize, text: &str) -> StepKind {
        let (source, block) = (self.source, &self.source.blocks[index]);
        let topic = source.topics[index];
        let is_under_manual = source.ancestors(index).any(|outer| {
            source.blocks[outer].level().is_none()
                && StepKind::of(opening(&source.blocks[outer].text)) == StepKind::Manual
        });
        if topic == Some(Topic::Manual) || is_under_manual {
            return StepKind::Manual;
        }
        if topic == Some(Topic::Verification) && source.commands_in(index).is_empty() {
            let starts_server =
                inline::code_spans(text).iter().any(|(_, content)| nature_of(content) == Nature::Server);
            let continues = self.manual_list.is_some()
                && self.manual_list == block.parent
                && matches!(block.shape, Shape::Item(Some(_)));
            if starts_server || continues || steps::is_hands_on(text) || self.needs_a_person_to_run(index, text) {
                self.manual_list = block.parent;
                return StepKind::Manual;
            }
        }
        let is_task = topic != Some(Topic::Criteria);
        match StepKind::of(text) {
            kind @ (StepKind::Work | StepKind::Verify)
                if (is_task || kind == StepKind::Verify)
                    && has_external_effect(text)
                    && source.commands_in(index).is_empty() =>
            {
                StepKind::Manual
            }
            StepKind::Routine if topic == Some(Topic::Criteria) => StepKind::Verify,
            // A step such as "**Step 2: ...**" describes how to do the slice, and is not a criterion.
            StepKind::Work | StepKind::Verify
                if !source.is_head(index)
                    && block.tick.is_some()
                    && text.starts_with("**")
                    && crate::names::NumberedTitle::parse(text)
                        .is_some_and(|name| name.rank == crate::names::Rank::Stage) =>
            {
                self.found.steps.push(StepKind::of(text));
                StepKind::Routine
            }
            step => step,
        }
    }

    /// Returns whether the block is a bullet that describes work, and not a file, a field or a detail of another bullet.
    fn is_instruction(&self, index: usize) -> bool {
        let (source, block) = (self.source, &self.source.blocks[index]);
        let is_whole_plan = source.region_of[index].is_some_and(|owner| source.regions[owner].head.is_none());
        let is_about_work = match source.topics[index] {
            None => !is_whole_plan && !source.is_file_entry(index),
            Some(Topic::Work) => true,
            Some(Topic::Files(_)) => source.is_instruction_for_a_file(index),
            Some(_) => false,
        };
        let rest = block.rest();
        let is_field = block.label.is_some() && rest.split_whitespace().count() <= 2 && !rest.contains('`');
        let is_only_a_path = paths::starts_with_file(&block.text) && !block.text.contains(' ');
        is_about_work
            && block.is_item()
            && !source.is_head(index)
            && !((is_field || is_only_a_path) && source.inside(index).is_empty())
    }

    /// Returns whether a verification step has to be carried out, and planproof cannot do that.
    ///
    /// The auditor only reads, so a cited line must not count as proof of such a step.
    fn needs_a_person_to_run(&self, index: usize, text: &str) -> bool {
        let source = self.source;
        let own = index..source.blocks[index].end;
        if own.clone().any(|inner| !source.commands_in(inner).is_empty()) {
            return false;
        }
        let written: Vec<_> = own.flat_map(|inner| source.written_commands(inner)).collect();
        if !written.is_empty() {
            return written.iter().any(|command| shell::needs_running(&command.text));
        }
        let is_smoke_test = |outer: usize| {
            let wording = steps::without_numbering(opening(&source.blocks[outer].text));
            wording.split(' ').take(4).any(|word| word.starts_with("smoke"))
        };
        // The project's checks run the suite, the build and the linter.
        let wording = steps::without_numbering(text);
        let is_about_checks = ["test", "lint", "build", "check"].iter().any(|name| wording.contains(name));
        let is_followed_by_code = source.neighbour(index, Some(index + 1)).is_some_and(|(_, next)| next.is_code());
        !is_followed_by_code
            && (std::iter::once(index).chain(source.ancestors(index)).any(is_smoke_test)
                || (commands::starts_with_run_verb(&wording) && !is_about_checks))
    }
}

/// Returns whether a task is to run a command that acts outside the repository, or that never ends.
///
/// In any language, a few words and then the command, as in "Publish with `npm publish`", ask for that.
fn has_external_effect(text: &str) -> bool {
    let wording = steps::without_numbering(text);
    let is_bare_order = wording.trim_end_matches(['.', ')', ' ']).ends_with('`')
        && wording.split(' ').count() <= 5
        && !steps::starts_with_edit_verb(&wording);
    let spans = inline::code_spans(text);
    let acts = |content: &str| nature_of(content) >= Nature::Effect && !content.starts_with("git ");
    match &spans[..] {
        [(_, only)] if is_bare_order && only.contains(' ') && acts(only) => true,
        _ => commands::starts_with_run_verb(&wording) && spans.iter().any(|(_, content)| acts(content)),
    }
}

/// Returns whether the text only says that there are no criteria, as "None." and "N/A (docs only)" do.
///
/// A sentence that begins with such a word, like "Nothing is printed", is a criterion.
pub(super) fn is_placeholder(text: &str) -> bool {
    let words = inline::words(text);
    let first_clause = words.split(['.', ',', ';', ':', '(', '—', '–']).next().unwrap_or_default();
    let first_clause = first_clause.split(" - ").next().unwrap_or_default();
    let word_limit = if first_clause.starts_with("nothing") { 1 } else { 2 };
    inline::is_none(text) && !first_clause.starts_with("no ") && first_clause.split_whitespace().count() <= word_limit
}
