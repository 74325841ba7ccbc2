//! Lists what may be a command, so that a warning can name it.
//!
//! A mistake here costs one entry in a warning, and changes nothing that a run does. So this accepts weaker signs
//! than `written` does.

use std::collections::HashSet;

use planproof_model::text::is_in_word_list;

use super::script::ScriptCommand;
use super::written::{WrittenCommand, is_command, is_lone_program, up_to_prose};
use super::{COMMAND_LIMIT, has_run_verb};
use crate::inline;
use crate::plan::paths::is_path;
use crate::plan::sentences::{ending, last_sentence};
use crate::plan::shell::{Nature, is_action, is_known_program, is_wrapper, nature_of, with_straight_quotes};
use crate::plan::source::Source;
use crate::plan::steps::StepKind;

/// The texts after which an unquoted command can start.
const LEADS: [&str; 9] = ["run ", "Run ", "running ", "(", ": ", ". ", ", ", " and ", " then "];

impl Source<'_> {
    /// Returns, for each block, its [written commands](Self::written_commands) and any other text that reads as one.
    pub(crate) fn possible_commands(&self) -> Vec<Vec<WrittenCommand>> {
        let mut all: Vec<_> = (0..self.blocks.len()).map(|index| self.written_commands(index)).collect();
        // An unknown program that the plan starts somewhere, such as the project's own, is known from then on.
        let programs = all.iter().flatten().filter_map(|command| Some(command.text.split_once(' ')?.0));
        let own_programs = programs.filter(|program| !is_known_program(program)).map(str::to_owned).collect();
        for (index, found) in all.iter_mut().enumerate() {
            let possible = if self.blocks[index].is_code() {
                self.possible_in_code_block(index, &own_programs, found)
            } else {
                self.possible_in_prose(index, &own_programs)
            };
            let mut seen: HashSet<_> = found.iter().map(|command| command.text.clone()).collect();
            found.extend(possible.into_iter().filter(|command| seen.insert(command.text.clone())));
        }
        all
    }

    fn possible_in_prose(&self, index: usize, own_programs: &HashSet<String>) -> Vec<WrittenCommand> {
        let text = &self.blocks[index].text;
        let is_lone_tool = |start: usize, name: &str| {
            is_lone_program(name) && !name.contains('_') && asks_for_a_tool(last_sentence(ending(&text[..start])))
        };
        let spans = inline::code_spans(text).into_iter();
        let quoted =
            spans.filter(|(range, content)| is_likely(content, own_programs) || is_lone_tool(range.start, content));
        let unquoted = text.split('`').step_by(2).flat_map(str::lines).flat_map(known_commands_in);
        let written = |text| WrittenCommand { text: with_straight_quotes(text), line: self.line_with(index, text) };
        quoted.map(|(_, content)| content).chain(unquoted).map(written).collect()
    }

    /// `certain` are the block's written commands.
    fn possible_in_code_block(
        &self,
        index: usize,
        own_programs: &HashSet<String>,
        certain: &[WrittenCommand],
    ) -> Vec<WrittenCommand> {
        if !self.is_shell_block(index) || self.is_expected_output(index) {
            return Vec::new();
        }
        let mut script = self.split_script(index);
        let is_source = self.is_script_source(index);
        if is_source {
            // A script's first line names it. With "#!", it is the content of a file.
            script.truncate(usize::from(!self.blocks[index].text.starts_with("#!")));
        }
        let certain_lines: HashSet<_> = certain.iter().map(|command| command.line).collect();
        script.retain(|command| !certain_lines.contains(&command.line) && command.text.len() <= COMMAND_LIMIT);
        let is_command_line = |text: &str| is_likely(text, own_programs) && !self.is_labelled_as_text(index);
        let is_session = if is_source {
            script.first().is_some_and(|first| starts_with_known_program(&first.text))
        } else {
            self.is_labelled_as_shell(index)
                || !certain.is_empty()
                || script.iter().any(|command| is_command_line(&command.text))
        };
        let mut found = Vec::new();
        for ScriptCommand { line, text, .. } in &script {
            let is_whole = (is_session && has_program_and_argument(text)) || is_command_line(text);
            let commands = if is_whole { vec![text.as_str()] } else { known_commands_in(text) };
            found.extend(
                commands.into_iter().map(|text| WrittenCommand { text: with_straight_quotes(text), line: *line }),
            );
        }
        found
    }
}

