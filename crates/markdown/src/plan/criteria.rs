//! What must hold of a slice, or of the whole plan: its criteria, its boxes and its commands.

use std::collections::HashSet;

use planproof_model::text::code_span;
use planproof_model::{Criterion, Standing};

use super::commands::{self, Found};
use super::shell::{Nature, nature_of};
use super::source::Source;
use super::steps::{self, Step};
use super::topics::Topic;
use crate::blocks::Shape;
use crate::{Problem, inline};

const HINT: &str = "to have planproof run a command, write the criterion as \"- `command` exits 0\"";

#[derive(Debug, Default)]
pub struct Gathered {
    pub criteria: Vec<Criterion>,
    /// Commands that are to fail at their last mention.
    pub red: Vec<Found>,
    /// The commands that are to pass after every slice.
    pub validation: Vec<String>,
    /// What each open box, criterion and check asks for.
    pub steps: Vec<Step>,
    pub warnings: Vec<Problem>,
}

struct Gatherer<'a> {
    source: &'a Source<'a>,
    is_native: bool,
    found: Gathered,
    commands: HashSet<String>,
    /// The block that the latest criterion was made of, and the criterion's index.
    latest: Option<(usize, usize)>,
    /// The list in which someone has begun to use the product by hand.
    hands_on: Option<usize>,
}

/// In the native form, only what is written as "exits 0" among the criteria is run.
pub fn gather(source: &Source<'_>, blocks: impl Iterator<Item = usize>, is_native: bool) -> Gathered {
    let mut gatherer = Gatherer {
        source,
        is_native,
        found: Gathered::default(),
        commands: HashSet::new(),
        latest: None,
        hands_on: None,
    };
    blocks.for_each(|index| gatherer.take(index));
    let mut found = gatherer.found;
    found.red.retain(|red| !gatherer.commands.contains(&red.command));
    found
}

