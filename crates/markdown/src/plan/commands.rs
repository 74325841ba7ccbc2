//! Extracts the check commands from a plan.
//!
//! A command counts only if its `Nature` allows it to be a check and the surrounding text asks for it to be run.

use super::expectation::{self, Expectation};
use super::shell::{Nature, runnable_part, with_straight_quotes};
use super::source::Source;
use super::steps::without_numbering;
use super::topics::Topic;
use crate::blocks::Shape;
use crate::inline;

/// The maximum length of a command, in bytes. Nobody would type a longer one.
const COMMAND_LIMIT: usize = 4000;
const RUN: &str = r"(\b((re-?)?run(s|ning)?|execute|invoke|ejecuta\w*|executar?|rodar|lancer)\b|运行|执行|実行|실행|запус|выполн|прогн|ausführ|exécut)";

/// A command that the plan asks to run.
#[derive(Clone, Debug)]
pub struct FoundCommand {
    pub command: String,
    pub line: usize,
    /// The command is expected to fail at this point of the plan.
    pub expects_failure: bool,
}

/// One command of a code block.
struct ScriptCommand {
    line: usize,
    text: String,
    /// The comments above and beside the command, or an "# expect" comment below it.
    comment: String,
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

/// Returns whether the text starts like an edit or a description, so that its commands are only quoted.
fn starts_with_edit_verb(wording: &str) -> bool {
    pattern!(r"^((add|append|create|write|update|modify|edit|change|replace|remove|delete|rename|insert|document|mention|define|implement|configure|set|put|wire|use|currently|today|note|example|e\.g)\b|добав|созда|添加|新增|创建|修改|追加)").is_match(wording)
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
        if !is_for_a_run
            || is_remark
            || self.own_topics[index] == Some(Topic::Expected)
            || self.parent(index).is_some_and(|outer| self.own_topics[outer] == Some(Topic::Expected))
        {
            return Vec::new();
        }
        match &self.blocks[index].shape {
            Shape::Heading(_) | Shape::Row(None) => Vec::new(),
            Shape::Code(language) => self.commands_in_code_block(index, language),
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
            let lead = without_numbering(&self.blocks[outer].text);
            self.blocks[outer].level().is_none() && has_run_verb(&lead) && !starts_with_edit_verb(&lead)
        })
    }

    /// Extracts commands from inline code spans.
    fn commands_in_code_spans(&self, index: usize) -> Vec<FoundCommand> {
        let (block, mut found) = (&self.blocks[index], Vec::new());
        let text = &block.text;
        let is_proving = self.topics[index].is_some_and(Topic::is_about_proof) || self.is_under_run(index);
        let spans = inline::code_spans(text).into_iter().filter(|(_, content)| content.len() <= COMMAND_LIMIT);
        let spans = spans.map(|(place, content)| (place, runnable_part(&with_straight_quotes(content))));
        let spans: Vec<_> = spans
            .filter(|(_, (command, nature))| {
                *nature != Nature::Unknown || command.contains(' ') || self.topics[index] == Some(Topic::Validation)
            })
            .collect();
        let is_edit = !spans.is_empty() && starts_with_edit_verb(&without_numbering(text));
        let mut was_asked = false;
        for (position, (place, (command, nature))) in spans.iter().enumerate() {
            let from = position.checked_sub(1).map_or(0, |previous| spans[previous].0.end);
            let to = spans.get(position + 1).map_or(text.len(), |next| next.0.start);
            let (before, after) = (inline::prose(&text[from..place.start]), inline::prose(&text[place.end..to]));
            let clause = before.rsplit(". ").next().unwrap_or_default();
            let follows_run =
                pattern!(RUN, r"[^`,;]{0,40}$").is_match(clause) || pattern!(r"^ ?[をで].{0,12}実行").is_match(&after);
            let is_listed = was_asked && pattern!(r"^[ ,;+&/()]*(and|then|and then|и)?[ ,(]*$").is_match(&before);
            let is_alone = without_numbering(clause).is_empty() || clause.ends_with([':', '：', '(']);
            let is_claimed = expectation::in_prose(&format!("{clause} {after}"))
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
            let expected = self.expectation(index, clause, &after);
            if was_asked
                && !is_hedged
                && (self.is_check(index, *nature, expected)
                    || (*nature == Nature::Unknown
                        && follows_run
                        && expected == Some(Expectation::Passes)
                        && pattern!(r"^[a-z][\w-]* [\w-]").is_match(command)))
            {
                let line = block.line()
                    + planproof_model::text::head(text, place.start.min(COMMAND_LIMIT)).matches('\n').count();
                found.push(FoundCommand {
                    command: command.clone(),
                    line,
                    expects_failure: expected == Some(Expectation::Fails),
                });
            }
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
        let command = |(line, number): (&str, usize)| {
            let (command, nature) = runnable_part(&with_straight_quotes(line.trim_start_matches("$ ")));
            if nature != Nature::Check || is_prose(line) {
                return None;
            }
            Some(FoundCommand { command, line: number, expects_failure: expected == Some(Expectation::Fails) })
        };
        block
            .rest()
            .lines()
            .zip(block.line()..)
            .filter(|(line, _)| line.len() <= COMMAND_LIMIT)
            .filter_map(command)
            .collect()
    }

    /// Extracts commands from a shell code block. Each is prefixed with the `export` and `cd` commands before it.
    fn commands_in_code_block(&self, index: usize, language: &str) -> Vec<FoundCommand> {
        let is_shell = ["", "bash", "sh", "shell", "zsh", "console", "terminal", "powershell", "pwsh", "cmd", "text"]
            .contains(&language);
        let is_source =
            pattern!(r"(?m)^(#!|(if|for|while|case|function) |\w+ ?\(\) ?\{)|<<").is_match(&self.blocks[index].text);
        let lead = self
            .neighbour(index, index.checked_sub(1))
            .filter(|(_, lead)| !lead.is_code())
            .map(|(_, lead)| without_numbering(&lead.text))
            .unwrap_or_default();
        let last_sentence = lead.rsplit(". ").next().unwrap_or_default();
        let is_led = has_run_verb(last_sentence)
            || pattern!(r"^(verif|validat|check|test|build|confirm|ensure|lint|type-?check|final)|(verif|validat)\w*:$|провер|验证|検証|確認")
                .is_match(&lead);
        let is_asked =
            self.topics[index].is_some_and(Topic::is_about_proof) || is_led || self.expected_text(index).is_some();
        if !is_shell
            || is_source
            || !is_asked
            || starts_with_edit_verb(last_sentence)
            || ends_with_negation(last_sentence)
        {
            return Vec::new();
        }
        let (mut found, mut folder, mut variables) = (Vec::new(), String::new(), String::new());
        let script = self.split_script(index).into_iter().filter(|command| command.text.len() <= COMMAND_LIMIT);
        for ScriptCommand { line, text: written, comment } in script {
            let (command, nature) = runnable_part(&with_straight_quotes(&written));
            let expected =
                expectation::in_prose(&comment.to_lowercase()).or_else(|| self.expectation(index, &lead, ""));
            match nature {
                // The remaining commands would need the server to be running.
                Nature::Server => break,
                Nature::Glue if command.starts_with("export ") => variables.extend([&command, " && "]),
                Nature::Glue if command == "cd -" => folder.clear(),
                Nature::Glue if command.starts_with("cd ..") => folder.extend([&command, " && "]),
                Nature::Glue if command.starts_with("cd ") => folder = format!("{command} && "),
                _ if self.is_check(index, nature, expected) && folder.len() + variables.len() <= COMMAND_LIMIT => {
                    let folder = if command.starts_with("cd ") && !command.starts_with("cd ..") { "" } else { &folder };
                    found.push(FoundCommand {
                        command: format!("{variables}{folder}{command}"),
                        line,
                        expects_failure: expected == Some(Expectation::Fails),
                    });
                }
                _ => {}
            }
        }
        found
    }

    /// Splits a code block into commands, joining continuation lines and multi-line quotes.
    fn split_script(&self, index: usize) -> Vec<ScriptCommand> {
        let block = &self.blocks[index];
        let lines = self.lines[block.lines.clone()]
            .iter()
            .filter(|line| !line.text.starts_with("```") && !line.text.starts_with("~~~"));
        let has_prompts = block.text.lines().any(|line| line.starts_with("$ "));
        let mut commands: Vec<ScriptCommand> = Vec::new();
        let mut comment = String::new();
        let mut is_open = false;
        for line in lines {
            let unfinished = if is_open { commands.last_mut().map(|last| &mut last.text) } else { None };
            match unfinished {
                Some(command) if command.ends_with('\\') && shlex::split(command.trim_end_matches('\\')).is_some() => {
                    *command = format!("{} {}", command.trim_end_matches(['\\', ' ']), line.text);
                }
                Some(command) => {
                    command.extend(["\n", &" ".repeat(line.indent.saturating_sub(block.indent)), &line.text]);
                }
                None if line.text.starts_with('#') => comment = line.text.to_string(),
                None if line.is_blank() || (has_prompts && !line.text.starts_with("$ ")) => comment.clear(),
                None => {
                    let remark = line.text.split_once(" #").map_or("", |(_, remark)| remark);
                    commands.push(ScriptCommand {
                        line: line.number,
                        text: line.text.trim_start_matches("$ ").to_owned(),
                        comment: format!("{} {remark}", std::mem::take(&mut comment)),
                    });
                }
            }
            // A comment below a command may state its expected result.
            if let Some(last) = commands.last_mut()
                && comment.to_lowercase().starts_with("# expect")
            {
                last.comment = std::mem::take(&mut comment);
            }
            is_open = commands.last().is_some_and(|ScriptCommand { text: command, .. }| {
                command.len() <= COMMAND_LIMIT && (command.ends_with('\\') || shlex::split(command).is_none())
            });
        }

        commands
    }

    /// Returns whether a command counts as a check.
    ///
    /// The less is known about the command, the more explicitly the plan must say that it should succeed.
    fn is_check(&self, index: usize, nature: Nature, expected: Option<Expectation>) -> bool {
        let is_validation = self.topics[index] == Some(Topic::Validation);
        match nature {
            Nature::Check => true,
            Nature::Search => {
                matches!(expected, Some(Expectation::Passes | Expectation::Succeeds | Expectation::Finds))
            }
            Nature::Program => is_validation || expected == Some(Expectation::Passes),
            Nature::Unknown => {
                is_validation && self.blocks[index].is_item() && self.blocks[index].rest().starts_with('`')
            }
            Nature::Glue | Nature::Display | Nature::Writes | Nature::Effect | Nature::Server => false,
        }
    }
}
