//! Collects the acceptance criteria of a slice or of the whole plan from lists, checkboxes and commands.

use std::collections::HashSet;

use planproof_model::text::code_span;
use planproof_model::{Criterion, CriterionStatus};

use super::commands::{self, FoundCommand};
use super::outline::SliceRegion;
use super::shell::{Nature, nature_of};
use super::source::Source;
use super::steps::{self, StepKind};
use super::topics::Topic;
use crate::blocks::Shape;
use crate::{Problem, inline};

const HINT: &str = "to have planproof run a command, write the criterion as \"- `command` exits 0\"";

#[derive(Debug, Default)]
pub struct CollectedCriteria {
    pub criteria: Vec<Criterion>,
    /// Commands that are expected to fail, and that these blocks never expect to pass.
    pub failing: Vec<FoundCommand>,
    /// The commands that must pass after every slice.
    pub validation: Vec<String>,
    /// The kind of each open checkbox, criterion and check.
    pub steps: Vec<StepKind>,
    pub warnings: Vec<Problem>,
}

struct Collector<'a> {
    source: &'a Source<'a>,
    /// In the native format, a criterion's command is run only if it is written as "`command` exits 0".
    is_native: bool,
    found: CollectedCriteria,
    /// The commands that are already required criteria.
    commands: HashSet<String>,
    /// The criterion that nested blocks are appended to.
    latest: Option<LatestCriterion>,
    /// The parent block of the list in which a manual walkthrough of the product has started.
    manual_list: Option<usize>,
}

#[derive(Clone, Copy)]
struct LatestCriterion {
    /// The index of the block that the criterion came from.
    block: usize,
    /// The criterion's index among those collected.
    criterion: usize,
}

pub fn collect_for_slice(source: &Source<'_>, region: &SliceRegion) -> CollectedCriteria {
    collect_from(source, region.blocks.clone(), region.is_native())
}

/// Collects the criteria of the blocks `outside` all slices, to which the native format's rules never apply.
pub fn collect_plan_wide(source: &Source<'_>, outside: &[usize]) -> CollectedCriteria {
    collect_from(source, outside.iter().copied(), false)
}

fn collect_from(source: &Source<'_>, blocks: impl Iterator<Item = usize>, is_native: bool) -> CollectedCriteria {
    let mut collector = Collector {
        source,
        is_native,
        found: CollectedCriteria::default(),
        commands: HashSet::new(),
        latest: None,
        manual_list: None,
    };
    blocks.for_each(|index| collector.visit_block(index));
    let mut found = collector.found;
    found.failing.retain(|failing| !collector.commands.contains(&failing.command));
    found
}

