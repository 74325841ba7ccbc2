//! Collects the acceptance criteria of a slice or of the whole plan from lists, checkboxes and commands.

mod entries;

use std::collections::HashSet;

use planproof_model::text::{code_span, one_line};
use planproof_model::{Criterion, CriterionStatus};

use super::commands::{self, FoundCommand};
use super::outline::SliceRegion;
use super::shell::{self, Nature, nature_of};
use super::source::Source;
use super::steps::{self, StepKind};
use super::topics::Topic;
use super::unused::{Taken, Unused, UnusedKind};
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
    pub taken: Taken,
}

struct Collector<'a> {
    source: &'a Source<'a>,
    /// In the native format, a criterion's command is run only if it is written as "`command` exits 0".
    is_native: bool,
    /// The slice states no criteria, so each of its bullets is one.
    is_loose: bool,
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
    collect_from(source, region.blocks.clone(), Some(region))
}

/// Collects the criteria of the blocks `outside` all slices, to which the native format's rules never apply.
pub fn collect_plan_wide(source: &Source<'_>, outside: &[usize]) -> CollectedCriteria {
    collect_from(source, outside.iter().copied(), None)
}

fn collect_from(
    source: &Source<'_>,
    blocks: impl Iterator<Item = usize>,
    region: Option<&SliceRegion>,
) -> CollectedCriteria {
    let mut collector = Collector {
        source,
        is_native: region.is_some_and(SliceRegion::is_native),
        is_loose: region.is_some_and(|region| entries::is_loose(source, region)),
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
        if is_entry || entries::is_placeholder(text) || self.only_groups_checkboxes(index) {
            self.found.taken.blocks.insert(index);
        }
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
            self.found.taken.commands.insert(command.clone());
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
            let message = format!("this is judged by the auditor, and not run: {}", one_line(text, 80));
            self.found.warnings.push(Problem::new(block.line(), message, HINT));
        }

        let is_judged = is_entry
            && matches!(step, StepKind::Work | StepKind::Verify)
            && (is_exact || commands.is_empty() || is_more_than_running(text, &commands));
        if is_entry && !block.tick.is_some_and(|tick| tick.is_done) && !source.is_optional(index) {
            self.found.steps.push(if is_judged { step } else { step.downgrade_to_routine() });
        }
        let must_pass = !commands.is_empty() && commands.iter().all(|found| !found.expects_failure);
        if is_entry && !is_judged && must_pass && !block.tick.is_some_and(|tick| tick.is_done) {
            let unused =
                |demand: &str| Unused { kind: UnusedKind::Criterion, text: demand.to_owned(), line: block.line() };
            self.found.taken.left.extend(further_demand(text).map(unused));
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
        } else if block.is_code() && matches!(topic, Some(Topic::Verification | Topic::Manual)) {
            self.leave_script_to_a_person(index, &commands);
        } else if commands.is_empty() && !is_entry {
            self.add_detail(index, is_exact);
        }
        let is_optional = !commands.is_empty() && source.is_optional(index);
        for found in commands {
            self.add_command(index, found, is_optional);
        }
    }

    /// Leaves the commands of a code block to a person, if they have to be run and are not among its `checks`.
    fn leave_script_to_a_person(&mut self, index: usize, checks: &[FoundCommand]) {
        let run: HashSet<_> = checks.iter().map(|check| &check.written).collect();
        let mut script = self.source.written_commands(index);
        script.retain(|command| !run.contains(&shell::runnable_part(&command.text).0));
        let listed = script.iter().map(|command| code_span(&command.text)).collect::<Vec<_>>().join(", ");
        let step = self.enclosing_criterion(index).filter(|step| self.found.criteria[*step].manual);
        match step {
            Some(step) if !script.is_empty() => {
                self.found.criteria[step].text.extend(["\n", &listed]);
                self.found.taken.manual_blocks.insert(index);
            }
            None if script.iter().any(|command| shell::needs_running(&command.text)) => {
                self.add(index, Criterion { text: format!("Run {listed}"), manual: true, ..Criterion::default() });
            }
            _ => {}
        }
    }

    /// Returns the index of the criterion that this block is nested under.
    fn enclosing_criterion(&self, index: usize) -> Option<usize> {
        let LatestCriterion { block, criterion } = self.latest?;
        if self.source.ancestors(index).any(|outer| outer == block) { Some(criterion) } else { None }
    }

    fn add(&mut self, index: usize, criterion: Criterion) {
        let (source, block) = (self.source, &self.source.blocks[index]);
        self.found.taken.blocks.insert(index);
        if criterion.manual {
            self.found.taken.manual_blocks.insert(index);
        }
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
                self.found.taken.blocks.insert(index);
                if criterion.manual {
                    self.found.taken.manual_blocks.insert(index);
                }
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
        self.found.taken.commands.insert(found.written);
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
        &commands.iter().take(5).fold(text.to_owned(), |text, found| text.replace(&found.written, "_")),
    );
    // "Running `a` prints b" states a result, whereas "Run `a`" is a step.
    let stated = wording.strip_prefix("running ").unwrap_or(&wording);
    !commands::starts_with_run_verb(stated) && says_more(stated)
}

/// Returns what a step asks for besides its commands, as in "Run `a` and verify that the coverage is 90%".
fn further_demand(text: &str) -> Option<&str> {
    let mut rests = text.match_indices(" and ").take(10).map(|(at, lead)| &text[at + lead.len()..]);
    rests.find(|rest| {
        let is_demand = matches!(StepKind::of(rest), StepKind::Verify | StepKind::Manual) || rest.starts_with("manual");
        is_demand && !commands::starts_with_run_verb(rest) && says_more(rest)
    })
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