fn is_likely(text: &str, own_programs: &HashSet<String>) -> bool {
    let is_own = text.split_once(' ').is_some_and(|(program, _)| own_programs.contains(program));
    text.len() <= COMMAND_LIMIT && ((is_own && !is_notation(text)) || has_shell_syntax(text)) && is_command(text, true)
}

/// Returns whether a sentence that begins with these words goes on with a tool: "Run", "Then verify it with".
fn asks_for_a_tool(lead: &str) -> bool {
    let lead = lead.to_lowercase();
    let mut words = lead.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).rev().take(4);
    match words.next() {
        Some("with" | "using" | "via") => words.any(|word| StepKind::of(&format!("{word} a")) == StepKind::Verify),
        Some(last) => has_run_verb(last) && lead.ends_with(' '),
        None => false,
    }
}

/// Returns whether a line among commands is one too, in any shell's spelling: `Tool.exe a/b`, `Get-Item -Path a`.
fn has_program_and_argument(line: &str) -> bool {
    let line = line.split_once("=$(").map_or(line, |(_, substituted)| substituted);
    let Some((program, arguments)) = line.split_once(' ') else { return false };
    let is_word = program.starts_with(char::is_uppercase) && program.chars().all(char::is_alphabetic);
    let is_program = !is_word
        && program.contains(char::is_alphabetic)
        && program.chars().all(|c| c.is_ascii_alphanumeric() || "./\\_-~$".contains(c));
    let has_argument = arguments.split(' ').take(3).any(|word| is_option(word) || is_path(word));
    is_program && (has_argument || program.starts_with(['.', '/', '~', '$'])) && !is_notation(line)
}

/// Returns whether the words look like a command line, as in `a -v`, `a build`, `cd a && b c`, `node a.js`.
fn has_shell_syntax(text: &str) -> bool {
    let words: Vec<_> = text.split(' ').collect();
    let has_arguments = is_wrapper(words[0])
        || words.iter().skip(1).any(|word| is_option(word))
        || words.iter().skip(1).take(2).any(|word| is_action(word))
        || (words
            .get(1)
            .is_some_and(|operand| is_path(operand) || operand.contains("://") || is_known_program(operand))
            && is_known_program(words[0]));
    (has_arguments && !is_notation(text)) || (words[0] == "cd" && words.contains(&"&&"))
}

/// Returns whether the text is an expression or a diagram, such as `dev -> test`.
fn is_notation(text: &str) -> bool {
    text.split(' ').any(|word| is_in_word_list("-> → / = == != <= >= - +", word) || word.ends_with(';'))
}

fn first_two_words(text: &str) -> &str {
    text.match_indices(' ').nth(1).map_or(text, |(end, _)| &text[..end])
}

fn starts_with_known_program(text: &str) -> bool {
    is_known_program(text.split(' ').next().unwrap_or_default())
}

fn is_option(word: &str) -> bool {
    word.starts_with('-') && word.trim_start_matches('-').starts_with(|c: char| c.is_ascii_alphabetic())
}

/// Returns the commands of known programs in a line of prose.
fn known_commands_in(line: &str) -> Vec<&str> {
    if line.len() > COMMAND_LIMIT {
        return Vec::new();
    }
    let after_leads = LEADS.into_iter().flat_map(|lead| {
        line.match_indices(lead).take(10).map(move |(at, _)| (at + lead.len(), has_run_verb(&lead.to_lowercase())))
    });
    let mut starts: Vec<_> = std::iter::once((0, false)).chain(after_leads).collect();
    starts.sort_unstable();
    let (mut found, mut read) = (Vec::new(), 0);
    for (start, follows_run) in starts {
        let text = up_to_prose(&line[start..]);
        if start >= read && is_unquoted_command(text, follows_run) {
            found.push(text);
            read = start + text.len();
        }
    }
    found
}

/// Returns whether words of prose are a known program's command. Many programs are English words too, as in "make sure".
fn is_unquoted_command(text: &str, follows_run: bool) -> bool {
    let is_lower_case = text.trim_start_matches("./").starts_with(|c: char| c.is_ascii_lowercase());
    if !is_lower_case || text.contains(" the ") || !starts_with_known_program(text) {
        return false;
    }
    let has_option_or_address = text.split(' ').any(|word| is_option(word) || word.contains("://"));
    match nature_of(text) {
        Nature::Glue => false,
        Nature::Display => has_option_or_address,
        nature if !text.contains(' ') => follows_run && nature == Nature::Check,
        _ => follows_run || has_option_or_address || has_shell_syntax(first_two_words(text)),
    }
}