impl Collector<'_> {
    /// Adds the criteria, commands and warnings of the block at `index`.
    fn visit_block(&mut self, index: usize) {
        let (source, block) = (self.source, &self.source.blocks[index]);
        let topic = source.topics[index];
        let is_exact = self.is_native && topic == Some(Topic::Criteria);
        let row = if matches!(block.shape, Shape::Row(_)) { source.cells(index).join(" | ") } else { String::new() };
        let text = match block.shape {
            Shape::Row(_) => &row,
            _ if source.own_topics[index].is_some_and(Topic::is_about_proof) && block.tick.is_none() => block.rest(),
            _ => &block.text,
        };
        let is_entry = self.is_entry(index, text);
        let may_state =
            (is_entry || topic.is_some_and(Topic::is_about_proof)) && !block.is_code() && topic != Some(Topic::Manual);
        let stated = if may_state { commands::parse_exits_0(text) } else { None };
        let is_unsafe_to_run =
            !is_exact && stated.as_ref().is_some_and(|(command, _)| nature_of(command) >= Nature::Effect);
        if is_unsafe_to_run && !block.tick.is_some_and(|tick| tick.is_done) {
            let message = "this command commits, deploys or never exits, so it is left to a person";
            self.found.warnings.push(Problem::new(
                block.line(),
                message,
                "use a check command to prove the slice instead",
            ));
        }
        if !is_unsafe_to_run && let Some((command, more)) = stated {
            if topic == Some(Topic::Validation) {
                self.found.validation.push(command.clone());
            }
            self.commands.insert(command.clone());
            self.found.steps.push(StepKind::Work);
            let judged = more.contains(char::is_alphanumeric) && (is_exact || says_more(more));
            return self.add(
                index,
                Criterion { text: text.to_owned(), command: Some(command), judged, ..Criterion::default() },
            );
        }
        let step = if is_unsafe_to_run {
            StepKind::Manual
        } else if is_entry {
            self.step(index, text)
        } else {
            StepKind::Work
        };
        let is_native_prose = self.is_native && !topic.is_some_and(Topic::is_about_proof) && block.tick.is_none();
        let is_in_manual =
            self.enclosing_criterion(index).is_some_and(|container| self.found.criteria[container].manual);
        let commands = if is_exact || is_native_prose || step == StepKind::Manual || is_in_manual {
            Vec::new()
        } else {
            source.commands_in(index)
        };
        if is_exact && (looks_like_command(text) || (block.is_code() && self.found.criteria.is_empty())) {
            self.found.warnings.push(Problem::new(block.line(), "this is judged by the auditor, and not run", HINT));
        }
        let is_listed_to_run = topic == Some(Topic::Validation)
            && block.is_item()
            && inline::code_span(text).is_some_and(|(command, _)| nature_of(command) != Nature::Writes);
        if (is_listed_to_run && commands.is_empty())
            || (source.region_of[index].is_none() && commands.iter().any(|found| found.expects_failure))
        {
            self.found.warnings.push(Problem::new(
                block.line(),
                "this command is not run, since it is not recognised as a check",
                HINT,
            ));
        }
        let is_judged = is_entry
            && matches!(step, StepKind::Work | StepKind::Verify)
            && (is_exact || commands.is_empty() || is_more_than_running(text, &commands));
        if is_entry && !block.tick.is_some_and(|tick| tick.is_done) && !source.is_optional(index) {
            self.found.steps.push(if is_judged { step } else { step.downgrade_to_routine() });
        }
        if is_judged || step == StepKind::Manual {
            self.add(
                index,
                Criterion {
                    text: text.replace('\n', " "),
                    judged: is_judged,
                    manual: !is_judged,
                    ..Criterion::default()
                },
            );
        } else if commands.is_empty() && !is_entry {
            self.add_detail(index, is_exact);
        }
        let is_optional = !commands.is_empty() && source.is_optional(index);
        for found in commands {
            self.add_command(index, found, is_optional);
        }
    }

    /// Returns whether the block is a criterion or a task in its own right, and not a detail of one.
    fn is_entry(&self, index: usize, text: &str) -> bool {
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
        is_listed
            && is_sentence
            && (is_own_label || !is_nested)
            && !is_placeholder(text)
            && source.own_topics[index] != Some(Topic::Expected)
    }

    /// Returns whether a checkbox only groups the checkboxes nested under it.
    fn only_groups_checkboxes(&self, index: usize) -> bool {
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
        (index + 1..end).any(|inner| {
            source.blocks[inner].tick.is_some() && (source.is_optional(index) || !source.is_optional(inner))
        }) && !(index + 1..end).any(is_detail)
    }

    /// Classifies an entry, taking its section and the entries before it into account.
    fn step(&mut self, index: usize, text: &str) -> StepKind {
        let (source, block) = (self.source, &self.source.blocks[index]);
        let topic = source.topics[index];
        let is_under_manual = source.ancestors(index).any(|outer| {
            source.blocks[outer].level().is_none() && StepKind::of(&source.blocks[outer].text) == StepKind::Manual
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
            if starts_server || continues || steps::is_hands_on(text) {
                self.manual_list = block.parent;
                return StepKind::Manual;
            }
        }
        let has_external_effect = || {
            commands::has_run_verb(steps::without_numbering(text).split(' ').next().unwrap_or_default())
                && inline::code_spans(text)
                    .iter()
                    .any(|(_, content)| nature_of(content) >= Nature::Effect && !content.starts_with("git "))
        };
        match StepKind::of(text) {
            StepKind::Verify if has_external_effect() && source.commands_in(index).is_empty() => StepKind::Manual,
            StepKind::Routine if topic == Some(Topic::Criteria) => StepKind::Verify,
            // A step such as "**Step 2: ...**" describes how to do the slice, and is not a criterion.
            StepKind::Work | StepKind::Verify
                if !source.is_head(index)
                    && block.tick.is_some()
                    && pattern!(r"^\*\*\S+ \d+").is_match(text)
                    && crate::names::NumberedTitle::parse(text)
                        .is_some_and(|name| name.rank == crate::names::Rank::Stage) =>
            {
                self.found.steps.push(StepKind::of(text));
                StepKind::Routine
            }
            step => step,
        }
    }

    /// Returns the index of the criterion that this block is nested under.
    fn enclosing_criterion(&self, index: usize) -> Option<usize> {
        let LatestCriterion { block, criterion } = self.latest?;
        if self.source.ancestors(index).any(|outer| outer == block) { Some(criterion) } else { None }
    }

    fn add(&mut self, index: usize, criterion: Criterion) {
        let (source, block) = (self.source, &self.source.blocks[index]);
        // A ticked criterion must still be proven, but a ticked task is not requested again.
        let is_task = criterion.manual
            || (criterion.command.is_none()
                && source.region_of[index].is_some()
                && source.topics[index] != Some(Topic::Criteria));
        let is_ticked = block.tick.is_some_and(|tick| tick.is_done);
        let is_optional = if criterion.inferred {
            criterion.standing == CriterionStatus::Optional
        } else {
            source.is_optional(index)
        };
        let standing = match (is_optional, is_ticked) {
            (true, true) => CriterionStatus::Ticked,
            (true, false) => CriterionStatus::Optional,
            (false, true) if is_task => CriterionStatus::Ticked,
            (false, _) => CriterionStatus::Due,
        };
        if criterion.command.is_none() || !criterion.inferred {
            self.latest = Some(LatestCriterion { block: index, criterion: self.found.criteria.len() });
        }
        self.found.criteria.push(Criterion {
            line: if criterion.line == 0 { block.line() } else { criterion.line },
            standing,
            ..criterion
        });
    }

    /// Appends a block that is nested under a criterion to the criterion's text.
    fn add_detail(&mut self, index: usize, is_exact: bool) {
        let block = &self.source.blocks[index];
        let is_quoted_code = is_exact && block.is_code();
        let container =
            if is_quoted_code { self.latest.map(|latest| latest.criterion) } else { self.enclosing_criterion(index) };
        match container.map(|container| &mut self.found.criteria[container]) {
            Some(criterion)
                if is_quoted_code || (!block.is_code() && block.level().is_none() && !block.text.starts_with('_')) =>
            {
                criterion.text.extend([if block.is_item() { "\n- " } else { "\n" }, &block.text]);
                criterion.judged = !criterion.manual;
            }
            None if is_quoted_code => {
                self.add(index, Criterion { text: block.text.clone(), judged: true, ..Criterion::default() });
            }
            _ => {}
        }
    }

    fn add_command(&mut self, index: usize, found: FoundCommand, is_optional: bool) {
        if found.expects_failure {
            return self.found.failing.push(found);
        }
        if self.source.topics[index] == Some(Topic::Validation) {
            self.found.validation.push(found.command.clone());
        }
        // An optional command is not recorded as seen, because a later block may require it.
        if self.commands.contains(&found.command) {
            return;
        }
        if !is_optional {
            self.commands.insert(found.command.clone());
        }
        let text = format!("{} exits 0", code_span(&found.command));
        self.add(
            index,
            Criterion {
                text,
                line: found.line,
                command: Some(found.command),
                inferred: true,
                standing: if is_optional { CriterionStatus::Optional } else { CriterionStatus::Due },
                ..Criterion::default()
            },
        );
    }
}

