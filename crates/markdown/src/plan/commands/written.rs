//! Lists every command that a block holds, whether or not the plan asks to run it.

use super::{COMMAND_LIMIT, has_run_verb};
use crate::inline;
use crate::plan::shell::{Nature, nature_of, with_straight_quotes};
use crate::plan::source::Source;
use crate::plan::topics::Topic;

/// A command as the plan has it.
#[derive(Clone, Debug)]
pub struct WrittenCommand {
    pub text: String,
    pub line: usize,
}

impl Source<'_> {
    /// Returns the commands in the block at `index`, without those of its children.
    pub(crate) fn written_commands(&self, index: usize) -> Vec<WrittenCommand> {
        let block = &self.blocks[index];
        if self.is_expected_output(index) {
            return Vec::new();
        }
        if block.is_code() {
            return self.written_in_code_block(index);
        }
        let is_proving = self.topics[index].is_some_and(Topic::is_about_proof) || self.is_under_run(index);
        let mut found = Vec::new();
        let mut read = 0;
        for (range, content) in inline::code_spans(&block.text) {
            let before = block.text[read..range.start].to_lowercase();
            let follows_run = before.split_whitespace().rev().take(2).any(has_run_verb);
            let is_first = read == 0 && !before.trim_end_matches([' ', '*']).ends_with(char::is_alphabetic);
            read = range.end;
            let is_validation = is_first && self.topics[index] == Some(Topic::Validation);
            let is_asked = follows_run || is_validation || (is_proving && is_first);
            if is_command(content, is_asked) || (is_validation && !content.contains(['/', '.'])) {
                found.push(content);
            }
        }
        found.extend(unquoted_commands(
            block.rest(),
            is_proving || block.label.as_ref().is_some_and(|label| has_run_verb(&label.name)),
        ));
        let written =
            |text: &str| WrittenCommand { text: with_straight_quotes(text), line: self.line_with(index, text) };
        found.into_iter().filter(|text| text.len() <= COMMAND_LIMIT).map(written).collect()
    }

    fn written_in_code_block(&self, index: usize) -> Vec<WrittenCommand> {
        if !self.is_shell_block(index) {
            return Vec::new();
        }
        let (is_source, is_asked) = (self.is_script_source(index), self.is_asked_to_run(index));
        let is_session = !is_source && (is_asked || self.is_labelled_as_shell(index));
        let mut script = self.split_script(index);
        script.retain(|command| command.text.len() <= COMMAND_LIMIT);
        let counts = |position: usize, text: &str| match nature_of(text) {
            Nature::Check => true,
            // A script that the plan asks to run is named by its first line.
            _ if is_source => is_asked && position == 0,
            _ => is_session && is_command(text, true),
        };
        let script = script.into_iter().enumerate().filter(|(position, command)| counts(*position, &command.text));
        script
            .map(|(_, command)| WrittenCommand { text: with_straight_quotes(&command.text), line: command.line })
            .collect()
    }
}

/// Returns whether quoted text is a command. A lone word or an unknown program is one only if the plan `is_asked` to run it.
fn is_command(text: &str, is_asked: bool) -> bool {
    if text.len() > COMMAND_LIMIT || (!is_asked && !text.contains(' ')) {
        return false;
    }
    let mut words = text.split(' ').skip_while(|word| word.contains('=') && word.starts_with(char::is_uppercase));
    let (program, operand) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    let is_name = program.starts_with(|c: char| c.is_ascii_lowercase() || c == '.')
        && program.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "./_-".contains(c));
    let has_borrow = text.split('&').skip(1).any(|rest| rest.starts_with(char::is_alphabetic)) && !text.contains('?');
    let is_source_code = has_borrow
        || program.trim_start_matches('(').contains('(')
        || operand.starts_with([':', '='])
        || (operand.contains('(') && !operand.contains(['"', '\'', '$']));
    match nature_of(text) {
        Nature::Glue => false,
        Nature::Check => text.contains(char::is_alphabetic),
        _ if is_source_code => false,
        Nature::Unknown => is_asked && is_name && !operand.is_empty(),
        // Any text with a placeholder has this nature, so the program must be known too.
        Nature::Display => is_name && (is_asked || nature_of(&format!("{program} a")) != Nature::Unknown),
        _ => true,
    }
}

/// Returns the known commands that are written without backticks: after "run", or at the start of a line if `is_listed`.
fn unquoted_commands(text: &str, is_listed: bool) -> Vec<&str> {
    // "make sure" and "go through" are English, and so are the names of most programs that only show something.
    let is_known = |text: &&str| match nature_of(text) {
        Nature::Check => !text.starts_with("make sure") && !text.contains(" the "),
        Nature::Program | Nature::Search | Nature::Effect | Nature::Server => {
            [" -", "/", " run ", "."].iter().any(|sign| text.contains(sign))
        }
        Nature::Glue | Nature::Unknown | Nature::Display | Nature::Writes => false,
    };
    let mut found = Vec::new();
    for line in text.lines().filter(|line| line.len() <= COMMAND_LIMIT) {
        let line = line.split('`').next().unwrap_or_default();
        let after_run = ["run ", "Run "].iter().filter_map(|verb| Some(line.split_once(verb)?.1));
        let starts = Some(line).filter(|_| is_listed).into_iter().chain(after_run);
        found.extend(starts.map(up_to_prose).find(is_known));
    }
    found
}

/// Cuts an unquoted command where its sentence goes on or ends.
fn up_to_prose(text: &str) -> &str {
    let joins = [" - ", " — ", " – ", ", ", " (", " and ", " to ", " pass"].map(|join| text.find(join));
    let is_full_stop = |at: &usize| {
        text[..*at].ends_with(char::is_alphanumeric) && text[at + 1..].chars().next().is_none_or(|next| next == ' ')
    };
    let stop = text.match_indices('.').map(|(at, _)| at).find(is_full_stop);
    text[..joins.into_iter().flatten().chain(stop).min().unwrap_or(text.len())].trim().trim_start_matches("$ ")
}