impl Gatherer<'_> {
    fn take(&mut self, index: usize) {
        let (source, block) = (self.source, &self.source.blocks[index]);
        let topic = source.topics[index];
        let is_exact = self.is_native && topic == Some(Topic::Criteria);
        let row = if matches!(block.shape, Shape::Row(_)) { source.cells(index).join(" | ") } else { String::new() };
        let text = match block.shape {
            Shape::Row(_) => &row,
            _ if source.labels[index].is_some_and(Topic::proves) && block.tick.is_none() => block.rest(),
            _ => &block.text,
        };
        let is_entry = self.is_entry(index, text);
        let may_state =
            (is_entry || topic.is_some_and(Topic::proves)) && !block.is_code() && topic != Some(Topic::Manual);
        let stated = commands::stated(text).filter(|_| may_state);
        let is_refused = !is_exact && stated.as_ref().is_some_and(|(command, _)| nature_of(command) >= Nature::Effect);
        if is_refused && !block.tick.is_some_and(|tick| tick.is_done) {
            let message = "this commits, deploys or does not end, so it is left to a person";
            self.found.warnings.push(Problem::new(block.line(), message, "have a check prove the slice instead"));
        }
        if let Some((command, more)) = stated.filter(|_| !is_refused) {
            self.found.validation.extend((topic == Some(Topic::Validation)).then(|| command.clone()));
            self.commands.insert(command.clone());
            self.found.steps.push(Step::Work);
            let judged = more.contains(char::is_alphanumeric) && (is_exact || says_more(more));
            return self.add(
                index,
                Criterion { text: text.to_owned(), command: Some(command), judged, ..Criterion::default() },
            );
        }
        let step = if is_refused {
            Step::Manual
        } else if is_entry {
            self.step(index, text)
        } else {
            Step::Work
        };
        let is_native_prose = self.is_native && !topic.is_some_and(Topic::proves) && block.tick.is_none();
        let is_in_manual = self.holder(index).is_some_and(|holder| self.found.criteria[holder].manual);
        let commands = if is_exact || is_native_prose || step == Step::Manual || is_in_manual {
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
            || (source.owners[index].is_none() && commands.iter().any(|found| found.is_red))
        {
            self.found.warnings.push(Problem::new(
                block.line(),
                "this command is not run, since it does not read as a check",
                HINT,
            ));
        }
        let is_judged = is_entry
            && matches!(step, Step::Work | Step::Look)
            && (is_exact || commands.is_empty() || is_more_than_running(text, &commands));
        self.found.steps.extend(
            (is_entry && !block.tick.is_some_and(|tick| tick.is_done) && !source.is_optional(index))
                .then_some(if is_judged { step } else { step.max_routine() }),
        );
        if is_judged || step == Step::Manual {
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

    /// Whether the block is a criterion or a task of its own.
    fn is_entry(&self, index: usize, text: &str) -> bool {
        let (source, block) = (self.source, &self.source.blocks[index]);
        let is_listed = matches!(source.topics[index], Some(Topic::Criteria | Topic::Verification | Topic::Manual));
        let has_boxes = || source.inside(index).iter().any(|inner| inner.tick.is_some());
        if block.tick.is_some() {
            let counts = source.owners[index].is_some() || source.topics[index].is_some_and(Topic::proves);
            return counts && !self.sums_up(index);
        }
        let is_nested = source.ancestors(index).any(|outer| {
            source.blocks[outer].is_item()
                && !source.is_head(outer)
                && !(source.labels[outer].is_some_and(Topic::proves) && source.blocks[outer].rest().is_empty())
        });
        let follows_list = || {
            source.neighbour(index, index.checked_sub(1)).is_some_and(|(_, above)| above.is_item() || above.is_code())
        };
        let is_in_section = !self.is_native && block.parent.is_some_and(|outer| source.blocks[outer].level().is_some());
        let is_own_label = source.labels[index].is_some_and(Topic::proves);
        let is_sentence = match block.shape {
            Shape::Item(_) | Shape::Row(Some(_)) => !has_boxes(),
            Shape::Paragraph => is_own_label || !(block.is_lead() || (follows_list() && !is_in_section)),
            Shape::Heading(_) | Shape::Row(None) | Shape::Code(_) => false,
        };
        is_listed
            && is_sentence
            && (is_own_label || !is_nested)
            && !inline::is_none(text)
            && source.labels[index] != Some(Topic::Expected)
    }

    /// Whether a box says nothing beyond the boxes under it.
    fn sums_up(&self, index: usize) -> bool {
        let source = self.source;
        let end = source.owners[index]
            .filter(|_| source.is_head(index))
            .map_or(source.blocks[index].end, |owner| source.units[owner].blocks.end);
        let is_detail = |inner: usize| {
            let block = &source.blocks[inner];
            block.parent == Some(index)
                && block.is_item()
                && block.tick.is_none()
                && !block.text.starts_with('_')
                && source.labels[inner].is_none()
        };
        (index + 1..end).any(|inner| {
            source.blocks[inner].tick.is_some() && (source.is_optional(index) || !source.is_optional(inner))
        }) && !(index + 1..end).any(is_detail)
    }

    fn step(&mut self, index: usize, text: &str) -> Step {
        let (source, block) = (self.source, &self.source.blocks[index]);
        let topic = source.topics[index];
        let is_under_manual = source.ancestors(index).any(|outer| {
            source.blocks[outer].level().is_none() && Step::of(&source.blocks[outer].text) == Step::Manual
        });
        if topic == Some(Topic::Manual) || is_under_manual {
            return Step::Manual;
        }
        if topic == Some(Topic::Verification) && source.commands_in(index).is_empty() {
            let starts_server =
                inline::code_spans(text).iter().any(|(_, content)| nature_of(content) == Nature::Server);
            let goes_on =
                self.hands_on.is_some() && self.hands_on == block.parent && matches!(block.shape, Shape::Item(Some(_)));
            if starts_server || goes_on || steps::is_hands_on(text) {
                self.hands_on = block.parent;
                return Step::Manual;
            }
        }
        let acts_outside = || {
            commands::says_run(steps::gist(text).split(' ').next().unwrap_or_default())
                && inline::code_spans(text)
                    .iter()
                    .any(|(_, content)| nature_of(content) >= Nature::Effect && !content.starts_with("git "))
        };
        match Step::of(text) {
            Step::Look if acts_outside() && source.commands_in(index).is_empty() => Step::Manual,
            Step::Routine if topic == Some(Topic::Criteria) => Step::Look,
            // A numbered step of a recipe is the way to a slice's end, and no criterion of it.
            Step::Work | Step::Look
                if !source.is_head(index)
                    && block.tick.is_some()
                    && pattern!(r"^\*\*\S+ \d+").is_match(text)
                    && crate::names::Name::of(text).is_some_and(|name| name.rank == crate::names::Rank::Stage) =>
            {
                self.found.steps.push(Step::of(text));
                Step::Routine
            }
            step => step,
        }
    }

    /// The index of the criterion that this block is a detail of.
    fn holder(&self, index: usize) -> Option<usize> {
        let (block, criterion) = self.latest?;
        self.source.ancestors(index).any(|outer| outer == block).then_some(criterion)
    }

    fn add(&mut self, index: usize, criterion: Criterion) {
        let (source, block) = (self.source, &self.source.blocks[index]);
        // A tick is no evidence for a criterion, but a task that has one is not asked for again.
        let is_task = criterion.manual
            || (criterion.command.is_none()
                && source.owners[index].is_some()
                && source.topics[index] != Some(Topic::Criteria));
        let is_ticked = block.tick.is_some_and(|tick| tick.is_done);
        let is_optional =
            if criterion.inferred { criterion.standing == Standing::Optional } else { source.is_optional(index) };
        let standing = match (is_optional, is_ticked) {
            (true, true) => Standing::Ticked,
            (true, false) => Standing::Optional,
            (false, true) if is_task => Standing::Ticked,
            (false, _) => Standing::Due,
        };
        if criterion.command.is_none() || !criterion.inferred {
            self.latest = Some((index, self.found.criteria.len()));
        }
        self.found.criteria.push(Criterion {
            line: if criterion.line == 0 { block.line() } else { criterion.line },
            standing,
            ..criterion
        });
    }

    /// Adds what is nested under a criterion to its text.
    fn add_detail(&mut self, index: usize, is_exact: bool) {
        let block = &self.source.blocks[index];
        let is_quoted_code = is_exact && block.is_code();
        let holder = self.holder(index).or(self.latest.filter(|_| is_quoted_code).map(|(_, criterion)| criterion));
        match holder.map(|holder| &mut self.found.criteria[holder]) {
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

    fn add_command(&mut self, index: usize, found: Found, is_optional: bool) {
        if found.is_red {
            return self.found.red.push(found);
        }
        self.found
            .validation
            .extend((self.source.topics[index] == Some(Topic::Validation)).then(|| found.command.clone()));
        // One that is optional here may be due further on.
        if self.commands.contains(&found.command) {
            return;
        }
        self.commands.extend((!is_optional).then(|| found.command.clone()));
        let text = format!("{} exits 0", code_span(&found.command));
        self.add(
            index,
            Criterion {
                text,
                line: found.line,
                command: Some(found.command),
                inferred: true,
                standing: if is_optional { Standing::Optional } else { Standing::Due },
                ..Criterion::default()
            },
        );
    }
}

impl Step {
    /// The step, once its commands have settled what it asks.
    fn max_routine(self) -> Self {
        if matches!(self, Self::Work | Self::Look) { Self::Routine } else { self }
    }
}

/// Whether a task with a command in it asks for more than running that.
fn is_more_than_running(text: &str, commands: &[Found]) -> bool {
    let gist =
        steps::gist(&commands.iter().take(5).fold(text.to_owned(), |text, found| text.replace(&found.command, "_")));
    !commands::says_run(gist.split(' ').next().unwrap_or_default()) && says_more(&gist)
}

/// Whether the words say more than that a command passes.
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
