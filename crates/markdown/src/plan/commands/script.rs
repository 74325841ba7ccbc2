//! Extracts the check commands from a shell code block.

use planproof_model::text::is_in_word_list;

use super::output::Output;
use super::{COMMAND_LIMIT, FoundCommand, ends_with_negation, has_run_verb, introduces_a_condition};
use crate::blocks::Shape;
use crate::plan::expectation::{self, Expectation};
use crate::plan::sentences::last_sentence;
use crate::plan::shell::{Nature, runnable_part, with_straight_quotes};
use crate::plan::source::Source;
use crate::plan::steps::{starts_with_edit_verb, without_numbering};
use crate::plan::topics::Topic;

const SHELLS: &str = "bash sh shell zsh console terminal powershell pwsh cmd";

/// One command of a code block.
pub(super) struct ScriptCommand {
    pub line: usize,
    pub text: String,
    /// The comments above and beside the command, or an "# expect" comment below it.
    comment: String,
}

impl Source<'_> {
    /// Returns whether the block is code whose language is a shell's.
    pub(super) fn is_labelled_as_shell(&self, index: usize) -> bool {
        matches!(&self.blocks[index].shape, Shape::Code(language) if is_in_word_list(SHELLS, language))
    }

    pub(super) fn is_labelled_as_text(&self, index: usize) -> bool {
        matches!(&self.blocks[index].shape, Shape::Code(language) if language == "text")
    }

    /// Returns whether the block is code that may hold commands.
    pub(super) fn is_shell_block(&self, index: usize) -> bool {
        self.is_labelled_as_shell(index)
            || matches!(&self.blocks[index].shape, Shape::Code(language) if language.is_empty() || language == "text")
    }

    /// Returns whether a code block is a script's source, whose lines cannot be run one by one.
    pub(super) fn is_script_source(&self, index: usize) -> bool {
        pattern!(r"(?m)^(#!|(if|for|while|case|function) |\w+ ?\(\) ?\{)|<<").is_match(&self.blocks[index].text)
    }

    /// Returns the text that introduces a code block.
    fn lead_of(&self, index: usize) -> &str {
        self.neighbour(index, index.checked_sub(1))
            .filter(|(_, lead)| !lead.is_code())
            .map_or("", |(_, lead)| &lead.text)
    }

    /// Returns whether the text around a code block asks to run it.
    pub(super) fn is_asked_to_run(&self, index: usize) -> bool {
        let lead = without_numbering(self.lead_of(index));
        let sentence = last_sentence(&lead);
        let is_led = has_run_verb(sentence)
            || pattern!(r"^(verif|validat|check|test|build|confirm|ensure|lint|type-?check|final)|(verif|validat)\w*:$|провер|验证|検証|確認")
                .is_match(&lead);
        (self.topics[index].is_some_and(Topic::is_about_proof) || is_led || self.expected_text(index).is_some())
            && !starts_with_edit_verb(sentence)
            && !ends_with_negation(sentence)
    }

    /// Extracts commands from a shell code block. Each is prefixed with the `export` and `cd` commands before it.
    pub(super) fn commands_in_code_block(&self, index: usize) -> Vec<FoundCommand> {
        if !self.is_shell_block(index) || self.is_script_source(index) || !self.is_asked_to_run(index) {
            return Vec::new();
        }
        let lead = without_numbering(self.lead_of(index));
        if introduces_a_condition(&lead) {
            return Vec::new();
        }
        let mut found = Vec::new();
        let mut variables = String::new();
        let mut folder =
            super::folder::in_lead(self.lead_of(index)).map(|name| format!("cd {name} && ")).unwrap_or_default();
        let script = self.split_script(index);
        let count = script.iter().filter(|command| !command.text.starts_with("cd ")).count();
        let labelled_output = self.labelled_output(index);
        for ScriptCommand { line, text, comment } in
            script.into_iter().filter(|command| command.text.len() <= COMMAND_LIMIT)
        {
            let (written, nature) = runnable_part(&with_straight_quotes(&text));
            match nature {
                // The remaining commands would need the server to be running.
                Nature::Server => break,
                Nature::Glue if written.starts_with("export ") => variables.extend([&written, " && "]),
                Nature::Glue if written == "cd -" => folder.clear(),
                Nature::Glue if written.starts_with("cd ..") => folder.extend([&written, " && "]),
                Nature::Glue if written.starts_with("cd ") => folder = format!("{written} && "),
                _ if folder.len() + variables.len() <= COMMAND_LIMIT => {
                    let expected: Option<Expectation> =
                        expectation::in_prose(&comment.to_lowercase()).or_else(|| self.expectation(index, &lead, ""));
                    // One output below several commands can only mean that each search finds nothing.
                    let applies =
                        |output: &Output| count == 1 || (*output == Output::Nothing && nature == Nature::Search);
                    let output = Output::in_prose(&comment).or_else(|| labelled_output.clone().filter(applies));
                    let folder = if written.starts_with("cd ") && !written.starts_with("cd ..") { "" } else { &folder };
                    if let Some(check) = self.as_check(index, &written, nature, expected, output.as_ref()) {
                        found.push(FoundCommand {
                            command: format!("{variables}{folder}{}", check.command),
                            line,
                            ..check
                        });
                    }
                }
                _ => {}
            }
        }
        found
    }

    /// Splits a code block into commands, joining continuation lines and multi-line quotes.
    pub(super) fn split_script(&self, index: usize) -> Vec<ScriptCommand> {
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
}
