//! Extracts the check commands from a plan.
//!
//! A command counts only if its `Nature` allows it to be a check and the surrounding text asks for it to be run.

mod folder;
mod output;
mod possible;
mod script;
mod written;

use planproof_model::text::{head, is_in_word_list};

pub use self::output::NO_OUTPUT_FILTER;
use self::output::Output;
pub use self::written::WrittenCommand;
use super::expectation::{self, Expectation};
use super::sentences::{Sentences, ending, last_sentence, opening};
use super::shell::{Nature, runnable_part, with_straight_quotes};
use super::source::Source;
use super::steps::{starts_with_edit_verb, without_numbering};
use super::topics::Topic;
use crate::blocks::Shape;
use crate::inline;

/// The maximum length of a command, in bytes. Nobody would type a longer one.
const COMMAND_LIMIT: usize = 4000;
const RUN: &str = r"(\b((re-?)?run(s|ning)?|execute|invoke|ejecuta\w*|executar?|rodar|lancer)\b|运行|执行|実行|실행|запус|выполн|прогн|ausführ|exécut)";

/// A command that the plan asks to run.
#[derive(Clone, Debug)]
pub struct FoundCommand {
    /// The command to run, with any change of folder and any comparison of its output.
    pub command: String,
    /// The command as the plan has it, less the parts that are dropped.
    pub written: String,
    pub line: usize,
    /// The command is expected to fail at this point of the plan.
    pub expects_failure: bool,
}

/// Parses "`command` exits 0". Returns the command and the remaining text.
pub fn parse_exits_0(text: &str) -> Option<(String, &str)> {
    let (command, rest) = inline::code_span(text)?;
    let said = pattern!(r"(?i)^ *exits +(with +)?(code +)?(status +)?(0\b|`0`)").find(rest)?;
    if command.is_empty() { None } else { Some((with_straight_quotes(command), &rest[said.end()..])) }
}

/// Returns whether the text contains a verb such as "run" or "execute".
pub fn has_run_verb(words: &str) -> bool {
    pattern!(RUN).is_match(words)
}

pub fn starts_with_run_verb(wording: &str) -> bool {
    has_run_verb(wording.split(' ').next().unwrap_or_default())
}

/// Returns whether a clause of these words, which precede a command in its sentence, states a condition.
fn is_conditional(wording: &str) -> bool {
    wording.split([',', ';', ':']).any(|clause| {
        ["if ", "only if ", "unless ", "in case "].iter().any(|start| clause.trim_start().starts_with(start))
    })
}

/// Like [`is_conditional`], for the sentence that introduces a list. There, a condition may also come last.
fn introduces_a_condition(wording: &str) -> bool {
    let sentence = last_sentence(wording);
    let Some((order, condition)) = [" if ", " when "].into_iter().find_map(|word| sentence.rsplit_once(word)) else {
        return is_conditional(sentence);
    };
    // "when you are done" only says at what time, and after "check that", the condition is what is tested.
    let last_word = condition.trim_end_matches([':', ' ']).rsplit(' ').next().unwrap_or_default();
    let is_about_machine = is_in_word_list("present set available configured installed running", last_word);
    is_conditional(sentence) || order.ends_with("run only") || (is_about_machine && !order.contains(" that "))
}

/// Returns whether the text ends in a negation such as "do not run".
fn ends_with_negation(words: &str) -> bool {
    pattern!(r"\b(do not|don't|never|avoid|skip|without|instead of|no longer|no need to|not)( \w+){0,2}[ :(]*$")
        .is_match(words)
}

