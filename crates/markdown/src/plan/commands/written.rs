//! Lists every command that a block holds, whether or not the plan asks to run it.

use super::{COMMAND_LIMIT, has_run_verb};
use crate::inline;
use crate::plan::sentences::{ending, last_sentence};
use crate::plan::shell::{Nature, is_wrapper, nature_of, with_straight_quotes};
use crate::plan::source::Source;
use crate::plan::steps::StepKind;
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
        if block.is_code() {
            return self.written_in_code_block(index);
        }
        let is_proving = (self.topics[index].is_some_and(Topic::is_about_proof) || self.is_under_run(index))
            && !self.is_expected_output(index);
        let mut found = Vec::new();
        let mut read = 0;
        for (range, content) in inline::code_spans(&block.text) {
            // In an agent's prompt, "!" starts a shell command.
            let content = content
                .strip_prefix('!')
                .filter(|rest| rest.contains(' ') && !rest.starts_with(' '))
                .unwrap_or(content);
            let before = block.text[read..range.start].to_lowercase();
            let lead = ending(&block.text[..range.start]).replace('*', "");
            let follows_run = before.split_whitespace().rev().take(2).any(has_run_verb);
            let is_first = read == 0 && !before.trim_end_matches([' ', '*']).ends_with(char::is_alphabetic);
            read = range.end;
            let is_validation = is_first && self.topics[index] == Some(Topic::Validation);
            let is_verified = content.contains(' ') && StepKind::of(last_sentence(&lead)) == StepKind::Verify;
            let is_asked = follows_run || is_verified || is_validation || (is_proving && is_first);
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
        if !self.is_shell_block(index) || self.is_expected_output(index) {
            return Vec::new();
        }
        let is_source = self.is_script_source(index);
        let is_asked = self.is_asked_to_run(index);
        let has_prompts = self.blocks[index].text.lines().any(|line| line.starts_with("$ "));
        let is_session = is_asked || has_prompts || self.is_labelled_as_shell(index);
        let mut script = self.split_script(index);
        script.retain(|command| command.text.len() <= COMMAND_LIMIT);
        let counts = |position: usize, text: &str| match nature_of(text) {
            Nature::Check => true,
            // A script that the plan asks to run is named by its first line.
            _ if is_source => is_asked && position == 0,
            // Between a shell's fences, even a lone word is a command.
            Nature::Unknown if self.is_labelled_as_shell(index) && is_lone_program(text) => true,
            _ => is_session && is_command(text, true),
        };
        let is_proving = self.topics[index].is_some_and(Topic::is_about_proof) && !self.is_labelled_as_shell(index);
        let mut found = Vec::new();
        for (position, command) in script.iter().enumerate() {
            let written = |text: &str| WrittenCommand { text: with_straight_quotes(text), line: command.line };
            if counts(position, &command.text) {
                found.push(written(&command.text));
            } else if is_proving && !is_source {
                // A fence without a language may hold steps in prose.
                found.extend(unquoted_commands(&command.text, false).into_iter().map(written));
            }
        }
        found
    }
}

pub(super) fn is_lone_program(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_lowercase())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
}

/// Returns whether quoted text is a command.
///
/// `is_asked` means that the plan asks to run it. A lone word needs that, as does an unknown program with no long option.
pub(super) fn is_command(text: &str, is_asked: bool) -> bool {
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
        // In capitals, it is a request such as "GET /items?a=1&b=2".
        _ if is_source_code || !program.contains(char::is_lowercase) => false,
        Nature::Unknown => (is_asked || text.contains(" --") || is_wrapper(program)) && is_name && !operand.is_empty(),
        // Any text with a placeholder has this nature, so the program must be known too.
        Nature::Display => is_name && (is_asked || nature_of(&format!("{program} a")) != Nature::Unknown),
        // Prose has this nature too, as in "Notes & questions".
        Nature::Server => is_name || program.contains('/'),
        _ => true,
    }
}

/// Returns the known commands that are written without backticks.
///
/// One may follow "run", a colon or a bracket. If `is_listed`, it may also start a line.
fn unquoted_commands(text: &str, is_listed: bool) -> Vec<&str> {
    // "make sure" and "go through" are English, and so are the names of most programs that only show something.
    let is_known = |text: &&str| match nature_of(text) {
        Nature::Check => !text.starts_with("make sure") && !text.contains(" the "),
        Nature::Program | Nature::Search | Nature::Writes | Nature::Effect | Nature::Server => {
            [" -", "/", " run ", "."].iter().any(|sign| text.contains(sign))
        }
        Nature::Glue | Nature::Unknown | Nature::Display => false,
    };
    let mut found = Vec::new();
    for line in text.lines().filter(|line| line.len() <= COMMAND_LIMIT) {
        let line = line.split('`').next().unwrap_or_default();
        let inner = ["(", ": ", "run ", "Run "].into_iter().flat_map(|lead| {
            let starts = line.match_indices(lead).map(move |(at, _)| &line[at + lead.len()..]).take(10);
            // After punctuation, a lone word such as "(pytest)" only names a tool.
            starts.map(up_to_prose).filter(move |text| lead.ends_with("un ") || text.contains(' '))
        });
        let at_line_start = if is_listed { Some(up_to_prose(line)) } else { None };
        found.extend(at_line_start.into_iter().chain(inner).find(is_known));
    }
    found
}

/// Cuts an unquoted command where its sentence goes on or ends.
pub(super) fn up_to_prose(text: &str) -> &str {
    let joins = [" - ", " — ", " – ", ", ", " (", ")", " and ", " to ", " from ", " pass"].map(|join| text.find(join));
    let is_full_stop = |at: &usize| {
        text[..*at].ends_with(char::is_alphanumeric) && text[at + 1..].chars().next().is_none_or(|next| next == ' ')
    };
    let stop = text.match_indices('.').map(|(at, _)| at).find(is_full_stop);
    text[..joins.into_iter().flatten().chain(stop).min().unwrap_or(text.len())].trim().trim_start_matches("$ ")
}