impl StepKind {
    /// Downgrades a step to `Routine` when running its commands is all that it asks for.
    fn downgrade_to_routine(self) -> Self {
        if matches!(self, Self::Work | Self::Verify) { Self::Routine } else { self }
    }
}

/// Returns whether a task asks for more than running its commands.
fn is_more_than_running(text: &str, commands: &[FoundCommand]) -> bool {
    let wording = steps::without_numbering(
        &commands.iter().take(5).fold(text.to_owned(), |text, found| text.replace(&found.command, "_")),
    );
    !commands::has_run_verb(wording.split(' ').next().unwrap_or_default()) && says_more(&wording)
}

/// Returns whether the text says more than that a command passes.
fn says_more(words: &str) -> bool {
    let filler = pattern!(
        r"^(a|all|and|are|any|build\w*|check\w*|clean\w*|code|compil\w+|complet\w+|confirm|ensure|errors?|existing|exits?|expect\w*|failures?|full|green|is|it|lint\w*|must|new|no|or",
        r"|pass\w*|regressions?|runs?|should|still|succe\w+|suite|test\w*|that|the|type\w*|unit|verif\w+|warnings?|with|without|works?|zero|\d+)$",
    );
    inline::prose(words).split(|c: char| !c.is_alphanumeric()).any(|word| !word.is_empty() && !filler.is_match(word))
}

fn looks_like_command(text: &str) -> bool {
    let words = inline::prose(text);
    pattern!(r"^` (passes|succeeds|exits?|is green)\b").is_match(&words) || words.contains("` exits 0")
}

/// Returns whether the text only says that there are no criteria, as "None." and "N/A (docs only)" do.
///
/// A sentence that begins with such a word, like "Nothing is printed", is a criterion.
fn is_placeholder(text: &str) -> bool {
    let words = inline::words(text);
    let first_clause = words.split(['.', ',', ';', ':', '(', '—', '–']).next().unwrap_or_default();
    let first_clause = first_clause.split(" - ").next().unwrap_or_default();
    let word_limit = if first_clause.starts_with("nothing") { 1 } else { 2 };
    inline::is_none(text) && !first_clause.starts_with("no ") && first_clause.split_whitespace().count() <= word_limit
}