impl Source<'_> {
    /// Returns the check commands in the block at `index`, without those of its children.
    pub(crate) fn commands_in(&self, index: usize) -> Vec<FoundCommand> {
        let topic = self.topics[index];
        let is_for_a_run = self.region_of[index].is_some() || topic.is_some_and(Topic::is_about_proof);
        let is_remark = matches!(
            topic,
            Some(
                Topic::Manual
                    | Topic::Rollback
                    | Topic::Later
                    | Topic::Risks
                    | Topic::Background
                    | Topic::ChangeableTests
            )
        );
        if !is_for_a_run || is_remark || self.is_expected_output(index) {
            return Vec::new();
        }
        match &self.blocks[index].shape {
            Shape::Heading(_) | Shape::Row(None) => Vec::new(),
            Shape::Code(_) => self.commands_in_code_block(index),
            _ if self.blocks[index].text.contains('`') => self.commands_in_code_spans(index),
            _ => self.commands_in_plain_text(index),
        }
    }

    /// Returns a warning for each block that may hold a check which is too long to be run.
    pub fn overlong_command_warnings(&self) -> Vec<crate::Problem> {
        let mut warnings = Vec::new();
        for (index, block) in self.blocks.iter().enumerate().filter(|(_, block)| block.text.len() > COMMAND_LIMIT) {
            let may_hold_check = self.topics[index].is_some_and(Topic::is_about_proof)
                || self.is_under_run(index)
                || (!block.is_code() && has_run_verb(&without_numbering(&block.text)));
            let is_overlong = if block.is_code() {
                self.split_script(index).iter().any(|command| command.text.len() > COMMAND_LIMIT)
            } else {
                inline::code_spans(&block.text).iter().any(|(_, content)| content.len() > COMMAND_LIMIT)
            };
            if may_hold_check && is_overlong {
                let message = format!("a command here is longer than {COMMAND_LIMIT} bytes, so it will not be run");
                warnings.push(crate::Problem::new(block.line(), message, "put it in a script, and name the script"));
            }
        }
        warnings
    }

    /// Returns whether the block's parent is a line such as "Run these:".
    fn is_under_run(&self, index: usize) -> bool {
        self.parent(index).is_some_and(|outer| {
            let lead = &self.blocks[outer];
            let [start, end] = [opening(&lead.text), ending(&lead.text)].map(without_numbering);
            lead.level().is_none() && (has_run_verb(&start) || has_run_verb(&end)) && !starts_with_edit_verb(&start)
        })
    }

    /// Returns the end of the block's parent, if that introduces a list with a colon and is not a heading.
    fn list_lead(&self, index: usize) -> Option<&str> {
        let lead = &self.blocks[self.parent(index)?];
        if lead.level().is_none() && lead.text.ends_with(':') { Some(ending(&lead.text)) } else { None }
    }

    /// Extracts commands from inline code spans.
    fn commands_in_code_spans(&self, index: usize) -> Vec<FoundCommand> {
        let block = &self.blocks[index];
        let text = &block.text;
        let is_proving = self.topics[index].is_some_and(Topic::is_about_proof) || self.is_under_run(index);
        let spans = inline::code_spans(text).into_iter().filter(|(_, content)| content.len() <= COMMAND_LIMIT);
        let spans = spans.map(|(place, content)| (place, runnable_part(&with_straight_quotes(content))));
        let spans: Vec<_> = spans
            .filter(|(_, (command, nature))| {
                *nature != Nature::Unknown || command.contains(' ') || self.topics[index] == Some(Topic::Validation)
            })
            .collect();
        if spans.is_empty() {
            return Vec::new();
        }
        let lead = self.list_lead(index);
        if lead.is_some_and(|lead| introduces_a_condition(&without_numbering(lead))) {
            return Vec::new();
        }
        let is_edit = starts_with_edit_verb(&without_numbering(text));
        let sentences = Sentences::new(text, []);
        let mut found = Vec::new();
        let mut was_asked = false;
        for (position, (place, (command, nature))) in spans.iter().enumerate() {
            let from = position.checked_sub(1).map_or(0, |previous| spans[previous].0.end);
            let to = spans.get(position + 1).map_or(text.len(), |next| next.0.start);
            let (before, after) = (inline::prose(&text[from..place.start]), inline::prose(&text[place.end..to]));
            let clause = last_sentence(&before);
            let follows_run =
                pattern!(RUN, r"[^`,;]{0,40}$").is_match(clause) || pattern!(r"^ ?[をで].{0,12}実行").is_match(&after);
            let is_listed = was_asked && pattern!(r"^[ ,;+&/()]*(and|then|and then|и)?[ ,(]*$").is_match(&before);
            let is_alone = without_numbering(clause).is_empty() || clause.ends_with([':', '：', '(']);
            let stated_output = Output::in_prose(&text[place.end..]);
            let is_claimed = stated_output.is_some()
                || expectation::in_prose(&format!("{clause} {after}"))
                    .is_some_and(|said| matches!(said, Expectation::Passes | Expectation::Succeeds));
            let is_task = (is_proving || block.tick.is_some()) && !is_edit;
            let opens_a_sentence = is_alone && pattern!(r"^[a-z]+s\b").is_match(&after) && !is_claimed;
            was_asked = !ends_with_negation(clause)
                && (is_listed
                    || (follows_run
                        && (!is_edit
                            || pattern!(r"(\band|\bthen|[,;]) (re-?)?run:?$").is_match(clause)
                            || clause.len() < before.len()))
                    || (is_task && (is_claimed || (is_alone && !opens_a_sentence))));
            let is_hedged = pattern!(r"\bif (available|possible|needed|installed|applicable|present|configured|it exists)\b|\bno longer\b|^\(?or\b").is_match(&after);
            let has_condition = !after.starts_with([',', ';', ':'])
                && is_conditional(after.split([',', ';', ':']).next().unwrap_or_default().trim_start_matches('('));
            if !was_asked
                || is_hedged
                || (has_condition && !after.contains("fail"))
                || is_conditional(&without_numbering(sentences.before(place.start)))
            {
                continue;
            }
            let expected = self.expectation(index, clause, &after);
            let is_last = position + 1 == spans.len();
            let output = if stated_output.is_none() && is_last { self.labelled_output(index) } else { stated_output };
            let must_pass = *nature == Nature::Unknown
                && follows_run
                && expected == Some(Expectation::Passes)
                && pattern!(r"^[a-z][\w-]* [\w-]").is_match(command);
            let nature = if must_pass { Nature::Check } else { *nature };
            let Some(mut check) = self.as_check(index, command, nature, expected, output.as_ref()) else { continue };
            let folder = folder::after_command(sentences.after(place.end))
                .or_else(|| folder::in_lead(sentences.before(place.start)))
                .or_else(|| folder::in_lead(lead?));
            // A command that names the folder itself is written to run from the root.
            if let Some(folder) = folder
                && !command.starts_with("cd ")
                && !command.contains(&format!("{folder}/"))
            {
                check.command = format!("cd {folder} && {}", check.command);
            }
            check.line += head(text, place.start.min(COMMAND_LIMIT)).matches('\n').count();
            found.push(check);
        }
        found
    }

    /// Extracts commands written without backticks, under "Validation Commands" or after "Run:".
    fn commands_in_plain_text(&self, index: usize) -> Vec<FoundCommand> {
        let block = &self.blocks[index];
        let is_labelled = block
            .label
            .as_ref()
            .is_some_and(|label| label.name == "run" || self.own_topics[index].is_some_and(Topic::is_about_proof));
        if !is_labelled && self.topics[index] != Some(Topic::Validation) {
            return Vec::new();
        }
        let is_prose = |line: &str| {
            line.ends_with(['.', ':', ')']) && !line.ends_with("..") && !line.ends_with(" .") || pattern!(r" (the|and|to|is|are|should|must|passes|succeeds|exits|sure|that|with|in|for|[—–-]) | (passes|succeeds)$").is_match(line)
        };
        let expected = self.expectation(index, "", "");
        let output = if block.text.contains('\n') { None } else { self.labelled_output(index) };
        let command = |(line, number): (&str, usize)| {
            let (command, nature) = runnable_part(&with_straight_quotes(line.trim_start_matches("$ ")));
            let check = self.as_check(index, &command, nature, expected, output.as_ref())?;
            let is_known = nature == Nature::Check || check.command != command;
            if is_known && !is_prose(line) { Some(FoundCommand { line: number, ..check }) } else { None }
        };
        block
            .rest()
            .lines()
            .zip(block.line()..)
            .filter(|(line, _)| line.len() <= COMMAND_LIMIT)
            .filter_map(command)
            .collect()
    }

    /// Returns the check that a command stands for, if any: a comparison of its `output`, or else the command itself.
    fn as_check(
        &self,
        index: usize,
        written: &str,
        nature: Nature,
        expected: Option<Expectation>,
        output: Option<&Output>,
    ) -> Option<FoundCommand> {
        let found = |command, expects_failure| FoundCommand {
            command,
            written: written.to_owned(),
            line: self.blocks[index].line(),
            expects_failure,
        };
        // A search that finds nothing exits 1, so that is no failure.
        let is_compared = |output: &&Output| {
            **output == Output::Nothing || !matches!(expected, Some(Expectation::Passes | Expectation::Fails))
        };
        match output.filter(is_compared).and_then(|output| output.comparison(written, nature)) {
            Some(_) if self.precedes_an_edit(index) => None,
            Some(comparison) => Some(found(comparison, false)),
            None if self.is_check(index, written, nature, expected) => {
                Some(found(written.to_owned(), expected == Some(Expectation::Fails)))
            }
            None => None,
        }
    }

    /// Returns whether a command counts as a check.
    ///
    /// The less is known about the command, the more explicitly the plan must say that it should succeed.
    fn is_check(&self, index: usize, written: &str, nature: Nature, expected: Option<Expectation>) -> bool {
        let is_validation = self.topics[index] == Some(Topic::Validation);
        match nature {
            Nature::Check => true,
            Nature::Search => {
                matches!(expected, Some(Expectation::Passes | Expectation::Succeeds | Expectation::Finds))
            }
            Nature::Program => is_validation || expected == Some(Expectation::Passes),
            Nature::Unknown => {
                is_validation
                    && self.blocks[index].is_item()
                    && inline::code_span(head(self.blocks[index].rest(), COMMAND_LIMIT + 20))
                        .is_some_and(|(first, _)| with_straight_quotes(first).contains(written))
                    && !self.is_introduced_as_files(index)
            }
            Nature::Glue | Nature::Display | Nature::Writes | Nature::Effect | Nature::Server => false,
        }
    }
}
